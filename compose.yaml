# See docs/deployment.md. The server starts only once there is a key:
#   docker compose run --rm server keys create --role admin
name: misstep

x-misstep: &misstep
  build: .
  restart: unless-stopped
  init: true
  stop_grace_period: 30s # for the requests and the work in hand
  depends_on:
    postgres:
      condition: service_healthy
  environment:
    MISSTEP_DATABASE_URL: postgresql://misstep@postgres/misstep
    PGPASSWORD: ${POSTGRES_PASSWORD:?Put POSTGRES_PASSWORD in .env}
    # These pass through from .env or the shell, where they are set.
    MISSTEP_PUBLIC_URL:
    MISSTEP_TRUSTED_PROXIES:
    MISSTEP_LOG_FORMAT:
    MISSTEP_LOG_LEVEL:
    MISSTEP_LOG_UNSAFE:
    MISSTEP_MODEL:
    MISSTEP_MODEL_BASE_URL:
    ANTHROPIC_API_KEY:
    GOOGLE_API_KEY:
    OPENAI_API_KEY:

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=200]
    shm_size: 256mb
    environment:
      POSTGRES_USER: misstep
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Put POSTGRES_PASSWORD in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, misstep]
      interval: 3s
      retries: 20

  server:
    <<: *misstep
    command: [serve, --host, 0.0.0.0, --no-worker]
    ports:
      - 127.0.0.1:4318:4318
    volumes:
      - data:/data

  worker:
    <<: *misstep
    command: [worker]
    healthcheck:
      disable: true # the image's check asks for HTTP, which a worker does not serve
    deploy:
      replicas: 2

volumes:
  data:
  postgres:
