"""`slotcast plan`"""

import click

from slotcast.cli.common import context, json_option, print_json, print_lines
from slotcast.lifecycle.plans import plan_week


@click.command()
@click.argument("automation_id", metavar="ID")
@json_option
def plan(automation_id: str, as_json: bool) -> None:
    """Have the worker make the next seven days of posts now. Each waits for your approval, in any posting mode."""
    made = plan_week(context(), automation_id)
    if as_json:
        print_json(made)
    else:
        print_lines([*made.notes, "`slotcast runs list` shows them."])
