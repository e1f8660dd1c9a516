"""`slotcast automation`, `plan` and `feeds`"""

import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import click
from pydantic_core import to_json

from slotcast.actions import automations as actions
from slotcast.actions import overwrites, script_sheets
from slotcast.cli import describe
from slotcast.cli.common import (
    context,
    json_option,
    limit_option,
    print_json,
    print_lines,
    print_list,
    print_outcome,
    when,
)
from slotcast.cli.files import FILE, encoding_option, read_start, sheet_option
from slotcast.context import Context
from slotcast.imports.automation_files import read_automations, to_yaml
from slotcast.imports.spreadsheets_in import MAX_MB
from slotcast.lifecycle.plans import plan_week
from slotcast.schemas.automation import Automation
from slotcast.store.automations import Stored
from slotcast.support.counting import batches
from slotcast.support.errors import InputError, Problem, SlotcastError
from slotcast.views.feeds import FeedState, list_feeds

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
    """Run every check of `apply`, show the edits that it would undo, and save nothing."""
    given, ctx = read_automations(files), context()
    notes = [*actions.validate(ctx, given), *actions.would_undo(ctx, given)]
    click.echo(f"{given[0].id} is valid." if len(given) == 1 else f"All {len(given):,} automations are valid.")
    print_lines(notes)


@automation.command("list")
@limit_option
@json_option
def list_automations(limit: int | None, as_json: bool) -> None:
    """List the automations, with the next slot of each."""
    wanted = islice(actions.summaries(context()), limit)
    if as_json:
        return _print_array(wanted)
    headers, empty = ["ID", "Kind", "Status", "Mode", "Next slot"], "No automations yet. `slotcast init` writes one."
    return print_list(list(wanted), False, headers, _row, empty, limit)


@automation.command()
@click.argument("automation_id", metavar="ID")
@click.option("--replaced", is_flag=True, help="As it was before a file last undid edits to it.")
@json_option
def show(automation_id: str, replaced: bool, as_json: bool) -> None:
    """Print an automation in a form that `apply` reads."""
    ctx = context()
    found = overwrites.replaced(ctx, automation_id) if replaced else actions.get(ctx, automation_id).automation
    if as_json:
        print_json(found)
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
    print_lines([*(f"Resumed {id_}: {standing}." for id_, standing in _standings(ctx, ids).items()), *notes])


@automation.command()
@ids_argument
def delete(ids: tuple[str, ...]) -> None:
    """Delete an automation, and withdraw what is scheduled. Its runs stay."""
    notes = actions.delete(context(), ids)
    print_lines([f"Deleted {', '.join(ids)}.", *notes])


@automation.command("import")
@click.argument("automation_id", metavar="ID")
@click.argument("file", type=FILE)
@sheet_option
@encoding_option
@json_option
def import_scripts(automation_id: str, file: Path, as_json: bool, **how: str | None) -> None:
    """Add scripts or hooks from a CSV or xlsx file."""
    imported = script_sheets.import_scripts(context(), automation_id, file.name, read_start(file, MAX_MB), **how)
    print_outcome(imported, imported.notes, as_json)


def _edited(draft: Path, stored: Stored) -> list[Automation]:
    found = read_automations([draft])
    if [each.id for each in found] != [stored.id]:
        raise InputError([Problem("id", f"must stay {stored.id}; to make another automation, apply a file")])
    return found


def _row(each: actions.Summary) -> list[object]:
    state = "paused" if each.status == "live" and not each.live else each.status
    return [each.id, each.kind, state, each.posting_mode, when(each.next_slot, each.timezone)]


def _print_array(items: Iterator[object]) -> None:
    """What `print_json` prints for a list, without holding it in memory."""
    opening = "["
    while some := list(islice(items, actions.BATCH)):
        click.echo(opening + to_json(some, indent=2).decode().removeprefix("[").removesuffix("\n]"), nl=False)
        opening = ","
    click.echo("[]" if opening == "[" else "\n]")


def _standings(ctx: Context, ids: Sequence[str]) -> dict[str, str]:
    summaries = (each for some in batches(ids, actions.BATCH) for each in actions.summaries(ctx, some))
    found = {each.id: _standing(each) for each in summaries}
    return {id_: found.get(id_, "deleted since") for id_ in ids}


def _standing(summary: actions.Summary) -> str:
    if not summary.live:
        return f"paused (`slotcast why {summary.id}` says how to start it)"
    upcoming = summary.next_slot
    return f"live in {summary.posting_mode} mode, " + (
        f"next slot {when(upcoming, summary.timezone)}" if upcoming else "no slots"
    )


def _report(ctx: Context, applied: actions.Applied) -> None:
    if len(applied.results) > MOST_LINES:
        counts = Counter(applied.results.values())
        click.echo(", ".join(f"{count:,} {result}" for result, count in counts.items()) + ".")
    else:
        standings = _standings(ctx, list(applied.results))
        print_lines(f"{id_} {result}: {standings[id_]}." for id_, result in applied.results.items())
    print_lines(applied.notes)


@click.command()
@click.argument("automation_id", metavar="ID")
@json_option
def plan(automation_id: str, as_json: bool) -> None:
    """Have the worker make the next seven days of posts now. Each waits for your approval, in any posting mode."""
    made = plan_week(context(), automation_id)
    print_outcome(made, [*made.notes, "`slotcast runs list` shows them."], as_json)


@click.group()
def feeds() -> None:
    """The RSS and Atom feeds that automations read."""


@feeds.command("list")
@click.argument("automation_id", metavar="[ID]", required=False)
@json_option
def show_feeds(automation_id: str | None, as_json: bool) -> None:
    """Show each feed's state, for one automation or for all."""
    headers = ["Automation", "Feed", "State", "Last read", "Unused", "Problem"]
    empty = "No feeds. List them under content.feeds in an automation."
    print_list(list_feeds(context(), automation_id), as_json, headers, _feed_row, empty)


def _feed_row(feed: FeedState) -> list[object]:
    return [feed.automation_id, feed.url, feed.state, when(feed.read_at), feed.unused, feed.error or ""]
