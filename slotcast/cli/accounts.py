"""`slotcast account`, `pause-all` and `resume-all`"""

import click

from slotcast.actions import accounts, pauses
from slotcast.actions.destinations import Kind, list_destinations
from slotcast.cli.common import context, json_option, print_lines, print_list
from slotcast.lifecycle.account_checks import look_again
from slotcast.schemas.platforms import GROUP
from slotcast.views.overview import AccountState, states_of


@click.group()
def account() -> None:
    """List, pause and resume accounts, set their caps, ramps and groups, and list their boards and locations."""


@account.command("list")
@json_option
def list_accounts(as_json: bool) -> None:
    """Ask PostFast for the accounts, under the names that automations use."""
    found = states_of(ctx := context(), look_again(ctx))
    print_list(
        found, as_json, ["Account", "ID", "State", "Settings"], _row, "PostFast has no accounts yet. Connect one there."
    )


def _row(each: AccountState) -> list[str]:
    cap = each.own_daily_cap and f"{each.own_daily_cap} a day"
    ramp = each.ramp_day and f"day {each.ramp_day} of a {each.ramp_days}-day ramp"
    own = filter(None, [cap, ramp, *(GROUP + group for group in each.groups)])
    return [each.name, each.id, "paused" if each.paused else each.fault or "connected", ", ".join(map(str, own))]


@account.command("set")
@click.argument("accounts", metavar="NAME...", nargs=-1, required=True)
@click.option("--daily-cap", type=click.IntRange(1, 10_000), metavar="N", help="The most posts in a day.")
@click.option("--no-daily-cap", is_flag=True, help="Remove the cap.")
@click.option(
    "--ramp",
    type=click.IntRange(1, 365),
    metavar="DAYS",
    help="Rise from one post a day to all of them over these days.",
)
@click.option(
    "--restart-ramp",
    is_flag=True,
    help="Make today the ramp's first day. Without this, a ramp that was set before keeps its start.",
)
@click.option("--no-ramp", is_flag=True, help="Remove the ramp.")
@click.option(
    "--group", "add_groups", multiple=True, metavar="G", help="Join this group, which automations name as group:G."
)
@click.option("--leave-group", "remove_groups", multiple=True, metavar="G", help="Leave this group.")
@click.option("--no-groups", "clear_groups", is_flag=True, help="Leave every group that --group does not name.")
def set_accounts(daily_cap: int | None, no_daily_cap: bool, ramp: int | None, no_ramp: bool, **change: object) -> None:
    """Give accounts their own daily cap, ramp and groups. A NAME may also be group:G.

    A day is a local day of the account's automation. Slots that do not fit are left out, and cost nothing.

    Under a cap, posts that you timed or queued count first, then those that are handed over already, then the earliest
    slots. A post that accounts share goes to those with room, but a queued post waits for a slot where all have room.

    A post that you time or approve late for a day that is already full is refused. Those that you timed before you
    lowered the cap still go out, and the command says so. Manual mode is not limited.
    """
    if (daily_cap and no_daily_cap) or (ramp and no_ramp):
        raise click.UsageError(
            f"Give {'--ramp or --no-ramp' if ramp and no_ramp else '--daily-cap or --no-daily-cap'}, not both."
        )
    limits = {"daily_cap": daily_cap} if daily_cap or no_daily_cap else {}
    limits |= {"ramp_days": ramp} if ramp or no_ramp else {}
    lists = {name: list(given) for name, given in change.items() if isinstance(given, tuple)}
    print_lines(accounts.change_accounts(context(), change | lists | limits).notes)


@account.command()
@click.argument("name", required=False)
@json_option
def boards(name: str | None, as_json: bool) -> None:
    """List Pinterest boards, with the ids that options.pinterest.board takes.

    A new board shows once you have synced it in PostFast.
    """
    _print_destinations("boards", name, as_json)


@account.command()
@click.argument("name", required=False)
@json_option
def locations(name: str | None, as_json: bool) -> None:
    """List Google Business locations, with the ids that options.google_business_profile.location takes."""
    _print_destinations("locations", name, as_json)


def _print_destinations(kind: Kind, name: str | None, as_json: bool) -> None:
    found = list_destinations(context(), kind, name)
    empty = f"PostFast has no {kind}. Connect or sync the account there."
    print_list(found, as_json, ["Account", "Name", "ID"], lambda each: (each.account, each.name, each.id), empty)


@account.command()
@click.argument("name")
def pause(name: str) -> None:
    """Stop posting to one account from every automation, and withdraw what is scheduled for it."""
    print_lines(
        [*pauses.pause_account(context(), name).notes, f"Paused {name}. `slotcast account resume {name}` undoes it."]
    )


@account.command()
@click.argument("name")
def resume(name: str) -> None:
    """Post to the account again, also for slots still ahead that the pause withdrew."""
    print_lines([*pauses.resume_account(context(), name).notes, f"Resumed {name}."])


@click.command()
def pause_all() -> None:
    """Stop all posting, and withdraw everything that is scheduled."""
    print_lines([*pauses.pause_all(context()).notes, "Everything is paused. `slotcast resume-all` undoes it."])


@click.command()
def resume_all() -> None:
    """Undo pause-all. Automations that were paused by themselves stay paused."""
    print_lines([*pauses.resume_all(context()).notes, "Resumed everything that was live."])
