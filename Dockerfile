FROM python:3.13-slim-bookworm AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/tholos \
    && /opt/tholos/bin/pip install --no-cache-dir --prefer-binary '.[postgres]'

FROM python:3.13-slim-bookworm
# The built-in engine links to libgomp. Debian drops a package's old versions, so a pin would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --user-group --uid 1000 tholos \
    && install --directory --owner tholos --group tholos --mode 700 /data
COPY --from=build /opt/tholos /opt/tholos

# Publish PORT under the same number, so that the sign-in link is right outside the container too.
ENV PATH=/opt/tholos/bin:$PATH THOLOS_HOME=/data THOLOS_HOST=0.0.0.0 PORT=7070
USER 1000:1000
WORKDIR /home/tholos
VOLUME /data
EXPOSE 7070
HEALTHCHECK --interval=30s --timeout=10s --start-period=2m \
    CMD ["python", "-c", "import http.client, os; app = http.client.HTTPConnection('127.0.0.1', os.environ['PORT']); app.request('GET', '/healthz'); raise SystemExit(app.getresponse().status != 200)"]
CMD ["sh", "-c", "exec tholos serve --no-browser --port \"$PORT\""]
