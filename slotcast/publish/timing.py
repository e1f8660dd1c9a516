"""When PostFast is next asked about a send."""

from datetime import datetime, timedelta

from slotcast.functions import WorkerFunction
from slotcast.publish.ledger import Send

SECOND = timedelta(seconds=1)
HOUR = timedelta(hours=1)


def first_wait(limits: WorkerFunction) -> timedelta:
    return timedelta(seconds=limits.backoff_seconds)


def overdue_at(send: Send, limits: WorkerFunction) -> datetime:
    return send.scheduled_at + timedelta(minutes=limits.overdue_minutes)


def next_look(send: Send, limits: WorkerFunction) -> datetime:
    wait = first_wait(limits)
    if send.stray:
        return send.looked_at
    if send.unknown:
        return send.looked_at + wait * (send.looks + 1)
    wait = max(wait, SECOND)
    until_due = send.scheduled_at - send.looked_at
    if send.state == "open":
        # The sweep for a late arrival quickens as its time nears, since only then can a duplicate go out.
        return send.looked_at + min(max(abs(until_due) / 2, wait / 6, SECOND / 4), wait * 10)
    if until_due > timedelta():
        return send.scheduled_at + wait
    later = send.looked_at + min(max(-until_due / 2, wait), HOUR)
    overdue = overdue_at(send, limits)
    return min(later, overdue) if send.looked_at < overdue else later
