import io
import subprocess
import sys

import pytest
from PIL import Image, ImageChops, ImageStat
from sqlalchemy import select, update

from slotcast.actions import automations, collections, photos, preview
from slotcast.actions.assets import add_asset
from slotcast.actions.script_sheets import import_scripts
from slotcast.content import pool
from slotcast.content.counts import promised
from slotcast.content.model import digest, version_of
from slotcast.content.revise import revised, with_look, with_photo
from slotcast.render import fonts
from slotcast.render.samples import sample_photos, sample_screenshot
from slotcast.store.media import MediaMissing
from slotcast.store.tables import images
from slotcast.support.errors import ConflictError, InputError, NotFoundError
from slotcast.support.reasons import Code
from tests.content.support import Run, add_pictures, automation, files_of, slideshow, store_automation


def show(*slides, **settings):
    return automation({"scripts": [{"slides": list(slides), "caption": "The caption"}]}, **settings)


def ids(ctx, name):
    return {image.name: image.id for image in collections.list_images(ctx, name)}


def slide(ctx, content, at):
    return Image.open(io.BytesIO(ctx.media.get(content.slide_files["9:16"][at])))


def refused(action):
    with pytest.raises(InputError) as caught:
        action()
    return [problem.field for problem in caught.value.problems]


def test_each_slide_gets_its_own_picture_layout_and_alt_text(ctx):
    add_pictures(ctx, "beds", 8)
    add_pictures(ctx, "app", 2, first=20)
    own = [{"text": "No photo", "layout": "text", "alt": "Given"}, {"image": "App/20.JPG"}]
    look = {"grid": "1x2", "cta": {"image": "app/21.jpg", "layout": "fit"}}
    spec = show("Hook", *own, "Last", images={"collection": "beds"}, look=look)
    made, app = Run(ctx, spec).generate(), ids(ctx, "app")
    assert len(made.photos[0]) == 2 and made.photos[1:] == [[], [app["20.jpg"]], [app["21.jpg"]]]
    assert [each.alt for each in made.parts_for("tiktok", spec)[0].media] == ["Hook", "Given", "The caption", "Last"]


def test_a_named_picture_is_not_also_picked_for_another_slide(ctx):
    add_pictures(ctx, "beds", 3)
    for name in ids(ctx, "beds"):
        spec = show("One", {"image": f"beds/{name}"}, "Three", images={"collection": "beds"}, look={"ratio": "3:2"})
        assert len({cells[0] for cells in Run(ctx, spec, tentative=True).generate().photos}) == 3


def test_the_editors_sample_follows_each_change_and_equals_a_fresh_drawing(ctx):
    add_pictures(ctx, "beds", 2)
    first, longer = (show("Hook", text, "Two", "End", images={"collection": "beds"}) for text in ("One", "Long " * 60))
    before, after = (preview.sample_slides(ctx, spec, 270) for spec in (first, longer))
    assert before[0] == after[0] and before[1] != after[1] and before[2] != after[2]  # body slides share a size
    preview._painted.clear()
    assert preview.sample_slides(ctx, longer, 270) == after


def test_plain_slides_keep_their_stored_form_and_restyling_keeps_a_script_used():
    plain, styled = show("One", {"text": "Two"}), show("One", {"text": "Two", "style": "card"})
    assert plain.model_dump()["content"]["scripts"][0]["slides"] == ["One", "Two"]
    assert styled.model_dump()["content"]["scripts"][0]["slides"] == ["One", {"text": "Two", "style": "card"}]
    keys = {pool.script_key(spec.content.scripts[0]) for spec in (plain, styled)}
    assert keys == {digest([["One", "Two"], "The caption", None, [], None])}


@pytest.mark.parametrize(
    ("given", "field"),
    [({"layout": "wide"}, ".layout"), ({"text": "a", "imge": "b"}, ".imge"), ({"Step 1": "sleep"}, ""), (["a"], "")],
)
def test_a_bad_slide_is_told_once_at_its_own_field(given, field):
    assert refused(lambda: show(given)) == [f"content.scripts[0].slides[0]{field}"]


def test_a_changed_setting_redraws_and_keeps_the_other_photos_and_a_persons_choices(ctx):
    add_pictures(ctx, "beds", 6)
    beds, chosen = ids(ctx, "beds"), {"images": {"collection": "beds"}}
    run = Run(ctx, show("One", {"text": "Two", "image": "beds/0.jpg"}, "Three", **chosen))
    first = run.generate()
    run.content = with_look(with_photo(first, 1, beds["5.jpg"]), 0, {"style": "card"})
    edited = run.generate()
    assert edited.photos == [first.photos[0], [beds["5.jpg"]], first.photos[2]]
    assert slide(ctx, edited, 0) != slide(ctx, first, 0) and version_of(edited) != version_of(first)
    assert revised(edited, run.spec) == edited
    run.spec = show("One", {"text": "Two", "image": "beds/1.jpg"}, "Three", **chosen)
    run.content = revised(edited, run.spec)
    again = run.generate()
    assert again.photos == [first.photos[0], [beds["1.jpg"]], first.photos[2]] and again.looks == edited.looks
    assert with_look(again, 0, {"style": ""}).looks == {}


@pytest.mark.parametrize(("collection", "grid", "cells"), [("desks", "none", 1), ("beds", "1x2", 2)])
def test_swapped_photos_outlast_a_new_collection_or_grid(ctx, collection, grid, cells):
    add_pictures(ctx, "beds", 8)
    add_pictures(ctx, "desks", 4, first=20)
    add_pictures(ctx, "own", 2, first=40)
    slides, (one, other) = ["One", "Two", {"image": "beds/0.jpg"}], ids(ctx, "own").values()
    run = Run(ctx, show(*slides, images={"collection": "beds"}))
    run.content = with_photo(with_photo(run.generate(), 1, one), 2, other)
    edited = run.generate()
    run.spec = show(*slides, images={"collection": collection}, look={"grid": grid})
    run.content = revised(edited, run.spec)
    first, second, third = run.generate().photos
    assert (second[0], third) == (one, [other]) and len(first) == len(second) == cells
    assert {*first, *second[1:]} <= set(ids(ctx, collection).values())


def test_the_automations_alt_text_is_translated_and_a_persons_is_not(ctx, sandbox):
    def spec(alt, translate):
        return show("One", {"text": "Two", "alt": alt}, "Three", look={"hook": {"alt": "Sky"}}, translate=translate)

    def alts(content):
        run.content = revised(content, run.spec)
        run.content = run.generate()
        return [run.content.alt_of(at, run.spec) for at in range(3)]

    run = Run(ctx, spec("Gym", {"target": "DE"}))
    assert alts(with_look(run.generate(), 2, {"alt": "Sky"})) == ["[DE] Sky", "[DE] Gym", "Sky"]
    run.spec, words = spec("Fly", {"target": "DE"}), run.content.slides
    assert alts(run.content) == ["[DE] Sky", "[DE] Fly", "Sky"] and run.content.slides == words
    run.spec = spec("Fly", None)
    assert alts(run.content) == ["Sky", "Fly", "Sky"]


def test_a_named_picture_is_never_substituted_or_removed_from_under_a_live_automation(ctx):
    add_pictures(ctx, "app", 2)
    missing = show({"text": "Hi", "image": "app/home.png"})
    assert any("home.png" in note for note in automations.validate(ctx, [missing]))
    with pytest.raises(NotFoundError) as caught:
        Run(ctx, missing).generate()
    assert (caught.value.code, caught.value.target) == (Code.NO_PHOTOS, "app/home.png")
    store_automation(ctx, show({"image": "app/0.jpg"}))
    with pytest.raises(ConflictError):
        collections.remove_images(ctx, "app", ["0.jpg"])
    assert collections.remove_images(ctx, "app", ["1.jpg"]).removed == 1 and len(files_of(ctx, "crops")) == 1


@pytest.mark.parametrize(("size", "layout"), [((1080, 2340), "phone"), ((750, 1334), "fit")])
def test_a_screenshot_on_the_last_slide_is_shown_whole_with_no_setting(ctx, size, layout):
    screen = io.BytesIO()
    Image.open(io.BytesIO(sample_screenshot())).resize(size).save(screen, "PNG", compress_level=1)
    collections.add_images(ctx, "app", [("home.png", screen.getvalue())])
    add_pictures(ctx, "beds", 1)
    chosen = {"collection": "beds", "cta_collection": "app"}
    unset, set_ = (
        slide(ctx, Run(ctx, show("Hi", "Get it", images=chosen, look=look), tentative=True).generate(), 1)
        for look in ({}, {"cta": {"layout": layout}})
    )
    assert unset == set_


def test_crops_are_a_cache_and_follow_the_focus(ctx):
    wide, file = Image.new("RGB", (900, 300), "red"), io.BytesIO()
    wide.paste("blue", (450, 0, 900, 300))
    wide.save(file, "PNG")
    collections.add_images(ctx, "wide", [("a.png", file.getvalue())])

    def drawn():
        return slide(ctx, Run(ctx, show("", images={"collection": "wide"}), tentative=True).generate(), 0)

    for across, channel in ((0.1, 0), (0.9, 2)):
        photos.set_focus(ctx, "wide", "a.png", (across, 0.5))
        assert ImageStat.Stat(before := drawn()).mean[channel] > 200
    (cache,) = files_of(ctx, "crops")
    cache.write_bytes(b"{ damaged\n")
    assert not ImageChops.difference(drawn(), before).getbbox() and cache.stat().st_size > 1000


def test_another_ratio_is_cut_when_it_is_first_shown_and_then_needs_no_master(ctx):
    def drawn(ratio):
        spec = show("Hi", images={"collection": "beds"}, look={"ratio": ratio})
        return ctx.media.get(Run(ctx, spec, tentative=True).generate().slide_files[ratio][0])

    collections.add_images(ctx, "beds", [("wide.jpg", sample_photos(1)[0])])
    assert len(files_of(ctx, "crops")) == 1
    square = drawn("1:1")
    assert len(files_of(ctx, "crops")) == 2
    files_of(ctx, "images")[0].unlink()
    assert drawn("1:1") == square
    with pytest.raises(MediaMissing):
        drawn("3:4")


def test_a_photo_stored_without_a_subject_gains_one_and_the_worker_loads_no_detector(ctx):
    collections.add_images(ctx, "beds", [("home.png", sample_screenshot())])
    ctx.db.write(update(images).values(subject=None))
    code = (
        "import sys; from slotcast.context import open_context; from slotcast.content.crops import drawable;"
        f"drawable(open_context(), {list(ids(ctx, 'beds').values())}); assert 'cv2' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    assert ctx.db.rows(select(images.c.subject))[0].subject["screenshot"]


def test_saving_refuses_an_empty_slide_and_text_that_does_not_fit_in_the_users_font(ctx):
    assert refused(lambda: automations.validate(ctx, [show("Hi", "")])) == ["content.scripts[0].slides[1]"]
    add_asset(ctx, "brand", fonts.FOLDER / "InterDisplay-ExtraBold.otf")
    spec = show("Hi", "WWW MMM " * 120, look={"font": "brand", "ratio": "3:2"})
    assert refused(lambda: automations.validate(ctx, [spec])) == ["content.scripts[0].slides[1]"]


def test_a_sheet_sets_each_slide(ctx):
    add_pictures(ctx, "app", 1)
    automations.apply(ctx, [slideshow()])
    sheet = b"Hook,Hook style,Slide 1,Slide 2,Slide 2 size,CTA image,Caption\nHi,Card,One,,large,app/0.jpg,Mine\n"
    assert [import_scripts(ctx, "sleep", "a.csv", sheet).added for _ in range(2)] == [1, 0]
    added = automations.get(ctx, "sleep").automation.content.scripts[-1].model_dump()["slides"]
    assert added == [{"text": "Hi", "style": "card"}, "One", {"text": "", "image": "app/0.jpg"}]


@pytest.mark.parametrize(
    ("hook", "count"),
    {
        "7 things I wish I knew": 7,
        "✨ Three foods for better sleep": 3,
        "I tried these 4 tiny habits": 4,
        "5 Gewohnheiten für besseren Schlaf": 5,
        "知りたかった７つの習慣": 7,
        "٥ عادات لنوم أفضل": 5,
        "10 minute routine, 3 steps": 3,
        "3 a.m. thoughts": None,
        "30 days without coffee": None,
        "9 out of 10 people do this": None,
        "5 minute habits": None,
        "$5 tips for waiters": None,
        "My 2027 rules": None,
        "3個月の記録": None,
    }.items(),
)
def test_what_a_hook_promises(hook, count):
    assert promised(hook) == count


def test_a_hooks_count_decides_the_slides_or_saving_says_why_not(sandbox, ctx):
    spec = automation({"topic": "Sleep", "hooks": ["7 things that wreck your sleep"]})
    assert len(Run(ctx, spec).generate().slides) == 9
    assert any("9 slides" in note for note in automations.validate(ctx, [spec]))
    content = {"topic": "Sleep", "hooks": ["{n} things"], "variables": {"n": ["2", "7"]}, "slides": 4}
    assert refused(lambda: automations.validate(ctx, [automation(content, accounts="x:@a")])) == ["content.hooks[0]"]
    assert any("promises 7" in note for note in automations.validate(ctx, [show("7 things", "One", "Two")]))
