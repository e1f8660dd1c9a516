from zipfile import ZipFile

from slotcast.actions import collections, outputs
from slotcast.render.samples import sample_photos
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
