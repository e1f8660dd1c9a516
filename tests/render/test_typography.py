import io
from typing import get_args

import pytest
from PIL import Image

from slotcast.render import fonts
from slotcast.render.colors import ON_PHOTO
from slotcast.render.languages import language_of, right_to_left
from slotcast.render.placement import Placement
from slotcast.render.slides import Slide, render_slides, text_faults
from slotcast.render.styles import choose_paint
from slotcast.schemas.look import Look, SlideLook, StyleName

STYLES = get_args(StyleName)


def placed(text, style="outline", role="body", language=""):
    return Placement(text, Look(style=style), "9:16", role, SlideLook(), None, language, False)


def lines(*arguments, **options):
    return [line for block in placed(*arguments, **options).sketch.blocks for _, texts in block for line in texts]


def first_letter_height(jpeg):
    """Of the top line of white text."""
    mask = Image.open(io.BytesIO(jpeg)).convert("L").point(lambda level: 255 * (level > 200))
    rows = mask.crop(mask.getbbox()).getprojection()[1]
    return [*rows, 0].index(0)


@pytest.mark.parametrize("style", STYLES)
def test_every_style_sets_a_heading_apart_from_its_detail(style):
    placement = placed("1. in bed\ni charge my phone", style)

    blocks = placement.blocks(placement.largest, choose_paint(placement.style, Look(), ON_PHOTO))

    heading, detail = (line for block in blocks for line in block.lines)
    assert detail.size <= heading.size * 0.85
    assert len(blocks) == 2 or detail.band.top - heading.band.bottom >= 20


def test_body_slides_share_a_size_that_the_hook_is_never_under_unless_a_slide_has_its_own():
    def heights(hook, body):
        slides = [Slide(hook, role="hook"), Slide("HIT"), Slide(body), Slide("HIT", own=SlideLook(size="large"))]
        return list(map(first_letter_height, render_slides(slides, Look(background_color="#000"), "9:16")))

    hook, short, long, large = heights("HIT", "HIT THE TILE " * 16)
    assert short == pytest.approx(long, abs=1) and short < hook < large
    hook, short, _, still_large = heights("HIT THE TILE " * 16, "HIT")
    assert short <= hook + 1 and still_large == large


@pytest.mark.parametrize("style", STYLES)
def test_a_long_word_is_hyphenated_at_its_joints_and_hardly_shrinks_the_slide(style):
    placement = placed("Arbeitsunfähigkeitsbescheinigung", style)

    broken = "|".join(lines(placement.text, style)).lower()

    assert broken in ("arbeitsunfähigkeits-|bescheinigung", "arbeits-|unfähigkeits-|bescheinigung")
    assert placement.sketch.size >= placement.largest * 0.76


def test_soft_hyphens_show_only_at_a_break_and_addresses_get_none():
    assert lines("Schlaf\xadzimmer") == ["Schlafzimmer"]
    assert lines("Donaudampfschiff\xadfahrtsgesellschaft") == ["Donaudampfschiff-", "fahrtsgesellschaft"]
    assert "-" not in "".join(lines("example.com/arbeitsunfaehigkeitsbescheinigungen"))


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(
    "text", ["5 procrastination killers", "1. Krankenversicherung", "1.\nSleep", "5 習慣を変えるだけで"]
)
def test_a_number_is_never_alone_on_its_line(style, text):
    assert not {"5", "1."} & set(lines(text, style, "hook"))


@pytest.mark.parametrize(
    ("text", "whole"),
    [
        ("もっと早く知りたかったスマホの充電を長持ちさせる方法", ["知りたかった", "充電", "長持ち"]),
        ("寝る前\n充電はキッチンですることにしました", ["キッチン", "すること"]),
        ("五个小习惯帮助你每天晚上睡得更加安稳", ["习惯", "帮助", "晚上", "安稳"]),
        ("ห้านิสัยที่ช่วยให้นอนหลับได้ดีขึ้นทุกคืน", ["นิสัย", "ช่วย", "หลับ", "คืน"]),
    ],
)
@pytest.mark.parametrize("style", ["outline", "headline", "native"])
def test_scripts_without_spaces_break_between_words(text, whole, style):
    broken = lines(text, style, "hook")

    assert len(broken) > 1 and all(any(word in line for line in broken) for word in whole)


def test_direction_follows_most_of_the_words():
    assert right_to_left("Slotcast هو أفضل تطبيق") and right_to_left("Notion رائع @notionhq")
    assert not right_to_left("مرحبا means hello in Arabic")
    assert placed("Slotcast هو أفضل تطبيق", "headline").across == 1
    assert [each.right_to_left for each in placed("Slotcast هو أفضل تطبيق\nTry it!").setting.paragraphs] == [
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("text", "stated", "code"),
    [
        ("Hi", "Deutsch", "de"),
        ("Hi", "PT-BR", "pt"),
        ("Früh", "English", "de"),
        ("習慣", "Japanese", "ja"),
        ("睡覺習慣", "", "zh-tw"),
    ],
)
def test_the_language_is_the_stated_one_or_else_the_texts(text, stated, code):
    assert language_of(text, stated) == code


def test_handwritten_has_no_brush_digits_among_other_scripts():
    assert placed("5つの習慣", "handwritten").setting.paragraphs[0].face.families == (fonts.DISPLAY,)
    assert placed("5 Träume", "handwritten").setting.paragraphs[0].face.families == (fonts.SCRIPT,)


def test_a_yellow_emoji_has_an_edge_in_a_yellow_box():
    look = Look(style="accent-box", accent_color="#ffdd55", background_color="#fff")

    [jpeg] = render_slides([Slide("🌙")], look, "1:1")

    assert sum(Image.open(io.BytesIO(jpeg)).convert("L").histogram()[:70]) > 250


def test_text_that_fits_only_in_the_bundled_font_is_a_fault_with_a_wider_one():
    text, look = "minimum " * 135, Look(style="poster", font="brand")
    wide = (fonts.FOLDER / "InterDisplay-ExtraBold.otf").read_bytes()

    assert not text_faults(text, look, "9:16")
    assert "font brand" in text_faults(text, look, "9:16", font=wide)[0]
