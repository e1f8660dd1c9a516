import io
from typing import get_args

import pytest
import pyvips
from PIL import Image, ImageChops, ImageFilter

from slotcast.errors import PermanentError
from slotcast.render import slides
from slotcast.render.frame import SIZES
from slotcast.render.photos import prepare_photo, to_jpeg
from slotcast.render.slides import Slide, render_slides
from slotcast.render.strips import open_strip
from slotcast.schemas.look import Look, StyleName

TEXT = "Sleep better: ten minutes of daylight before breakfast"


@pytest.fixture(scope="module")
def master():
    ramp = Image.linear_gradient("L")
    picture = Image.merge("RGB", (ramp, ramp.rotate(90), ramp.point(lambda value: value * 8 % 256)))
    return prepare_photo(to_jpeg(picture.resize((1500, 2000)))).jpeg


def pixels(jpeg):
    pyvips.Image.jpegload_buffer(jpeg, fail_on="warning").avg()  # Pillow passes over misnumbered bands
    return Image.open(io.BytesIO(jpeg))


@pytest.mark.parametrize(
    ("ratio", "logo", "text", "look"),
    [
        *(("9:16", False, TEXT, {"style": style, "overlay": 0}) for style in get_args(StyleName)),
        ("9:16", True, TEXT, {"position": "top"}),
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

    assert open_strip(master, SIZES[ratio], 0, 1)
    spliced = draw()
    monkeypatch.setattr(slides, "open_strip", lambda *_: None)
    whole = draw()

    assert pixels(spliced).size == SIZES[ratio] and pixels(spliced).format == "JPEG"
    change = ImageChops.difference(pixels(spliced).convert("L"), pixels(whole).convert("L"))
    assert change.filter(ImageFilter.BoxBlur(2)).getextrema()[1] <= 2


def test_only_a_frame_with_our_own_tables_is_spliced():
    picture = Image.new("RGB", SIZES["9:16"], "red")

    assert open_strip(to_jpeg(picture), picture.size, 0, 1)
    assert not open_strip(to_jpeg(picture, 80), picture.size, 0, 1)
    assert not open_strip(to_jpeg(picture), SIZES["4:5"], 0, 1)


def test_a_master_that_was_cut_short_is_an_error(master):
    with pytest.raises(PermanentError, match=r"Slide 1: .*cut short"):
        render_slides([Slide(TEXT, [master[:-5000]])], Look(), "9:16")
