import io
from functools import cache
from itertools import pairwise, product
from typing import get_args

import pytest
import pyvips
from PIL import Image, ImageChops, ImageFilter

from slotcast.render import backgrounds
from slotcast.render.crops import USUAL, read_crops
from slotcast.render.frame import SIZES, Box
from slotcast.render.photos import make_crops, make_cut
from slotcast.render.pixels import to_jpeg
from slotcast.render.slides import Slide, render_slides
from slotcast.render.strips import pieces_of
from slotcast.render.subject import Subject
from slotcast.schemas.look import Look, StyleName
from slotcast.support.errors import PermanentError

TEXT = "Sleep better: ten minutes of daylight before breakfast"


@pytest.fixture(scope="module")
def master():
    ramp = Image.linear_gradient("L")
    picture = Image.merge("RGB", (ramp, ramp.rotate(90), ramp.point(lambda value: value * 8 % 256)))
    return make_crops(to_jpeg(picture.resize((1500, 2000))), Subject())


@cache
def ramp_master(height):
    return make_crops(to_jpeg(Image.linear_gradient("L").convert("RGB").resize((1080, height))), Subject())


def is_spliced(crops, ratio, cells=1):
    return backgrounds.Background([crops], SIZES[ratio], cells).open_under([]).below


def pixels(jpeg):
    pyvips.Image.jpegload_buffer(jpeg, fail_on="warning").avg()  # Pillow passes over misnumbered bands
    return Image.open(io.BytesIO(jpeg))


@pytest.mark.parametrize(
    ("ratio", "logo", "text", "look"),
    [
        *(("9:16", False, TEXT, {"style": style, "overlay": 0}) for style in get_args(StyleName)),
        ("9:16", True, TEXT, {"position": "top"}),
        ("9:16", False, TEXT, {"style": "poster"}),
        ("9:16", False, TEXT, {"overlay": 0.4}),
        ("9:16", False, TEXT, {"grid": "1x2", "position": "top"}),
        ("9:16", True, "", {}),
        ("9:16", False, "", {}),
        ("3:4", True, TEXT, {"position": "bottom", "style": "card"}),
        ("3:4", False, TEXT, {"position": "top", "style": "card"}),
    ],
)
def test_a_slide_made_from_a_strip_looks_like_one_drawn_whole(master, monkeypatch, ratio, logo, text, look):
    def draw():
        mark = to_jpeg(Image.new("RGB", (300, 84), "white")) if logo else None
        return render_slides([Slide(text, [master])], Look(**look), ratio, logo=mark)[0]

    assert is_spliced(master, ratio)
    spliced = draw()
    monkeypatch.setattr(backgrounds, "pieces_of", lambda *_: [])
    whole = draw()

    assert pixels(spliced).size == SIZES[ratio] and pixels(spliced).format == "JPEG"
    change = ImageChops.difference(pixels(spliced).convert("L"), pixels(whole).convert("L"))
    assert change.filter(ImageFilter.BoxBlur(2)).getextrema()[1] <= 2


@pytest.mark.parametrize("own_height", [720, 810, 1090, 1350, 1365, 1620, 1920])
@pytest.mark.parametrize(("ratio", "cells"), [*product(SIZES, [1]), *product(["9:16", "4:5", "3:4", "1:1"], [2])])
def test_every_cell_is_one_unbroken_run_of_rows_from_the_middle(own_height, ratio, cells):
    stored, height = ramp_master(own_height), SIZES[ratio][1]
    assert is_spliced(stored, ratio, cells)

    slide = pixels(render_slides([Slide("", [stored])], Look(grid="1x2" if cells == 2 else "none"), ratio)[0])

    column, gutter = slide.convert("L").crop((500, 0, 501, height)).tobytes(), 4 * (cells - 1)
    for cell in (column[: height // cells - gutter], column[height - height // cells + gutter :]):
        assert abs(cell[0] + cell[-1] - 255) <= 10
        assert max(abs(level - below) for level, below in pairwise(cell)) <= 4
        assert cell[-1] - cell[0] >= 255 * min(1, height / cells / own_height) * 0.86


def test_a_spliced_2x2_grid_has_each_photo_in_its_cell_and_black_gutters():
    colors = {(0, 0): (200, 0, 0), (544, 0): (0, 200, 0), (0, 964): (0, 0, 200), (544, 964): (200, 200, 0)}
    photos = [make_crops(to_jpeg(Image.new("RGB", (600, 800), color)), Subject()) for color in colors.values()]
    assert is_spliced(photos[0], "9:16", 4)

    slide = pixels(render_slides([Slide("", photos)], Look(grid="2x2"), "9:16")[0])

    for (left, top), color in colors.items():
        cell = slide.crop(Box(left, top, left + 536, top + 956).grown(-16))
        assert all(abs(level - own) <= 3 for own, ends in zip(color, cell.getextrema(), strict=True) for level in ends)
    for gutter in (Box(538, 0, 542, 1920), Box(0, 958, 1080, 962)):
        assert slide.crop(gutter).convert("L").getextrema()[1] < 30


def test_only_a_frame_with_our_own_tables_is_spliced():
    picture = Image.new("RGB", SIZES["3:4"], "red")

    assert pieces_of(to_jpeg(picture), 1440, Box(0, 0, 1080, 1440))
    assert not pieces_of(to_jpeg(picture, 80), 1440, Box(0, 0, 1080, 1440))
    assert not pieces_of(to_jpeg(picture), 1920, Box(0, 0, 1080, 1920))


def test_crops_that_were_cut_short_are_an_error():
    cut = make_cut(to_jpeg(Image.new("RGB", (600, 800))), Subject(), USUAL)

    with pytest.raises(PermanentError, match="cut short"):
        read_crops(lambda name: cut[:-5000])
