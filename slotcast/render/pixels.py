"""Resizing, cropping and encoding, each by the quickest way that Pillow and libvips offer."""

import io
import os

import pyvips
from PIL import Image

from slotcast.render.frame import Box, Size

# A JPEG is compressed in pieces that stand alone; see strips.py.
BAND = 16  # their rows: one block
PIECE = 544  # their columns: half of a slide's, in whole blocks
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}

pyvips.cache_set_max(0)  # its cache would hold on to whole photos
pyvips.concurrency_set(1)  # callers already work on one picture for each core
# Mapping fresh memory for each picture can take as long as drawing it, so Pillow keeps a few blocks. Small ones of
# one size are used again as they are, and its default of 16 MB would be resized for every picture.
Image.core.set_block_size(1 << 20)  # type: ignore[attr-defined]
Image.core.set_blocks_max(16)  # type: ignore[attr-defined]


def size_within(whole: Size, bounds: Size) -> Size:
    """The largest size in the shape of `whole` that fits in `bounds`."""
    scale = min(bounds[0] / whole[0], bounds[1] / whole[1])
    return max(1, round(whole[0] * scale)), max(1, round(whole[1] * scale))


def part_like(whole: Size, size: Size) -> Size:
    """The largest part of `whole` that has the shape of `size`."""
    same_shape = abs(whole[0] * size[1] - whole[1] * size[0]) <= max(whole)  # but for rounding
    return whole if same_shape else size_within(size, whole)


def to_vips(image: Image.Image) -> pyvips.Image:
    """An RGB image's pixels."""
    return pyvips.Image.new_from_memory(image.tobytes(), *image.size, 3, "uchar")


def unpacked(data: bytes, bands: int, size: Size) -> Image.Image:
    """Pixels as libvips gives them, in eight bits."""
    image = Image.new(_MODES[bands], size, None)  # `Image.frombytes` would first paint it black
    image.frombytes(data)
    return image


def from_bands(pixels: pyvips.Image) -> Image.Image:
    return unpacked(pixels.write_to_memory(), pixels.bands, (pixels.width, pixels.height))


def from_vips(pixels: pyvips.Image, size: Size) -> Image.Image:
    """RGB pixels at `size`. libvips shrinks in a third of Pillow's time, and enlarges in twice its time."""
    if pixels.width > size[0] or pixels.height > size[1]:
        pixels = pixels.resize(size[0] / pixels.width, vscale=size[1] / pixels.height, kernel="cubic")
    image = from_bands(pixels)
    return image if image.size == size else image.resize(size, Image.Resampling.BICUBIC)


def resized(image: Image.Image, size: Size) -> Image.Image:
    if image.size == size:
        return image
    if image.mode == "RGB" and image.width > size[0]:
        return from_vips(to_vips(image), size)
    return image.resize(size, Image.Resampling.BICUBIC, reducing_gap=2)


def fitted(image: Image.Image, size: Size) -> Image.Image:
    """The whole of `image`, as large as fits in `size`."""
    return resized(image, size_within(image.size, size))


def filling(image: Image.Image, size: Size) -> Image.Image:
    """The middle of `image`, at `size`."""
    return resized(image.crop(Box(0, 0, *image.size).place(part_like(image.size, size), 0.5, 0.5)), size)


def to_jpeg(image: Image.Image, quality: int = 90) -> bytes:
    """Encode pixels alone: no profile, comment or camera data goes with them."""
    image.info.clear()
    # Pillow lets other threads run while it encodes only if it writes to a file descriptor.
    with io.FileIO(os.memfd_create("jpeg"), "r+") if hasattr(os, "memfd_create") else io.BytesIO() as output:
        image.save(output, "JPEG", quality=quality, restart_marker_blocks=PIECE // BAND)
        output.seek(0)
        return output.read()
