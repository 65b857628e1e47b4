FROM python:3.12-slim AS build
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY src src
RUN python -m venv /opt/misstep && /opt/misstep/bin/pip install --no-cache-dir .

FROM python:3.12-slim
# The fonts are for PDFs that quote scripts other than Latin, Greek and Cyrillic.
RUN apt-get update \
    && apt-get install -y --no-install-recommends fonts-noto-core fonts-noto-cjk fonts-noto-color-emoji \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home misstep \
    && install -d -o misstep -g misstep -m 700 /data
COPY --from=build /opt/misstep /opt/misstep
ENV PATH=/opt/misstep/bin:$PATH MISSTEP_HOME=/data
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 4318
HEALTHCHECK --start-period=60s --interval=15s --timeout=10s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 4318); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["misstep"]
CMD ["serve", "--host", "0.0.0.0"]
