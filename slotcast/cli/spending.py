"""`slotcast spend`"""

import click

from slotcast.actions.spending import set_cap, spending
from slotcast.cli.common import context, json_option, print_json


@click.command()
@click.option("--cap", type=float, metavar="DOLLARS", help="Stop calling the model once a month has cost this much.")
@click.option("--no-cap", is_flag=True, help="Remove the cap.")
@json_option
def spend(cap: float | None, no_cap: bool, as_json: bool) -> None:
    """Show what model calls have cost this month, or change the cap."""
    if cap is not None and no_cap:
        raise click.UsageError("Give --cap or --no-cap, not both.")
    ctx = context()
    if cap is not None or no_cap:
        set_cap(ctx, cap)
    used = spending(ctx)
    if as_json:
        print_json(used)
        return
    click.echo(
        f"{used.month}: ${used.cost:,.4f} for {used.calls:,} model calls "
        f"({used.prompt_tokens:,} tokens in, {used.completion_tokens:,} out)."
    )
    click.echo("No cap. Set one with --cap DOLLARS." if used.cap is None else f"The cap is ${used.cap:,.2f} a month.")
