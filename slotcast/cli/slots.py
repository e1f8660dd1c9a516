"""`slotcast slots`"""

from datetime import datetime, timedelta
from typing import TYPE_CHECKING

import click

from slotcast.cli.common import IsoTime, automations_in, context, json_option, print_json, print_table
from slotcast.schemas.automation import Automation
from slotcast.schemas.views import Time, View
from slotcast.slots import seed_for, slots_between, timetable_of
from slotcast.support import clock

if TYPE_CHECKING:
    from slotcast.lifecycle.caps import Caps


class ListedSlot(View):
    """As JSON, it has only the keys that apply."""

    slot: Time
    scheduled_for: Time
    automation_id: str = ""  # where a file holds several
    account: str = ""
    left_out: str = ""  # why


@click.command()
@click.argument("file_or_id")
@click.option("--from", "start", type=IsoTime(), help="With no offset, in the automation's zone.  [default: now]")
@click.option("--to", "end", type=IsoTime(), help="Not included.  [default: a week later]")
@json_option
def slots(file_or_id: str, start: datetime | None, end: datetime | None, as_json: bool) -> None:
    """Show an automation's slots, whether or not it is live. Given its id, also those that a cap or ramp leaves out."""
    given = automations_in(file_or_id)
    found = [(each, _project(each, start, end, _caps(each, file_or_id), named=len(given) > 1)) for each in given]
    if as_json:
        print_json([row.model_dump(mode="json", exclude_defaults=True) for _, own in found for row in own])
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


def _project(
    automation: Automation, start: datetime | None, end: datetime | None, caps: "Caps | None", named: bool
) -> list[ListedSlot]:
    timetable, id_, rows = timetable_of(automation), automation.id, []
    first, last = (time and time.replace(tzinfo=time.tzinfo or timetable.zone) for time in (start, end))
    first = first or clock.now()
    last = last or first + timedelta(weeks=1)
    for account in automation.run_accounts or [""]:
        for slot, at in slots_between(timetable.for_account(account), seed_for(id_, account), first, last):
            whys = caps.reasons(automation.accounts_of(account), id_, slot) if caps else {}
            about = {"automation_id": id_ if named else "", "left_out": " ".join(why.text for why in whys.values())}
            rows.append(ListedSlot(slot=slot, scheduled_for=at, account=account, **about))
    return sorted(rows, key=lambda row: (row.slot, row.scheduled_for))


def _print_week(automation: Automation, rows: list[ListedSlot]) -> None:
    timetable = timetable_of(automation)
    zoned = [(timetable.for_account(row.account).zone, row) for row in rows]
    columns = {
        "Day": [f"{slot.slot.astimezone(zone):%a %d %b %Y}" for zone, slot in zoned],
        "Slot": [f"{slot.slot.astimezone(zone):%H:%M}" for zone, slot in zoned],
    }
    if timetable.jitter:
        columns["With jitter"] = [f"{slot.scheduled_for.astimezone(zone):%H:%M:%S}" for zone, slot in zoned]
    if timetable.zones:
        columns["Zone"] = [zone.key for zone, _ in zoned]
    columns["Goes out"] = [clock.show(row.scheduled_for) for row in rows]
    if automation.per_account:
        columns["Account"] = [row.account for row in rows]
    if any(row.left_out for row in rows):
        columns["Left out"] = [row.left_out for row in rows]
    print_table(list(columns), zip(*columns.values(), strict=True), "No slots in this window.")
