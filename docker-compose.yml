# docker compose up                     one server, on http://127.0.0.1:8000
# docker compose up proxy               PostgreSQL, two replicas and a proxy, on http://127.0.0.1:8080
# docker compose up mail                a spam filter: see docs/mail.md
x-bayeskeep: &bayeskeep
  build: .
  read_only: true
  restart: unless-stopped
  stop_grace_period: 30s

x-access: &access
  # Ports are published on loopback alone, so no key is needed. Set one before you publish them any wider.
  BAYESKEEP_ALLOW_NO_KEY: "on"
  BAYESKEEP_SCAN_FROM: ${BAYESKEEP_SCAN_FROM:-}
  BAYESKEEP_READ_KEY: ${BAYESKEEP_READ_KEY:-}
  BAYESKEEP_TEACH_KEY: ${BAYESKEEP_TEACH_KEY:-}
  BAYESKEEP_ADMIN_KEY: ${BAYESKEEP_ADMIN_KEY:-}

x-replica: &replica
  <<: *bayeskeep
  profiles: [replicas]
  environment:
    <<: *access
    BAYESKEEP_STORE: postgresql://bayeskeep:${POSTGRES_PASSWORD:-bayeskeep}@postgres:5432/bayeskeep
  depends_on:
    postgres:
      condition: service_healthy

services:
  bayeskeep:
    <<: *bayeskeep
    environment: *access
    ports: ["127.0.0.1:8000:8000"]
    volumes:
      - store:/data
      - ./models:/models:ro

  mail:
    <<: *bayeskeep
    profiles: [mail]
    environment: *access
    # Inside a container the host's clients do not come from loopback, so Docker's own networks may teach.
    command: [serve, --host, 0.0.0.0, --port, "8000", --spamd-host, 0.0.0.0, --spamd-port, "1783",
              --spamd-tell-from, "172.16.0.0/12,192.168.0.0/16"]
    ports: ["127.0.0.1:783:1783", "127.0.0.1:11333:8000"]
    volumes: ["store:/data"]

  replica1: *replica
  replica2: *replica

  postgres:
    image: postgres:17
    profiles: [replicas]
    restart: unless-stopped
    environment:
      POSTGRES_USER: bayeskeep
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-bayeskeep}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, bayeskeep]
      interval: 2s
      retries: 30

  proxy:
    image: nginx:1.28
    profiles: [replicas]
    restart: unless-stopped
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["./deploy/proxy.conf:/etc/nginx/conf.d/default.conf:ro"]
    depends_on:
      replica1:
        condition: service_healthy
      replica2:
        condition: service_healthy

volumes:
  store:
  postgres:
