# From the repository's root: docker build -f deploy/Dockerfile -t streamact .
FROM python:3.14-slim-trixie AS build

# numba's cache serves only the CPU model that it was compiled for, by default the builder's.
ENV NUMBA_CPU_NAME=generic
COPY pyproject.toml README.md /source/
COPY streamact /source/streamact
COPY replay_data /source/replay_data
COPY deploy/compile_kernels.py /source/
RUN python -m venv /opt/streamact \
    && /opt/streamact/bin/pip install --no-cache-dir /source \
    && NUMBA_CACHE_DIR=/opt/streamact/kernels /opt/streamact/bin/python -P /source/compile_kernels.py

FROM python:3.14-slim-trixie

# The container may run as the owner of the site's keys instead, so any user can keep state here.
RUN useradd --uid 10001 --home-dir /var/lib/streamact streamact \
    && install -d -m 1777 /var/lib/streamact
COPY --from=build /opt/streamact /opt/streamact
ENV PATH=/opt/streamact/bin:$PATH \
    NUMBA_CPU_NAME=generic \
    NUMBA_CACHE_DIR=/tmp/kernels \
    XDG_STATE_HOME=/var/lib/streamact
USER 10001
WORKDIR /var/lib/streamact
VOLUME /var/lib/streamact
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8765); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"]

# numba ignores a cache that it cannot write to, and the image may be mounted read-only.
ENTRYPOINT ["sh", "-c", "cp -r /opt/streamact/kernels/. \"$NUMBA_CACHE_DIR\" && exec streamact \"$@\"", "streamact"]
CMD ["serve"]
