# docker compose up -d
# docker compose exec tholos tholos login
#
# Settings and API keys go in a file .env beside this one. For PostgreSQL and more workers, it needs:
#   COMPOSE_PROFILES=postgres
#   POSTGRES_PASSWORD='one of your own'
name: tholos

x-tholos: &tholos
  build: .
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["data:/data"]
  env_file:
    - path: .env
      required: false
  environment:
    PORT: ${THOLOS_PORT:-7070}
    THOLOS_DETECT: ${THOLOS_DETECT:-host.docker.internal:11434,host.docker.internal:8080,host.docker.internal:9931,host.docker.internal:1234,host.docker.internal:8000}
    # SQLite until there is a password, which stays out of the address so that any character will do.
    DATABASE_URL: ${POSTGRES_PASSWORD:+postgres://tholos@postgres/tholos}
    PGPASSWORD: ${POSTGRES_PASSWORD:-}

services:
  tholos:
    <<: *tholos
    init: true
    ports: ["127.0.0.1:${THOLOS_PORT:-7070}:${THOLOS_PORT:-7070}"]
    extra_hosts: ["host.docker.internal:host-gateway"]
    depends_on:
      postgres:
        condition: service_healthy
        required: false

  worker:
    <<: *tholos
    profiles: [postgres]
    command: [tholos, run_huey]
    scale: ${THOLOS_WORKERS:-2}
    # With the data folder they share its key and its one engine, which they reach by port and process id.
    network_mode: service:tholos
    pid: service:tholos
    healthcheck:
      disable: true
    depends_on:
      postgres:
        condition: service_healthy
      tholos:
        condition: service_healthy
        restart: true

  postgres:
    image: postgres:15-bookworm
    profiles: [postgres]
    restart: unless-stopped
    environment:
      POSTGRES_USER: tholos
      # Without one, PostgreSQL refuses to start and says why.
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --locale=C
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, on which it doesn't listen until its first setup is over.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=tholos]
      interval: 5s
      start_period: 1m

volumes:
  data:
  postgres:
