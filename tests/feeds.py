"""A feed server on loopback."""

from datetime import timedelta
from email.utils import format_datetime
from hashlib import sha256
from xml.sax.saxutils import escape

from slotcast.support import clock
from tests.loopback import Loopback, QuietHandler


def item(name, hours_old=0.0, **changes):
    date = format_datetime(clock.now() - timedelta(hours=hours_old))
    fields = {"title": f"News of {name}", "link": f"https://example.com/{name}", "guid": name, "pubDate": date}
    return fields | changes


def element(tag, text):
    if tag == "enclosure":
        return f'<enclosure url="{escape(text)}" type="audio/mpeg"/>'
    return f"<{tag}>{escape(text)}</{tag}>"


def rss(*items):
    tags = ("".join(element(tag, text) for tag, text in each.items() if text) for each in items)
    listed = "".join(f"<item>{each}</item>" for each in tags)
    return f'<?xml version="1.0"?><rss version="2.0"><channel><title>T</title>{listed}</channel></rss>'.encode()


class FeedServer(Loopback):
    """`pages` maps a path to a body, to (status, headers, body), or to a function that writes the answer itself."""

    def __init__(self, host="127.0.0.1"):
        super().__init__(_Handler, host)
        self.pages, self.requests, self.statuses = {}, [], []

    def handle_error(self, request, client_address):
        """A client that hangs up on an endless answer is what some tests want."""

    def serve(self, *items, path="/feed"):
        self.pages[path] = rss(*items)
        return self.root + path


class _Handler(QuietHandler):
    def do_GET(self):
        self.server.requests.append(self.headers)
        page = self.server.pages.get(self.path, (404, {}, b""))
        if callable(page):
            page(self.wfile)
            return
        if isinstance(page, bytes):
            etag = f'"{sha256(page).hexdigest()}"'
            page = (304, {}, b"") if self.headers["If-None-Match"] == etag else (200, {"ETag": etag}, page)
        status, headers, body = page
        self.server.statuses.append(status)
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
