"""The `slotcast` command. Each subcommand's module loads only when it is called, since cron pays for every import."""

import atexit
import gc
import sys
from importlib import import_module
from typing import Any

import click

from slotcast.cli.common import OWNER
from slotcast.support import logs
from slotcast.support.advice import with_commands
from slotcast.support.errors import InputError, NothingImported, SlotcastError
from slotcast.support.secrets import redact

# command -> (module, line in --help)
COMMANDS = {
    "demo": ("demo", "Try everything against a local sandbox, with no keys."),
    "init": ("authoring", "Write a starter automation."),
    "automation": ("automations", "Apply, list, edit, pause and resume automations."),
    "post": ("posts", "Write, schedule and import one-off posts."),
    "queue": ("queues", "See and reorder the posts that wait for a queue's slots."),
    "slots": ("slots", "Show when an automation posts."),
    "preview": ("authoring", "Make a contact sheet, using nothing up."),
    "generate": ("runs", "Generate a post now, unpublished."),
    "plan": ("automations", "Make the next week of posts now, for approval."),
    "feeds": ("automations", "Show the state of RSS and Atom feeds."),
    "collection": ("library", "Manage the photos that slides use."),
    "asset": ("library", "Manage fonts, logos and audio."),
    "dev": ("web", "Run the scheduler, the worker and the dashboard in one process."),
    "web": ("web", "Serve the dashboard and the API alone."),
    "token": ("web", "Make and revoke API tokens and sign-in links."),
    "mcp": ("processes", "Let an assistant such as Claude work with Slotcast."),
    "scheduler": ("processes", "Turn the slots that are due into jobs."),
    "worker": ("processes", "Work through the jobs that are due."),
    "runs": ("runs", "List, show, approve, reject and skip runs."),
    "jobs": ("jobs", "List and retry jobs."),
    "alerts": ("jobs", "Show alerts and reminders."),
    "telegram": ("jobs", "Set up the daily digest and Telegram's own webhook."),
    "webhook": ("webhooks", "Tell n8n, Zapier or your own server what becomes of posts."),
    "account": ("accounts", "List, pause and resume accounts."),
    "pause-all": ("accounts", "Stop all posting and withdraw what is scheduled."),
    "resume-all": ("accounts", "Undo pause-all."),
    "why": ("diagnosis", "Explain the state of an automation, run or job."),
    "doctor": ("diagnosis", "Check the database, keys, accounts and functions."),
    "results": ("results", "Show how posts did, and the best hooks and times."),
    "spend": ("owners", "Show or cap what models and networks cost."),
    "owner": ("owners", "Add, list and remove owners."),
    "keys": ("keys", "Store an owner's provider keys, encrypted."),
    "deploy": ("deploy", "Print configuration for cron, systemd, Kubernetes or Railway."),
    "backup": ("backups", "Save the database and the media to one file."),
    "restore": ("backups", "Load a backup into an empty install."),
    "hold": ("backups", "Review a restored install, and let it post again."),
    "schema": ("authoring", "Print the JSON Schema of an automation."),
    "gallery": ("authoring", "Draw every slide style."),
}
MOST_PROBLEMS = 100


def _note_owner(ctx: click.Context, _option: click.Parameter, owner: str | None) -> None:
    if owner is not None:
        ctx.meta[OWNER] = owner


OWNER_OPTION = click.Option(
    ["--owner"],
    metavar="ID",
    expose_value=False,
    callback=_note_owner,
    help="Whose data to use. The scheduler and the worker serve everyone.  [default: SLOTCAST_OWNER, or default]",
)


def _with_owner(command: click.Command) -> click.Command:
    """Let `--owner` stand at any place in the command line."""
    if not any("--owner" in param.opts for param in command.params):
        command.params.append(OWNER_OPTION)
    for subcommand in getattr(command, "commands", {}).values():
        _with_owner(subcommand)
    return command


def _with_networks() -> dict[str, str]:
    """Every command's line in --help. The networks' come after `account`."""
    from slotcast.providers.networks import NETWORKS

    lines = [(name, line) for name, (_, line) in COMMANDS.items()]
    place = list(COMMANDS).index("account") + 1
    lines[place:place] = [(name, f"Post to {network.name} without PostFast.") for name, network in NETWORKS.items()]
    return dict(lines)


class Slotcast(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_with_networks())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            network: click.Command | None = import_module("slotcast.cli.networks").group_for(cmd_name)
            return network and _with_owner(network)
        module = import_module(f"slotcast.cli.{COMMANDS[cmd_name][0]}")
        return _with_owner(getattr(module, cmd_name.replace("-", "_")))

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_with_networks().items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SlotcastError as error:
            raise click.ClickException(describe(error)) from None


def describe(error: SlotcastError) -> str:
    if isinstance(error, NothingImported):
        return redact("\n  ".join([error.heading, *(with_commands(str(each)) for each in error.problems)]))
    if not (isinstance(error, InputError) and len(error.problems) > 1):
        return redact(with_commands(str(error)))
    lines = [f"  {with_commands(str(problem))}" for problem in error.problems[:MOST_PROBLEMS]]
    more = f"; the first {MOST_PROBLEMS}" if len(error.problems) > MOST_PROBLEMS else ""
    return redact("\n".join([f"{len(error.problems):,} problems{more}:", *lines]))


@click.group(
    cls=Slotcast,
    params=[OWNER_OPTION],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="slotcast")
def cli() -> None:
    """Slideshows and text posts that go out on time, once."""


def collect_less() -> None:
    """Imports and bulk work make many objects and no garbage, so looking for it often, or at exit, only costs."""
    gc.set_threshold(250_000)  # more than a short command makes in all
    gc.callbacks.append(lambda *_: gc.set_threshold(50_000))  # a process that stays up must not hoard that much
    atexit.register(gc.freeze)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]  # cron often has no locale
    collect_less()
    logs.configure()
    cli(prog_name="slotcast")
