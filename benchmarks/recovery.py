"""Resuming and restoring the huge install on PostgreSQL, by command: `python -m benchmarks recovery`."""

from sqlalchemy import func, select

from benchmarks.harness import against, check, install, seconds
from benchmarks.reads import fill
from benchmarks.wide import HUGE
from benchmarks.wide.stage import slotcast
from slotcast.context import Context
from slotcast.store.tables import automations, publications, runs
from tests.postgres import Postgres

RESUME_SECONDS, RESTORE_SECONDS = 3, 40


def timed(ctx: Context, *arguments: str) -> float:
    command = slotcast(ctx, arguments)
    took = seconds(command.communicate)
    check(command.returncode == 0, f"{arguments[0]} failed")
    return took


def counts(ctx: Context) -> list[int]:
    columns = automations.c.armed_at, runs.c.id, publications.c.id
    return [ctx.db.values(select(func.count(column)))[0] for column in columns]


def main() -> None:
    count, history = HUGE
    with Postgres(fsync=True) as server, install(server.new_database()) as ctx, install(server.new_database()) as copy:
        fill(ctx, history, count)
        before, backup = counts(ctx), str(ctx.settings.slotcast_home / "backup.zip")
        print(f"pause-all: {timed(ctx, 'pause-all'):.1f} s", flush=True)
        check(counts(ctx)[0] == 0, "everything is paused")
        print("resume-all:", against(1000 * timed(ctx, "resume-all"), 1000 * RESUME_SECONDS, "ms"), flush=True)
        check(counts(ctx)[0] == before[0] == count, "everything is resumed")
        print(f"backup: {timed(ctx, 'backup', backup):.1f} s", flush=True)
        print("restore:", against(timed(copy, "restore", backup), RESTORE_SECONDS, "s"), flush=True)
        check(counts(copy) == counts(ctx), "everything is restored")
