"""`slotcast why` and `slotcast doctor`"""

import click

from slotcast.cli.common import context, json_option, print_json
from slotcast.diagnosis.why import why as explain
from slotcast.support.advice import with_commands
from slotcast.support.errors import SlotcastError

COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


@click.command()
@click.argument("ref", metavar="ID")
def why(ref: str) -> None:
    """Say what state an automation, run or job is in, why, and what to do next."""
    click.echo(with_commands(explain(context(), ref)))


@click.command()
@click.option("--smoke", is_flag=True, help="Also create, find and delete a PostFast draft. Nothing is posted.")
@json_option
def doctor(smoke: bool, as_json: bool) -> None:
    """Check everything that a post depends on. Exits with 1 if a check fails.

    It checks the database, media, keys, accounts, scheduler and worker, and the first 1,000 live automations by id. It
    also names a model in use that is gone or will be shut down within 30 days. The worker looks for those twice a day,
    and alerts you once.
    """
    from slotcast.diagnosis.doctor import Check, examine

    checks: list[Check] = []
    try:
        checks.extend(examine(context(), smoke))
    except SlotcastError as error:
        checks.append(Check("install", "failed", str(error)))
    checks = [check._replace(detail=with_commands(check.detail)) for check in checks]
    if as_json:
        print_json([check._asdict() for check in checks])
    else:
        for name, state, detail in checks:
            click.echo(f"{click.style(state.ljust(7), fg=COLOURS[state])}  {name}: {detail}")
    if any(check.state == "failed" for check in checks):
        raise SystemExit(1)
