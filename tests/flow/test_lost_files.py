"""The media folder is deleted under a running install."""

import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from tests.posts.support import add, picture
from tests.support import automation

PHOTOS = ["a.jpg", "b.jpg"]


@pytest.fixture
def rooms(app):
    for number, name in enumerate(PHOTOS):
        picture(name, (1200 + number, 900))
    app("collection", "add", "rooms", *PHOTOS)
    return automation("14:00", kind="slideshow", images={"collection": "rooms"}, generation_lead_minutes=240)


def lose(app, folder=""):
    shutil.rmtree(app.ctx.settings.slotcast_home / "media" / folder)


def media_check(app):
    return next(check for check in app.json("doctor") if check["name"] == "media")


def test_every_lost_original_is_named_until_it_is_added_again(each_database, app, rooms):
    app("asset", "add", "brand", "a.jpg")
    post = add(app, "--media", "b.jpg", at="2027-04-01T12:00:00Z")
    lose(app)
    app.run_until("13:00", every=timedelta(minutes=35))
    (told,) = app.messages
    for said in (told, media_check(app)["detail"], app("backup", "partial.zip", fails=True)):
        assert all(name in said for name in ("'rooms' has lost 2 photos", "'brand'", post))
    assert media_check(app)["state"] == "failed" and Path("partial.zip").exists()

    before = app.json("collection", "show", "rooms")
    assert "Restored 2 images" in app("collection", "add", "rooms", *PHOTOS)
    assert "Skipped 2 images" in app("collection", "add", "rooms", *PHOTOS)
    app("asset", "add", "brand", "a.jpg")
    app("post", "edit", post, "--media", "b.jpg")
    assert media_check(app)["state"] == "ok" and app.json("collection", "show", "rooms") == before
    app("backup", "whole.zip")


def test_an_approved_run_draws_its_lost_slides_again(app, rooms):
    app.apply(rooms | {"posting_mode": "review"})
    app.tick()
    before = app.json("runs", "show", app.run()["id"])
    lose(app, "default/runs")
    app("runs", "approve", before["id"])
    app.tick()
    assert len(app.posts) == 1 and app.json("runs", "show", before["id"])["slide_files"] == before["slide_files"]


def test_a_run_in_review_is_drawn_again_once_its_photos_are_back(app, rooms):
    app.apply(rooms | {"posting_mode": "review"})
    app.tick()
    (keys,) = app.json("runs", "show", app.run()["id"])["slide_files"].values()
    lose(app)
    app.run_until("11:20", every=timedelta(minutes=40))
    assert app.run()["status"] == "ready_for_review" and not any(map(app.ctx.media.has, keys))
    app("collection", "add", "rooms", *PHOTOS)
    app.run_until("12:00", every=timedelta(minutes=40))
    assert app.run()["status"] == "ready_for_review" and all(map(app.ctx.media.has, keys))
    assert sum("Ready for review" in text for text in app.messages) == 1


def test_lost_photos_cost_no_post_while_their_collection_has_enough_others(app, rooms):
    lose(app)
    others = [picture(f"{number}.jpg", (1000 + number, 900)) for number in range(2)]
    app("collection", "add", "rooms", *others)
    app.tick()
    app.apply(rooms | {"schedule": {"timezone": "UTC", "posting_times": [{"time": "13:00"}, {"time": "14:00"}]}})
    app.tick()
    assert len(app.posts) == 2
    app(*media_check(app)["detail"].split("`")[-2].split()[1:])
    assert media_check(app)["state"] == "ok" and len(app.json("collection", "show", "rooms")) == 2


def test_a_slot_that_failed_for_lost_photos_is_posted_once_they_are_back(app, rooms):
    app.apply(rooms)
    lose(app)
    app.tick()
    assert not app.posts and len(app.messages) == 1
    app("collection", "add", "rooms", *PHOTOS)
    app.run_until("10:55")
    assert len(app.posts) == 1
