"""The scheduler's pass: 10,000 due beside APScheduler, and with nothing due."""

import os
import subprocess
import sys
from datetime import timedelta
from statistics import median

from sqlalchemy import func, select

from benchmarks.harness import ZONES, check, in_turns, install, peer, report, seconds
from slotcast.actions import automations
from slotcast.context import Context
from slotcast.scheduler.passes import run_pass
from slotcast.schemas.automation import Automation, parse_automation
from slotcast.schemas.zones import load_zone
from slotcast.store.tables import jobs, runs
from slotcast.support import clock
from tests.postgres import Postgres

DUE = 10_000


def automation(number: int, minutes_ahead: int) -> Automation:
    """Slots spread over 20 minutes and six zones, with a second row each."""
    zone = ZONES[number % len(ZONES)]
    slot = (clock.now() + timedelta(minutes=minutes_ahead + number % 20)).astimezone(load_zone(zone))
    rows = [{"time": f"{time:%H:%M}"} for time in (slot, slot + timedelta(minutes=180 + number % 97))]
    return parse_automation(
        {
            "id": f"automation-{number}",
            "status": "live",
            "schedule": {"timezone": zone, "posting_times": rows},
            "content": {"scripts": [{"slides": ["One", "Two"], "caption": "Three"}]},
        }
    )


def due_pass(url: str | None) -> dict[str, float]:
    with install(url) as ctx:
        automations.apply(ctx, [automation(number, 10) for number in range(DUE)])
        took = seconds(lambda: run_pass(ctx))
        with ctx.db.connect() as conn:
            counts = [conn.scalar(select(func.count()).select_from(table)) for table in (runs, jobs)]
        check(counts == [DUE, DUE], f"{counts} runs and jobs for {DUE} slots")
    return {"ms": took * 1000}


def idle_pass(ctx: Context) -> dict[str, float]:
    check(not run_pass(ctx)["automations"], "an automation was due in the idle pass")
    return {"ms": median(seconds(lambda: run_pass(ctx)) for _ in range(50)) * 1000}


def command(ctx: Context, *arguments: str) -> dict[str, float]:
    env = os.environ | {
        "SLOTCAST_HOME": str(ctx.settings.slotcast_home),
        "DATABASE_URL": ctx.settings.database_url or "",
    }
    run = [sys.executable, *arguments]
    return {"ms": seconds(lambda: subprocess.run(run, env=env, check=True, capture_output=True)) * 1000}


def idle(database: str, small_url: str | None, large_url: str | None) -> None:
    with install(small_url) as small, install(large_url) as large:
        for ctx, count in ((small, 1_000), (large, 100_000)):
            automations.apply(ctx, [automation(number, 180) for number in range(count)])
        took = in_turns({"small": lambda: idle_pass(small), "large": lambda: idle_pass(large)})
        work = f"Idle pass, 100,000 automations, {database}"
        report(work, took["large"]["ms"], "with 1,000", took["small"]["ms"], "ms", 1 / 1.5)
        contenders = {
            "ours": lambda: command(large, "-m", "slotcast", "scheduler"),
            "floor": lambda: command(large, "-c", "import sqlalchemy, click; from pydantic import BaseModel"),
        }
        took = in_turns(contenders, rounds=15)
        floor = "importing SQLAlchemy, pydantic and click"
        report(f"Idle `slotcast scheduler`, {database}", took["ours"]["ms"], floor, took["floor"]["ms"], "ms", 1 / 1.5)


def main() -> None:
    with Postgres(fsync=True) as postgres:
        took = in_turns(
            {
                "PostgreSQL": lambda: due_pass(postgres.new_database()),
                "SQLite": lambda: due_pass(None),
                "peer": lambda: peer("apscheduler_pass.py", postgres.new_database(), DUE),
            }
        )
        report(f"Pass, {DUE:,} due", took["PostgreSQL"]["ms"], "APScheduler", took["peer"]["ms"], "ms", 15)
        print(f"Pass, {DUE:,} due, SQLite: Slotcast {took['SQLite']['ms']:,.0f} ms")
        idle("PostgreSQL", postgres.new_database(), postgres.new_database())
        idle("SQLite", None, None)
