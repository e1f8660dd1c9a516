from datetime import timedelta

import pytest

from slotcast.providers.networks import NETWORKS
from slotcast.scheduler import passes
from slotcast.support import clock
from slotcast.worker.loop import Worker
from tests.linkedin.support import alerts
from tests.support import automation

THREAD = ["One small step", "Then a second", "And the last"]
EVERY = list(NETWORKS)
THREADED = [name for name, network in NETWORKS.items() if network.limits.threads and not network.limits.needs_media]


def on(*platforms):
    return pytest.mark.parametrize("platform", platforms)


def connect_arguments(platform, answers):
    fields = NETWORKS[platform].fields
    options = [f"--{each.name}={answers[each.name]}" for each in fields if not each.secret and each.name in answers]
    return [platform, "connect", *options], "\n".join(answers[each.name] for each in fields if each.secret)


class Founder:
    """Someone with one account, connected through the command line."""

    def __init__(self, app, platform, handle="ada"):
        self.app, self.platform, self.stand_in = app, platform, app.sandbox.networks[platform]
        self.account = self.stand_in.add_account(handle)
        self.said = self.connect()
        self.name = self.state["members"][-1]["name"]

    def connect(self, fails=False):
        arguments, secrets = connect_arguments(self.platform, self.account.answers)
        return self.app(*arguments, stdin=secrets, fails=fails)

    def writes(self, *posts, comment=None, **changes):
        content = {"scripts": [{"posts": list(posts), "first_comment": comment}]}
        self.app.apply(automation(**{"accounts": [self.name], "content": content} | changes))

    def shows(self, *slides, **changes):
        content = {"scripts": [{"slides": list(slides), "caption": "My slides"}]}
        self.app.apply(automation(kind="slideshow", accounts=[self.name], content=content, **changes))

    def tick(self, time=None, day=0):
        if time:
            self.app.at(time, day)
        passes.run_pass(self.app.ctx)
        worker = Worker(self.app.ctx)
        worker._expects_post = lambda: False  # the clock jumps instead
        worker.drain()

    def gets_ready(self):
        for time in ("10:40", "10:56", "10:57"):
            self.tick(time)

    def wait(self, until=None, most=40):
        """Tick from the slot on, more than half a minute apart."""
        self.app.traveller.move_to(max(clock.now(), clock.now().replace(hour=11, minute=0, second=0, microsecond=0)))
        for _ in range(most):
            self.tick()
            if (until or self.is_settled)():
                return
            self.app.traveller.shift(timedelta(seconds=65))
        assert until is None and self.is_settled(), self.pub

    def is_settled(self):
        return not [job for job in self.app.jobs("publish-") if job["status"] in ("queued", "processing")]

    def fail(self, route, *fault, **options):
        self.app.sandbox.fail(f"{self.platform}.{route}", *fault, **options)

    def calls(self, route):
        return self.app.sandbox.calls(f"{self.platform}.{route}")

    @property
    def state(self):
        return self.app.json(self.platform, "list")

    @property
    def pub(self):
        return self.app.runs()[0]["publications"][0]

    @property
    def chains(self):
        return self.stand_in.chains(self.account)

    @property
    def alerts(self):
        return [text for text in alerts(self.app) if "has run out of" not in text and "script" not in text]
