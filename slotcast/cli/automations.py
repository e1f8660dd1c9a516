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

from slotcast.actions import automation_list, overwrites, script_sheets
from slotcast.actions import automations as actions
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
    """Save the automations in JSON, YAML or TOML files: all of them, or none.

    Applying twice changes nothing, and a file with no `status` leaves the stored one alone. If a file undoes an edit
    that was made in the dashboard or elsewhere, this lists what is undone and keeps the edited version for `show
    --replaced`.
    """
    given, ctx = read_automations(files), context()
    _report(ctx, actions.apply(ctx, given))


@automation.command()
@files_argument
def validate(files: tuple[Path, ...]) -> None:
    """Run every check of `apply`, show the edits that it would undo, and save nothing.

    Like `apply`, it warns of a missing collection or asset, and of an account that PostFast lacked when it was last
    asked. Warnings cover the first 20 automations.
    """
    given, ctx = read_automations(files), context()
    notes = [*actions.validate(ctx, given), *actions.would_undo(ctx, given)]
    click.echo(f"{given[0].id} is valid." if len(given) == 1 else f"All {len(given):,} automations are valid.")
    print_lines(notes)


@automation.command("list")
@limit_option
@json_option
def list_automations(limit: int | None, as_json: bool) -> None:
    """List the automations, with the next slot of each."""
    wanted = islice(automation_list.summaries(context()), limit)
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
    """Open an automation in $EDITOR. Text that cannot be saved is kept, and its path is printed."""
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
    notes = actions.pause(context(), ids).notes
    print_lines([f"Paused {', '.join(ids)}.", *notes])


@automation.command()
@ids_argument
def resume(ids: tuple[str, ...]) -> None:
    """Make an automation live. Slots that passed while it was paused stay unposted."""
    ctx = context()
    notes = actions.resume(ctx, ids).notes
    print_lines([*(f"Resumed {id_}: {standing}." for id_, standing in _standings(ctx, ids).items()), *notes])


@automation.command()
@ids_argument
def delete(ids: tuple[str, ...]) -> None:
    """Delete an automation, and withdraw what is scheduled. Its runs stay."""
    notes = actions.delete(context(), ids).notes
    print_lines([f"Deleted {', '.join(ids)}.", *notes])


@automation.command("import")
@click.argument("automation_id", metavar="ID")
@click.argument("file", type=FILE)
@sheet_option
@encoding_option
@json_option
def import_scripts(automation_id: str, file: Path, as_json: bool, **how: str | None) -> None:
    """Add scripts or hooks from a CSV or xlsx file.

    Slideshow scripts have the columns `slide 1`, `slide 2` and so on, `caption` and `title`, and a slide's settings go
    in columns such as `slide 2 image`, `hook style` and `cta layout`. Text scripts have `text` (or `post 1`, `post 2`
    for a thread) and `first comment`. A topic takes the column `hook`. Rows that the automation already has are left
    out.
    """
    imported = script_sheets.import_scripts(context(), automation_id, file.name, read_start(file, MAX_MB), **how)
    print_outcome(imported, imported.notes, as_json)


def _edited(draft: Path, stored: Stored) -> list[Automation]:
    found = read_automations([draft])
    if [each.id for each in found] != [stored.id]:
        raise InputError([Problem("id", f"must stay {stored.id}; to make another automation, apply a file")])
    return found


def _row(each: automation_list.Summary) -> list[object]:
    state = "paused" if each.status == "live" and not each.live else each.status
    return [each.id, each.kind, state, each.posting_mode, when(each.next_slot, each.timezone)]


def _print_array(items: Iterator[object]) -> None:
    """What `print_json` prints for a list, without holding it in memory."""
    opening = "["
    while some := list(islice(items, automation_list.BATCH)):
        click.echo(opening + to_json(some, indent=2).decode().removeprefix("[").removesuffix("\n]"), nl=False)
        opening = ","
    click.echo("[]" if opening == "[" else "\n]")


def _standings(ctx: Context, ids: Sequence[str]) -> dict[str, str]:
    summaries = (each for some in batches(ids, automation_list.BATCH) for each in automation_list.summaries(ctx, some))
    found = {each.id: _standing(each) for each in summaries}
    return {id_: found.get(id_, "deleted since") for id_ in ids}


def _standing(summary: automation_list.Summary) -> str:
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
    """Have the worker make the next seven days of posts now. Each waits for your approval, in any posting mode.

    A plan has up to 1,000 posts, and stops where scripts or hooks run out. Repeating it adds only the slots that have
    no post yet, and a slot that finds no article looks again at its usual time. A planned post still waits for you
    after an edit, a pause or Regenerate. You get one reminder for the batch, and the usual one as an unapproved slot
    nears. Telegram then shows the first 50 posts one by one, at up to 18 messages and slides a minute.
    """
    made = plan_week(context(), automation_id)
    print_outcome(made, [*made.notes, "`slotcast runs list` shows them."], as_json)


@click.group()
def feeds() -> None:
    """The RSS and Atom feeds that automations read.

    A live automation's feeds are read every 15 to 20 minutes and when a post is made, with conditional requests. An
    article stays available for 14 days from its date, even after it leaves the feed. A new feed gives only its newest
    article, and only if that is dated within the last 7 days. `slotcast preview` shows the first feed's newest article,
    used or not.

    An automation and its accounts get an article once, whatever `recycle_after_days` says, and with `per_account` each
    account takes a different one. A cancelled or skipped run gives its article back, but a rejected one does not.

    An article is known, across all the automation's feeds, by its id, its link without tracking parameters, its audio
    or video file, or its title, text and date together. One of these that different items share, such as a podcast's
    home page, does not count. An item with no link is posted with the address of its enclosure.

    A feed that has failed for 10 minutes alerts once per outage. A slot that has no other article keeps trying until
    half of `max_late_minutes` has passed, and then fails. Alerts and logs name a feed by its host and its place in the
    list, since its address may hold a token.

    One reading takes up to 20 seconds, 5 redirects, 10 MB unpacked and the newest 1,000 items. Addresses are http or
    https, with no user name or password, and proxy settings are not used. Private addresses are refused, after
    redirects too, unless SLOTCAST_ALLOW_PRIVATE_URLS=1.
    """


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
