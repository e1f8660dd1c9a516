"""`slotcast account`, `pause-all` and `resume-all`"""

import click

from slotcast.actions import accounts, pauses
from slotcast.cli.common import context, json_option, print_lines, print_list
from slotcast.lifecycle.account_checks import look_again
from slotcast.views.overview import AccountState, describe


@click.group()
def account() -> None:
    """List, pause and resume the accounts connected to PostFast, and list their boards and locations."""


@account.command("list")
@json_option
def list_accounts(as_json: bool) -> None:
    """Ask PostFast for the accounts, under the names that automations use."""
    known = look_again(context())
    found = [describe(known, each) for each in known.accounts]
    print_list(found, as_json, ["Account", "ID", "State"], _row, "PostFast has no accounts yet. Connect one there.")


def _row(each: AccountState) -> list[str]:
    return [each.name, each.id, "paused" if each.paused else each.fault or "connected"]


@account.command()
@click.argument("name", required=False)
@json_option
def boards(name: str | None, as_json: bool) -> None:
    """List Pinterest boards, with the ids that options.pinterest.board takes."""
    _print_destinations("boards", name, as_json)


@account.command()
@click.argument("name", required=False)
@json_option
def locations(name: str | None, as_json: bool) -> None:
    """List Google Business locations, with the ids that options.google_business_profile.location takes."""
    _print_destinations("locations", name, as_json)


def _print_destinations(kind: accounts.Kind, name: str | None, as_json: bool) -> None:
    found = accounts.list_destinations(context(), kind, name)
    empty = f"PostFast has no {kind}. Connect or sync the account there."
    print_list(found, as_json, ["Account", "Name", "ID"], lambda each: (each.account, each.name, each.id), empty)


@account.command()
@click.argument("name")
def pause(name: str) -> None:
    """Stop posting to one account from every automation, and withdraw what is scheduled for it."""
    print_lines([*pauses.pause_account(context(), name), f"Paused {name}. `slotcast account resume {name}` undoes it."])


@account.command()
@click.argument("name")
def resume(name: str) -> None:
    """Post to the account again, also for slots still ahead that the pause withdrew."""
    print_lines([*pauses.resume_account(context(), name), f"Resumed {name}."])


@click.command()
def pause_all() -> None:
    """Stop all posting, and withdraw everything that is scheduled."""
    print_lines([*pauses.pause_all(context()), "Everything is paused. `slotcast resume-all` undoes it."])


@click.command()
def resume_all() -> None:
    """Undo pause-all. Automations that were paused by themselves stay paused."""
    print_lines([*pauses.resume_all(context()), "Resumed everything that was live."])
