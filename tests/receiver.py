"""A webhook's receiver on loopback, which checks each message with the official library."""

from standardwebhooks import Webhook

from tests.loopback import Loopback, QuietHandler

TOKEN = "token-in-the-path"


class Receiver(Loopback):
    """`tries` has the headers of every request, and `events` what was verified and answered with a success."""

    def __init__(self):
        super().__init__(_Handler)
        self.url = f"{self.root}/hooks/{TOKEN}"
        self.secret, self.status, self.tries, self.events = None, 204, [], []

    def told(self, *keys):
        return [(event["type"], *(event["data"][key] for key in keys)) for event in self.events]


class _Handler(QuietHandler):
    def do_POST(self):
        self.server.tries.append(self.headers)
        body = self.rfile.read(int(self.headers["Content-Length"]))
        event = Webhook(self.server.secret).verify(body, dict(self.headers))
        if self.server.status < 300:
            self.server.events.append(event)
        self.send_response(self.server.status)
        self.send_header("Location", self.path)
        self.end_headers()
