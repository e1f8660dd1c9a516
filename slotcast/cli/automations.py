"""`slotcast automation`"""

import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

import click

from slotcast.actions import automations as actions
from slotcast.actions.files.automation_files import read_automations, to_yaml
from slotcast.cli import describe
from slotcast.cli.common import (
    context,
    json_option,
    limit_option,
    print_json,
    print_lines,
    print_more,
    print_table,
    rows_wanted,
    when,
)
from slotcast.context import Context
from slotcast.errors import InputError, Problem, SlotcastError
from slotcast.schemas.automation import Automation
from slotcast.store.automations import Stored

MOST_LINES = 50

files_argument = click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path, allow_dash=True))
ids_argument = click.argument("ids", metavar="ID...", nargs=-1, required=True)


@click.group()
def automation() -> None:
    """Apply, list, edit, pause and resume automations."""


@automation.command()
@files_argument
def apply(files: tuple[Path, ...]) -> None:
    """Save the automations in JSON, YAML or TOML files: all of them, or none."""
    given, ctx = read_automations(files), context()
    _report(ctx, actions.apply(ctx, given))


@automation.command()
@files_argument
def validate(files: tuple[Path, ...]) -> None:
    """Run every check of `apply`, and save nothing."""
    given, ctx = read_automations(files), context()
    with ctx.db.connect() as conn:
        actions.check_limits(conn, ctx.owner, given)
    click.echo(f"{given[0].id} is valid." if len(given) == 1 else f"All {len(given):,} automations are valid.")


@automation.command("list")
@limit_option
@json_option
def list_automations(limit: int | None, as_json: bool) -> None:
    """List the automations, with the next slot of each."""
    found = [actions.summary(stored) for stored in actions.page(context(), limit=rows_wanted(limit, as_json))]
    if as_json:
        return print_json(found)
    rows = [
        (
            each["id"],
            each.get("kind"),
            _state(each["status"], each["live"]),
            each.get("posting_mode"),
            when(each.get("next_slot")),
        )
        for each in found
    ]
    print_table(["ID", "Kind", "Status", "Mode", "Next slot"], rows, "No automations yet. `slotcast init` writes one.")
    return print_more(found, limit)


@automation.command()
@click.argument("automation_id", metavar="ID")
@json_option
def show(automation_id: str, as_json: bool) -> None:
    """Print an automation in a form that `apply` reads."""
    found = actions.get(context(), automation_id).automation
    if as_json:
        print_json(found.model_dump(mode="json"))
    else:
        click.echo(to_yaml(found), nl=False)


@automation.command()
@click.argument("automation_id", metavar="ID")
def edit(automation_id: str) -> None:
    """Open an automation in $EDITOR. Text that cannot be saved is kept."""
    ctx = context()
    stored = actions.get(ctx, automation_id)
    text = to_yaml(stored.automation)
    draft = Path(tempfile.mkdtemp(prefix="slotcast-edit-")) / f"{stored.id}.yaml"
    draft.write_text(text, "utf-8")
    while True:
        try:
            click.edit(filename=str(draft))
            applied = actions.apply(ctx, _edited(draft, stored), {stored.id: stored.version})
            break
        except (SlotcastError, click.ClickException) as error:
            click.echo(f"Error: {describe(error) if isinstance(error, SlotcastError) else error}", err=True)
            click.echo(f"Nothing was saved. Your text is kept: `slotcast automation apply {draft}` saves it.", err=True)
            if not (isinstance(error, InputError) and sys.stdin.isatty() and click.confirm("Edit it again?", True)):
                raise SystemExit(1) from None
    shutil.rmtree(draft.parent)
    _report(ctx, applied)


@automation.command()
@ids_argument
def pause(ids: tuple[str, ...]) -> None:
    """Stop posting, and withdraw what is scheduled. It holds until `resume`, whatever file is applied."""
    notes = actions.pause(context(), ids)
    print_lines([f"Paused {', '.join(ids)}.", *notes])


@automation.command()
@ids_argument
def resume(ids: tuple[str, ...]) -> None:
    """Make an automation live. Slots that passed while it was paused stay unposted."""
    ctx = context()
    notes = actions.resume(ctx, ids)
    print_lines([*(f"Resumed {id_}: {_standing(actions.get(ctx, id_))}." for id_ in ids), *notes])


@automation.command()
@ids_argument
def delete(ids: tuple[str, ...]) -> None:
    """Delete an automation, and withdraw what is scheduled. Its runs stay."""
    notes = actions.delete(context(), ids)
    print_lines([f"Deleted {', '.join(ids)}.", *notes])


def _edited(draft: Path, stored: Stored) -> list[Automation]:
    found = read_automations([draft])
    if [each.id for each in found] != [stored.id]:
        raise InputError([Problem("id", f"must stay {stored.id}; to make another automation, apply a file")])
    return found


def _state(status: str, live: bool) -> str:
    return "paused" if status == "live" and not live else status


def _standing(stored: Stored) -> str:
    if not stored.live:
        return f"paused (`slotcast why {stored.id}` says how to start it)"
    upcoming = actions.summary(stored)["next_slot"]
    return f"live in {stored.automation.posting_mode} mode, " + (
        f"next slot {when(upcoming)}" if upcoming else "no slots"
    )


def _report(ctx: Context, applied: actions.Applied) -> None:
    if len(applied.results) > MOST_LINES:
        click.echo(
            ", ".join(f"{count:,} {result}" for result, count in Counter(applied.results.values()).items()) + "."
        )
    else:
        print_lines(f"{id_} {result}: {_standing(actions.get(ctx, id_))}." for id_, result in applied.results.items())
    print_lines(applied.notes)
