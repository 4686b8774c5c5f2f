# From this folder:
#   docker compose run --rm longthread init
#   docker compose up --detach
name: longthread

services:
  longthread:
    build: ..
    image: longthread
    restart: unless-stopped
    init: true # reaps what tools and MCP servers leave behind
    environment:
      LONGTHREAD_CONFIG: /data/config.toml
      # Every address of the container. `ports` keeps it to the host's loopback.
      LONGTHREAD_GATEWAY__HOST: 0.0.0.0
      LONGTHREAD_GATEWAY__PORT: "8642"
    ports:
      - 127.0.0.1:8642:8642
    volumes:
      - data:/data
    read_only: true
    tmpfs:
      - /tmp
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true
    stop_grace_period: 30s
    logging:
      driver: local # unlike the default, it rotates

volumes:
  data:
