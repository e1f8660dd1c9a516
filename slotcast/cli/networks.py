"""`slotcast NETWORK`, made from each network's declaration."""

import sys
from typing import get_args

import click

from slotcast.actions import networks as actions
from slotcast.actions import unconfirmed
from slotcast.cli.common import brief, context, json_option, print_json, print_lines, print_table, when
from slotcast.cli.keys import read_secret
from slotcast.providers.networks import NETWORKS
from slotcast.providers.networks.declaration import Field, Network


def group_for(platform: str) -> click.Group | None:
    if not (network := NETWORKS.get(platform)):
        return None
    commands = [make(network) for make in (_connect, _list, _disconnect, _answer)]
    return click.Group(
        platform, commands, help="\n\n".join([f"Post to {network.name} without PostFast.", *network.about])
    )


def _connect(network: Network) -> click.Command:
    secrets = [each for each in network.fields if each.secret]

    def connect(name: str | None = None, **answers: str | None) -> None:
        if click.get_current_context().args:
            raise click.UsageError("Secrets are read from a prompt or a pipe, out of shell history.")
        ctx = context()
        print_lines(actions.connect(ctx, network.platform, answers | _read(secrets), name).notes)

    options: list[click.Parameter] = [
        click.Option([f"--{each.name.replace('_', '-')}"], required=each.required, help=_described(each))
        for each in network.fields
        if not each.secret
    ]
    if not network.has_handles:
        naming = f"The account becomes {network.platform}:@NAME.  [default: from the member's name]"
        options.append(click.Option(["--name"], help=naming))
    asked = f"Asks for: {', '.join(each.label for each in secrets)}. A pipe can give {'these' if secrets[1:] else 'it'}"
    text = [
        "Connect an account, or renew its sign-in.",
        *network.steps,
        asked + (", one a line." if secrets[1:] else "."),
    ]
    return click.Command("connect", {"allow_extra_args": True}, connect, options, "\n\n".join(text))


def _described(field: Field) -> str:
    return f"{field.label}, such as {field.example}" if field.example else f"{field.label}."


def _read(secrets: list[Field]) -> dict[str, str]:
    if sys.stdin.isatty() or len(secrets) == 1:
        return {each.name: read_secret(each.label) for each in secrets}
    lines = [line for line in read_secret("").splitlines() if line.strip()]
    if len(lines) != len(secrets):
        labels = ", ".join(each.label for each in secrets)
        raise click.UsageError(f"Standard input has to hold {len(secrets)} lines, in this order: {labels}.")
    return {each.name: line for each, line in zip(secrets, lines, strict=True)}


def _list(network: Network) -> click.Command:
    command = f"slotcast {network.platform}"

    @click.command("list")
    @json_option
    def list_(as_json: bool) -> None:
        """Show the connected accounts, and the posts that wait for your answer."""
        found = actions.overview(context(), network.platform)
        if as_json:
            print_json(found)
            return
        rows = [
            (each.name, brief(each.full_name), when(each.expires_at), each.fault or "connected")
            for each in found.members
        ]
        print_table(["Account", "Member", "Until", "State"], rows, f"None is connected. `{command} connect` adds one.")
        if found.questions:
            click.echo(f"\nDid these go out? Look, then run `{command} answer RUN ACCOUNT there|again|drop`.")
            posts = [(each.run_id, each.account, when(each.scheduled_at), brief(each.text)) for each in found.questions]
            print_table(["Run", "Account", "Time", "Text"], posts)

    return list_


def _disconnect(network: Network) -> click.Command:
    @click.command()
    @click.argument("account")
    def disconnect(account: str) -> None:
        """Forget an account's secrets, and stop the posts that wait for it."""
        print_lines(actions.disconnect(context(), network.platform, account).notes)

    return disconnect


def _answer(network: Network) -> click.Command:
    @click.command()
    @click.argument("run")
    @click.argument("account")
    @click.argument("said", metavar="there|again|drop", type=click.Choice(get_args(unconfirmed.Answer), False))
    def answer(run: str, account: str, said: unconfirmed.Answer) -> None:
        """Answer for a post of unknown outcome, once you have looked at the profile.

        `there` says that it is out, and any further parts are yours to add. If it is not, `again` sends it and the
        rest, and `drop` goes without it.
        """
        print_lines(unconfirmed.answer(context(), network.platform, run, account, said).notes)

    return answer
