from datetime import timedelta

from sqlalchemy import func, select, update

from slotcast.store.tables import automations, jobs
from tests.support import automation, moment

WEEKS = 53


def test_a_year_keeps_jobs_and_media_bounded_and_pruning_revives_no_slot(app, monkeypatch):
    monkeypatch.setattr("slotcast.content.pictures.render_slides", first_rendering_only())
    weekly = {"posting_times": [{"time": "11:00", "days": ["Mon"]}]}
    app.apply(automation(kind="slideshow", schedule=weekly, recycle_after_days=30))
    job_counts, file_counts = [], []
    for week in range(WEEKS):
        for time in ("10:40", "11:20"):
            app.at(time, 7 * week)
            app.tick()
        with app.ctx.db.connect() as conn:
            job_counts.append(conn.scalar(select(func.count()).select_from(jobs)))
        file_counts.append(sum(1 for _ in app.ctx.settings.slotcast_home.glob("media/**/*")))
    slots = [moment("11:00") + timedelta(weeks=week) for week in range(WEEKS)]
    assert app.times == slots and app.messages == []
    assert max(job_counts) == max(job_counts[:8]) and max(file_counts) == max(file_counts[:8]) > 0

    # As after a clock that was set back: the scheduler meets the first slot again, whose job is long gone.
    app.at("10:40")
    with app.ctx.db.connect() as conn:
        conn.execute(
            update(automations).values(armed_at=moment("10:00"), next_slot=slots[0], next_due_at=moment("10:30"))
        )
    assert "1 due, 0 enqueued" in app("scheduler")
    app.tick()
    assert app.times == slots


def first_rendering_only():
    """Drawing is the slow part, and what the slides show does not matter here."""
    from slotcast.render.slides import render_slides

    made = []

    def render(*arguments, **named):
        made[:] = made or render_slides(*arguments, **named)
        return list(made)

    return render
