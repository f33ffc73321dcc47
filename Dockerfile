FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY core core
COPY service service
COPY migrations migrations
RUN python -m venv /opt/whytree \
    && /opt/whytree/bin/pip install --no-cache-dir --constraint requirements.lock .

FROM python:3.11-slim
RUN useradd --create-home --uid 10001 whytree && install -d -o whytree -g whytree /data
COPY --from=build /opt/whytree /opt/whytree
# The installed package is read-only, so the compiled kernels are kept with the data.
ENV PATH=/opt/whytree/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    WHYTREE_HOME=/data \
    NUMBA_CACHE_DIR=/data/kernels
USER whytree
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=30s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz', timeout=5)"]
ENTRYPOINT ["whytree"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
