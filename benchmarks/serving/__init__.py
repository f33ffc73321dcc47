"""whytree against other model servers, over HTTP on loopback. Needs Linux and wrk."""
