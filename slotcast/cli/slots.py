"""`slotcast slots`"""

from datetime import datetime, timedelta
from typing import TYPE_CHECKING

import click

from slotcast.cli.common import IsoTime, automations_in, context, json_option, print_json, print_table
from slotcast.schemas.automation import Automation
from slotcast.slots import Slot, seed_for, slots_between, timetable_of
from slotcast.support import clock

if TYPE_CHECKING:
    from slotcast.lifecycle.caps import Caps

Row = tuple[str, Slot, str]  # with its account, and why it is left out


@click.command()
@click.argument("file_or_id")
@click.option("--from", "start", type=IsoTime(), help="With no offset, in the automation's zone.  [default: now]")
@click.option("--to", "end", type=IsoTime(), help="Not included.  [default: a week later]")
@json_option
def slots(file_or_id: str, start: datetime | None, end: datetime | None, as_json: bool) -> None:
    """Show an automation's slots, whether or not it is live. Given its id, also those that a cap or ramp leaves out."""
    found = [(each, _project(each, start, end, _caps(each, file_or_id))) for each in automations_in(file_or_id)]
    if as_json:
        print_json([_as_json(each, *row, named=len(found) > 1) for each, own in found for row in own])
        return
    for automation, own in found:
        click.echo(f"{automation.id}, {automation.schedule.timezone}")
        _print_week(automation, own)


def _caps(automation: Automation, file_or_id: str) -> "Caps | None":
    """A file is judged alone, with no database."""
    if file_or_id != automation.id:
        return None
    from slotcast.views.calendar import caps_of

    return caps_of(context(), automation)


def _project(automation: Automation, start: datetime | None, end: datetime | None, caps: "Caps | None") -> list[Row]:
    timetable = timetable_of(automation)
    first, last = (time and time.replace(tzinfo=time.tzinfo or timetable.zone) for time in (start, end))
    first = first or clock.now()
    last = last or first + timedelta(weeks=1)
    rows = [
        (account, slot)
        for account in automation.run_accounts or [""]
        for slot in slots_between(timetable.for_account(account), seed_for(automation.id, account), first, last)
    ]

    def left_out(account: str, slot: Slot) -> str:
        whys = caps.reasons(automation.accounts_of(account), automation.id, slot.slot) if caps else {}
        return " ".join(why.text for why in whys.values())

    return [(*row, left_out(*row)) for row in sorted(rows, key=lambda row: row[1])]


def _as_json(automation: Automation, account: str, slot: Slot, left_out: str, named: bool) -> dict[str, str]:
    extra = ({"automation_id": automation.id} if named else {}) | ({"account": account} if account else {})
    extra |= {"left_out": left_out} if left_out else {}
    return {"slot": clock.iso(slot.slot), "scheduled_for": clock.iso(slot.scheduled_for)} | extra


def _print_week(automation: Automation, rows: list[Row]) -> None:
    own = [(account, slot) for account, slot, _ in rows]
    timetable = timetable_of(automation)
    zoned = [(timetable.for_account(account).zone, slot) for account, slot in own]
    columns = {
        "Day": [f"{slot.slot.astimezone(zone):%a %d %b %Y}" for zone, slot in zoned],
        "Slot": [f"{slot.slot.astimezone(zone):%H:%M}" for zone, slot in zoned],
    }
    if timetable.jitter:
        columns["With jitter"] = [f"{slot.scheduled_for.astimezone(zone):%H:%M:%S}" for zone, slot in zoned]
    if timetable.zones:
        columns["Zone"] = [zone.key for zone, _ in zoned]
    columns["Goes out"] = [clock.show(slot.scheduled_for) for _, slot in own]
    if automation.per_account:
        columns["Account"] = [account for account, _ in own]
    if any(left_out for _, _, left_out in rows):
        columns["Left out"] = [left_out for _, _, left_out in rows]
    print_table(list(columns), zip(*columns.values(), strict=True), "No slots in this window.")
