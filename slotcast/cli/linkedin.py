"""`slotcast linkedin`"""

from datetime import UTC, datetime
from typing import get_args

import click

from slotcast.actions import linkedin as actions
from slotcast.actions import unconfirmed
from slotcast.cli.common import IsoTime, brief, context, json_option, print_json, print_lines, print_table, when
from slotcast.cli.keys import read_secret


@click.group()
def linkedin() -> None:
    """Post to LinkedIn profiles without PostFast."""


@linkedin.command(context_settings={"allow_extra_args": True})
@click.option("--name", help="The account becomes linkedin:@NAME.  [default: from the member's name]")
@click.option("--expires", type=IsoTime(), help="When the token runs out.  [default: asked of LinkedIn, or in 60 days]")
def connect(name: str | None, expires: datetime | None) -> None:
    """Connect a member with an access token, read from a prompt or from standard input."""
    if click.get_current_context().args:
        raise click.UsageError("The token is read from a prompt or a pipe, out of shell history.")
    ctx, expires = context(), expires and expires.replace(tzinfo=expires.tzinfo or UTC)
    print_lines(actions.connect(ctx, read_secret("LinkedIn access token"), name, expires))


@linkedin.command("list")
@json_option
def list_(as_json: bool) -> None:
    """Show the connected members, and the posts that wait for your answer."""
    found = actions.overview(context())
    if as_json:
        print_json(found)
        return
    rows = [
        (each["name"], brief(each["full_name"]), when(each["expires_at"]), each["fault"] or "connected")
        for each in found["members"]
    ]
    print_table(
        ["Account", "Member", "Until", "State"], rows, "No member is connected. `slotcast linkedin connect` adds one."
    )
    if asked := found["questions"]:
        click.echo("\nDid these go out? Look, then run `slotcast linkedin answer RUN ACCOUNT there|again|drop`.")
        posts = [(each["run_id"], each["account"], when(each["scheduled_at"]), brief(each["text"])) for each in asked]
        print_table(["Run", "Account", "Time", "Text"], posts)


@linkedin.command()
@click.argument("account")
def disconnect(account: str) -> None:
    """Forget a member's token, and stop the posts that wait for it."""
    print_lines(actions.disconnect(context(), account))


@linkedin.command()
@click.argument("run")
@click.argument("account")
@click.argument("said", metavar="there|again|drop", type=click.Choice(get_args(unconfirmed.Answer), False))
def answer(run: str, account: str, said: unconfirmed.Answer) -> None:
    """Say that a post of unknown outcome is there, or that it is not: send it again, or drop it."""
    print_lines(unconfirmed.answer(context(), run, account, said))
