from zipfile import ZipFile

import pytest

from slotcast.actions import collections, outputs
from slotcast.render.samples import sample_photos
from slotcast.runs import records
from tests.content.support import add_pictures
from tests.support import automation

SCRIPTS = {"scripts": [{"slides": ["One", "Two"]}]}


def shown(app):
    return outputs.show(app.ctx, app.run()["id"]).model_dump()


def in_review(app):
    collections.add_images(app.ctx, "rooms", [("lake.jpg", sample_photos(3)[2])])
    app.apply(automation(kind="slideshow", posting_mode="review", images={"collection": "rooms"}, content=SCRIPTS))
    app.at("10:31")
    app.tick()
    return shown(app)


def test_a_focus_redraws_a_post_in_review_and_leaves_an_approved_one(app):
    first = in_review(app)
    app("collection", "focus", "rooms", "lake.jpg", "5", "50")
    app.tick()
    moved = shown(app)
    assert moved["status"] == "ready_for_review" and moved["slide_files"] != first["slide_files"]
    app("runs", "approve", moved["id"])
    app.tick()
    app("collection", "focus", "rooms", "lake.jpg")
    app.tick()
    assert shown(app)["slide_files"] == moved["slide_files"] and len(app.posts) == 1
    assert app.json("collection", "show", "rooms")[0]["focus"] is None


def test_the_command_line_sets_a_slides_look_and_a_backup_leaves_the_crops_out(app):
    run = in_review(app)
    assert "looks[1].layout" in app("runs", "edit", run["id"], "--look", "2", "layout=wide", fails=True)
    app("runs", "edit", run["id"], "--look", "2", "layout=fit", "--look", "2", "alt=A lake")
    assert {key: shown(app)["looks"][1][key] for key in ("layout", "alt")} == {"layout": "fit", "alt": "A lake"}
    app("backup", "all.zip")
    folders = {name.split("/")[2] for name in ZipFile("all.zip").namelist() if name.startswith("media/")}
    assert folders == {"images", "runs"}


@pytest.mark.parametrize("slides", [1, 3])
def test_no_account_gets_a_cover_again_while_another_photo_has_not_been_its_cover(each_database, app, slides):
    add_pictures(app.ctx, "beds", 3)
    accounts = ["threads:@a", "threads:@b", "threads:@c"][: 3 // slides]
    content = {"scripts": [{"slides": [f"Tip {number}"] * slides} for number in range(12)]}
    look = {"images": {"collection": "beds"}, "look": {"ratio": "3:2"}, "posting_mode": "manual", "per_account": True}
    app.apply(automation("11:00", "13:00", "15:00", kind="slideshow", accounts=accounts, content=content, **look))
    for time in ("10:40", "12:40", "14:40"):
        app.at(time)
        app.tick()
    covers = {(run["account"], records.get(app.ctx, run["id"]).content["photos"][0][0]) for run in app.runs()}
    assert len(covers) == 3 * len(accounts)
