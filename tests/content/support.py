"""Runs for the content tests: generation with real transactions, and content kept as the runs table would keep it."""

import io
from datetime import UTC, datetime

from PIL import Image
from sqlalchemy import insert

from slotcast.actions.collections import add_images
from slotcast.content.generate import generate
from slotcast.content.model import RunContent
from slotcast.content.work import Work
from slotcast.schemas.automation import parse_automation
from slotcast.store.tables import automation_specs, automations

SLOT = datetime(2027, 3, 1, 14, tzinfo=UTC)
DAILY = {"timezone": "America/New_York", "posting_times": [{"time": "09:00"}]}
LINES = [
    "Charge the phone in the kitchen, not by the bed",
    "Our blackout blind is now $49 with free delivery",
    "A warm shower before bed cools you down afterwards",
    "Keep one wake-up time, even on Sundays",
]


def automation(content, **settings):
    return parse_automation({"id": "sleep", "schedule": DAILY, "content": content, **settings})


def texts(lines=LINES, **settings):
    return automation({"scripts": [{"posts": [line]} for line in lines]}, kind="text", **settings)


def slideshow(count=1, **settings):
    scripts = [{"slides": [line, "Try it tonight", "Save this"], "caption": "#sleep"} for line in LINES[:count]]
    return automation({"scripts": scripts}, **settings)


def picture(number=0, kind="JPEG"):
    output = io.BytesIO()
    Image.new("RGB", (90, 160), (number * 37 % 256, number * 91 % 256, number * 13 % 256)).save(output, kind)
    return output.getvalue()


def add_pictures(ctx, name, count, first=0):
    return add_images(ctx, name, [(f"{number}.jpg", picture(number)) for number in range(first, first + count)])


class Run:
    def __init__(self, ctx, spec, run_id="run", *, when=SLOT, platforms=(), tentative=False):
        self.ctx, self.spec, self.id, self.when = ctx, spec, run_id, when
        self.platforms, self.tentative = platforms, tentative
        self.content = RunContent()
        self.saves = 0

    def transaction(self):
        return self.ctx.db.transaction()

    def save(self, conn, content):
        self.saves += 1
        self.content = RunContent.model_validate_json(content.model_dump_json())

    def generate(self):
        place = self.ctx, self.id, self.spec, self.platforms, self.when, self.tentative
        return generate(Work(*place, self.transaction, self.save), self.content)


def write(ctx, action, *arguments):
    with ctx.db.transaction() as conn:
        return action(conn, ctx.owner, *arguments)


def files_of(ctx, folder=""):
    return sorted(path for path in (ctx.media.root / ctx.owner / folder).rglob("*") if path.is_file())


def store_automation(ctx, spec):
    """A live automation's row, as far as collections and assets read it."""
    row = {"owner_id": ctx.owner, "id": spec.id, "kind": spec.kind, "armed_at": SLOT}
    rest = {
        "version": 1,
        "paused_by_command": False,
        "updated_at": SLOT,
        "timetable": "",
        "lead_minutes": 0,
        "run_accounts": None,
    }
    with ctx.db.connect() as conn:
        conn.execute(insert(automations).values(row | rest | {"name": spec.name, "source": "scripts"}))
        whole = {"owner_id": ctx.owner, "automation_id": spec.id, "spec": spec.model_dump_json()}
        conn.execute(insert(automation_specs).values(whole))
