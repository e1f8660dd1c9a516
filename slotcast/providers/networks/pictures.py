"""Making pictures fit a network: smaller, without a camera's metadata, or as the pages of a PDF."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from slotcast.providers.networks.errors import Refused

if TYPE_CHECKING:
    from PIL.Image import Image

LONGEST_SIDE = 4096
MOST_PIXELS = 100_000_000
QUALITY = 90
PAGE_INCHES = 7.5  # wide


class Picture(NamedTuple):
    data: bytes
    content_type: str
    width: int
    height: int


def fitted(data: bytes, most_bytes: int, longest_side: int = LONGEST_SIDE) -> Picture:
    """The same bytes if they will do, or else an upright JPEG."""
    with _opened(data) as image:
        plain = image.format in ("JPEG", "PNG", "WEBP", "GIF") and not image.getexif()
        if plain and len(data) <= most_bytes and max(image.size) <= longest_side:
            return Picture(data, image.get_format_mimetype() or "", *image.size)  # type: ignore[attr-defined]
        profile = image.info.get("icc_profile") if image.mode.startswith("RGB") else None
        flat = _flat(image, longest_side)
        while True:
            flat.save(out := io.BytesIO(), "JPEG", quality=QUALITY, icc_profile=profile)
            if out.tell() <= most_bytes:
                return Picture(out.getvalue(), "image/jpeg", *flat.size)
            if (side := max(flat.size) * 4 // 5) < 100:
                raise Refused(f"A picture cannot be made smaller than {most_bytes:,} bytes. Use another.")
            flat.thumbnail((side, side))


def as_pdf(pages: Iterable[bytes], title: str) -> bytes:
    """Page by page, so that only one is ever unpacked."""
    out = io.BytesIO()
    for number, data in enumerate(pages):
        with _opened(data) as image:
            page = _flat(image, LONGEST_SIDE)
            page.save(out, "PDF", append=number > 0, title=title, quality=QUALITY, resolution=page.width / PAGE_INCHES)
    return out.getvalue()


@contextmanager
def _opened(data: bytes) -> Iterator["Image"]:
    from PIL import Image

    try:
        with Image.open(io.BytesIO(data)) as image:
            if image.width * image.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise Refused("A picture is damaged, or has over 100 megapixels. Use another.") from None


def _flat(image: "Image", longest_side: int) -> "Image":
    """Upright, and on white where it is transparent."""
    from PIL import Image, ImageOps

    if image.mode.startswith("I"):  # 16-bit grey, which converting would clip to white
        image = image.point(lambda value: value / 257).convert("L")
    image.thumbnail((longest_side, longest_side))
    upright = ImageOps.exif_transpose(image).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
