"""A web process's connections: no thread waits for a client, and predictions have threads of their own."""
