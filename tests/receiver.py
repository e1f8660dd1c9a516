"""A webhook's receiver on loopback, which checks each message with the official library."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook

TOKEN = "token-in-the-path"


class Receiver(ThreadingHTTPServer):
    """`tries` has the headers of every request, and `events` what was verified and answered with a success."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hooks/{TOKEN}"
        self.secret, self.status, self.tries, self.events = None, 204, [], []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def told(self, *keys):
        return [(event["type"], *(event["data"][key] for key in keys)) for event in self.events]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.tries.append(self.headers)
        body = self.rfile.read(int(self.headers["Content-Length"]))
        event = Webhook(self.server.secret).verify(body, dict(self.headers))
        if self.server.status < 300:
            self.server.events.append(event)
        self.send_response(self.server.status)
        self.send_header("Location", self.path)
        self.end_headers()

    def log_message(self, *_):
        pass
