FROM python:3.12-slim AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY bot bot
COPY channels channels
COPY runtime runtime
RUN python -m venv /opt/longthread \
 && /opt/longthread/bin/pip install --no-cache-dir --constraint constraints.txt ".[local,charts,documents,embeddings,mcp,postgres,speech]"

FROM python:3.12-slim
# llama.cpp, which runs the embedded model, is linked against OpenMP.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends libgomp1 fonts-noto-core fonts-noto-cjk \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --home-dir /data --no-create-home longthread \
 && install --directory --owner longthread --group longthread --mode 700 /data
COPY --from=build /opt/longthread /opt/longthread
ENV PATH=/opt/longthread/bin:$PATH LONGTHREAD_DATA_DIR=/data
# /forget rewrites the database through a temporary copy, and /tmp may be in memory.
ENV SQLITE_TMPDIR=/data
# The gateway stays on loopback, since with --network host any other address would face the network.
# To reach it, run with: -e LONGTHREAD_GATEWAY__HOST=0.0.0.0 -p 127.0.0.1:8642:8642
USER longthread
WORKDIR /data
VOLUME /data
# The first start may download the embedded model, hence the long start period.
HEALTHCHECK --interval=30s --timeout=15s --start-period=15m \
  CMD ["python", "-c", "import http.client as h, os, sys; c = h.HTTPConnection('127.0.0.1', int(os.environ.get('LONGTHREAD_GATEWAY__PORT', 8642)), timeout=12); c.request('GET', '/healthz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["longthread"]
CMD ["run"]
