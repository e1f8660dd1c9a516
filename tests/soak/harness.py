"""Schedulers and workers under a steady supply of slots, edits and faults.

`listing_delay_minutes` is scaled down to 6 seconds, and listing is usually delayed by up to 4, and now and then past
the slot. Some scheduler passes run with the clock two days ahead or three hours behind. The key is revoked, or replaced
with another workspace's, and put back. To soak another kind of post, add it to `KINDS` in posts.py.
"""

import os
import random
import signal
import sqlite3
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from pathlib import Path
from threading import Event, Lock, Thread
from unittest.mock import patch

import httpx
from sqlalchemy import func, select

from slotcast.actions import keys, networks
from slotcast.context import open_context
from slotcast.lifecycle import mend_signs, mending, queue_line, rechecks
from slotcast.notify import heartbeat
from slotcast.providers.networks import NETWORKS, client_for, meta
from slotcast.providers.networks import client as client_module
from slotcast.providers.networks.errors import WrongServer
from slotcast.providers.networks.threads import Threads
from slotcast.publish import listings
from slotcast.runs import causes
from slotcast.sandbox import Delay, Drop, RateLimit, Sandbox, Status
from slotcast.store import vault
from slotcast.store.states import WORKING
from slotcast.store.tables import jobs, runs, sends
from slotcast.store.tables.direct import connections
from slotcast.support import clock
from slotcast.support.errors import SlotcastError, TransientError, WaitError
from slotcast.support.functions import load_functions
from slotcast.support.reasons import MENDABLE
from slotcast.support.settings import Settings
from tests.feeds import FeedServer
from tests.postgres import Postgres, free_port
from tests.reliability import patches
from tests.reliability.processes import Processes, wait_for, write_functions
from tests.soak import edits
from tests.soak.guards import GUARDS
from tests.soak.posts import DIRECT, INSTAGRAM, KINDS, MARK, Plan, X
from tests.soak.verdict import UNFINISHED, WITHDREW, judge, records_of

SCHEDULERS, WORKERS = 3, 4
LEASE = 3
TIMES = {
    "lease_seconds": LEASE,
    "backoff_seconds": 2,
    "request_timeout_seconds": 4,
    "post_margin_seconds": 6,
    "listing_delay_minutes": 0.1,
    "overdue_minutes": 0.5,
}
UPKEEP = timedelta(seconds=4)  # between its rounds, and between its looks for a mend
QUEUE_CLOSE = timedelta(seconds=3)
PROGRESS_EVERY = 20
USUAL_LISTING_DELAY = 4  # seconds at most
KEY, OTHER_KEY, REVOKED_KEY = "POSTFAST_API_KEY", "otherWorkspaceKey/otherWorkspaceKey+0000000=", "revokedKey"
JUMPS = timedelta(days=2, hours=3), timedelta(hours=-3)
PER_SECOND = 25  # publications, unless the workers fall behind
BACKLOG = 12
PLANS_PER_ACCOUNT = {"tiktok": 12, X: 5, INSTAGRAM: 12}  # below each platform's daily cap
REQUEST_FAULTS = [
    ("postfast.create", Drop(after=True), 0.02),
    ("postfast.create", Status(502, after=True), 0.01),
    ("postfast.create", Drop(), 0.01),
    ("postfast.create", Delay(4.5), 0.003),  # stored after the client has given up
    ("postfast.delete", Drop(after=True), 0.05),
    ("postfast.list", Drop(), 0.01),
    ("postfast.*", Status(503), 0.02),
    ("postfast.*", RateLimit(1), 0.003),
]
DIRECT_FAULTS = [
    ("create", Drop(after=True), 0.04),
    ("create", Status(502, after=True), 0.02),
    ("create", Drop(), 0.02),
    ("create", Delay(4.5), 0.01),
    ("create", RateLimit(1), 0.03),
    ("*", Status(503), 0.01),
]
REQUEST_FAULTS += [(f"{platform}.{route}", *fault) for platform in NETWORKS for route, *fault in DIRECT_FAULTS]


@dataclass(frozen=True)
class Options:
    database: str  # postgresql or sqlite
    publications: int
    seed: int = 1
    ahead: int = 40  # seconds from saving a plan to its slot
    without: str | None = None


def soak(options, folder, say=print):
    """Run one soak in an empty folder, and return its verdict."""
    with ExitStack() as stack:
        sandbox = stack.enter_context(Sandbox(keep_uploads=False))
        environment = {name: value for name, value in os.environ.items() if name.lower() not in Settings.model_fields}
        environment |= sandbox.env | {"SLOTCAST_KEYRING": f"v1:{'k' * 43}", "SLOTCAST_ALLOW_PRIVATE_URLS": "1"}
        environment["SLOTCAST_PUBLIC_URL"] = f"http://127.0.0.1:{free_port()}"
        stack.enter_context(patch.dict(os.environ, environment, clear=True))
        stack.enter_context(patch.object(queue_line, "CLOSE", QUEUE_CLOSE))
        server = stack.enter_context(Postgres()) if options.database == "postgresql" else None
        first = stack.enter_context(Install(folder / "first", server and server.new_database()))
        second = stack.enter_context(Install(folder / "second", None))
        return Soak(options, first, second, sandbox, server, stack.enter_context(FeedServer()), say).run()


class Install(Processes):
    """A folder with a database and processes of its own. All installs have the same keys."""

    def __init__(self, folder, database_url):
        super().__init__(folder)
        folder.mkdir()
        write_functions(folder, **TIMES)
        self.own = {"SLOTCAST_HOME": str(folder / "home")} | ({"DATABASE_URL": database_url} if database_url else {})
        settings = Settings(**{name.lower(): value for name, value in (os.environ | self.own).items()})
        assert all(settings.variable(network.url_variable) for network in NETWORKS.values())
        self.ctx = open_context(settings, load_functions(folder))

    def __call__(self, *arguments, patches=()):
        return super().__call__(*arguments, patches=[partial(_set_environment, self.own), *patches])

    def __exit__(self, *_):
        super().__exit__()
        self.ctx.db.close()

    def ask(self, query):
        def rows():
            with self.ctx.db.connect() as conn:
                return conn.execute(query).all()

        return edits.insist(rows)


def _hurry():
    """The waits that no setting governs are scaled down like the rest."""
    for module in (causes, mending, mend_signs):
        patches.replace(module, "SOON", UPKEEP)
    patches.replace(heartbeat, "BEAT_EVERY", UPKEEP)
    patches.replace(listings, "MOST_POSTS", 100)  # a listing is shared for less time, so a long one costs more
    patches.replace(queue_line, "CLOSE", QUEUE_CLOSE)
    for platform in NETWORKS:
        patches.replace(type(client_for(platform, client_module.Options())), "lag", timedelta(seconds=2))
    patches.replace(Threads, "least_age", 1)
    patches.replace(meta, "PUBLISH_TIMEOUT", TIMES["request_timeout_seconds"])
    patches.replace(client_module, "LOOK_AGAIN", 2.0)


def _answers(address):
    with suppress(httpx.TransportError):
        return httpx.get(f"{address}/healthz", trust_env=False)


def _set_environment(values):
    os.environ.update(values)


class Soak:
    def __init__(self, options, first, second, sandbox, server, feeds, say):
        self.options, self.sandbox, self.server, self.feeds = options, sandbox, server, feeds
        self.first, self.second, self.installs, self.ctx = first, second, (first, second), first.ctx
        self.plans, self.tally, self.edits, self.chores = {}, Counter(), [], []
        self.calm, self.every_fault_struck, self.lock = Event(), Event(), Lock()
        self.right_key, self.over = Lock(), Event()
        self.say, self.step, self.unfinished, self.began = say, "starting", [], time.monotonic()
        self.people = ThreadPoolExecutor(64)
        self.accounts, self.connected = Counter(), {}
        self.fleet = {"scheduler": [], "worker": []}
        # Enough for every run, and bounded, so that a soak that cannot keep up ends by itself.
        self.give_up = time.monotonic() + 120 + options.publications / 3

    def run(self):
        """It ends with a verdict whatever happens. A step that fails or runs out of time is one of its faults."""
        Thread(target=self._tell_progress, daemon=True).start()
        self._start()
        with self.people, ThreadPoolExecutor(1) as weather:
            storm = weather.submit(self._storm)
            try:
                with self._step("adding slots"):
                    self._supply(storm)
                with self._step("waiting for the last slot"):
                    wait_for(lambda: storm.done() or clock.now() > self._last_slot, self.options.ahead + 30)
            finally:
                self.calm.set()
        for task in (storm, *self.edits, *self.chores):
            with self._step("ending the faults and edits"):
                task.result()
        self.sandbox.clear()
        with self._step("settling"):
            self._settle()
        self.over.set()
        return self._verdict(time.monotonic() - self.began)

    @contextmanager
    def _step(self, name):
        self.step = name
        try:
            yield
        except Exception as error:
            self.say(traceback.format_exc())
            self.unfinished.append(f"{name}: {error!r}")

    def _tell_progress(self):
        while not self.over.wait(PROGRESS_EVERY):
            wanted = sum(len(plan.wanted) for plan in list(self.plans.values()))
            self.say(f"{time.monotonic() - self.began:4.0f} s: {self.step}; {wanted:,} posts are wanted so far")

    def _start(self):
        self.sandbox.postfast.scale = 1000
        self.sandbox.postfast.add_workspace(OTHER_KEY)
        for stand_in in self.sandbox.networks.values():
            stand_in.duplicate_window = timedelta()  # or its refusals would hide a second request
            stand_in.least_age = timedelta()
        address = self.ctx.settings.slotcast_public_url
        self.web = self.first("web", "--port", address.rpartition(":")[2])  # for Meta's downloads
        for number, (route, fault, probability) in enumerate(REQUEST_FAULTS):
            self.sandbox.fail(route, fault, probability=probability, seed=self.options.seed * 100 + number)
        for role, size in (("scheduler", SCHEDULERS), ("worker", WORKERS)):
            self.fleet[role] += [self._launch(role) for _ in range(size)]
            self._launch(role, self.second)
        wait_for(lambda: _answers(address))  # it would exit if the database crashed as it started

    def _verdict(self, seconds):
        history = self.sandbox.postfast.history
        plans, logs = list(self.plans.values()), [each.output for one in self.installs for each in one.started]
        records = records_of(plans, [install.ctx for install in self.installs])
        verdict = judge(plans, history, dict(self.connected.values()), records)
        verdict.faults[UNFINISHED] += self.unfinished
        calls = [call for service in ("postfast", *NETWORKS) for call in self.sandbox.calls(f"{service}.*")]
        verdict.figures.update(
            {
                "slots": len(self.plans),
                "of them one-off posts": sum(plan.kind.one_off for plan in self.plans.values()),
                "posts deleted at PostFast": sum(event.kind == "delete" for event in history),
                "dropped connections": sum(call.status is None for call in calls),
                "5xx": sum((call.status or 0) >= 500 for call in calls),
                "429": sum(call.status == 429 for call in calls),
                "edits": len(self.edits),
                **self.tally,
                "unexpected errors in the logs": sum(log.count("Traceback") for log in logs),
                "seconds": round(seconds),
            }
        )
        return verdict

    def _launch(self, role, install=None):
        removed = [GUARDS[self.options.without]] if self.options.without else []
        return (install or self.first)(role, "--watch", patches=[_hurry, *removed])

    def _supervise(self):
        """A process that finds the database down as it starts says so and exits. No other may end by itself."""
        assert all(process.alive for process in [self.web, *self.second.started]), self.first.folder.parent
        for role, processes in self.fleet.items():
            for place, process in enumerate(processes):
                if not process.alive:
                    assert process.output.startswith("Error: The database"), (process.wait(), process.log)
                    processes[place] = self._launch(role)

    def _recheck(self):
        """Upkeep's own turns at this are minutes apart, which is too seldom for times so scaled down."""
        for install in self.installs:
            with suppress(SlotcastError):
                rechecks.recheck_published(install.ctx)

    @property
    def _last_slot(self):
        return max(plan.slot for plan in self.plans.values())

    def _settle(self):
        give_up = time.monotonic() + 60 + self.options.ahead
        while (still_open := self._still_open()) and time.monotonic() < give_up:
            self._supervise()
            self.step = f"settling {len(still_open)}, such as {still_open[0]}"
            time.sleep(0.5)
        self._recheck()
        self._supervise()
        assert not still_open, f"still open: {', '.join(still_open[:10])}"

    def _still_open(self):
        """Nothing, once every post is listed, every unanswered request looked for since, and every mend noticed."""
        last = self._last_slot
        listed = max([last.timestamp(), *(post.listed_from for post in self.sandbox.postfast.posts)])
        listed = datetime.fromtimestamp(listed, UTC)
        name = func.coalesce(runs.c.automation_id, runs.c.id)
        wanted = [each for plan in self.plans.values() if plan.wanted for each in (plan.id, plan.run_id) if each]
        stopped = (runs.c.status == "failed") & runs.c.code.in_(MENDABLE) & name.in_(wanted)
        working = select(name, runs.c.status).where(runs.c.status.in_(WORKING) | stopped, runs.c.scheduled_for <= last)
        in_vain = (sends.c.state == "open") & (sends.c.looked_at > listed + timedelta(seconds=TIMES["backoff_seconds"]))
        unsettled = select(sends.c.text, sends.c.state).where(sends.c.state.not_in(["closed", "asked"]), ~in_vain)
        rows = (row for install in self.installs for query in (working, unsettled) for row in install.ask(query))
        return [f"{what} ({state})" for what, state in rows] + ["a late listing"] * (clock.now() <= listed)

    # Slots and edits

    def _supply(self, storm):
        """Add plans until enough publications are left alone by edits, and every kind of fault has struck."""
        dice = random.Random(self.options.seed)
        backlog = select(func.count()).where(
            runs.c.status == "accepted", runs.c.scheduled_for < clock.now() + JUMPS[0] / 3
        )
        for number in count():
            untouched = sum(len(plan.accounts) for plan in self.plans.values() if not plan.edit)
            if storm.done() or (untouched >= self.options.publications and self.every_fault_struck.is_set()):
                return
            assert time.monotonic() < self.give_up, "the workers could not keep up"
            began = time.monotonic()
            wait_for(lambda: self.first.ask(backlog)[0][0] < BACKLOG)
            spared = number < len(KINDS)
            kind = KINDS[number] if spared else dice.choices(KINDS, [kind.share for kind in KINDS])[0]
            edit = edits.choose(kind, dice, spared)
            # A model's slot takes any unknown post at its very second for its twin, so it shares no account.
            plan = self._new_plan(f"plan-{number}", kind, own_account=kind.written or edit is edits.pause_account)
            plan.spared = spared
            if kind.twinned:  # at once, so that both send, or later, so that the second finds the post
                self.chores.append(self.people.submit(self._twin, plan, dice.choice([0, dice.uniform(0, 8)])))
            if edit:
                # Half of the edits race with the sending; the others fall anywhere up to just after the slot.
                self._edit(plan, edit, dice.choice([dice.uniform(0, 1.5), dice.uniform(0, self.options.ahead + 2)]))
            self.plans[plan.id] = plan
            time.sleep(max(began + len(plan.accounts) / PER_SECOND - time.monotonic(), 0))

    def _new_plan(self, id_, kind, own_account):
        names = []
        for place, platform in enumerate(kind.platforms):
            self.accounts[platform, place] += 1
            names.append(
                (platform, f"a{place}n{self.accounts[platform, place] // PLANS_PER_ACCOUNT.get(platform, 30)}")
            )
        if own_account:
            names[-1] = names[-1][0], id_.replace("-", "")
        plan = Plan(id_, kind, [self._account(platform, name) for platform, name in names], clock.now(), self.feeds)

        def save():
            plan.slot = clock.now().replace(microsecond=0) + timedelta(seconds=self.options.ahead)
            kind.save(self.ctx, plan)

        with self.right_key:  # with any other, the plan's accounts would be refused as unknown
            edits.insist(save)
        return plan

    def _twin(self, plan, delay):
        time.sleep(delay)
        edits.insist(lambda: plan.kind.save(self.second.ctx, plan))

    def _account(self, platform, name):
        if not platform.startswith(DIRECT):
            self.sandbox.postfast.add_account(platform, name)
            return f"{platform}:@{name}"
        platform = platform.removeprefix(DIRECT)
        if (platform, name) not in self.connected:
            self.connected[platform, name] = self._connect(
                platform, self.sandbox.networks[platform].add_account(f"d{name}")
            )
        return self.connected[platform, name][0]

    def _connect(self, platform, account):
        def attempt():
            with suppress(WaitError, TransientError, WrongServer):  # the faults strike this too
                return networks.connect(self.ctx, platform, account.answers)

        wait_for(attempt)
        named = select(connections.c.name).filter_by(platform=platform).order_by(connections.c.connected_at.desc())
        return self.first.ask(named.limit(1))[0].name, account

    def _edit(self, plan, edit, delay=0):
        """A plan gets one edit at most."""

        def later():
            time.sleep(delay)
            edits.carry_out(self.ctx, plan, edit)

        with self.lock:
            if not plan.edit:
                plan.edit = edit.__name__
                self.edits.append(self.people.submit(later))

    # Faults

    def _storm(self):
        """Deal the faults from a shuffled deck, so that even a short soak meets each."""
        dice = random.Random(-self.options.seed)
        deck = [self._kill_worker] * 3 + [self._ambush] * 2
        deck += [self._kill_scheduler, self._freeze_any, self._interrupt_database]
        deck += [self._jump_clock, self._revoke_key, self._swap_workspace, self._list_past_the_slot, self._withdraw]
        with ThreadPoolExecutor(WORKERS + SCHEDULERS) as self.thaws:
            while True:
                for strike in dice.sample(deck, len(deck)):
                    if self.calm.wait(dice.uniform(0.5, 3) if self.every_fault_struck.is_set() else 0.7):
                        return
                    self.sandbox.postfast.listing_delay = dice.choice([0, dice.uniform(0, USUAL_LISTING_DELAY)])
                    self._supervise()
                    strike(random.Random(dice.random()))
                self._make_up(dice)
                self.every_fault_struck.set()
                self._recheck()

    def _make_up(self, dice):
        """A fault can find nothing to strike, or be undone by another. Those are dealt again until they have told."""

        def claimed():
            return any(WITHDREW.match(note) for plan in list(self.plans.values()) for _, note in plan.notes)

        def hidden():
            late = (post for post in self.sandbox.postfast.posts if post.listed_from > post.scheduled_at.timestamp())
            return any(not (plan.edit or plan.kind.twinned) for plan in map(self._spare, late) if plan)

        told = {self._withdraw: claimed, self._list_past_the_slot: hidden}
        for strike, has_told in (told | {self._jump_clock: lambda: self.tally["clock jumps"]}).items():
            while not (has_told() or self.calm.is_set()):
                strike(dice)
                self.calm.wait(0.7)

    def _spare(self, post):
        if plan := self.plans.get(MARK.search(post.content)[1]):
            plan.spared = True
        return plan

    def _kill(self, role, dice):
        place = dice.randrange(len(self.fleet[role]))
        self.fleet[role][place].stop(signal.SIGKILL)
        self.fleet[role][place] = self._launch(role)
        self.tally[f"kill -9 of a {role}"] += 1

    def _kill_worker(self, dice):
        self._kill("worker", dice)

    def _kill_scheduler(self, dice):
        self._kill("scheduler", dice)

    def _freeze(self, process, dice):
        def thaw(seconds):
            time.sleep(seconds)
            process.send(signal.SIGCONT)

        process.send(signal.SIGSTOP)
        self.thaws.submit(thaw, LEASE + dice.uniform(0.5, 5))
        self.tally["SIGSTOP past the lease"] += 1

    def _freeze_any(self, dice):
        self._freeze(dice.choice(self.fleet["worker"] + self.fleet["scheduler"]), dice)

    def _ambush(self, dice):
        """Freeze a worker in the middle of a run, and pause that run's automation behind its back."""
        busy = select(jobs.c.leased_by, runs.c.automation_id).join(runs, runs.c.id == jobs.c.subject)
        busy = busy.where(jobs.c.status == "processing", runs.c.status == "generating")
        workers, give_up = {str(each.pid): each for each in self.fleet["worker"]}, time.monotonic() + 3
        while time.monotonic() < give_up and not self.calm.wait(0.01):
            for holder, plan_id in self.first.ask(busy):
                worker, plan = workers.get(holder.rpartition(":")[2]), self.plans.get(plan_id)
                if worker and plan and plan.free:
                    self._freeze(worker, dice)
                    self._edit(plan, edits.pause)
                    return

    def _jump_clock(self, dice):
        """One scheduler pass under a wrong clock: ahead and behind in turn."""
        wrong = clock.now() + JUMPS[self.tally["clock jumps"] % len(JUMPS)]
        process = self.first("scheduler", patches=[partial(patches.at_time, wrong)])
        self.tally["clock jumps"] += process.wait() == 0

    def _revoke_key(self, dice):
        def store():  # as if PostFast had revoked it since, for `keys set` would refuse it
            with self.ctx.db.transaction() as conn:
                vault.put(conn, self.ctx.keyring, self.ctx.owner, KEY, REVOKED_KEY)

        self._change_key(store, dice)
        self.tally["refused keys"] += 1

    def _swap_workspace(self, dice):
        self._change_key(lambda: keys.set_key(self.ctx, KEY, OTHER_KEY), dice)
        self.tally["keys of another workspace"] += 1

    def _change_key(self, change, dice):
        """Pause a post that PostFast holds while the key is wrong, and then put the right one back."""
        with self.right_key:
            edits.insist(change)
            self._withdraw(dice)
            time.sleep(dice.uniform(1, 3))
            edits.insist(lambda: keys.set_key(self.ctx, KEY, self.sandbox.postfast.key))

    def _withdraw(self, dice):
        held = select(runs.c.automation_id).where(runs.c.status == "posted", runs.c.scheduled_for > clock.now())
        plans = (self.plans.get(plan_id) for (plan_id,) in self.first.ask(held.order_by(runs.c.created_at.desc())))
        if plan := next((plan for plan in plans if plan and plan.free), None):
            self._edit(plan, dice.choice([edits.pause, edits.pause_and_resume]))

    def _list_past_the_slot(self, dice):
        """For a moment, new posts are listed only after their time, and some of their replies are lost."""
        self.sandbox.postfast.listing_delay = self.options.ahead + dice.uniform(0, 8)
        before = len(self.sandbox.calls("postfast.create"))
        self.sandbox.fail("postfast.create", Drop(after=True), times=2)
        with suppress(AssertionError):  # nothing is being sent
            wait_for(lambda: len(self.sandbox.calls("postfast.create")) > before + 4, 3)
        self.sandbox.postfast.listing_delay = 0

    def _interrupt_database(self, dice):
        seconds = dice.uniform(0.5, LEASE + 1)
        if self.server:
            self.server.stop()
            time.sleep(seconds)
            self.server.start()
            self.tally["database crashes"] += 1
            return
        with closing(sqlite3.connect(Path(self.ctx.db.engine.url.database), timeout=60)) as intruder:
            intruder.execute("BEGIN IMMEDIATE")
            time.sleep(seconds)
        self.tally["database lock-outs"] += 1
