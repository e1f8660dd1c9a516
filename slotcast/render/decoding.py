"""Pictures as people bring them, read within limits as upright sRGB pixels."""

import io
import math
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

import pillow_heif
import pyvips
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from slotcast.render.frame import Box, Size
from slotcast.render.pixels import fitted, from_bands, from_vips, resized, unpacked
from slotcast.support.errors import PermanentError

MAX_MEGAPIXELS = 210  # the largest phone cameras take 200
MAX_SIDE = 30_000
MAX_FILE_MB = 200
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF")
_ON_ITS_SIDE = (5, 6, 7, 8)  # EXIF orientations
_SRGB = ImageCms.createProfile("sRGB")
_LARGE = 25_000_000  # pixels
_STRIP = 64  # rows of the shrunken picture that are made at a time
_NO_MEMORY = "This machine has too little memory for so large a picture. Export it smaller, or as a JPEG."
_EXHAUSTED = re.compile("(out of|insufficient) memory|memory allocation", re.IGNORECASE)

_one_large_picture = threading.Lock()  # some decoders hold a whole picture, which must not multiply by the threads

pillow_heif.register_heif_opener()
# Pillow's own guard is the first to see a header, so it must not warn about or refuse what is allowed here.
Image.MAX_IMAGE_PIXELS = MAX_MEGAPIXELS * 1_000_000
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


@contextmanager
def opened(data: bytes) -> Iterator[Image.Image]:
    """The picture, not yet decoded. The many ways in which decoders fail become a PermanentError."""
    if len(data) > MAX_FILE_MB << 20:
        raise PermanentError(f"The picture's file is larger than {MAX_FILE_MB} MB. Export it smaller.")
    try:
        image = _open(data)
        _require_allowed(image.width, image.height)
        yield image
    except UnidentifiedImageError as error:
        raise PermanentError(
            "This is not a picture in JPEG, PNG, WebP, HEIC, AVIF or GIF, or it is cut short. Export it again."
        ) from error
    except Image.DecompressionBombError as error:
        raise PermanentError(
            f"The picture is over {MAX_MEGAPIXELS} megapixels or {MAX_SIDE:,} pixels a side. Export it smaller."
        ) from error
    except MemoryError as error:
        raise PermanentError(_NO_MEMORY) from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, pyvips.Error) as error:
        if _EXHAUSTED.search(str(error)):  # libvips and libheif have one kind of error for every cause
            raise PermanentError(_NO_MEMORY) from error
        raise PermanentError("The picture is damaged or cut short. Export or copy it again.") from error


def _open(data: bytes) -> Image.Image:
    try:
        file = Image.open(io.BytesIO(data), formats=_FORMATS)
        file.decodermaxblock = len(data)  # after each block, the decoder has to wait for other threads
        return file
    except UnidentifiedImageError:
        if data[4:12] != b"ftypavif":
            raise
    # Early AVIF encoders gave the transparency no size of its own. Pillow refuses that; browsers and libvips do not.
    pixels = pyvips.Image.heifload_buffer(data, access="sequential")
    _require_allowed(pixels.width, pixels.height)
    with _one_large_picture:
        image = from_bands(pixels.cast("uchar", shift=True))
    image.info["icc_profile"] = pixels.get("icc-profile-data") if pixels.get_typeof("icc-profile-data") else None
    return image


def _require_allowed(width: int, height: int) -> None:
    if width * height > MAX_MEGAPIXELS * 1_000_000 or max(width, height) > MAX_SIDE:
        raise Image.DecompressionBombError


def decoded(jpeg: bytes, at_least: Size | None = None) -> Image.Image:
    """A stored JPEG in RGB. Given `at_least`, it may be smaller than stored, which is quicker."""
    with opened(jpeg) as image:
        image.draft("RGB", at_least)
        image.load()
        return image if image.mode == "RGB" else image.convert("RGB")


class Picture:
    """An opened file. `size` is upright. Decode it once, by `at` or by `artwork`."""

    def __init__(self, source: Image.Image, data: bytes) -> None:
        self._source, self._data = source, data
        self._profile = source.info.get("icc_profile")
        # A PNG's own method would decode every pixel, to look for camera data after them that browsers ignore.
        self._orientation = Image.Image.getexif(source).get(ExifTags.Base.Orientation, 1)
        self.size = self._turned(source.size)

    def at(self, size: Size) -> Image.Image:
        """All of it in RGB on white, at `size`."""
        return self._finished(_resized(self._source, self._data, self._turned(size)))

    def artwork(self, bounds: Size) -> Image.Image | None:
        """In RGBA without its transparent margin, as large as fits in `bounds`. None if nothing of it shows."""
        image = _reduced(self._source, self._data, math.ceil(max(self.size) / 4000))
        if not (visible := image.getbbox() if image.mode == "RGBA" else (0, 0, *image.size)):
            return None
        return self._finished(fitted(image.crop(visible), self._turned(bounds))).convert("RGBA")

    def _turned(self, size: Size) -> Size:
        return size[::-1] if self._orientation in _ON_ITS_SIDE else size

    def _finished(self, image: Image.Image) -> Image.Image:
        """Upright and in sRGB, both of which are cheaper after shrinking."""
        image.info.clear()  # or Pillow would rewrite the camera's data, and fail where that is malformed
        image.getexif()[ExifTags.Base.Orientation] = self._orientation
        ImageOps.exif_transpose(image, in_place=True)
        return _to_srgb(image, self._profile)


@contextmanager
def read_picture(data: bytes) -> Iterator[Picture]:
    with opened(data) as source, _one_large_picture if source.width * source.height > _LARGE else nullcontext():
        yield Picture(source, data)


def _resized(image: Image.Image, data: bytes, size: Size) -> Image.Image:
    excess = min(image.width / size[0], image.height / size[1])
    shrink = max((factor for factor in (2, 4, 8) if factor <= excess), default=1)
    if image.format in ("JPEG", "MPO") and image.mode == "RGB":
        # The usual camera file is shrunk while it is decoded, so it is never in memory at full size.
        pixels = pyvips.Image.jpegload_buffer(data, shrink=shrink, access="sequential", fail_on="truncated")
        return from_vips(pixels, size)
    image.draft(None, size)  # only a JPEG can
    # Averaging blocks of pixels is crude, so it leaves some of the shrinking to a better filter.
    factor = math.ceil(min(image.width / size[0], image.height / size[1]) / 2)
    return resized(on_white(_reduced(image, data, factor)), size)


def _reduced(image: Image.Image, data: bytes, factor: int) -> Image.Image:
    """The picture in eight bits, `factor` times smaller. It goes by strips, to make no copy at full size."""
    # Pillow would hold a WebP three times over, and libvips shrinks it as it decodes.
    if image.format == "WEBP" and 1 < factor < min(image.size):
        return from_bands(pyvips.Image.webpload_buffer(data, scale=1 / factor, fail_on="truncated"))
    rows, whole = _STRIP * factor, None
    boxes = [Box(0, top, image.width, min(top + rows, image.height)) for top in range(0, image.height, rows)]
    for index, strip in enumerate(_strips(image, data, boxes)):
        small = eight_bit(strip).reduce(factor)
        whole = whole or Image.new(small.mode, (small.width, math.ceil(image.height / factor)))
        whole.paste(small, (0, index * _STRIP))
    assert whole
    return whole


def _strips(image: Image.Image, data: bytes, boxes: list[Box]) -> Iterator[Image.Image]:
    """Pillow holds a whole PNG, and libvips only a few of its rows."""
    if image.format != "PNG":
        yield from map(image.crop, boxes)
        return
    pixels = pyvips.Image.pngload_buffer(data, access="sequential", fail_on="truncated")
    rows = pyvips.Region.new(pixels.cast("uchar", shift=True))
    for box in boxes:
        yield unpacked(rows.fetch(box.left, box.top, *box.size), pixels.bands, box.size)


def eight_bit(image: Image.Image) -> Image.Image:
    """The image in L, RGB, CMYK or, if it has transparency, RGBA."""
    if image.mode.startswith("I"):  # 16-bit grey, which a plain conversion would clip to white
        return image.point(lambda value: value / 257).convert("L")
    if image.has_transparency_data:
        return image.convert("RGBA")
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


def on_white(image: Image.Image) -> Image.Image:
    if image.mode != "RGBA":
        return image
    white = Image.new("RGB", image.size, "white")
    white.paste(image, mask=image)
    return white


def _to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """The image converted from its ICC `profile`, in RGB or, if it has transparency, RGBA."""
    mode = "RGBA" if image.mode == "RGBA" else "RGB"
    if profile:
        with suppress(OSError, ImageCms.PyCMSError):  # viewers also ignore a damaged or mismatched profile
            source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            if not ImageCms.getProfileDescription(source).startswith("sRGB IEC61966"):
                return ImageCms.buildTransform(source, _SRGB, image.mode, mode).apply(image)
    return image if image.mode == mode else image.convert(mode)
