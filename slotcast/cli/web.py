"""`slotcast web` and `slotcast token`"""

import click

from slotcast.access import tokens
from slotcast.cli.common import context, json_option, print_list, when
from slotcast.cli.processes import dashboard, host_option, port_option, stop_on_signal
from slotcast.context import Context
from slotcast.web.listener import DEFAULT_PORT, listen

address_option = click.option(
    "--port", type=click.IntRange(1, 65535), help="The dashboard's port, unless SLOTCAST_PUBLIC_URL is set."
)


@click.command()
@port_option
@host_option
def web(port: int | None, host: str) -> None:
    """Serve the dashboard and the API. Nothing is scheduled or posted unless a scheduler and a worker run too."""
    stop = stop_on_signal(stay_up=True)
    with listen(host, port) as listener, dashboard(context(), listener, stop):
        stop.wait()
    click.echo("Stopped.")


@click.group()
def token() -> None:
    """Make and revoke API tokens, calendar feeds and sign-in links."""


@token.command()
@click.argument("name", default="")
@click.option("--feed", is_flag=True, help="Print a calendar feed's address instead. It can read nothing else.")
@address_option
def create(name: str, feed: bool, port: int | None) -> None:
    """Print a new API token. It is shown only this once."""
    ctx = context()
    new = tokens.create(ctx, "feed" if feed else "api", name)
    click.echo(tokens.feed_url(_address(ctx, port), new) if feed else new.secret)
    click.echo(f"Keep it now: it is not shown again. `slotcast token revoke {new.id}` ends it.", err=True)


@token.command("list")
@json_option
def list_tokens(as_json: bool) -> None:
    """List tokens, feeds, unused links and signed-in browsers."""
    print_list(
        tokens.list_tokens(context()), as_json, ["ID", "Kind", "Name", "Created", "Last used"], _row, "No tokens."
    )


def _row(each: tokens.TokenState) -> list[str]:
    return [each.id, each.kind, each.name, when(each.created_at), when(each.used_at)]


@token.command()
@click.argument("token_id", metavar="ID")
def revoke(token_id: str) -> None:
    """End a token at once, and any session that was opened with it."""
    tokens.revoke(context(), token_id)
    click.echo(f"Revoked {token_id}.")


@token.command()
@address_option
def link(port: int | None) -> None:
    """Print a sign-in link that works once, for 15 minutes."""
    ctx = context()
    click.echo(tokens.sign_in_link(ctx, _address(ctx, port)))


def _address(ctx: Context, port: int | None) -> str:
    return (ctx.settings.slotcast_public_url or f"http://127.0.0.1:{port or DEFAULT_PORT}").rstrip("/")
