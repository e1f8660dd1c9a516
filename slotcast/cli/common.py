"""What the commands share: the install, options and printing."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from slotcast.schemas.zones import beside
from slotcast.support import clock
from slotcast.support.advice import with_commands

if TYPE_CHECKING:
    from slotcast.context import Context
    from slotcast.schemas.automation import Automation

T = TypeVar("T")
TABLE_ROWS = 100
OWNER = "slotcast.owner"  # where `--owner` is noted
SERVE_EVERYONE = {"scheduler", "worker", "dev"}


def _rows_wanted(call: click.Context, _option: click.Parameter, limit: int | None) -> int | None:
    return limit or (None if call.params["as_json"] else TABLE_ROWS)


json_option = click.option("--json", "as_json", is_flag=True, is_eager=True, help="Print JSON.")
limit_option = click.option(
    "--limit",
    type=click.IntRange(1, 10**9),
    callback=_rows_wanted,
    help=f"At most this many.  [default: {TABLE_ROWS}; all with --json]",
)


class IsoTime(click.ParamType[datetime]):
    name = "iso"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> datetime:
        try:
            instant = datetime.fromisoformat(str(value).strip().upper())
        except ValueError:
            self.fail(f"{value!r} is not a time. Write it like 2027-03-14 or 2027-03-14T09:00:00Z.", param, ctx)
        if instant.year not in clock.YEARS:
            self.fail(f"{value!r} {clock.OUT_OF_YEARS}.", param, ctx)
        return instant


def context() -> "Context":
    """The install, as the owner that `--owner` or SLOTCAST_OWNER names sees it."""
    from slotcast.context import COMMAND_LINE, open_context
    from slotcast.store import owners

    ctx, call = open_context(), click.get_current_context()
    call.call_on_close(ctx.db.close)
    serves = call.find_root().invoked_subcommand in SERVE_EVERYONE
    ctx = ctx if serves else ctx.acting_as(COMMAND_LINE)
    named = call.meta.get(OWNER, ctx.settings.slotcast_owner)
    if named is None:
        return ctx
    owner = ctx.db.call(owners.require, named)
    return ctx if serves else ctx.for_owner(owner)


def automations_in(file_or_id: str) -> "list[Automation]":
    """An id has no dot or slash, so anything that has one is a file."""
    if file_or_id == "-" or set(file_or_id) & set("./\\"):
        from slotcast.imports.automation_files import read_automations

        found = read_automations([Path(file_or_id)])
        if not any(each.groups for each in found):  # such a file needs no database
            return found
        from slotcast.actions.automations import with_members

        return list(with_members(context(), found))
    from slotcast.actions.automations import get

    return [get(context(), file_or_id).automation]


def when(instant: datetime | None, zone: str | None = None) -> str:
    """In UTC, and beside that in the zone of its automation or post."""
    return clock.show(instant) + beside(instant, zone, UTC) if instant else "-"


def brief(text: str | None, width: int = 70) -> str:
    """One line, without the control characters that a terminal would obey."""
    line = re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text or "").strip()
    return line if len(line) <= width else line[: width - 1] + "…"


def print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(with_commands(line))


def print_json(value: object) -> None:
    from pydantic_core import to_jsonable_python

    def written(part: object) -> object:
        return clock.iso(part) if isinstance(part, datetime) else to_jsonable_python(part)

    click.echo(json.dumps(value, indent=2, ensure_ascii=False, default=written))


def print_outcome(outcome: object, lines: Iterable[str], as_json: bool) -> None:
    if as_json:
        print_json(outcome)
    else:
        print_lines(lines)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "Nothing to show.") -> None:
    """Plain columns that are never cut or wrapped, so that an id can be copied and a line can be piped."""
    cells = [[with_commands(str(cell)) for cell in row] for row in rows]
    if not cells:
        click.echo(empty)
        return
    widths = [max(map(len, column)) for column in zip(headers, *cells, strict=True)]
    heading, *lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in [headers, *cells])
    click.echo("\n".join([click.style(heading, bold=True), *lines]))


def print_list(
    found: Sequence[T],
    as_json: bool,
    headers: Sequence[str],
    row: Callable[[T], Sequence[object]],
    empty: str = "Nothing to show.",
    limit: int | None = None,
) -> None:
    """As JSON or as a table. `limit` is the most that was asked for."""
    if as_json:
        print_json(found)
        return
    print_table(headers, map(row, found), empty)
    if len(found) == limit:
        click.echo(f"These are the first {limit:,}. --limit shows more.", err=True)
