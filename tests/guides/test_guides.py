"""The README's and the guides' examples, run as they are written."""

from pathlib import Path

import pytest
from PIL import Image

from tests.direct.support import connect_arguments
from tests.guides.support import blocks, follow, save_files
from tests.notices.support import configure
from tests.support import automation, moment

pytestmark = pytest.mark.slow


def account_on(app, platform):
    """A new account called `you`, and the secret that connects it."""
    answers = app.sandbox.networks[platform].add_account("you").answers
    return connect_arguments(platform, answers)[1]


def test_the_readmes_post_needs_only_one_secret(app, monkeypatch):
    configure(app, monkeypatch, POSTFAST_API_KEY="", TELEGRAM_BOT_TOKEN="", TELEGRAM_CHAT_ID="", OPENROUTER_API_KEY="")
    _, script = blocks("README.md", "sh")
    yours = {". .venv/bin/activate": "", "you.bsky.social": "you.test"}
    follow(app, script, [account_on(app, "bluesky")], **yours)
    assert app.sandbox.networks["bluesky"].chains() == [["Hello from Slotcast"]]
    assert not app.sandbox.calls("postfast.accounts")


def test_first_post(app, monkeypatch):
    page, key = "docs/guides/first-post.md", app.sandbox.env["POSTFAST_API_KEY"]
    configure(app, monkeypatch, POSTFAST_API_KEY="")
    Path("photos").mkdir()
    for shade in range(3):
        Image.new("RGB", (540, 960), (80 * shade, 90, 90)).save(f"photos/{shade}.jpg")
    save_files(page)
    setup, start, review = blocks(page, "sh")
    assert "tiktok:@acme" in follow(app, setup, [key])[1]
    follow(app, start)
    assert Path("tips-preview.jpg").exists() and not app.posts
    follow(app, review, RUN_ID=app.run()["id"])
    app.tick()
    assert [(post.scheduled_at, len(post.media_keys)) for post in app.posts] == [(moment("11:00"), 3)]


def test_founder(app):
    page = "docs/guides/founder.md"
    bluesky, mastodon = (app.sandbox.networks[name] for name in ("bluesky", "mastodon"))
    yours = {"you.bsky.social": "you.test", "https://mastodon.social": mastodon.url, "mastodon.social": mastodon.domain}
    Image.new("RGB", (800, 600), "teal").save("chart.png")
    save_files(page, **yours)
    (script,) = blocks(page, "sh")
    follow(app, script, [account_on(app, "bluesky"), account_on(app, "mastodon")], **yours)
    for day in range(2):
        for time in ("10:56", "11:00", "11:02", "11:04", "12:00"):
            app.at(time, day)
            app.tick()
    later = ["Talk to one user a day."]
    assert bluesky.chains() == [["We shipped exports.", "Here is how they work."], later]
    assert mastodon.chains() == [["We shipped exports. Ask me how."], later]
    assert "repeat" in app("queue", "show", "daily")


def test_production(app):
    app.apply(automation())
    checks, drill = blocks("docs/guides/production.md", "sh")
    follow(app, checks)
    assert {"slotcast-scheduler.timer", "slotcast-worker.timer"} <= {each.name for each in Path("units").iterdir()}
    _, report = follow(app, drill)
    assert "tips" in report and Path("drill/slotcast.db").exists()
    assert app.messages and len(app.posts) == 1
