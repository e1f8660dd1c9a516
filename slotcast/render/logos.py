"""A person's logo, as slides show it."""

import io

from PIL import Image

from slotcast.render.decoding import read_picture
from slotcast.support.errors import PermanentError

LOGO_SIZE = (300, 84)


def read_logo(data: bytes) -> Image.Image:
    """The logo in RGBA without its transparent margin, as large as fits in `LOGO_SIZE`."""
    with read_picture(data) as picture:
        if logo := picture.artwork(LOGO_SIZE):
            return logo
    raise PermanentError("The logo is fully transparent. Export it again with its artwork showing.")


def prepare_logo(data: bytes) -> bytes:
    """The PNG to store, so that no slideshow pays for reading a large original."""
    output = io.BytesIO()
    read_logo(data).save(output, "PNG", icc_profile=None)
    return output.getvalue()
