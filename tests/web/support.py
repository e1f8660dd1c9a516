"""A real server on loopback, and clients of it."""

import io
from contextlib import contextmanager
from threading import Event

import httpx
from PIL import Image

from slotcast.access import tokens
from slotcast.web.listener import listen
from slotcast.web.server import serving
from tests.support import automation


@contextmanager
def served(ctx):
    with listen(port=0) as listener, serving(ctx, listener, Event()):
        yield listener.url


def client(url, ctx=None):
    """Signed in as the context's owner, or anonymous."""
    headers = {"Authorization": f"Bearer {tokens.create(ctx, 'api').secret}"} if ctx else {}
    return httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False, verify=False)


def ok(response):
    assert response.is_success, response.text
    return response.json()


def fields(response):
    assert response.status_code == 422, response.text
    return [problem["field"] for problem in response.json()["problems"]]


def photo(color):
    output = io.BytesIO()
    Image.new("RGB", (1080, 1920), color).save(output, "JPEG")
    return output.getvalue()


def upload(api, *colors):
    files = [("files", (f"{color}.jpg", photo(color))) for color in colors]
    return ok(api.post("/api/collections/rooms/images", files=files))


def waiting_run(app, api, mode="review", **changes):
    ok(api.post("/api/automations", json=automation(posting_mode=mode, **changes)))
    app.tick()
    return ok(api.get("/api/review"))["items"][0]
