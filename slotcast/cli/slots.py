"""`slotcast slots`"""

from datetime import datetime, timedelta

import click

from slotcast.cli.common import IsoTime, automations_in, json_option, print_json, print_table
from slotcast.schemas.automation import Automation
from slotcast.slots import Slot, seed_for, slots_between, timetable_of
from slotcast.support import clock


@click.command()
@click.argument("file_or_id")
@click.option("--from", "start", type=IsoTime(), help="With no offset, in the automation's zone.  [default: now]")
@click.option("--to", "end", type=IsoTime(), help="Not included.  [default: a week later]")
@json_option
def slots(file_or_id: str, start: datetime | None, end: datetime | None, as_json: bool) -> None:
    """Show an automation's slots, whether or not it is live."""
    found = [(each, _project(each, start, end)) for each in automations_in(file_or_id)]
    if as_json:
        print_json([_as_json(each, *row, named=len(found) > 1) for each, own in found for row in own])
        return
    for automation, own in found:
        click.echo(f"{automation.id}, {automation.schedule.timezone}")
        _print_week(automation, own)


def _project(automation: Automation, start: datetime | None, end: datetime | None) -> list[tuple[str, Slot]]:
    timetable = timetable_of(automation)
    first, last = (time and time.replace(tzinfo=time.tzinfo or timetable.zone) for time in (start, end))
    first = first or clock.now()
    last = last or first + timedelta(weeks=1)
    rows = [
        (account, slot)
        for account in automation.run_accounts or [""]
        for slot in slots_between(timetable.for_account(account), seed_for(automation.id, account), first, last)
    ]
    return sorted(rows, key=lambda row: row[1])


def _as_json(automation: Automation, account: str, slot: Slot, named: bool) -> dict[str, str]:
    extra = ({"automation_id": automation.id} if named else {}) | ({"account": account} if account else {})
    return {"slot": clock.iso(slot.slot), "scheduled_for": clock.iso(slot.scheduled_for)} | extra


def _print_week(automation: Automation, own: list[tuple[str, Slot]]) -> None:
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
    print_table(list(columns), zip(*columns.values(), strict=True), "No slots in this window.")
