"""From a topic to a post at its slot, in each form that a post can take."""

from io import BytesIO

import pytest
from PIL import Image

from tests.support import automation, moment

TOPIC = {"topic": "Small habits for better sleep"}
SLIDES = TOPIC | {"slides": 3, "body_words": "3-10"}


def posted(app, **settings):
    app.apply(automation(**settings))
    app.tick()
    run = app.json("runs", "show", app.run()["id"])
    assert (run["status"], app.messages) == ("posted", [])
    assert set(app.times) == {moment("11:00")}
    return run


def test_a_carousel(app):
    run = posted(app, kind="slideshow", content=SLIDES)
    (post,) = app.posts
    images = [Image.open(BytesIO(app.sandbox.postfast.uploads[key])) for key in post.media_keys]
    assert [(image.format, image.size) for image in images] == [("JPEG", (1080, 1920))] * 3
    assert (post.content, post.content.count("#")) == (run["caption"], 3)
    (request,) = app.sandbox.openrouter.requests
    assert TOPIC["topic"] in request["messages"][-1]["content"]


@pytest.mark.parametrize("renderer", ["local", "rendi"])
def test_a_video(app, renderer):
    app.apply(automation(kind="slideshow", content=SLIDES, video={"renderer": renderer, "seconds_per_slide": 1}))
    app.tick()
    while app.run()["status"] == "generating":
        app.traveller.shift(5)
        app.tick()
    (post,) = app.posts
    (key,) = post.media_keys
    assert app.sandbox.postfast.uploads[key][4:8] == b"ftyp"
    assert (post.scheduled_at, bool(app.sandbox.calls("rendi.*"))) == (moment("11:00"), renderer == "rendi")


def test_a_translation(app):
    app.sandbox.openrouter.answers.append({"posts": ["Charge the phone in the kitchen, not by the bed."]})
    run = posted(app, content=TOPIC | {"hashtags": ["#sleep"]}, translate={"target": "DE"})
    (post,) = app.posts
    words, tag = post.content.split("\n\n")
    assert words != "Charge the phone in the kitchen, not by the bed."
    assert (run["posts"], tag, len(app.sandbox.calls("deepl.translate"))) == ([post.content], "#sleep", 1)


def test_x_and_threads_get_the_same_post_with_its_closing_line_and_first_comment(app):
    content = TOPIC | {"call_to_action": "More on Friday.", "first_comment": "https://example.com/sleep"}
    (text,) = posted(app, content=content, accounts=["x:@acme", "threads:@acme"])["posts"]
    assert text.endswith("\n\nMore on Friday.")
    sent = {post.platform: (post.content, post.first_comment) for post in app.posts}
    assert sent == dict.fromkeys(["x", "threads"], (text, "https://example.com/sleep"))


def test_an_uncited_figure_waits_for_review_even_in_auto_mode(app):
    app.sandbox.openrouter.answers.append({"posts": ["A cool room helps 73% of people fall asleep sooner."]})
    app.apply(automation(content=TOPIC))
    app.tick()
    run = app.run()
    assert (run["status"], app.posts) == ("ready_for_review", [])
    assert "not among your facts: 73%" in app.messages[0]
    app("runs", "approve", run["id"])
    app.tick()
    assert app.times == [moment("11:00")]
