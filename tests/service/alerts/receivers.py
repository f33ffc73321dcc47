"""A receiver of webhooks on loopback, which takes only what the library verifies."""

import base64
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook

SECRET = "whsec_" + base64.b64encode(b"a secret that is only for tests!").decode()


class Inbox:
    """`answers` are used up in turn: a status, or "trickle" for an answer that never ends. Then 204."""

    def __init__(self):
        self.answers, self.posts, self.taken = [], [], []
        self.release = threading.Event()
        inbox = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                inbox._receive(self)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.settings = {"webhook_url": f"{self.url}/hook", "webhook_secret": SECRET}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.release.set()
        self._server.shutdown()
        self._server.server_close()

    def types(self):
        return [event["type"] for event in self.taken]

    def _receive(self, request):
        body = request.rfile.read(int(request.headers["Content-Length"]))
        answer = self.answers.pop(0) if self.answers else 204
        self.posts.append((request.path, request.headers["webhook-id"]))
        event = Webhook(SECRET).verify(body, dict(request.headers))
        if answer == "trickle":
            with suppress(OSError):
                request.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
                while not self.release.wait(0.1):
                    request.wfile.write(b"z")
            return
        if answer == 204:
            self.taken.append(event)
        request.send_response(answer)
        request.send_header("Location", f"{self.url}/elsewhere")
        request.end_headers()
