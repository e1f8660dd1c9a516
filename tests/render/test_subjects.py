"""Faces, crops about them, text that keeps off them, and the layouts that show a whole picture."""

import io
import subprocess
import sys
from functools import cache

import pytest
from PIL import Image, ImageChops, ImageFilter, ImageOps, ImageStat
from pydantic import ValidationError

from slotcast.render.frame import SIZES, Box, safe_zone
from slotcast.render.lettering import paint_panel, paint_panel_shadow, rounded
from slotcast.render.photos import find_subject, make_crops, prepare_photo
from slotcast.render.pixels import to_jpeg
from slotcast.render.samples import sample_photos, sample_screenshot
from slotcast.render.slides import Slide, photos_per_slide, render_slides, text_faults
from slotcast.render.subject import Subject
from slotcast.schemas.look import Look, SlideLook
from slotcast.schemas.slide import OwnSlide

TEXT = "1. Morning light\nTen minutes outside sets your clock"
GREY = "#808080"


def draw(text, photos, ratio="9:16", own=None, logo=None, **look):
    slide = Slide(text, photos, own=SlideLook(**own or {}))
    return Image.open(io.BytesIO(render_slides([slide], Look(**look), ratio, logo=logo)[0]))


def where(image, channel):
    """A mask of what is strongly red (0), green (1) or blue (2)."""
    bands = list(image.split())
    own = bands.pop(channel)
    return ImageChops.subtract(own, ImageChops.lighter(*bands)).point(lambda level: 255 * (level > 170))


def white(image):
    red, green, blue = image.split()
    return ImageChops.darker(ImageChops.darker(red, green), blue).point(lambda level: 255 * (level > 245))


def assert_whole_square(mask):
    box = Box(*mask.getbbox())
    assert box.width == pytest.approx(box.height, rel=0.03, abs=3)
    assert mask.crop(box.grown(-3)).getextrema() == (255, 255)


@cache
def with_faces(*faces, size=(1800, 1200)):
    """Each face is a square, given by its corner and its side: the first red, the second green."""
    image, areas = Image.new("RGB", size, GREY), []
    for (left, top, side), color in zip(faces, ("red", "lime"), strict=False):
        image.paste(color, (left, top, left + side, top + side))
        areas.append((left / size[0], top / size[1], (left + side) / size[0], (top + side) / size[1]))
    return to_jpeg(image), Subject(faces=areas)


@cache
def crops_with(*faces):
    return make_crops(*with_faces(*faces))


def portrait_at(left, top):
    image = Image.open(io.BytesIO(sample_photos()[2]))
    image.paste(Image.open(io.BytesIO(sample_photos()[6])), (left, top))
    return image


@pytest.mark.parametrize(("left", "top"), [(0, 0), (1400, 500)])
def test_a_real_face_is_found_where_it_is(left, top):
    subject = prepare_photo(to_jpeg(portrait_at(left, top))).subject

    [(x, y, right, bottom)] = subject.faces
    assert ((x + right) * 960, (y + bottom) * 720) == pytest.approx((left + 224, top + 120), abs=20)
    assert Subject.model_validate_json(subject.model_dump_json()) == subject


def test_without_a_face_the_subject_is_what_stands_out():
    image = Image.open(io.BytesIO(sample_photos()[2])).convert("L").convert("RGB")
    image.paste(Image.open(io.BytesIO(sample_photos()[7])), (1200, 200))

    subject = prepare_photo(to_jpeg(image)).subject

    left, top, right, bottom = subject.interest
    assert not subject.faces and not subject.screenshot
    assert 1200 < (left + right) * 960 < 1800 and 200 < (top + bottom) * 720 < 700


@pytest.mark.parametrize("ratio", SIZES)
@pytest.mark.parametrize("face", [(20, 30, 220), (800, 450, 260), (1560, 900, 220)])
def test_a_face_stays_whole_and_uncovered_wherever_it_is(ratio, face):
    slide = draw(TEXT, [crops_with(face)], ratio)

    assert_whole_square(where(slide, 0))
    assert safe_zone(ratio, centered=True).holds(Box(*white(slide).getbbox()))


@pytest.mark.parametrize("ratio", SIZES)
@pytest.mark.parametrize("grid", ["1x2", "2x2"])
def test_each_cell_of_a_grid_is_cropped_about_its_face(ratio, grid):
    plain = make_crops(to_jpeg(Image.new("RGB", (600, 400), GREY)), Subject())

    assert_whole_square(where(draw("", [plain, crops_with((1540, 900, 220)), plain, plain], ratio, grid=grid), 0))


@pytest.mark.parametrize("text", [TEXT, ""])
def test_a_whole_picture_runs_on_under_the_tabs_only_if_no_face_does(text):
    def top_of_square(subject):
        crops = make_crops(master, subject)
        return where(draw(text, [crops], own={"layout": "fit"}, position="bottom"), 0).getbbox()[1]

    master, subject = with_faces((400, 30, 200), size=(1000, 1800))

    assert top_of_square(Subject()) < safe_zone("9:16", centered=True).top <= top_of_square(subject)


def test_faces_too_far_apart_for_one_crop_are_all_shown_unless_the_layout_is_given():
    pair = [crops_with((100, 300, 240), (1400, 400, 240))]

    slide, forced = draw(TEXT, pair), draw(TEXT, pair, own={"layout": "photo"})

    assert_whole_square(where(slide, 0))
    assert_whole_square(where(slide, 1))
    [kept] = [mask for mask in (where(forced, 0), where(forced, 1)) if mask.getbbox()]
    assert_whole_square(kept)


@pytest.mark.parametrize("top", [200, 330, 560])
def test_text_keeps_its_distance_from_a_chin_and_a_hairline(top):
    slide = draw(TEXT, [crops_with((720, top, 340))])

    face, text = Box(*where(slide, 0).getbbox()), Box(*white(slide).getbbox())
    assert max(text.top - face.bottom, face.top - text.bottom) > face.height / 7


def test_a_crop_that_would_cut_off_the_ears_of_two_profiles_is_not_used():
    master, _ = with_faces((540, 300, 240), (1020, 300, 240))
    cheeks = [(left / 1800, 0.25, (left + 150) / 1800, 0.45) for left in (585, 1065)]

    slide = draw(TEXT, [make_crops(master, Subject(faces=cheeks))], background_color=GREY)

    assert_whole_square(where(slide, 0))
    assert_whole_square(where(slide, 1))


def test_a_face_that_is_hard_to_make_out_is_doubtful():
    portrait = Image.open(io.BytesIO(sample_photos()[6])).filter(ImageFilter.GaussianBlur(11))

    subject = prepare_photo(to_jpeg(portrait)).subject

    left, top, right, bottom = subject.doubtful[0]
    assert not subject.faces and left < 224 / portrait.width < right and top < 120 / portrait.height < bottom


def test_a_doubtful_face_is_kept_clear_but_never_shrinks_the_photo():
    master, subject = with_faces((1130, 620, 220))
    doubtful = Subject(doubtful=subject.faces, interest=(0.55, 0.1, 0.6, 0.2))

    slide = draw(TEXT, [make_crops(master, doubtful)])
    close_up = draw(TEXT, [make_crops(with_faces((300, 0, 1200))[0], Subject(doubtful=[(0.17, 0, 0.83, 1)]))])

    assert_whole_square(where(slide, 0))
    assert where(close_up, 0).getbbox() == (0, 0, *close_up.size)


def test_a_panel_has_round_corners_and_a_shadow_on_every_side():
    slide, at = Image.new("RGB", (600, 700), "white"), Box(150, 150, 451, 553)
    paint_panel_shadow(slide, at, 40, 0.4)
    expected = slide.copy()
    expected.paste("red", at, rounded(at.size, 40))

    paint_panel(slide, "red", at, 40)

    assert max(high for _, high in ImageChops.difference(slide, expected).getextrema()) <= 1
    assert slide.crop(at.grown(4)).getchannel("G").getextrema()[1] < 250 and slide.getpixel((5, 5)) == (255,) * 3


def test_a_focus_point_overrides_the_faces_and_renames_the_cache():
    master, subject = with_faces((100, 300, 240), (1400, 400, 240))
    focused = subject.focused_on((0.85, 0.4))

    slide = draw(TEXT, [make_crops(master, focused)])

    assert not where(slide, 0).getbbox()
    assert_whole_square(where(slide, 1))
    assert subject.crops_key != focused.crops_key and focused.focused_on(None).crops_key == subject.crops_key
    with pytest.raises(ValidationError):
        subject.focused_on((1.2, 0))


@pytest.mark.parametrize("calm_top", [True, False])
def test_text_goes_where_the_photo_is_calm_unless_it_is_told(calm_top):
    image = Image.new("RGB", (1080, 1920), GREY)
    noise = Image.effect_noise((90, 88), 50).point(lambda level: min(level, 200)).resize((1080, 1056))
    image.paste(noise, (0, 864 * calm_top))
    photo = [make_crops(to_jpeg(image), Subject(interest=(0.5, 0.5, 0.5, 0.5)))]

    _, top, _, bottom = white(draw(TEXT, photo)).getbbox()

    assert bottom < 870 if calm_top else top > 1050
    assert white(draw(TEXT, photo, own={"position": "bottom"})).getbbox()[3] > 1400


def test_loose_blocks_part_to_clear_a_face():
    slide = draw(f"{TEXT}\n\nand it is free\n\nso try it", [crops_with((750, 420, 240))], style="native")

    face, text = where(slide, 0), white(slide).getbbox()
    assert_whole_square(face)
    assert text[1] < face.getbbox()[1] and text[3] > face.getbbox()[3] and face.getbbox()[2] - face.getbbox()[0] > 375


def test_a_photo_in_format_0001_is_drawn_as_it_is_and_gains_a_subject():
    photo = portrait_at(1400, 500)
    stored = b"".join(to_jpeg(ImageOps.fit(photo, (1080, height))) for height in (810, 1080, 1440, 1920))

    def gap(one, other):
        return ImageStat.Stat(ImageChops.difference(one, other)).mean[0]

    middle = ImageOps.fit(photo, SIZES["9:16"])
    assert gap(draw("", [stored]), middle) < 3
    assert gap(draw("", [make_crops(stored, Subject())]), middle) < 3
    slide = render_slides([Slide("", [make_crops(stored, find_subject(stored))])], Look(), "9:16")[0]
    assert len(find_subject(slide).faces) == 1 and not find_subject(to_jpeg(middle)).faces


def test_drawing_and_cropping_never_load_the_detector():
    program = """
import sys
from slotcast.render.photos import Subject, make_crops
from slotcast.render.samples import sample_photos
from slotcast.render.slides import Look, Slide, render_slides
render_slides([Slide("Hi", [make_crops(sample_photos(1)[0], Subject())])], Look(), "1:1")
assert "cv2" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@cache
def red_screen():
    return make_crops(to_jpeg(Image.new("RGB", (540, 1170), "red")), Subject(screenshot=True))


@pytest.mark.parametrize("ratio", SIZES)
@pytest.mark.parametrize(
    ("layout", "position", "text"),
    [(None, None, TEXT), ("fit", "bottom", TEXT), ("phone", "top", "حمّل التطبيق اليوم"), ("fit", None, "")],
)
def test_a_screenshot_is_shown_whole_with_the_text_and_logo_beside_it(ratio, layout, position, text):
    logo, own = to_jpeg(Image.new("RGB", (300, 84), "blue")), {"layout": layout, "position": position}

    slide = draw(text, [red_screen()], ratio, own, logo, background_color=GREY, grid="2x2")

    screen, mark = Box(*where(slide, 0).getbbox()), Box(*where(slide, 2).getbbox())
    assert screen.height / screen.width == pytest.approx(1170 / 540, rel=0.02)
    assert screen.height > slide.height * 0.35 and Box(0, 0, *slide.size).grown(-20).holds(screen)
    assert not screen.shared_with(mark)
    if text:
        words = Box(*white(slide).getbbox())
        assert safe_zone(ratio, centered=True).holds(words) and not words.shared_with(screen)


def test_a_screenshot_is_told_from_a_tall_photo():
    tall = ImageOps.fit(Image.open(io.BytesIO(sample_photos()[1])), (1080, 2340))

    assert prepare_photo(sample_screenshot()).subject.screenshot
    assert not prepare_photo(to_jpeg(tall)).subject.screenshot


def test_text_that_leaves_no_room_for_a_picture_is_a_fault_only_where_one_was_asked_for():
    text = "Going to bed at the same time each night beats any gadget. " * 10

    assert "phone layout" in text_faults(text, Look(cta={"layout": "phone"}), "9:16", role="cta")[0]
    assert not text_faults(text, Look(), "9:16") and white(draw(text, [red_screen()])).getbbox()


def test_a_slide_overrides_its_role_and_its_role_the_look():
    look = Look(grid="2x2", cta={"layout": "text", "style": "card"}, hook={"image": "app/home.png"})
    own = OwnSlide.model_validate({"layout": "fit"})

    assert (look.of_slide("cta", own).layout, look.of_slide("cta", own).style) == ("fit", "card")
    assert [photos_per_slide(look, role) for role in ("hook", "body", "cta")] == [1, 4, 0]
    assert own.text == "" and OwnSlide(text=" Hi ").text == "Hi"
    assert not where(draw("Hi", [red_screen()], own={"layout": "text"}, background_color=GREY), 0).getbbox()
    with pytest.raises(ValidationError, match="COLLECTION/FILE"):
        OwnSlide(image="home.png")
