# The whole system on one machine, with emulators for the two clouds. See docs/deployment.md.

x-store-settings: &store-settings
  DOCSAGA_CONFIG: /etc/docsaga/docsaga.toml
  DOCSAGA_BROKER_URL: amqp://docsaga:${RABBITMQ_PASSWORD:?Run deploy/make-secrets}@rabbitmq:5672/docsaga
  # For a scraper on the Compose network. The port is not published.
  DOCSAGA_METRICS_ADDRESS: 0.0.0.0:9464
  AZURE_CONNECTION_STRING: AccountName=docsaga;AccountKey=${AZURITE_KEY:?Run deploy/make-secrets};BlobEndpoint=http://azurite:10000/docsaga
  S3_SECRET_KEY: ${S3_SECRET_KEY:?Run deploy/make-secrets}
  COUCHDB_PASSWORD: ${COUCHDB_PASSWORD:?Run deploy/make-secrets}

# Workers never touch the log, so they are not told where it is.
x-log-settings: &log-settings
  <<: *store-settings
  DOCSAGA_DATABASE_URL: postgresql://docsaga:${POSTGRES_PASSWORD:?Run deploy/make-secrets}@postgres:5432/docsaga

x-health: &health
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 60s

x-docsaga: &docsaga
  build:
    context: .
    target: docsaga
    args: [PIP_INDEX_URL]
  init: true
  restart: unless-stopped
  # Work in hand has drain_seconds (25) to finish, and then a few more to be handed back.
  stop_grace_period: 45s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment: *store-settings
  volumes:
    - ./deploy:/etc/docsaga:ro
    - working:/var/lib/docsaga/working
  # A store that is down is waited for by its worker, so nothing depends on one.
  depends_on:
    rabbitmq: {condition: service_healthy}
  healthcheck:
    <<: *health
    test:
      - CMD
      - python
      - -c
      - from urllib.request import urlopen; assert b"\ndocsaga_bus_up 1" in urlopen("http://127.0.0.1:9464/metrics").read()

x-after-migration: &after-migration
  rabbitmq: {condition: service_healthy}
  migrate: {condition: service_completed_successfully}

services:
  migrate:
    <<: *docsaga
    command: [migrate]
    restart: "no"
    environment: *log-settings
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck: {disable: true}

  front:
    <<: *docsaga
    command: [serve, --front-only, --host, 0.0.0.0, --port, "8080"]
    environment:
      <<: *log-settings
      DOCSAGA_TOKEN: ${DOCSAGA_TOKEN:?Run deploy/make-secrets}
    depends_on: *after-migration
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, 'from urllib.request import urlopen; urlopen("http://127.0.0.1:8080/readyz")']

  coordinator:
    <<: *docsaga
    command: [coordinator]
    environment: *log-settings
    depends_on: *after-migration

  intake:
    <<: *docsaga
    command: [worker, intake]

  convert:
    <<: *docsaga
    build:
      context: .
      target: ${CONVERT_IMAGE:-docsaga}
      args: [PIP_INDEX_URL, "TORCH_BACKEND=${TORCH_BACKEND:-cpu}"]
    command: [worker, convert, --concurrency, "1:2"]
    volumes:
      - ./deploy:/etc/docsaga:ro
      - working:/var/lib/docsaga/working
      - models:/models

  upload:
    <<: *docsaga
    command: [worker, upload]

  record:
    <<: *docsaga
    command: [worker, record]

  rabbitmq:
    image: rabbitmq:4.3.6-alpine
    # It files its data under its host name.
    hostname: rabbitmq
    # A health check run as root could write Erlang's cookie first, which the server then cannot read.
    user: rabbitmq
    restart: unless-stopped
    environment:
      RABBITMQ_DEFAULT_USER: docsaga
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:?Run deploy/make-secrets}
      RABBITMQ_DEFAULT_VHOST: docsaga
    ports: ["127.0.0.1:5672:5672"]
    volumes: ["rabbitmq:/var/lib/rabbitmq"]
    healthcheck:
      <<: *health
      test: [CMD, rabbitmq-diagnostics, -q, check_port_listener, "5672"]

  postgres:
    image: postgres:17.6-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: docsaga
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Run deploy/make-secrets}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *health
      # Over TCP, because the server that makes the database at the first start listens on a socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, docsaga]

  couchdb:
    image: couchdb:3.3.3
    restart: unless-stopped
    environment:
      COUCHDB_USER: docsaga
      COUCHDB_PASSWORD: ${COUCHDB_PASSWORD:?Run deploy/make-secrets}
    ports: ["127.0.0.1:5984:5984"]
    volumes: ["couchdb:/opt/couchdb/data"]
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:5984/_up"]

  azurite:
    build: {context: ., target: azurite}
    init: true
    restart: unless-stopped
    command: azurite-blob --blobHost 0.0.0.0 --location /data --silent --disableTelemetry --skipApiVersionCheck --disableProductStyleUrl
    environment:
      AZURITE_ACCOUNTS: docsaga:${AZURITE_KEY:?Run deploy/make-secrets}
    ports: ["127.0.0.1:10000:10000"]
    volumes: ["azurite:/data"]
    healthcheck:
      <<: *health
      test: [CMD, nc, -z, 127.0.0.1, "10000"]

  s3:
    image: versity/versitygw:v1.8.0
    restart: unless-stopped
    command: [posix, /data]
    environment:
      ROOT_ACCESS_KEY_ID: docsaga
      ROOT_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?Run deploy/make-secrets}
    ports: ["127.0.0.1:7070:7070"]
    volumes: ["s3:/data"]
    healthcheck:
      <<: *health
      test: [CMD, nc, -z, 127.0.0.1, "7070"]

volumes:
  working:
  models:
  rabbitmq:
  postgres:
  couchdb:
  azurite:
  s3:
