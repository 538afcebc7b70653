# PostgreSQL, Qdrant, the API and a worker on one machine. docs/kubernetes.md says what to put in .env.
name: quadrangle

x-database: &database
  QUADRANGLE_DATABASE_URL: postgresql://quadrangle:${DATABASE_PASSWORD:?set it in .env}@postgres/quadrangle

x-container: &container
  build: .
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-server: &server
  <<: *container
  restart: unless-stopped
  stop_grace_period: 30s
  env_file:
    - path: .env.server
      required: false
  environment:
    <<: *database
    QUADRANGLE_SECRET_KEY: ${QUADRANGLE_SECRET_KEY:?set it in .env}
    QUADRANGLE_QDRANT_URL: http://qdrant:6333
    QUADRANGLE_QDRANT_API_KEY: ${QUADRANGLE_QDRANT_API_KEY:?set it in .env}
    QUADRANGLE_PUBLIC_URL: ${QUADRANGLE_PUBLIC_URL:-http://127.0.0.1:8420}
    QUADRANGLE_METRICS_PORT: "9420"
    QUADRANGLE_REVOCATION_LOG: /revocations/erasures.jsonl
  volumes: ["data:/data", "revocations:/revocations"]
  tmpfs: ["/tmp:exec,mode=1777"]
  depends_on:
    migrate: {condition: service_completed_successfully}
    qdrant: {condition: service_started}

services:
  api:
    <<: *server
    command: [serve, --no-worker]
    ports: ["127.0.0.1:8420:8420"]

  worker:
    <<: *server
    command: [worker]

  migrate:
    <<: *container
    command: [migrate]
    environment: *database
    volumes: ["data:/data"]
    tmpfs: ["/tmp:mode=1777"]
    healthcheck: {disable: true}
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:17-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      DATABASE_PASSWORD: ${DATABASE_PASSWORD:?set it in .env}
    configs:
      - source: owner
        target: /docker-entrypoint-initdb.d/owner.sql
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # While it makes the role, PostgreSQL listens on its socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]
      interval: 5s
      start_period: 60s

  qdrant:
    image: qdrant/qdrant:v1.20.2
    restart: unless-stopped
    environment:
      QDRANT__SERVICE__API_KEY: ${QUADRANGLE_QDRANT_API_KEY:?set it in .env}
      QDRANT__TELEMETRY_DISABLED: "true"
    volumes: ["qdrant:/qdrant/storage"]

configs:
  # The server gets an ordinary role, since a superuser passes row-level security.
  owner:
    content: |
      \getenv password DATABASE_PASSWORD
      CREATE ROLE quadrangle LOGIN PASSWORD :'password';
      CREATE DATABASE quadrangle OWNER quadrangle;

volumes:
  data:
  # Keep this volume when you replace the others for a restore.
  revocations:
  postgres:
  qdrant:
