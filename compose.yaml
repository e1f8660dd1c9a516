# Put POSTGRES_PASSWORD (letters and digits) and your keys in .env, then: docker compose up --detach --build
name: slotcast

x-slotcast: &slotcast
  build: .
  restart: unless-stopped
  init: true
  env_file: .env
  environment:
    DATABASE_URL: postgresql://slotcast:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}@postgres/slotcast
    SLOTCAST_HOME: /data
  volumes:
    - data:/data
  depends_on:
    postgres:
      condition: service_healthy

services:
  scheduler:
    <<: *slotcast
    command: [scheduler, --watch]

  worker:
    <<: *slotcast
    command: [worker, --watch]
    stop_grace_period: 70s # to record a burst of direct posts that is leaving

  web:
    <<: *slotcast
    command: [web, --host, 0.0.0.0, --port, "8400"]
    ports:
      - 127.0.0.1:8400:8400
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8400/healthz')"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: slotcast
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the first start runs a passing server that listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, slotcast]
      interval: 2s
      retries: 30

volumes:
  data:
  postgres:
