"""A person's logo, as slides show it."""

import io

from PIL import Image, ImageOps

from slotcast.errors import PermanentError
from slotcast.render.decoding import eight_bit, opened, to_srgb
from slotcast.render.pixels import fitted

LOGO_SIZE = (300, 84)


def read_logo(data: bytes) -> Image.Image:
    """The logo in RGBA without its transparent margin, as large as fits in `LOGO_SIZE`."""
    with opened(data) as image:
        profile = image.info.get("icc_profile")
        ImageOps.exif_transpose(image, in_place=True)
        image = eight_bit(image)
        visible = image.getbbox() if image.mode == "RGBA" else (0, 0, *image.size)
        if not visible:
            raise PermanentError("The logo is fully transparent. Export it again with its artwork showing.")
        return to_srgb(fitted(image.crop(visible), LOGO_SIZE), profile).convert("RGBA")


def prepare_logo(data: bytes) -> bytes:
    """The PNG to store, so that no slideshow pays for reading a large original."""
    output = io.BytesIO()
    read_logo(data).save(output, "PNG", icc_profile=None)
    return output.getvalue()
