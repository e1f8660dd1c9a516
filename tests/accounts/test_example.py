"""The set-up of 18 accounts in examples/many-accounts, and a month of it."""

import shutil
from collections import Counter, defaultdict
from datetime import timedelta
from io import BytesIO
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from PIL import Image

from slotcast.content import pictures
from slotcast.render.frame import SIZES
from slotcast.support import clock
from slotcast.views import calendar
from tests.guides.support import ROOT, blocks, follow
from tests.support import moment

GUIDE = "docs/guides/many-accounts.md"
EXAMPLE = ROOT / "examples" / "many-accounts"
ZONES = {"us": "America/New_York", "de": "Europe/Berlin", "mx": "America/Mexico_City"}
ACCOUNTS = [
    (platform, country, f"doze.{country}{kind}")
    for platform in ("tiktok", "instagram")
    for country in ZONES
    for kind in ("", ".tips", ".nights")
]
DAYS = 30  # from 1 March, which takes in the clock changes of New York and Berlin


def test_the_guide_shows_the_example_which_is_under_60_lines():
    setup, automation = ((EXAMPLE / name).read_text("utf-8") for name in ("setup.sh", "doze.yaml"))
    commands = "".join(line for line in setup.splitlines(keepends=True) if not line.startswith("#"))
    assert blocks(GUIDE, "bash") + blocks(GUIDE, "yaml") == [commands, automation]
    assert len((setup + automation).splitlines()) < 60


def set_up(app):
    for platform, _, name in ACCOUNTS:
        app.sandbox.postfast.add_account(platform, name)
    for number, country in enumerate(ZONES):
        (folder := Path("photos", country)).mkdir(parents=True)
        for shade in range(4):
            Image.new("RGB", (540, 960), (60 * shade, 80 * number, 90)).save(folder / f"{shade}.jpg")
    shutil.copy(EXAMPLE / "doze.yaml", ".")
    follow(app, *blocks(GUIDE, "bash"))


def blank_slides(slides, look, ratio, **_):
    Image.new("RGB", [side // 3 for side in SIZES[ratio]]).save(jpeg := BytesIO(), "JPEG")
    return [jpeg.getvalue()] * len(slides)


@pytest.mark.slow
@pytest.mark.timeout(600)  # 684 posts take about two minutes of one core
def test_a_month_keeps_every_limit_repeats_nothing_and_goes_as_foretold(app, monkeypatch):
    app.at("07:00")  # before the first slot of 1 March in all three countries
    set_up(app)
    foretold = calendar.entries(app.ctx, clock.now(), moment("07:00", DAYS), calendar.Filter(), 10_000)
    assert Counter(entry.state for entry in foretold) == {"planned": 684, "left_out": 396}

    for slot in sorted({entry.slot for entry in foretold}):
        app.traveller.move_to(max(slot - timedelta(minutes=15), clock.now()))
        app.tick()
        # Only the first slot's slides are painted. A month of them would take minutes.
        monkeypatch.setattr(pictures, "render_slides", blank_slides)
    app.at("07:00", DAYS)
    app.tick()

    sent = defaultdict(list)
    for post in sorted(app.posts, key=lambda post: post.scheduled_at):
        sent[f"{post.account.platform}:@{post.account.username}"].append(post.scheduled_at)
    for platform, country, name in ACCOUNTS:
        account, zone = f"{platform}:@{name}", ZoneInfo(ZONES[country])
        assert sent[account] == [e.scheduled_for for e in foretold if (e.account, e.state) == (account, "planned")]
        ramp = 21 if name.count(".") == 2 else 0
        allowed = [1 if platform == "instagram" or day < ramp else 2 for day in range(DAYS)]
        assert list(Counter(at.astimezone(zone).date() for at in sent[account]).values()) == allowed
    afterwards = calendar.entries(app.ctx, moment("07:00"), clock.now(), calendar.Filter(), 10_000)
    assert [e.state for e in afterwards] == [e.state.replace("planned", "published") for e in foretold]
    assert len({e.text for e in afterwards if e.text}) == len({post.content for post in app.posts}) == 684
    assert app.messages == []
