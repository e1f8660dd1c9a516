"""`slotcast feeds`"""

import click

from slotcast.cli.common import context, json_option, print_list, when
from slotcast.views.feeds import FeedState, list_feeds


@click.group()
def feeds() -> None:
    """The RSS and Atom feeds that automations read."""


@feeds.command("list")
@click.argument("automation_id", metavar="[ID]", required=False)
@json_option
def list_(automation_id: str | None, as_json: bool) -> None:
    """Show each feed's state, for one automation or for all."""
    headers = ["Automation", "Feed", "State", "Last read", "Unused", "Problem"]
    empty = "No feeds. List them under content.feeds in an automation."
    print_list(list_feeds(context(), automation_id), as_json, headers, _feed_row, empty)


def _feed_row(feed: FeedState) -> list[object]:
    return [feed.automation_id, feed.url, feed.state, when(feed.read_at), feed.unused, feed.error or ""]
