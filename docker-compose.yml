services:
  whytree:
    build: .
    init: true
    restart: unless-stopped
    ports:
      - "127.0.0.1:8000:8000"
    environment:
      # Passed on if it is set. Otherwise the first start makes a key and prints it in the log.
      - WHYTREE_ADMIN_KEY
    volumes:
      - data:/data

volumes:
  data:
