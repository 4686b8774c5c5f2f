# PostgreSQL and two daemons, of which one leads. See docs/postgres.md. From this folder:
#   (umask 077; echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" > .env)
#   export COMPOSE_FILE=compose.postgres.yaml
#   docker compose run --rm first init
#   docker compose up --detach
name: longthread # as in compose.yaml, so that `store copy` finds that one's data

x-daemon: &daemon
  extends:
    file: compose.yaml
    service: longthread
  environment:
    LONGTHREAD_STORE__URL: postgresql://longthread:${POSTGRES_PASSWORD:?set it in .env}@database/longthread
  depends_on:
    database:
      condition: service_healthy

services:
  first:
    <<: *daemon

  second:
    <<: *daemon
    build: !reset null # it runs the image of `first`
    pull_policy: never
    ports: !override
      - 127.0.0.1:8643:8642

  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: longthread
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the temporary server of the first start does not listen on.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=longthread]
      interval: 5s
      retries: 12
    logging:
      driver: local

volumes:
  data: # the configuration and the workspaces, which the daemons share
  database:
