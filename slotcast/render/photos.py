"""Pictures as people bring them, turned into upright sRGB masters that render quickly."""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import pillow_heif
import pyvips
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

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
pyvips.cache_set_max(0)  # its cache would hold on to whole photos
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
        raise PermanentError(
            "This is not a picture in JPEG, PNG, WebP, HEIC or AVIF, or it is cut short. Export it again."
        ) from error
    except Image.DecompressionBombError as error:
        raise PermanentError(
            f"The picture is over {MAX_MEGAPIXELS} megapixels or {MAX_SIDE:,} pixels a side. Export it smaller."
        ) from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, pyvips.Error) as error:
        raise PermanentError("The picture is damaged or cut short. Export or copy it again.") from error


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


def _vips_resized(pixels: pyvips.Image, size: tuple[int, int]) -> Image.Image:
    pixels = pixels.resize(size[0] / pixels.width, vscale=size[1] / pixels.height, kernel="cubic")
    return Image.frombytes("RGB", size, pixels.write_to_memory())


def resized(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    """`image` at `size`. libvips shrinks a photo in under half of Pillow's time."""
    if image.size == size:
        return image
    if image.mode != "RGB" or image.width < size[0]:
        return image.resize(size, Image.Resampling.BICUBIC, reducing_gap=2)
    return _vips_resized(pyvips.Image.new_from_memory(image.tobytes(), *image.size, 3, "uchar"), size)


def centre(image: Image.Image, width: int, height: int) -> Image.Image:
    """The middle `width` by `height` pixels."""
    left, top = (image.width - width) // 2, (image.height - height) // 2
    return image if image.size == (width, height) else image.crop((left, top, left + width, top + height))


def to_jpeg(image: Image.Image, quality: int = 90) -> bytes:
    """Encode pixels alone: no profile, comment or camera data goes with them."""
    image.info.clear()
    output = io.BytesIO()
    image.save(output, "JPEG", quality=quality)
    return output.getvalue()


def _shrunk(image: Image.Image, data: bytes, scale: float) -> Image.Image:
    size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
    if image.format in ("JPEG", "MPO") and image.mode == "RGB":
        # The usual camera file is shrunk while it is decoded, so it is never in memory at full size.
        shrink = max(factor for factor in (1, 2, 4, 8) if factor * scale <= 1)
        pixels = pyvips.Image.jpegload_buffer(data, shrink=shrink, access="sequential", fail_on="truncated")
        return _vips_resized(pixels, size)
    image.draft(None, size)
    return resized(_eight_bit(image), size)


def prepare_photo(data: bytes) -> Photo:
    """Keep only what the crop of some ratio can show, at no more pixels than a 9:16 slide needs."""
    with reading():
        source = _open(data)
        profile, orientation = source.info.get("icc_profile"), source.getexif().get(ExifTags.Base.Orientation, 1)
        width, height = source.size[::-1] if orientation in (5, 6, 7, 8) else source.size
        image = _shrunk(source, data, min(1, max(_TALLEST[0] / width, _TALLEST[1] / height)))
        image.getexif()[ExifTags.Base.Orientation] = orientation  # turning is cheaper after shrinking
        ImageOps.exif_transpose(image, in_place=True)
        width = min(image.width, math.ceil(image.height * _WIDEST[0] / _WIDEST[1]))
        height = min(image.height, math.ceil(image.width * _TALLEST[1] / _TALLEST[0]))
        image = _to_srgb(centre(image, width, height), profile)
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
