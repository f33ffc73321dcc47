# Set WHYTREE_ADMIN_KEY and POSTGRES_PASSWORD first: neither has a default.
x-whytree: &whytree
  build: .
  env_file:
    - path: whytree.env # Any other settings.
      required: false
  init: true
  restart: unless-stopped
  stop_grace_period: 1m
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    database:
      condition: service_healthy

x-database: &database
  WHYTREE_DATABASE_URL: postgresql://whytree@database/whytree
  # Outside the URL, a password needs no escaping.
  PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}

services:
  api:
    <<: *whytree
    command: [serve, --no-worker, --host, 0.0.0.0, --port, "8000"]
    ports:
      - "127.0.0.1:8000:8000"
    environment:
      <<: *database
      WHYTREE_ADMIN_KEY: ${WHYTREE_ADMIN_KEY:?choose the first API key}
    volumes:
      - datasets:/data/files

  worker:
    <<: *whytree
    command: [worker]
    environment: *database
    healthcheck:
      disable: true # The image's check asks the API.
    volumes:
      - datasets:/data/files

  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: whytree
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    healthcheck:
      # Over TCP, because the server that sets up a new database answers on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, whytree]
      interval: 5s
      retries: 12
    volumes:
      - database:/var/lib/postgresql/data

volumes:
  datasets:
  database:
