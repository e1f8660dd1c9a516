import io
import struct
from datetime import timedelta

from PIL import Image

from slotcast.providers.deepl import DeepL
from slotcast.providers.openrouter import OpenRouter
from slotcast.providers.postfast import PostFast
from slotcast.providers.postfast_shapes import NewPost
from slotcast.providers.rendi import Rendi
from slotcast.providers.telegram import Telegram
from slotcast.support.clock import now

HELLO = [{"role": "user", "content": "Write a hook."}]


def picture(width=90, height=160, format="JPEG", colour="navy"):
    data = io.BytesIO()
    Image.new("RGB", (width, height), colour).save(data, format)
    return data.getvalue()


def later(**amount):
    return (now() + timedelta(**amount or {"hours": 1})).replace(microsecond=0)


def new_post(sandbox, platform="x", content="Hello", at=None, **more):
    return NewPost(sandbox.postfast.account(platform).id, content, at or later(), **more)


def strict(**properties):
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def ask(client, messages=HELLO, **changes):
    usual = {"schema": strict(hook={"type": "string"}), "max_tokens": 2000}
    return client.complete("acme/model", messages, **usual | {"deadline_seconds": 20} | changes)


def postfast(sandbox, **options):
    return PostFast(sandbox.postfast.key, sandbox.postfast.url, **options)


def telegram(sandbox):
    return Telegram(sandbox.telegram.token, sandbox.telegram.url)


def openrouter(sandbox):
    return OpenRouter(sandbox.openrouter.key, sandbox.openrouter.url)


def deepl(sandbox):
    return DeepL(sandbox.deepl.key, sandbox.deepl.url)


def rendi(sandbox):
    return Rendi(sandbox.rendi.key, sandbox.rendi.url)


def movie(seconds, width, height):
    """The headers of an MP4, with no pictures."""

    def box(kind, content):
        return struct.pack(">I4s", 8 + len(content), kind) + content

    track = box(b"trak", box(b"tkhd", struct.pack(">40xi32xH2xH2x", 1 << 16, width, height)))
    header = box(b"mvhd", struct.pack(">12xII", 1000, int(seconds * 1000)))
    return box(b"ftyp", b"isom") + box(b"moov", header + track)
