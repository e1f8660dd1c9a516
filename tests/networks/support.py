from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any

import pytest

from slotcast.providers.networks import NETWORKS, Options, client_for
from slotcast.providers.networks.seam import Attempt, Media, Part, Pending, Unknown
from slotcast.sandbox import Status
from slotcast.support import clock
from tests.loopback import Loopback, QuietHandler
from tests.providers.support import picture

REAL = "bluesky's own server"


class Pages(QuietHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.asked.append((self.path, dict(self.headers), body, self.client_address))
        status, headers, data = self.server.pages.get(self.path.partition("?")[0], self.server.otherwise)
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_GET


class Site(Loopback):
    """A web site on loopback: public media, a page to link to, or a server that is no network."""

    def __init__(self, tls=None):
        super().__init__(Pages)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url, self.pages, self.asked = self.root, {}, []
        self.otherwise = 404, {"Content-Type": "text/html"}, b"<h1>Not found</h1>"

    def put(self, data, content_type, path=None):
        self.pages[path := path or f"/{len(self.pages)}"] = 200, {"Content-Type": content_type}, data
        return self.url + path


@dataclass
class Stage:
    """One account on one network, driven as the ledger would drive it."""

    stand_in: Any
    server: Any
    site: Site
    traveller: Any

    def __post_init__(self):
        self.network, self.account = NETWORKS[self.stand_in.platform], self.stand_in.add_account()
        self.client = self.client_with()

    def client_with(self, allow_private=True, **variables):
        return client_for(self.network.platform, Options(self.stand_in.env | variables, allow_private))

    @cached_property
    def credential(self):
        return self.client.connect(self.account.answers).credential

    def fail(self, route, fault, times=1):
        fault = Status(fault) if isinstance(fault, int) else fault
        self.server.faults.add(f"{self.network.platform}.{route}", fault, times, 1, 0)

    def requests(self):
        return sum(map(len, self.server.calls.values()))

    def wait(self, **amount):
        self.traveller.shift(timedelta(**amount))

    def media(self, data, content_type="image/jpeg", **more):
        return Media(content_type, len(data), lambda: data, lambda: self.site.put(data, content_type), **more)

    def pictures(self, count):
        return tuple(self.media(picture(400, 500, colour=(n * 12, 0, 0)), alt=f"Slide {n} – é") for n in range(count))

    def part(self, text):
        return Part(text, self.pictures(1) if self.network.limits.needs_media else ())

    def reply(self, text):
        return Part(text, first_comment=not self.network.limits.threads)

    def prepare(self, part, reply_to=None):
        assert not self.network.faults([part])
        parent, step = reply_to if self.network.replies_need_parent else None, None
        for _ in range(50):
            step = self.client.prepare(self.credential, part, reply_to=parent, resume=step)
            step = type(step).model_validate_json(step.model_dump_json())
            if not isinstance(step, Pending):
                return step
            self.wait(seconds=step.seconds)
        raise AssertionError("It stays pending.")

    def attempt(self, part, reply_to=None, taken=()):
        prepared = self.prepare(part, reply_to)
        return Attempt(prepared, self.client.new_key(), reply_to, clock.now(), clock.now(), taken)

    def send(self, attempt):
        return self.client.publish(self.credential, attempt.prepared, key=attempt.key, reply_to=attempt.reply_to)

    def post(self, part, reply_to=None):
        return self.send(self.attempt(self.part(part) if isinstance(part, str) else part, reply_to))

    def find(self, attempt):
        return self.client.find(self.credential, attempt)

    def settle(self, attempt):
        """Look for as long as the network says that looking can help."""
        for _ in range(50):
            found = self.find(attempt)
            if not isinstance(found, Unknown) or found.look_again_in is None:
                return found
            self.wait(seconds=found.look_again_in)
        raise AssertionError(found)

    def published(self):
        return self.stand_in.published(self.account)

    def chains(self):
        return self.stand_in.chains(self.account)


def on(*names):
    return pytest.mark.parametrize("stage", names, indirect=True)


def where(holds, real=True):
    """On the networks of which this is true."""
    names = [name for name, network in NETWORKS.items() if holds(network)]
    return on(*names, REAL) if real and "bluesky" in names else on(*names)
