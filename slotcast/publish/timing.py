"""When a send is next looked into."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from slotcast import clock
from slotcast.errors import WaitError
from slotcast.functions import WorkerFunction
from slotcast.publish.ledger import Send

SECOND = timedelta(seconds=1)
HOUR = timedelta(hours=1)


def first_wait(limits: WorkerFunction) -> timedelta:
    return timedelta(seconds=limits.backoff_seconds)


def margin(limits: WorkerFunction) -> timedelta:
    return timedelta(seconds=limits.post_margin_seconds)


def answer_due(sent_at: datetime, limits: WorkerFunction) -> datetime:
    """By when a worker that is alive has recorded the outcome of its request."""
    return sent_at + timedelta(seconds=limits.request_timeout_seconds) + first_wait(limits)


def require_awake(committed_at: datetime, limits: WorkerFunction) -> None:
    """A process that was frozen after committing its request must not send it: others may have acted since."""
    if clock.now() - committed_at > max(first_wait(limits), SECOND):
        raise WaitError("The worker stalled just before sending.", 0)


def overdue_at(send: Send, limits: WorkerFunction) -> datetime:
    return send.scheduled_at + timedelta(minutes=limits.overdue_minutes)


def retry_seconds(sends: Iterable[Send], limits: WorkerFunction) -> float | None:
    """How soon to ask again after a failure, if a post may have to be deleted before its time. Else None."""
    now, wait = clock.now(), first_wait(limits)
    left = [send.scheduled_at - now for send in sends if not (send.kept or send.direct) and send.scheduled_at > now]
    return min(max(min(left) / 4, wait / 6, SECOND / 4), max(wait * 4, SECOND)).total_seconds() if left else None


def next_look(send: Send, limits: WorkerFunction) -> datetime:
    wait = first_wait(limits)
    if send.state == "leaving":
        return answer_due(send.looked_at, limits)
    if send.direct:  # its job publishes it; this is in case that job dies
        return max(send.scheduled_at, send.looked_at) + timedelta(minutes=limits.overdue_minutes)
    if send.stray:
        return send.looked_at
    if send.unknown:
        return send.looked_at + wait * (send.looks + 1)
    wait = max(wait, SECOND)
    until_due = send.scheduled_at - send.looked_at
    if send.state == "open":
        # The sweep for a late arrival quickens as its time nears, since only then can a duplicate go out.
        # It stays brisk afterwards, when a late resend may be about to.
        longest = wait * 10 if until_due > timedelta() else wait
        return send.looked_at + min(max(abs(until_due) / 2, wait / 6, SECOND / 4), longest)
    if until_due > timedelta():
        return send.scheduled_at + wait
    later = send.looked_at + min(max(-until_due / 2, wait), HOUR)
    overdue = overdue_at(send, limits)
    return min(later, overdue) if send.looked_at < overdue else later
