FROM python:3.11-slim-bookworm AS base
# Kernels are compiled for any processor of the architecture, so an image built on one machine starts at once on another.
ENV PATH=/opt/bayeskeep/bin:$PATH \
    NUMBA_CPU_NAME=generic

FROM base AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY models models
COPY app app
RUN python -m venv /opt/bayeskeep \
    && /opt/bayeskeep/bin/pip install --no-cache-dir --constraint constraints.txt .
RUN cd / && python -c "import bayeskeep.server.worker"

FROM build AS build-meaning
RUN /opt/bayeskeep/bin/pip install --no-cache-dir --constraint constraints.txt ".[meaning]"
RUN cd / && python -c "import bayeskeep.server.worker, bayeskeep.bayes.vector_sources"

FROM base AS service
RUN useradd --uid 10001 --user-group --no-create-home bayeskeep \
    && install -d -o bayeskeep -g bayeskeep /data
COPY models/*.safetensors /models/
# Only /data is ever written, so the root file system can be read-only.
ENV BAYESKEEP_STORE=/data \
    BAYESKEEP_IMPORT_DIR=/models \
    TMPDIR=/data
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
# Unlike urllib, http.client ignores the http_proxy that Docker may set.
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["bayeskeep"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]

# `docker build --target meaning .` can also run sentence encoders.
FROM service AS meaning
COPY --from=build-meaning /opt/bayeskeep /opt/bayeskeep
ENV HF_HOME=/data/downloads

FROM service
COPY --from=build /opt/bayeskeep /opt/bayeskeep
