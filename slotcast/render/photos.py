"""Pictures as people bring them, turned into upright sRGB masters that render quickly."""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import pillow_heif
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from slotcast.errors import PermanentError
from slotcast.render.fonts import read_font
from slotcast.render.frame import SIZES

MAX_MEGAPIXELS = 210  # the largest phone cameras take 200
MAX_SIDE = 30_000
MAX_FILE_MB = 200
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF")
_TALLEST, _WIDEST = SIZES["9:16"], SIZES["3:2"]
_SRGB = ImageCms.createProfile("sRGB")

pillow_heif.register_heif_opener()
# Pillow's own guard is the first to see a header, so it must not warn about or refuse what is allowed here.
Image.MAX_IMAGE_PIXELS = MAX_MEGAPIXELS * 1_000_000
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


@dataclass(frozen=True)
class Photo:
    """The master that a collection stores: an upright sRGB JPEG with no metadata."""

    jpeg: bytes = field(repr=False)
    width: int
    height: int


@contextmanager
def reading() -> Iterator[None]:
    """Turn the many ways in which decoders fail into one message."""
    try:
        yield
    except UnidentifiedImageError as error:
        raise PermanentError("This is not a picture in JPEG, PNG, WebP, HEIC or AVIF. Export it as one.") from error
    except Image.DecompressionBombError as error:
        raise PermanentError(
            f"The picture is over {MAX_MEGAPIXELS} megapixels or {MAX_SIDE:,} pixels a side. Export it smaller."
        ) from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise PermanentError(f"The picture is damaged or cut short ({error}). Export or copy it again.") from error


def _open(data: bytes) -> Image.Image:
    if len(data) > MAX_FILE_MB << 20:
        raise PermanentError(f"The picture's file is larger than {MAX_FILE_MB} MB. Export it smaller.")
    image = Image.open(io.BytesIO(data), formats=_FORMATS)
    if image.width * image.height > MAX_MEGAPIXELS * 1_000_000 or max(image.size) > MAX_SIDE:
        raise Image.DecompressionBombError
    return image


def _eight_bit(image: Image.Image) -> Image.Image:
    """The image in L, RGB, CMYK or, if it has transparency, RGBA."""
    if image.mode.startswith("I"):  # 16-bit grey, which a plain conversion would clip to white
        return image.point(lambda value: value / 257).convert("L")
    if image.has_transparency_data:
        return image.convert("RGBA")
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


def _to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    mode = "RGBA" if image.mode == "RGBA" else "RGB"
    if profile:
        try:
            source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            if not ImageCms.getProfileDescription(source).startswith("sRGB IEC61966"):
                return ImageCms.buildTransform(source, _SRGB, image.mode, mode).apply(image)
        except (OSError, ImageCms.PyCMSError):
            pass  # viewers also ignore a profile that is damaged or does not match the pixels
    return image if image.mode == mode else image.convert(mode)


def resized(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    """`image` at `size`."""
    return image if image.size == size else image.resize(size, Image.Resampling.BICUBIC, reducing_gap=2)


def to_jpeg(image: Image.Image, quality: int = 90) -> bytes:
    """Encode pixels alone: no profile, comment or camera data goes with them."""
    image.info.clear()
    output = io.BytesIO()
    image.save(output, "JPEG", quality=quality)
    return output.getvalue()


def prepare_photo(data: bytes) -> Photo:
    """Keep only what the crop of some ratio can show, at no more pixels than a 9:16 slide needs."""
    with reading():
        image = _open(data)
        profile = image.info.get("icc_profile")
        sideways = image.getexif().get(0x0112) in (5, 6, 7, 8)
        width, height = image.size[::-1] if sideways else image.size
        scale = max(_TALLEST[0] / width, _TALLEST[1] / height)
        image.draft(None, (math.ceil(image.width * scale), math.ceil(image.height * scale)))
        ImageOps.exif_transpose(image, in_place=True)
        image = _eight_bit(image)
        width = min(image.width, math.ceil(image.height * _WIDEST[0] / _WIDEST[1]))
        height = min(image.height, math.ceil(image.width * _TALLEST[1] / _TALLEST[0]))
        if (width, height) != image.size:
            left, top = (image.width - width) // 2, (image.height - height) // 2
            image = image.crop((left, top, left + width, top + height))
        scale = min(1, max(_TALLEST[0] / width, _TALLEST[1] / height))
        image = _to_srgb(resized(image, (round(width * scale), round(height * scale))), profile)
        if image.mode == "RGBA":
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
        return Photo(to_jpeg(image), image.width, image.height)


def thumbnail(jpeg: bytes, width: int) -> bytes:
    """A JPEG at most `width` pixels wide."""
    with reading():
        image = _open(jpeg)
        image.thumbnail((width, image.height))
        return to_jpeg(image.convert("RGB"), 85)


def read_logo(data: bytes, size: tuple[int, int]) -> Image.Image:
    """The logo in RGBA without its transparent margin, as large as fits in `size`."""
    with reading():
        image = _open(data)
        profile = image.info.get("icc_profile")
        ImageOps.exif_transpose(image, in_place=True)
        image = _eight_bit(image)
        visible = image.getbbox() if image.mode == "RGBA" else (0, 0, *image.size)
        if not visible:
            raise PermanentError("The logo is fully transparent. Export it again with its artwork showing.")
        image = image.crop(visible)
        scale = min(size[0] / image.width, size[1] / image.height)
        image = resized(image, (max(1, round(image.width * scale)), max(1, round(image.height * scale))))
        return _to_srgb(image, profile).convert("RGBA")


def check_logo(data: bytes) -> None:
    """Raise PermanentError unless `data` can be shown as a logo."""
    read_logo(data, (64, 64))


def check_font(data: bytes) -> None:
    """Raise PermanentError unless `data` can be used as a font."""
    read_font(data)
