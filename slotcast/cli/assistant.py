"""`slotcast mcp`"""

import click

from slotcast.cli.common import context
from slotcast.context import Actor, Role


@click.command()
@click.option(
    "--role",
    type=click.Choice(Role, case_sensitive=False),
    default="writer",
    show_default=True,
    help="What the assistant may do. A writer's work waits for a person to approve it.",
)
def mcp(role: Role) -> None:
    """Serve the Model Context Protocol on standard input and output. An assistant's app starts this command itself."""
    from slotcast.mcp.server import serve_stdio

    serve_stdio(context().acting_as(Actor("an assistant", role)))
