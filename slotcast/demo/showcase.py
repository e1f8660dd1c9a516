"""Giving the dashboard something of everything to show. All of it comes from real runs, so there is no past."""

from datetime import timedelta

from slotcast.actions import automations
from slotcast.actions.one_offs import posts
from slotcast.context import Context
from slotcast.demo.scene import read_automations
from slotcast.lifecycle import plans
from slotcast.lifecycle.account_checks import refresh
from slotcast.sandbox import Sandbox
from slotcast.scheduler import passes
from slotcast.support import clock
from slotcast.worker.loop import Worker

MINUTES_AHEAD = {"trail-guides": 28, "launch-threads": 8, "product-tips": 29}  # each inside its generation lead
ONE_OFF = {"text": "We are taking questions on Friday. What should we cover?", "accounts": ["threads:@acme"]}


def fill(ctx: Context, sandbox: Sandbox) -> None:
    refresh(ctx)
    automations.apply(ctx, read_automations("showcase.yaml", MINUTES_AHEAD, weekly=True))
    plans.plan_week(ctx, "slow-mornings")
    in_two_days = clock.now().replace(minute=0, second=0, microsecond=0) + timedelta(days=2)
    posts.add(ctx, ONE_OFF, posts.When(at=clock.iso(in_two_days)))
    # The model's service refuses for a while, which leaves a dead job that a retry will mend.
    sandbox.fail("openrouter.complete", 401, times=None)
    passes.run_pass(ctx)
    Worker(ctx).drain()
    sandbox.clear("openrouter.complete")
