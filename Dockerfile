# The full image has a C compiler, for a dependency that comes without a wheel.
FROM python:3.11 AS build
# Numba finds compiled kernels again only for the same path and kind of processor. So they are compiled
# where they will run, and for any processor of this architecture.
ENV NUMBA_CACHE_DIR=/opt/kernels NUMBA_CPU_NAME=generic
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY core core
COPY service service
COPY migrations migrations
RUN python -m venv /opt/whytree \
    && /opt/whytree/bin/pip install --no-cache-dir --constraint requirements.lock .
RUN /opt/whytree/bin/python -m whytree.service.kernels

FROM python:3.11-slim
RUN useradd --create-home --uid 10001 --user-group whytree
RUN install -d -o 10001 /data /data/files
COPY --from=build /opt/whytree /opt/whytree
# Numba does not read a cache that it cannot write to.
COPY --from=build --chown=10001 /opt/kernels /opt/kernels
ENV NUMBA_CACHE_DIR=/opt/kernels NUMBA_CPU_NAME=generic
ENV PATH=/opt/whytree/bin:$PATH PYTHONUNBUFFERED=1 WHYTREE_HOME=/data
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=30s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1:8000', timeout=5); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["whytree"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
