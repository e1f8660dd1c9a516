"""Which accounts a row of a spreadsheet means, when several of its columns may say so."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from slotcast.checks.posts import Names
from slotcast.imports.spreadsheets_in import Row, parts_of
from slotcast.schemas.base import quoted
from slotcast.schemas.platforms import LIMITS, is_group, platform_named, read_account
from slotcast.support.errors import InputError, Problem

# Each holds accounts, or bare names of platforms. The last gathers the columns that are ticked for one platform each.
PLATFORM_COLUMNS = ("channel", "platform", "network", "networks")
_SHORT = {"ig": "instagram", "insta": "instagram", "fb": "facebook", "li": "linkedin", "yt": "youtube", "tt": "tiktok"}
_ANY = {"all", "all platforms", "any", "both", "-"}


def ids_in(rows: Iterable[Row], fallback: str) -> set[str]:
    """The accounts whose platform only PostFast can tell."""
    cells = {fallback, *(row.cells.get(column, "") for row in rows for column in ("account", "channel"))}
    return {part for cell in cells for part in _listed(cell) if not (re.search("[:@]", part) or _platforms(part))}


def about_other_things(rows: list[Row]) -> set[str]:
    """Columns that can be ignored, such as `Network: Organic` in a sheet whose rows name their account elsewhere."""
    found, earlier = set(), ["account"]
    for column in PLATFORM_COLUMNS:
        cells = {row.cells[column] for row in rows if column in row.cells}
        addressed = all(any(each in row.cells for each in earlier) for row in rows)
        if cells and addressed and not any(re.search("[:@]", cell) or _platforms(cell) for cell in cells):
            found.add(column)
        else:
            earlier.append(column)
    return found


def accounts_of(cells: Mapping[str, str], fallback: str, names: Names) -> list[str]:
    """The row's own accounts, or else those of `fallback` on its platforms. Every column has to agree with them."""
    said = {"account": _listed(cells.get("account", ""))}
    said |= {column: list(_parts(column, cells[column], names)) for column in PLATFORM_COLUMNS if column in cells}
    platforms = list(dict.fromkeys(part for column, parts in said.items() for part in parts if _bare(column, part)))
    said = {column: [full for part in parts for full in _in_full(part, platforms)] for column, parts in said.items()}
    said = {column: _with_members(parts, platforms, names) for column, parts in said.items()}
    own = ([part for part in parts if not _bare(column, part)] for column, parts in said.items())
    chosen = next(filter(None, own), None) or [
        account
        for account in _with_members(_listed(fallback), [], names)
        if not platforms or names.account(account).platform in platforms
    ]
    for column in PLATFORM_COLUMNS:
        if (parts := said.get(column)) and (fault := _disagreement(parts, chosen, names)):
            raise InputError([Problem(column, f"says {quoted(cells[column])}, but {fault}")])
    return chosen


def _with_members(parts: list[str], platforms: list[str], names: Names) -> list[str]:
    """A group stands for its accounts on the row's platforms."""

    def members(part: str) -> list[str]:
        everyone = names.in_groups([part.lower()]) if is_group(part.lower()) else [part]
        return [each for each in everyone if names.account(each).platform in platforms] or everyone

    return [account for part in parts for account in members(part)]


def _listed(cell: str) -> list[str]:
    return parts_of(cell, r"[,;|\n]|\s+(?=\w+:)")


def _bare(column: str, part: str) -> bool:
    return column != "account" and part in LIMITS


def _platforms(text: str) -> list[str]:
    """As in `Twitter/X`, `IG + FB` or `Instagram Reels`."""
    words = [text, *re.findall(r"\w+", text.lower())]
    return list(dict.fromkeys(filter(None, (platform_named(_SHORT.get(word, word)) for word in words))))


def _parts(column: str, cell: str, names: Names) -> Iterator[str]:
    for part in _listed(cell) if cell.lower() not in _ANY else ():
        if ":" in part or part.startswith("@") or names.has(part):
            yield part
        elif "@" not in part and (platforms := _platforms(part)):
            yield from platforms
        elif column == "channel":  # an id at PostFast
            yield part
        else:
            fix = "write one such as Instagram, or an account such as instagram:@acme"
            raise InputError([Problem(column, f"{quoted(part)} is not a platform; {fix}")])


def _in_full(part: str, platforms: list[str]) -> list[str]:
    if part.startswith("@") and platforms:
        return [f"{platform}:{part}" for platform in platforms]
    with suppress(ValueError):  # refused with the rest of the post
        return [read_account(part)]
    return [part]


def _disagreement(parts: list[str], chosen: list[str], names: Names) -> str | None:
    def fits(part: str, account: str) -> bool:
        if part in LIMITS:
            return names.account(account).platform in (part, None)
        return names.one(part) == names.one(account)

    for account in chosen:
        if not any(fits(part, account) for part in parts):
            return f"the row's account is {quoted(account)}; correct one of them"
    for part in parts:
        if not any(fits(part, account) for account in chosen):
            example = f"{part}:@name" if part in LIMITS else quoted(part)
            return f"an account is missing; add {example} to the row's accounts, or to --account if it has none"
    return None
