import io
import zipfile
from typing import get_args

import pytest
from PIL import Image

from slotcast.render.export import contact_sheet, to_png, zip_files
from slotcast.render.gallery import write_gallery
from slotcast.render.pixels import to_jpeg
from slotcast.render.samples import sample_photos
from slotcast.schemas.look import StyleName


def test_png_has_the_same_pixels():
    jpeg = to_jpeg(Image.effect_noise((64, 64), 50).convert("RGB"))

    png = Image.open(io.BytesIO(to_png(jpeg)))

    assert png.format == "PNG"
    assert png.tobytes() == Image.open(io.BytesIO(jpeg)).tobytes()


def test_contact_sheet_shows_slides_in_order_in_even_rows():
    shades = range(60, 220, 20)

    sheet = Image.open(io.BytesIO(contact_sheet([to_jpeg(Image.new("L", (90, 160), shade)) for shade in shades])))

    centres = [(sheet.width * x // 8, sheet.height * y // 4) for y in (1, 3) for x in (1, 3, 5, 7)]
    assert [sheet.getpixel(centre)[0] for centre in centres] == pytest.approx(list(shades), abs=3)


def test_zip_holds_every_file():
    files = {"1.jpg": b"one", "légende.txt": b"two"}

    archive = zipfile.ZipFile(io.BytesIO(zip_files(files)))

    assert {name: archive.read(name) for name in archive.namelist()} == files


def test_sample_photos_differ_and_repeat():
    photos = sample_photos(7)

    assert len(set(photos)) == 7
    assert sample_photos(1) == photos[:1]


@pytest.mark.slow
def test_gallery_shows_every_style(tmp_path):
    paths = write_gallery(tmp_path / "gallery")

    assert {path.stem for path in paths} == {*get_args(StyleName), "layouts", "grids", "ratios", "scripts", "strip"}
    assert len({path.read_bytes() for path in paths}) == len(paths)
    assert sum(path.stat().st_size for path in paths) < 3_000_000
