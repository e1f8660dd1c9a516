"""`slotcast dev`, `web` and `token`"""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

import click

from slotcast.access import tokens
from slotcast.actions import team
from slotcast.cli.common import context, json_option, print_lines, print_list, when
from slotcast.cli.processes import concurrency_option, install, stop_on_signal
from slotcast.context import Context, Role
from slotcast.scheduler import passes
from slotcast.web.listener import DEFAULT_PORT, Listener, listen

port_option = click.option(
    "--port", type=click.IntRange(0, 65535), help="The dashboard's port.  [default: 8400, or the next free one]"
)
host_option = click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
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


@click.command()
@port_option
@host_option
@concurrency_option
def dev(port: int | None, host: str, concurrency: int | None) -> None:
    """Run the scheduler, the worker and the dashboard in one process, until Ctrl-C or SIGTERM."""
    stop = stop_on_signal(stay_up=True)
    with listen(host, port) as listener:
        run_everything(install(), listener, stop, concurrency)


def run_everything(ctx: Context, listener: Listener, stop: Event, concurrency: int | None = None) -> None:
    """Schedule, work and serve until `stop` is set."""
    from slotcast.worker import loop

    running = loop.Worker(ctx, concurrency, stop)
    planner = Thread(target=passes.watch, args=[ctx, stop, running.wake.set], daemon=True)
    with dashboard(ctx, listener, stop):
        planner.start()
        counts = running.watch()
    planner.join(loop.GRACE_SECONDS)
    click.echo(f"Stopped. {loop.summary(counts)}")


@contextmanager
def dashboard(ctx: Context, listener: Listener, stop: Event) -> Iterator[None]:
    """Serve in the background, and say how to get in."""
    from slotcast.web.server import serving

    with serving(ctx, listener, stop):
        address = (ctx.settings.slotcast_public_url or listener.url).rstrip("/")
        click.echo(f"Slotcast is running on {ctx.db.name}, with its dashboard at {address}. Ctrl-C stops it.")
        click.echo(f"Sign in: {tokens.sign_in_link(ctx, address)}")
        click.echo("The link works once, for 15 minutes. `slotcast token link` makes another.")
        yield


@click.group()
def token() -> None:
    """Make and revoke API tokens, calendar feeds and sign-in links."""


@token.command()
@click.argument("name", default="")
@click.option("--feed", is_flag=True, help="Print a calendar feed's address instead. It can read nothing else.")
@click.option(
    "--role",
    type=click.Choice(list(map(str, Role)), case_sensitive=False),
    default="admin",
    show_default=True,
    help="A viewer reads, a writer also drafts, a reviewer also approves and pauses, and an admin does everything.",
)
@click.option("--account", "accounts", multiple=True, help="Limit it to this account or `group:NAME`. Repeat for more.")
@address_option
def create(name: str, feed: bool, role: str, accounts: tuple[str, ...], port: int | None) -> None:
    """Print a new API token. It is shown only this once."""
    ctx = context()
    new = team.add(ctx, "feed" if feed else "api", name, Role.VIEWER if feed else Role.named(role), accounts)
    click.echo(tokens.feed_url(_address(ctx, port), new) if feed else new.secret)
    click.echo(f"Keep it now: it is not shown again. `slotcast token revoke {new.id}` ends it.", err=True)


@token.command("list")
@json_option
def list_tokens(as_json: bool) -> None:
    """List people, tokens, feeds, unused links and signed-in browsers."""
    found = tokens.list_tokens(context())
    print_list(found, as_json, ["ID", "Kind", "Name", "Role", "Accounts", "Created", "Last used"], _row, "No tokens.")


def _row(each: tokens.TokenState) -> list[str]:
    return [
        each.id,
        each.kind,
        each.name,
        each.role,
        ", ".join(each.accounts) or "all",
        when(each.created_at),
        when(each.used_at),
    ]


@token.command()
@click.argument("token_id", metavar="ID")
def revoke(token_id: str) -> None:
    """End a token or a person's access, with the sessions, feeds, tokens and unused invitations that came from it.

    Only this command can remove the last admin. The dashboard and the API refuse to.
    """
    print_lines(tokens.revoke(context(), token_id).notes)


@token.command()
@address_option
def link(port: int | None) -> None:
    """Print a sign-in link that works once, for 15 minutes."""
    ctx = context()
    click.echo(tokens.sign_in_link(ctx, _address(ctx, port)))


def _address(ctx: Context, port: int | None) -> str:
    return (ctx.settings.slotcast_public_url or f"http://127.0.0.1:{port or DEFAULT_PORT}").rstrip("/")
