"""The leased queue by itself, on both databases."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from datetime import timedelta
from threading import Event, Thread

import pytest
import time_machine

from slotcast.jobs import leases, queue
from slotcast.jobs.leases import LeaseLost
from slotcast.runs import work
from slotcast.support import clock, secrets
from slotcast.support.reasons import Code, Reason
from slotcast.worker.background import Recurring
from slotcast.worker.loop import Worker
from tests.support import moment

FAULT = Reason(Code.ERROR, "error")


@pytest.fixture
def travel():
    with time_machine.travel(moment("10:00"), tick=False) as traveller:
        yield traveller


@pytest.fixture
def conn(each_database, ctx, travel):
    with ctx.db.connect() as connection:
        yield connection


def job(key, priority=0, delay=0, owner="default"):
    return queue.new_job(owner, "test", key, {"key": key}, key, priority, clock.now() + timedelta(seconds=delay))


def claim(conn, done=None):
    return leases.claim(conn, "worker", 60, done)


def test_a_dedupe_key_is_taken_once_per_owner(conn):
    assert queue.enqueue(conn, [job("a"), job("a"), job("a", owner="other")], 3) == 2
    assert queue.enqueue(conn, [job("a")], 3) == 0
    assert queue.find(conn, job("a").id).payload == {"key": "a"}


def test_claims_go_by_priority_then_availability(conn):
    queue.enqueue(conn, [job("late", 1, -5), job("early", 1, -9), job("urgent", 0, -1), job("future", 0, 5)], 3)
    order, lease = [], None
    while lease := claim(conn, lease):
        order.append(lease.subject)
    assert order == ["urgent", "early", "late"]
    assert queue.find(conn, job("late").id).status == "completed"
    assert leases.next_due(conn, within=1) is None
    assert leases.next_due(conn, within=10) == moment("10:00:05")


def test_an_expired_lease_goes_before_a_newer_backlog_and_its_holder_is_fenced_out(conn, travel):
    queue.enqueue(conn, [job("old")], 3)
    stale = claim(conn)
    travel.shift(61)
    queue.enqueue(conn, [job(f"new{number}") for number in range(5)], 3)
    fresh = claim(conn)
    assert (fresh.subject, fresh.attempts) == ("old", 2)
    for write in (leases.prove, leases.complete, lambda *held: leases.bury(*held, FAULT)):
        with pytest.raises(LeaseLost):
            write(conn, stale)
    claim(conn, done=stale)
    assert leases.stands(conn, fresh)


def test_a_renewed_lease_is_not_taken(conn, travel):
    queue.enqueue(conn, [job("a")], 3)
    lease = claim(conn)
    travel.shift(50)
    leases.renew(conn, lease, 60)
    travel.shift(50)
    assert claim(conn) is None


@pytest.mark.parametrize(("attempts", "least", "most"), [(1, 30, 38), (3, 120, 150), (500, 3600, 3600)])
def test_backoff_doubles_with_jitter_up_to_an_hour(conn, attempts, least, most):
    queue.enqueue(conn, [job("a")], 3)
    lease = claim(conn)
    leases.back_off(conn, lease._replace(attempts=attempts), FAULT, 30)
    assert least <= (queue.find(conn, lease.id).available_at - clock.now()).total_seconds() <= most


def test_a_stored_error_holds_no_secret_and_nothing_that_the_database_refuses(conn):
    secrets.register("a-very-secret-key")
    queue.enqueue(conn, [job("a")], 3)
    lease = claim(conn)
    leases.bury(conn, lease, FAULT.saying("bad \0 \ud800 a-very-secret-key" + "x" * 10_000))
    stored = queue.find(conn, lease.id).last_error
    assert "a-very-secret-key" not in stored and len(stored) <= 3000


@pytest.mark.parametrize("seed", range(3))
def test_only_the_latest_lease_of_a_job_can_write(conn, travel, seed):
    dice, issued, current, attempts = random.Random(seed), [], {}, dict.fromkeys("abc", 0)
    queue.enqueue(conn, [job(key) for key in "abc"], 3)
    for _ in range(200):
        step = dice.choice(["claim", "claim", "wait", "complete", "restart", "shift"])
        if step == "claim" and (lease := claim(conn)):
            assert lease.subject not in current or current[lease.subject][1] <= clock.now()
            attempts[lease.subject] += 1
            assert lease.attempts == attempts[lease.subject]
            issued.append(lease)
            current[lease.subject] = lease, clock.now() + timedelta(seconds=60)
        elif step == "restart":
            queue.restart(conn, job(key := dice.choice("abc")), 3)
            current.pop(key, None)
            attempts[key] = 0
        elif step == "shift":
            travel.shift(dice.randrange(50))
        elif step in {"wait", "complete"} and issued:
            lease = dice.choice(issued[-4:])
            latest = current.get(lease.subject, [None])[0] == lease
            with nullcontext() if latest else pytest.raises(LeaseLost):
                leases.wait(conn, lease, FAULT, 1) if step == "wait" else leases.complete(conn, lease)
            if latest:
                del current[lease.subject]
                attempts[lease.subject] -= step == "wait"
    assert len(issued) > 10


def test_threads_never_share_a_job(conn, ctx):
    queue.enqueue(conn, [job(str(number)) for number in range(200)], 3)

    def drain(_):
        done, lease = [], None
        with ctx.db.connect() as own:
            while lease := claim(own, lease):
                done.append(int(lease.subject))
        return done

    with ThreadPoolExecutor(4) as pool:
        assert sorted(number for done in pool.map(drain, range(4)) for number in done) == list(range(200))


def test_postgresql_announces_a_new_job_to_a_listening_worker(conn, ctx, each_database):
    stop, rung = Event(), Event()
    listener = Thread(target=queue.listen, args=[ctx.db, stop, rung.set])
    listener.start()
    for number in range(100 if each_database == "postgresql" else 1):  # until it has begun to listen
        queue.enqueue(conn, [job(str(number))], 3)
        if rung.wait(0.1):
            break
    stop.set()
    listener.join()
    assert rung.is_set() == (each_database == "postgresql")


def test_jobs_that_end_at_once_do_not_keep_a_worker_from_its_leases(ctx, monkeypatch):
    with ctx.db.transaction() as conn:
        for number in range(5):
            queue.restart(conn, work.follow_up_job(ctx.owner, f"{number:020}"), 3)
    monkeypatch.setattr(Worker, "_has_room", lambda *_, **__: True)
    monkeypatch.setattr(Worker, "_work", lambda *_: None)
    worker = Worker(ctx)
    worker.concurrency, worker._upkeep.clock_is_right = 2, True
    worker._start_jobs()
    assert len(worker._lanes) == 2


def test_a_duty_that_ended_unseen_wakes_the_loop_for_its_last_look():
    woken = Event()
    duty = Recurring(60, woken.set)
    duty.start_if_due(lambda: None)
    duty.join()
    woken.clear()
    assert duty.is_busy() and woken.is_set()
    woken.clear()
    assert not (duty.is_busy() or woken.is_set())
