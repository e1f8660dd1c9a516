"""Setting the demo up."""

from collections.abc import Mapping
from datetime import timedelta
from functools import partial
from pathlib import Path

import yaml

from slotcast.actions import automations, collections, decisions, networks, outputs
from slotcast.actions.one_offs import posts
from slotcast.context import Context, open_context
from slotcast.imports.image_files import Found
from slotcast.lifecycle import plans
from slotcast.lifecycle.account_checks import refresh
from slotcast.render.samples import CREDITS, sample_photos, sample_screenshot
from slotcast.sandbox import Sandbox
from slotcast.scheduler import passes
from slotcast.schemas.automation import Automation, parse_automation
from slotcast.schemas.zones import load_zone
from slotcast.support import clock
from slotcast.support.functions import load_functions
from slotcast.support.settings import Settings
from slotcast.worker.loop import Worker

# Each is inside its generation lead, but for the thread, whose slot is tomorrow's.
MINUTES_AHEAD = {"sleep-tips": 20, "coffee-notes": 25, "founder-posts": 9, "build-notes": 23 * 60}
THREAD_NETWORK = "bluesky"


def open_demo(home: Path, sandbox: Sandbox) -> Context:
    return open_context(Settings.only(sandbox.env, slotcast_home=home), load_functions(None))


def set_up(ctx: Context, sandbox: Sandbox) -> None:
    networks.connect(ctx, THREAD_NETWORK, sandbox.networks[THREAD_NETWORK].add_account("acme").answers)
    photos = {f"{name}.jpg": photo for name, photo in zip(CREDITS, sample_photos(6), strict=False)}
    credits_ = {f"{name}.jpg": {"credit": credit} for name, credit in CREDITS.items()}
    found = [Found(name, partial(bytes, photo)) for name, photo in photos.items()]
    collections.add_found(ctx, collections.Added(collection="dusk"), found, credits_)
    collections.add_images(ctx, "app", [("home.png", sample_screenshot())])
    automations.apply(ctx, read_automations("automations.yaml", MINUTES_AHEAD))


def approve_thread(ctx: Context) -> None:
    """As a person would with Generate now and Approve. The worker's next call posts it."""
    draft = outputs.generate_now(ctx, "build-notes")
    Worker(ctx).drain()
    decisions.approve(ctx, draft.id)


def read_automations(file: str, minutes_ahead: Mapping[str, int], weekly: bool = False) -> list[Automation]:
    """All live. Those in `minutes_ahead` get one posting time, that far from now."""
    documents = yaml.safe_load(Path(__file__).with_name(file).read_bytes())
    for document in documents:
        if minutes := minutes_ahead.get(document["id"]):
            schedule = document["schedule"]
            slot = (clock.now() + timedelta(minutes=minutes)).astimezone(load_zone(schedule["timezone"]))
            schedule["posting_times"] = [{"time": f"{slot:%H:%M}", "days": f"{slot:%a}" if weekly else "daily"}]
    return [parse_automation(document | {"status": "live"}) for document in documents]


SHOWCASE_AHEAD = {"trail-guides": 28, "launch-threads": 8, "product-tips": 29}  # each inside its generation lead
ONE_OFF = {"text": "We are taking questions on Friday. What should we cover?", "accounts": ["threads:@acme"]}


def fill(ctx: Context, sandbox: Sandbox) -> None:
    """Give the dashboard something of everything to show. All of it comes from real runs, so there is no past."""
    refresh(ctx)
    automations.apply(ctx, read_automations("showcase.yaml", SHOWCASE_AHEAD, weekly=True))
    plans.plan_week(ctx, "slow-mornings")
    in_two_days = clock.now().replace(minute=0, second=0, microsecond=0) + timedelta(days=2)
    posts.add(ctx, ONE_OFF, posts.When(at=clock.iso(in_two_days)))
    # The model's service refuses for a while, which leaves a dead job that a retry will mend.
    sandbox.fail("openrouter.complete", 401, times=None)
    passes.run_pass(ctx)
    Worker(ctx).drain()
    sandbox.clear("openrouter.complete")
