# docker compose up                     one server, on http://127.0.0.1:8000
# docker compose up proxy               PostgreSQL, two replicas and a proxy, on http://127.0.0.1:8080
# docker compose up mail                a spam filter: see docs/mail.md
x-bayeskeep: &bayeskeep
  build: .
  read_only: true
  restart: unless-stopped
  stop_grace_period: 30s

x-access: &access
  # With no key, only this file's own network gets in. The host calls from its gateway, or with Docker Desktop from
  # 192.168.65.1. Before Docker 28 a neighbour can reach even a port on loopback, but it keeps its own address.
  BAYESKEEP_NO_KEY_FROM: &host "${BAYESKEEP_SUBNET:-172.30.77.0/24},192.168.65.1"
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
    command: [serve, --host, 0.0.0.0, --port, "8000", --spamd-host, 0.0.0.0, --spamd-port, "1783",
              --spamd-tell-from, *host]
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

networks:
  default:
    ipam:
      config: [{subnet: "${BAYESKEEP_SUBNET:-172.30.77.0/24}"}]

volumes:
  store:
  postgres:
