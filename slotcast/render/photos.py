"""Pictures as people bring them, turned into upright sRGB masters that render quickly."""

import io
import math
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import pillow_heif
import pyvips
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from slotcast.errors import PermanentError
from slotcast.render.fonts import read_font
from slotcast.render.frame import SIZES, Box

MAX_MEGAPIXELS = 210  # the largest phone cameras take 200
MAX_SIDE = 30_000
MAX_FILE_MB = 200
BAND = 64  # rows of a JPEG that are compressed apart from the rest, in blocks of 16; see strips.py
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF")
_TALLEST, _NEXT_TALLEST, _WIDEST = SIZES["9:16"], SIZES["3:4"], SIZES["3:2"]
_SRGB = ImageCms.createProfile("sRGB")

pillow_heif.register_heif_opener()
pyvips.cache_set_max(0)  # its cache would hold on to whole photos
pyvips.concurrency_set(1)  # callers already work on one picture for each core
# Mapping fresh memory for each picture can take as long as drawing it, so Pillow keeps a few blocks.
Image.core.set_blocks_max(8)  # type: ignore[attr-defined]
# Pillow's own guard is the first to see a header, so it must not warn about or refuse what is allowed here.
Image.MAX_IMAGE_PIXELS = MAX_MEGAPIXELS * 1_000_000
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


@dataclass(frozen=True)
class Photo:
    """The master that a collection stores: an upright sRGB JPEG with no metadata.

    Its picture serves every ratio but 9:16. A photo that had more pixels than that also carries its 9:16 crop as a
    second frame (MPO, as cameras write). Viewers show only the first, and a slide decodes only the one that it needs.
    """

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


def _middle(whole: tuple[int, int], size: tuple[int, int]) -> Box:
    """The largest centred part of `whole` that has the shape of `size`."""
    scale = max(size[0] / whole[0], size[1] / whole[1])
    scale = 1 if 0.99 < scale < 1 else scale  # trimming a few pixels is sharper and quicker than resampling
    width, height = (max(1, round(side / scale)) for side in size)
    left, top = (whole[0] - width) // 2, (whole[1] - height) // 2
    return Box(left, top, left + width, top + height)


def _filling(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    return image if image.size == size else resized(image.crop(_middle(image.size, size)), size)


def cover(master: bytes, size: tuple[int, int]) -> Image.Image:
    """The middle of a master, in RGB at `size`."""
    with reading():
        photo = Image.open(io.BytesIO(master))
        if photo.format == "MPO" and size[0] / size[1] <= _TALLEST[0] / _TALLEST[1]:
            photo.seek(1)
        scale = max(size[0] / photo.width, size[1] / photo.height)
        photo.draft("RGB", (math.ceil(photo.width * scale), math.ceil(photo.height * scale)))
        photo.decodermaxblock = len(master)  # after each block, the decoder has to wait for other threads
        photo.load()
        return _filling(photo if photo.mode == "RGB" else photo.convert("RGB"), size)


def to_jpeg(image: Image.Image, quality: int = 90, *, frames: Sequence[Image.Image] = ()) -> bytes:
    """Encode pixels alone: no profile, comment or camera data goes with them. `frames` follow the first picture."""
    for each in (image, *frames):
        each.info.clear()
    # Pillow lets other threads run while it encodes only if it writes to a file descriptor.
    with io.FileIO(os.memfd_create("jpeg"), "r+") if hasattr(os, "memfd_create") else io.BytesIO() as output:
        kind = "MPO" if frames else "JPEG"
        image.save(output, kind, quality=quality, append_images=frames, restart_marker_rows=BAND // 16)
        output.seek(0)
        return output.read()


def _frame_sizes(width: int, height: int) -> list[tuple[int, int]]:
    """Only what the crop of some ratio can show, at no more pixels than its slide needs."""
    scale = min(1, max(_NEXT_TALLEST[0] / width, _NEXT_TALLEST[1] / height))
    width, height = round(width * scale), round(height * scale)
    first = (
        min(width, math.ceil(height * _WIDEST[0] / _WIDEST[1])),
        min(height, math.ceil(width * _TALLEST[1] / _TALLEST[0])),
    )
    return [first] if scale == 1 or first == _TALLEST else [first, _TALLEST]


def _frames(image: Image.Image, data: bytes, sizes: list[tuple[int, int]]) -> list[Image.Image]:
    """The middle of the picture at each size, from one decoding. The first size shows the most of it."""
    scale = max(max(width / image.width, height / image.height) for width, height in sizes)
    if image.format not in ("JPEG", "MPO") or image.mode != "RGB":
        image.draft(None, (math.ceil(image.width * scale), math.ceil(image.height * scale)))
        image = _eight_bit(image)
        return [_filling(image, size) for size in sizes]

    def middle(pixels: pyvips.Image, size: tuple[int, int]) -> pyvips.Image:
        box = _middle((pixels.width, pixels.height), size)
        return pixels.crop(box.left, box.top, box.width, box.height)

    # The usual camera file is shrunk and cropped while it is decoded, so it is never in memory at full size.
    shrink = max((factor for factor in (2, 4, 8) if factor * scale <= 1), default=1)
    pixels = pyvips.Image.jpegload_buffer(data, shrink=shrink, access="sequential", fail_on="truncated")
    pixels = middle(pixels, sizes[0]).resize(min(1, scale * shrink), kernel="cubic").copy_memory()
    return [_vips_resized(middle(pixels, size), size) for size in sizes]


def _finished(frame: Image.Image, orientation: int, profile: bytes | None) -> Image.Image:
    """Upright, in sRGB and on white, all of which is cheaper after shrinking."""
    frame.getexif()[ExifTags.Base.Orientation] = orientation
    ImageOps.exif_transpose(frame, in_place=True)
    frame = _to_srgb(frame, profile)
    if frame.mode == "RGBA":
        return Image.alpha_composite(Image.new("RGBA", frame.size, "white"), frame).convert("RGB")
    return frame


def prepare_photo(data: bytes) -> Photo:
    """The master of a picture in any of the accepted formats."""
    with reading():
        source = _open(data)
        profile, orientation = source.info.get("icc_profile"), source.getexif().get(ExifTags.Base.Orientation, 1)
        if orientation in (5, 6, 7, 8):  # stored on its side
            sizes = [(height, width) for width, height in _frame_sizes(source.height, source.width)]
        else:
            sizes = _frame_sizes(*source.size)
        first, *more = (_finished(frame, orientation, profile) for frame in _frames(source, data, sizes))
        return Photo(to_jpeg(first, frames=more), first.width, first.height)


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
