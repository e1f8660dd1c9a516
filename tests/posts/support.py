import io
from pathlib import Path

from PIL import Image

THREADS, BLUESKY = "threads:@acme", "bluesky:@acme"


def add(app, *arguments, text="Hello there", at="2027-03-01T12:00:00Z", accounts=(THREADS,)):
    named = [part for account in accounts for part in ("--account", account)]
    given = [*(["--text", text] if text else []), *(["--at", at] if at else [])]
    return app.json("post", "add", *named, *given, *arguments)["id"]


def listed(app):
    return app.json("post", "list")


def published(app):
    app.posts  # noqa: B018  (reading them lets the sandbox publish what is due)
    return [event.post for event in app.sandbox.postfast.history if event.kind == "publish"]


def uploads(app, post):
    return [app.sandbox.postfast.uploads[key] for key in post.media_keys]


def picture(name, size=(1200, 900), turned=False):
    image, exif = Image.new("RGB", size, "teal"), Image.Exif()
    image.paste("red", (0, 0, size[0] // 4, size[1] // 4))
    exif.update({0x010F: "SecretCamera", 0x0112: 6 if turned else 1})
    Path(name).parent.mkdir(exist_ok=True)
    image.save(name, exif=exif)
    return name


def opened(data):
    return Image.open(io.BytesIO(data))
