"""Entries are found a stretch of the window at a time, which no caller may notice."""

from datetime import timedelta

from icalendar import Calendar

from slotcast.schemas.zones import load_zone
from slotcast.views import calendar, calendar_feed
from tests.support import automation, moment

EVERYTHING = calendar.Filter()


def test_pages_and_the_latest_agree_with_the_days(each_database, app):
    # Jitter throws these across the ends of the first stretches.
    jittery = [automation("01:00", "06:00", "12:00", id=f"a{n}", schedule={"jitter_minutes": 30}) for n in range(4)]
    app.apply(*jittery)
    app.run_until("12:40", every=timedelta(minutes=20))
    for day in (0, 1):
        start, end = moment("00:00", day), moment("00:00", 12)
        days = calendar.days(app.ctx, start.date(), 12 - day, load_zone("UTC"), EVERYTHING, shown=99)
        whole = [entry for each in days for entry in each.entries]
        assert len(whole) == 132 + 4 * (day == 0) and any(entry.run_id for entry in whole) == (day == 0)
        pages = [calendar.entries(app.ctx, start, end, EVERYTHING, 25, offset) for offset in range(0, 150, 25)]
        assert [entry for page in pages for entry in page] == whole
        assert calendar.latest(app.ctx, start, end, EVERYTHING, 50) == whole[-50:]


def test_a_feed_needs_only_the_slots_that_it_shows_to_be_within_the_limit(app, monkeypatch):
    monkeypatch.setattr(calendar, "MOST_SLOTS", 20)
    monkeypatch.setattr(calendar_feed, "MOST_AHEAD", 5)
    app.apply(automation(), automation(id="other"))
    assert len(Calendar.from_ical(calendar_feed.ical(app.ctx, EVERYTHING)).walk("VEVENT")) == 5
