"""`slotcast owner` and `slotcast spend`"""

import click

from slotcast.actions import owners
from slotcast.actions.owners import set_cap, spending
from slotcast.cli.common import context, json_option, print_lines, print_list, print_outcome


@click.group()
def owner() -> None:
    """Each owner has automations, photos, keys and alerts of their own.

    Every command takes --owner, but the scheduler, the worker, `backup`, `restore`, `hold` and `keys rotate` cover
    everyone. Workers take the nearest deadline first. After eight jobs in a row, every second job goes to the next
    owner in rotation, so a backlog delays another owner's post by a few jobs. PostFast's rate limits are kept per key.
    """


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
    print_lines(owners.remove(ctx, name, force).notes)


@click.command()
@click.option("--cap", type=float, metavar="DOLLARS", help="Stop calling the model once a month has cost this much.")
@click.option("--no-cap", is_flag=True, help="Remove the cap.")
@json_option
def spend(cap: float | None, no_cap: bool, as_json: bool) -> None:
    """Show what model calls and networks have cost this month, or change the cap.

    Months are in UTC. Every answer is counted, refused ones and previews too, and so is the bill of your own provider
    key at OpenRouter. Calls already under way can pass the cap, and a call that ends without an answer is not counted.
    When calls under way have reserved all your OpenRouter credit, the next ones wait for them instead of failing.
    """
    if cap is not None and no_cap:
        raise click.UsageError("Give --cap or --no-cap, not both.")
    ctx = context()
    if cap is not None or no_cap:
        set_cap(ctx, cap)
    used = spending(ctx)
    calls = f"{used.calls:,} model calls ({used.prompt_tokens:,} tokens in, {used.completion_tokens:,} out)"
    limit = "No cap. Set one with --cap DOLLARS." if used.cap is None else f"The cap is ${used.cap:,.2f} a month."
    billed = [f"Networks billed ${used.network_cost:,.4f}, which makes ${used.cost:,.4f}."] if used.network_cost else []
    print_outcome(used, [f"{used.month}: ${used.cost - used.network_cost:,.4f} for {calls}.", *billed, limit], as_json)
