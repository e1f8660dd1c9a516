"""`slotcast webhook`"""

import click

from slotcast.actions import webhooks as actions
from slotcast.cli.common import context, json_option, print_lines, print_list, print_outcome, when
from slotcast.cli.keys import read_secret
from slotcast.runs.webhook_events import Event

id_argument = click.argument("webhook_id", metavar="ID")


@click.group()
def webhook() -> None:
    """Tell n8n, Zapier or your own server when a post is published, fails or needs review.

    Anything but a 2xx answer within 15 seconds is tried again for three days, at gaps that grow from 30 seconds to four
    hours. You get an alert once a webhook has failed for an hour.

    The address is stored encrypted and never shown again. A login in it is sent as Basic authentication. A private or
    plain-HTTP address needs SLOTCAST_ALLOW_PRIVATE_URLS=1.
    """


@webhook.command()
@click.argument("url", required=False)
@click.option("--name", default="", help="What lists and alerts call it.  [default: its site]")
@click.option(
    "--event",
    "events",
    type=click.Choice([event.value for event in Event]),
    multiple=True,
    help="Send only this event. It can be repeated.  [default: all]",
)
@json_option
def add(url: str | None, name: str, events: tuple[str, ...], as_json: bool) -> None:
    """Add a webhook, and print its signing secret this once.

    If URL is left out, it is read from a prompt or standard input, which keeps it out of the shell's history.
    """
    new = actions.add(context(), url or read_secret("URL"), name, list(map(Event, events or Event)))
    said = [f"Added the webhook {new.name} ({new.id}). Its signing secret is shown only this once:", new.secret]
    print_outcome(new, [*said, f"`slotcast webhook test {new.id}` sends it an example."], as_json)


@webhook.command("list")
@json_option
def list_(as_json: bool) -> None:
    """Show each webhook and whether it works. Addresses and secrets are never shown."""
    headers = ["ID", "Name", "Events", "Last delivery", "Waiting", "Fault"]
    print_list(actions.list_webhooks(context()), as_json, headers, _row, "No webhooks.")


def _row(each: actions.Webhook) -> list[object]:
    return [each.id, each.name, ", ".join(each.events), when(each.delivered_at), each.waiting, each.fault or "-"]


@webhook.command()
@id_argument
def test(webhook_id: str) -> None:
    """Send a signed example now. If the webhook takes it, the events that wait for it follow."""
    print_lines(actions.send_test(context(), webhook_id).notes)


@webhook.command()
@id_argument
def remove(webhook_id: str) -> None:
    """Delete a webhook, with the events that it has yet to take."""
    print_lines(actions.remove(context(), webhook_id).notes)
