from concurrent.futures import ThreadPoolExecutor

import pytest

from slotcast.notify import digest
from slotcast.views import listings
from slotcast.worker.loop import Worker
from tests.notices.support import second_owner
from tests.support import automation


def digests(app):
    return [text for text in app.messages if text.startswith("Daily digest")]


def test_it_tells_what_went_out_failed_and_waits_once_a_day(each_database, app):
    app("telegram", "digest", "--at", "1 PM", "--timezone", "europe/rome")
    app.sandbox.postfast.disconnect("x:@acme")
    app.apply(automation(), automation(id="broken", accounts=["x:@acme"]), automation(id="held", posting_mode="review"))
    for time in ("10:40", "11:10", "11:59"):
        app.at(time)
        app.tick()
    assert digests(app) == []
    app.at("12:00")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: Worker(app.ctx).drain(), range(3)))
    (text,) = digests(app)
    _, out, failed, waiting = text.split("\n\n")
    assert out == "Went out: 1\n• 01 Mar 12:00 tips to threads:@acme"
    assert failed.startswith("Failed: 1\n• 01 Mar 12:00 broken")
    assert waiting == "Waiting for you: 1\n• 01 Mar 12:00 held: to review"

    app("automation", "pause", "tips", "broken", "held")
    app("telegram", "digest", "--at", "15:00", "--timezone", "Europe/Rome")
    for day in (0, 4, 4):
        app.at("14:30", day)
        app.tick()
    assert len(digests(app)) == 2 and "Went out: nothing" in digests(app)[1]
    assert "off" in app("telegram", "digest", "--off")
    app.at("14:30", 5)
    app.tick()
    assert len(digests(app)) == 2


def test_it_keeps_its_local_time_across_a_change_of_clocks(app):
    app.at("12:00", 26)
    app("telegram", "digest", "--at", "08:00", "--timezone", "Europe/Rome")
    app.at("06:00", 27)
    app.tick()
    assert len(digests(app)) == 1


def test_each_owner_has_their_own(app):
    bea = second_owner(app)
    app.apply(automation(posting_mode="review"))
    digest.turn_on(bea, "10:45", "UTC")
    app.run_until("10:46")
    (notice,) = listings.list_notices(bea)
    assert "Waiting for you: nothing" in notice.text and digests(app) == []


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ("--at 08:00", "--timezone"),
        ("--at 25:00 --timezone UTC", "23:59"),
        ("--at 08:00 --timezone Rome", "Europe/Rome"),
        ("--off --at 08:00", "alone"),
    ],
)
def test_a_bad_setting_is_explained_and_not_saved(app, options, told):
    assert told in app("telegram", "digest", *options.split(), fails=True)
    assert "off" in app("telegram", "digest")
