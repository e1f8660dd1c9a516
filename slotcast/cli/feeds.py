"""`slotcast feeds`"""

import click

from slotcast.cli.common import context, json_option, print_json, print_table, when
from slotcast.lifecycle.feeds import list_feeds


@click.group()
def feeds() -> None:
    """The RSS and Atom feeds that automations read."""


@feeds.command("list")
@click.argument("automation_id", metavar="[ID]", required=False)
@json_option
def list_(automation_id: str | None, as_json: bool) -> None:
    """Show each feed's state, for one automation or for all."""
    found = list_feeds(context(), automation_id)
    if as_json:
        print_json(found)
        return
    rows = [
        (feed["automation_id"], feed["url"], feed["state"], when(feed["read_at"]), feed["unused"], feed["error"] or "")
        for feed in found
    ]
    headers = ["Automation", "Feed", "State", "Last read", "Unused", "Problem"]
    print_table(headers, rows, "No feeds. List them under content.feeds in an automation.")
