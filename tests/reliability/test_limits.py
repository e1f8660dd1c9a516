"""PostFast's rate limits bind every worker process."""

from functools import partial

import pytest

from slotcast.sandbox import RateLimit
from slotcast.support import clock
from tests.reliability import patches
from tests.reliability.support import creates, enqueue
from tests.support import automation, moment

pytestmark = pytest.mark.usefixtures("on_postgres")


def work(app, start, workers, time):
    app.at(time)
    now = [partial(patches.at_time, clock.now())]
    running = [start("worker", "--concurrency", 1, patches=now) for _ in range(workers)]
    assert [worker.wait() for worker in running] == [0] * workers


def early(*numbers):
    return [automation(id=f"tips{number}", generation_lead_minutes=120) for number in numbers]


def test_one_429_holds_every_worker_off_for_its_hour_and_costs_no_attempt(app, start):
    app.at("09:00")
    app.sandbox.fail("postfast.create", RateLimit(3600))
    enqueue(app, *early(0))
    work(app, start, 1, "09:00")
    enqueue(app, *early(1, 2, 3, 4))
    work(app, start, 3, "09:58")
    assert creates(app) == 1
    assert {(job["status"], job["attempts"], "rate limit" in job["last_error"]) for job in app.jobs()} == {
        ("queued", 0, True)
    }
    work(app, start, 3, "10:02")
    assert (app.times, {job["attempts"] for job in app.jobs()}) == ([moment("11:00")] * 5, {1})


def test_workers_stop_at_zero_remaining_and_never_earn_a_429(app, start):
    app.at("09:00")
    app.sandbox.postfast.quotas["create"] = (180, 180, 3, 1260)
    enqueue(app, *early(*range(5)))
    work(app, start, 1, "09:00")
    enqueue(app, *early(5))
    work(app, start, 3, "09:58")
    assert len(app.posts) == 3
    work(app, start, 1, "10:02")  # several whose first answers cross may count a call twice, and leave one unused
    assert [call.status for call in app.sandbox.calls("postfast.create")] == [201] * 6
