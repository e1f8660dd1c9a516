"""`slotcast keys`"""

import sys

import click

from slotcast.actions import keys as actions
from slotcast.cli.common import context, json_option, print_lines, print_list, when
from slotcast.store.keyring import VARIABLE, Keyring
from slotcast.support.charsets import encodings_of
from slotcast.support.settings import load_settings


@click.group()
def keys() -> None:
    """An owner's provider keys and alert channels, stored encrypted.

    A stored key wins over the environment, and running workers use a change from their next job.
    """


@keys.command("set", context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
@click.argument("name")
def set_(name: str) -> None:
    """Store a key, read from a prompt or from standard input."""
    if click.get_current_context().args or "=" in name:
        raise click.UsageError("Give only the name. The value is read from a prompt or a pipe, out of shell history.")
    ctx, name = context(), actions.known_name(name)
    print_lines(actions.set_key(ctx, name, read_secret(name)).notes)


def read_secret(prompt: str) -> str:
    if sys.stdin.isatty():
        return str(click.prompt(prompt, hide_input=True))
    data = sys.stdin.buffer.read(4 * actions.LONGEST)
    return data.decode(encodings_of(data)[0], "replace")


@keys.command("list")
@json_option
def list_(as_json: bool) -> None:
    """Show where each key comes from. Secrets are never shown."""
    print_list(actions.list_keys(context()), as_json, ["Key", "Source", "Changed", "Keyring key", "Value"], _row)


def _row(each: actions.KeyState) -> list[str]:
    return [
        each.name,
        each.source,
        when(each.updated_at),
        each.fault or each.key_id or "-",
        each.refusal or each.value or "-",
    ]


@keys.command()
@click.argument("name")
def remove(name: str) -> None:
    """Delete a stored key."""
    print_lines(actions.remove_key(context(), name).notes)


@keys.command()
def rotate() -> None:
    """Encrypt every owner's stored values again, under the keyring's first key: all of them, or none."""
    print_lines(actions.rotate(context()).notes)


@keys.command()
def new() -> None:
    """Print a new key for the keyring. Nothing is changed."""
    click.echo(Keyring.load(load_settings()).new_entry())
    click.echo(f"Put it first in {VARIABLE}, before any older keys, then run `slotcast keys rotate`.", err=True)
