import io
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby, takewhile
from typing import get_args

import pytest
from fontTools.ttLib import TTFont
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageChops, ImageOps, ImageStat
from pydantic import ValidationError

from slotcast.render import fonts
from slotcast.render.colors import PALETTES, contrast
from slotcast.render.pixels import to_jpeg
from slotcast.render.placement import Placement
from slotcast.render.slides import Slide, photos_per_slide, render_slides, text_faults
from slotcast.render.wrap import split_wide, words, wrap
from slotcast.schemas.look import Look, SlideLook, StyleName
from slotcast.support.errors import PermanentError

GREY = "#808080"
ZONES = {
    "9:16": (90, 250, 900, 1440),
    "4:5": (90, 112, 990, 1238),
    "3:4": (90, 120, 990, 1320),
    "1:1": (90, 90, 990, 990),
    "3:2": (90, 60, 990, 660),
}
LONG = "Énergie, jumpy quirks. " + "Going to bed at the same time each night beats any gadget you can buy 🌙 " * 3


def draw(text, ratio="9:16", photos=(), logo=None, font=None, **look):
    look = Look(**{"background_color": GREY} | look)
    return Image.open(io.BytesIO(render_slides([Slide(text, photos)], look, ratio, logo=logo, font=font)[0]))


def marks(image):
    """Whatever differs clearly from the grey background; soft shadows and JPEG ripple do not."""
    return image.convert("L").point(lambda value: 255 * (abs(value - 128) > 36))


def letters(text, **look):
    """The white letters alone, cropped."""
    mask = draw(text, style="shadow", **look).convert("L").point(lambda value: 255 * (value > 190))
    return mask.crop(mask.getbbox())


def runs(projection):
    return [len(list(run)) for filled, run in groupby(projection) if filled]


def inside(box, zone):
    return zone[0] <= box[0] and zone[1] <= box[1] and box[2] <= zone[2] and box[3] <= zone[3]


def flat(color):
    return to_jpeg(Image.new("RGB", (540, 960), color))


def count(image, wanted):
    return sum(number for number, color in image.reduce(2).getcolors(1 << 20) if wanted(*color))


@pytest.mark.parametrize("ratio", ZONES)
@pytest.mark.parametrize("style", get_args(StyleName))
def test_text_and_its_backing_stay_in_the_safe_zone(style, ratio):
    for position, alignment in (("top", "left"), ("bottom", "right")):
        box = marks(draw(LONG, ratio, style=style, position=position, alignment=alignment)).getbbox()

        assert inside(box, ZONES[ratio])
        edge = 1 if position == "top" else 3
        assert abs(box[edge] - ZONES[ratio][edge]) < 70


@pytest.mark.parametrize(
    "text", ["睡眠是健康的基础每天" * 6, "Supercalifragilistic" * 5, "😀" * 40, "ห้านิสัยที่ช่วยให้นอนหลับ" * 4]
)
def test_text_with_no_spaces_wraps_inside_the_safe_zone(text):
    box = marks(draw(text)).getbbox()

    assert inside(box, (180, 250, 900, 1440))
    assert box[2] - box[0] > 500 and box[3] - box[1] > 250


def test_the_default_is_white_with_a_dark_outline_and_centred():
    image = draw("Sleep better")
    white = image.convert("L").point(lambda value: 255 * (value > 230)).getbbox()
    black = image.convert("L").point(lambda value: 255 * (value < 40)).getbbox()

    assert all(4 <= abs(inner - outer) <= 10 for inner, outer in zip(white, black, strict=True))
    assert inside(white, black) and abs(black[0] + black[2] - 1080) <= 4


def test_emoji_are_in_colour_and_a_family_is_one_glyph():
    assert count(draw("Save 🔥 保存 👩‍👩‍👧"), lambda red, green, blue: red > 220 and blue < 90) > 300

    family, fire, apart = (marks(draw(text)).getbbox() for text in ("👩‍👩‍👧", "🔥", "👩👩👧"))
    assert family[2] - family[0] < (apart[2] - apart[0]) / 2
    assert 70 <= fire[3] - fire[1] <= 105  # scaled to the text, not left at the size of its bitmap


@pytest.mark.parametrize("pair", ["ЖД", "Ωξ", "保存", "あカ", "한글", "مح", "שם", "กด", "कम", "কম", "கம", "✓→", "𝗯𝗼"])
@pytest.mark.parametrize("style", ["outline", "handwritten"])
def test_every_script_is_drawn_with_real_letters(pair, style):
    """Pango shows a missing letter as a box, which has a full row of ink at the top and the bottom."""
    for letter in pair:
        mask = draw(letter, "3:2", style=style, background_color="#000000").convert("L").point(lambda v: 255 * (v > 90))
        mask = mask.crop(mask.getbbox())
        border = ImageChops.subtract(mask, ImageOps.expand(ImageOps.crop(mask, 1), 1))

        assert min(mask.size) > 15
        assert border.histogram()[255] < 0.85 * 2 * sum(mask.size)


@pytest.mark.parametrize("text", ["Sleep", "अच्छी नींद", "ঘুম", "保存", "숙면", "مرحبا", "שלום", "นอน", "🔥", "5 आदतें"])
def test_every_script_sits_in_the_middle_of_its_box(text):
    image = draw(text, "3:2", style="dark-box", background_color="#000000", text_color="#000000").convert("L")
    box = image.point(lambda value: 255 * (value > 200)).getbbox()

    ink = image.crop(box).crop((20, 0, box[2] - box[0] - 20, box[3] - box[1])).point(lambda value: 255 * (value < 150))

    _, top, _, bottom = ink.getbbox()
    assert top > 3 and bottom < ink.height - 3 and abs(top - (ink.height - bottom)) < 22


def test_arabic_is_joined_and_runs_right_to_left():
    line, word = letters("مرحبا 2026"), letters("مرحبا")

    assert len(runs(word.getprojection()[0])) <= 2  # five letters, with one gap after the reh
    rightmost = line.crop((line.width - word.width, 0, line.width, line.height))
    rightmost = rightmost.crop(rightmost.getbbox()).resize(word.size)
    assert ImageStat.Stat(ImageChops.difference(rightmost, word)).mean[0] < 12


def test_a_left_aligned_style_is_mirrored_for_hebrew():
    assert marks(draw("שלום", style="headline")).getbbox()[2] == pytest.approx(900, abs=3)


def test_markup_is_shown_as_typed():
    assert len(runs(letters("Q&A <b>{{ 7*7 }}").getprojection()[0])) >= 11
    assert letters("<b>x</b>").width > letters("x").width * 5
    assert letters("&amp;").width > letters("&").width * 3


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("Hello ሰ", "U\\+1230 ETHIOPIC SYLLABLE SA"),
        ("a\0b", "U\\+0000"),
        ("a\ud83db", "U\\+D83D"),
        ("a\x7fb", "U\\+007F"),
        ("many words " * 130, "does not fit"),
        ("line\n" * 60, "does not fit"),
        ("x" * 1_000_000, "does not fit"),
        ("W" * 1400, "does not fit"),
        ("a" + "\u0301" * 1400, "does not fit"),
    ],
    ids=range(9),
)
def test_text_that_cannot_be_shown_is_a_fault_and_is_never_rendered(text, fault):
    [found] = text_faults(text, Look(), "9:16")

    with pytest.raises(PermanentError, match=f"Slide 2: .*{fault}") as raised:
        render_slides([Slide("Fine"), Slide(text)], Look(), "9:16")
    assert found in str(raised.value)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.text("aW.:\n \t\r<&é\u0301\u200b\u200d\u00a0\u00ad\u3000\u2800\ufe0f\u202e保。「مเก🔥", max_size=120),
    st.sampled_from(get_args(StyleName)),
)
def test_any_text_is_either_a_fault_or_inside_the_safe_zone(text, style):
    if not text_faults(text, Look(style=style), "3:2"):
        box = marks(draw(text, "3:2", style=style)).getbbox()
        assert box is None or inside(box, ZONES["3:2"])


@pytest.mark.parametrize("style", get_args(StyleName))
@pytest.mark.parametrize("piece", ["W", "@@@@@@@@@ ", "Qj|\n"])
def test_the_longest_text_that_passes_undrawn_does_render(style, piece):
    def passes(text):  # with the least room: 3:2 with a logo
        return Placement(text, Look(style=style), "3:2", "body", SlideLook(), None, "", True).setting.fits_easily()

    *_, longest = takewhile(passes, (piece * count for count in range(1, 1500)))

    assert marks(draw(longest, "3:2", style=style, logo=flat("red"))).getbbox()


def test_lines_are_even_and_keep_closing_punctuation_off_their_start():
    assert wrap(words("one two three four five six"), len, 24) == ["one two three", "four five six"]
    assert wrap(split_wide(words("abcdefgh"), len, 5), len, 5) == ["abcd", "efgh"]
    assert not any(line[0] in "，。" for line in wrap(words("早睡早起，身体好。" * 3), len, 4))


def test_typed_line_breaks_are_kept_whatever_their_kind():
    assert len(runs(letters("ONE\nTWO\nTEN").getprojection()[1])) == 3
    assert letters("\ufeffONE \r\nTWO\r\n") == letters("ONE\nTWO")


@pytest.mark.parametrize("style", ["shadow", "headline", "editorial", "poster", "handwritten"])
def test_bare_text_turns_dark_on_a_pale_photo_and_only_a_mixed_one_is_shaded(style):
    pale, dark = (draw("Sleep better", photos=[flat(color)], style=style) for color in ("#dfeaf8", "#404040"))
    stripes = Image.new("RGB", (1080, 1920), "#a8cdf5")
    for left in range(0, 1000, 160):
        stripes.paste("#203020", (left, 0, left + 40, 1920))
    mixed = draw("Sleep better", photos=[to_jpeg(stripes)], style=style, position="top")

    assert pale.getpixel((1000, 865)) == pytest.approx((223, 234, 248), abs=3)
    assert count(pale, lambda *color: max(color) < 60) > 500
    assert dark.getpixel((1000, 865)) == pytest.approx((64, 64, 64), abs=2)
    red, _, blue = mixed.getpixel((1060, 330))
    assert red < 125 and blue - red >= 245 - 168  # darker, and no less blue
    assert mixed.getpixel((1060, 1500)) == pytest.approx((168, 205, 245), abs=3)


def test_overlay_and_colours_are_the_users():
    image = draw(
        "Big\nsmall", photos=[flat("#c8c8c8")], style="headline", overlay=0.5, accent_color="0F0", text_color="#F0F"
    )

    assert image.getpixel((5, 5)) == pytest.approx((100, 100, 100), abs=3)
    assert count(image, lambda red, green, blue: green > 220 and red < 60) > 300
    assert count(image, lambda red, green, blue: green < 70 and min(red, blue) > 200) > 100


def test_boxes_turn_dark_behind_white_text():
    assert count(draw("Sleep better", style="light-box", text_color="#fff"), lambda *color: max(color) < 40) > 5000


@pytest.mark.parametrize(("grid", "cells"), [("none", "rrrr"), ("1x2", "rrgg"), ("2x2", "rgbr")])
def test_grids_place_photos_in_reading_order(grid, cells):
    image = draw("", photos=[flat("red"), flat("lime"), flat("blue")], grid=grid)

    corners = [image.getpixel(point) for point in ((0, 0), (-1, 0), (0, -1), (-1, -1))]
    assert "".join("rgb"[color.index(max(color))] for color in corners) == cells
    assert photos_per_slide(Look(grid=grid)) == {"none": 1, "1x2": 2, "2x2": 4}[grid]


@pytest.mark.parametrize("position", ["top", "center", "bottom"])
def test_the_logo_is_whole_and_in_the_safe_zone_beside_text_that_fills_it(position):
    logo, file = Image.new("RGBA", (900, 900)), io.BytesIO()
    logo.paste("blue", (400, 400, 600, 500))
    logo.save(file, "PNG")

    bare, image = (draw(LONG, "3:2", position=position, logo=mark) for mark in (None, file.getvalue()))

    blue = ImageChops.subtract(image.getchannel("B"), image.getchannel("R")).point(lambda value: 255 * (value > 150))
    left, top, right, bottom = blue.getbbox()
    assert (right - left, bottom - top) == pytest.approx((168, 84), abs=2)
    assert inside(marks(image).getbbox(), ZONES["3:2"]) and inside(marks(bare).getbbox(), ZONES["3:2"])
    assert marks(image).crop((0, top, left - 8, bottom)).getbbox() is None


@pytest.mark.parametrize("flavor", [None, "woff", "woff2"])
def test_own_font_is_used_with_fallback_and_changes_no_other_slide(flavor):
    font, file = TTFont(fonts.FOLDER / "BebasNeue-Bold.otf"), io.BytesIO()
    for record in font["name"].names:
        if record.nameID in (1, 16):
            record.string = fonts.DISPLAY
    for table in font["cmap"].tables:
        if table.isUnicode():
            table.cmap[0x1230] = "H"
    font.flavor = flavor
    font.save(file)
    own, before = file.getvalue(), letters("SLEEP")

    assert letters("SLEEP", font=own).width < before.width * 0.8
    assert letters("保存", font=own).size == letters("保存").size
    assert letters("ሰ", font=own) == letters("H", font=own)
    assert letters("SLEEP") == before
    assert text_faults("ሰ", Look(), "9:16")


def test_a_font_with_no_outlines_or_cut_short_is_refused():
    font, file = TTFont(fonts.FOLDER / "BebasNeue-Bold.otf", recalcBBoxes=False), io.BytesIO()
    whole = (fonts.FOLDER / "BebasNeue-Bold.otf").read_bytes()
    del font["CFF "]
    font.save(file)

    for data in (file.getvalue(), whole[: len(whole) // 2]):
        with pytest.raises(PermanentError, match="font cannot be read"):
            draw("Hi", font=data)


def test_the_seed_picks_one_palette_for_the_whole_slideshow():
    def tops(seed):
        slides = render_slides([Slide("a"), Slide("b")], Look(style="editorial"), "3:2", seed=seed)
        return [Image.open(io.BytesIO(slide)).getpixel((540, 4)) for slide in slides]

    shows = [tops(str(seed)) for seed in range(8)]

    assert all(first == pytest.approx(second, abs=6) for first, second in shows)
    assert len({first for first, _ in shows}) >= 4


@pytest.mark.parametrize("palette", PALETTES)
def test_every_palette_is_readable(palette):
    for behind in (palette.base, palette.far):
        assert contrast(palette.ink, behind) >= 4.5
        assert contrast(palette.accent, behind) >= 3


def test_slides_are_the_same_from_many_threads_and_under_other_system_fonts(tmp_path):
    text = "Same 保存 مرحبا 🔥"
    with ThreadPoolExecutor(8) as pool:
        [here] = set(pool.map(lambda _: render_slides([Slide(text)], Look(), "1:1")[0], range(16)))
    (tmp_path / "none.conf").write_text("<fontconfig/>")
    script = f"""
import os, sys
from slotcast.render.slides import *
sys.stdout.buffer.write(render_slides([Slide({text!a})], Look(), "1:1")[0])
assert os.environ["FONTCONFIG_FILE"].endswith("none.conf")
if os.path.exists("/proc/self/maps"):
    assert "share/fonts" not in open("/proc/self/maps").read()
"""
    other = {"FONTCONFIG_FILE": str(tmp_path / "none.conf"), "XDG_CACHE_HOME": str(tmp_path), "PANGO_LANGUAGE": "ja"}

    result = subprocess.run([sys.executable, "-c", script], env=os.environ | other, capture_output=True)

    assert result.stderr == b""
    assert result.stdout == here


@pytest.mark.parametrize(
    ("field", "fix"), [({"text_color": "reddish"}, "hex"), ({"logo": "../logo.png"}, "as an asset")]
)
def test_a_bad_look_names_the_fix(field, fix):
    with pytest.raises(ValidationError, match=fix):
        Look(**field)


def test_a_title_ends_with_its_sentence_and_not_with_an_abbreviation():
    def same(one, other):
        return not ImageChops.difference(draw(one, style="headline"), draw(other, style="headline")).getbbox()

    assert same("Brew early. Drink it by 8", "Brew early.\nDrink it by 8")
    assert same("Brew at 7 a.m. sharp. Drink it by 8", "Brew at 7 a.m. sharp.\nDrink it by 8")
