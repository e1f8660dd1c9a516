"""`slotcast owner`"""

import click

from slotcast.actions import owners
from slotcast.cli.common import context, json_option, print_lines, print_list


@click.group()
def owner() -> None:
    """Each owner has automations, photos, keys and alerts of their own."""


@owner.command()
@click.argument("name", metavar="ID")
def add(name: str) -> None:
    """Add an owner. They have no keys until `slotcast keys set` gives them some."""
    added = owners.add(context(), name)
    click.echo(f"Added {added}. Next: `slotcast keys set POSTFAST_API_KEY --owner {added}`.")


@owner.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the owners."""
    found, headers = owners.list_owners(context()), ["Owner", "Automations", "Live", ""]
    print_list(found, as_json, headers, lambda each: (each.id, each.automations, each.live, "paused" * each.paused))


@owner.command()
@click.argument("name", metavar="ID")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@click.option("--force", is_flag=True, help="Go on even if a post cannot be withdrawn.")
def remove(name: str, yes: bool, force: bool) -> None:
    """Withdraw an owner's scheduled posts, and delete everything of theirs."""
    ctx = context()
    question = f"Delete all automations, history, photos and keys of {owners.removable(ctx, name)} for good?"
    if not yes:
        click.confirm(question, abort=True)
    print_lines(owners.remove(ctx, name, force))
