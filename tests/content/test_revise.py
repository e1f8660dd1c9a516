from datetime import timedelta
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slotcast.content import pool
from slotcast.content.revise import revised, with_photo, with_text
from slotcast.support.errors import InputError
from tests.content.support import SLOT, Run, add_pictures, automation, slideshow

PHOTOS = {"images": {"collection": "beds"}}


@pytest.fixture
def run(ctx):
    add_pictures(ctx, "beds", 6)
    run = Run(ctx, slideshow(**PHOTOS))
    run.generate()
    return run


def test_an_edit_drops_only_what_it_affects(run):
    made = run.content
    elsewhere = {"name": "Sleep", "accounts": ["tiktok:@acme"], "recycle_after_days": 3}
    assert revised(made, slideshow(3, **PHOTOS, **elsewhere)) == made
    restyled = revised(made, slideshow(**PHOTOS, look={"style": "poster"}))
    assert (restyled.slides, restyled.photos) == (made.slides, made.photos)
    assert not (restyled.slide_files or restyled.finished)
    as_video = revised(made, slideshow(**PHOTOS, video={}))
    assert as_video.slide_files == made.slide_files and not as_video.finished
    assert revised(made, slideshow(images={"collection": "cats"})).photos == []
    assert not revised(made, automation({"scripts": [{"slides": ["Other"]}]}, **PHOTOS)).parts


def test_a_persons_edits_keep_the_rest_and_survive_other_changes(run):
    made = run.content
    captioned = with_text(made, caption="Mine")
    assert captioned.finished and captioned.slide_files == made.slide_files
    run.content = with_photo(with_text(captioned, slides=["Q&A <b>{{ 7*7 }}", *made.slides[1:]]), 1, made.photos[0][0])
    run.spec = slideshow(2, **PHOTOS, look={"style": "card"})
    edited = run.generate()
    assert (edited.slides[0], edited.caption) == ("Q&A <b>{{ 7*7 }}", "Mine")
    assert edited.photos == [made.photos[0], made.photos[0], made.photos[2]]
    run.content = with_text(edited, slides=["One", "Two", "Three", "Four"])
    longer = run.generate()
    assert len(longer.photos) == len(longer.slide_files["9:16"]) == 4


@pytest.mark.parametrize("edit", [{"slides": []}, {"posts": ["Hello"]}])
def test_an_impossible_edit_is_refused(run, edit):
    with pytest.raises(InputError):
        with_text(run.content, **edit)


def test_model_copy_outlives_extra_hooks_but_not_a_new_topic(ctx, sandbox):
    content = {"topic": "sleep", "hooks": ["A {room} tip for {weekday}"], "variables": {"room": ["loft"]}}
    made = Run(ctx, automation(content, kind="text"), when=SLOT + timedelta(hours=12)).generate()
    assert made.text.startswith("A loft tip for Monday\n")  # Tuesday in UTC
    more = content | {"hooks": ["New", *content["hooks"]], "variables": {"room": ["van", "loft"]}}
    assert revised(made, automation(more, kind="text")) == made
    for change in ({"topic": "naps"}, {"hooks": ["New"]}, {"variables": {"room": ["van"]}}):
        assert not revised(made, automation(content | change, kind="text")).parts


@given(st.lists(st.integers(1, 6), min_size=3, max_size=3))
def test_every_combination_of_words_comes_up_once(sizes):
    variables = {name: [f"{name}{n}" for n in range(size)] for name, size in zip("abc", sizes, strict=True)}
    spec = automation({"topic": "sleep", "hooks": ["{a} {b} {c} {a}"], "variables": variables})
    assert len(list(pool.sources(spec, SLOT))) == sizes[0] * sizes[1] * sizes[2]


def test_huge_word_lists_are_not_multiplied_out():
    variables = {name: [str(number) for number in range(5_000)] for name in "abcd"}
    spec = automation({"topic": "sleep", "hooks": ["{a} {b} {c} {d}"], "variables": variables})
    assert [source.hook for source in islice(pool.sources(spec, SLOT), 2)] == ["0 0 0 0", "1 1 1 1"]
