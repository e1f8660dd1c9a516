"""When a send is next looked into."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from slotcast.publish.ledger import LOOKS_BEFORE_RESEND, Send
from slotcast.store.states import SendState
from slotcast.support import clock
from slotcast.support.errors import WaitError
from slotcast.support.functions import WorkerFunction

SECOND = timedelta(seconds=1)
HOUR = timedelta(hours=1)
STALE = timedelta(minutes=1)  # a direct part that is this overdue may have been sent by another install
GIVE_UP = timedelta(days=2)  # after a post's time, on learning what became of it


def first_wait(limits: WorkerFunction) -> timedelta:
    return timedelta(seconds=limits.backoff_seconds)


def margin(limits: WorkerFunction) -> timedelta:
    return timedelta(seconds=limits.post_margin_seconds)


def listing_delay(limits: WorkerFunction) -> timedelta:
    return timedelta(minutes=limits.listing_delay_minutes)


def search_time(limits: WorkerFunction) -> timedelta:
    """How long after its time a post, or a copy of it, is still looked for."""
    return 15 * listing_delay(limits)


def last_call(at: datetime, limits: WorkerFunction) -> datetime:
    """The last moment at which a request for this time can safely be left to a worker that cron calls."""
    return at - 2 * margin(limits)


def doubt_until(at: datetime, limits: WorkerFunction) -> datetime:
    """If a request for this time gets no clear answer, when it may be taken to have made no post.

    All the time before the slot goes to looking. Where that is too little to tell, a late post is better than two.
    """
    now, delay = clock.now(), listing_delay(limits)
    if last_call(at, limits) - now >= 0.4 * delay:
        return min(last_call(at, limits), now + search_time(limits))
    return now + delay


def answer_due(sent_at: datetime, limits: WorkerFunction) -> datetime:
    """By when a worker that is alive has recorded the outcome of its request."""
    return sent_at + timedelta(seconds=limits.request_timeout_seconds) + first_wait(limits)


def longest_stall(limits: WorkerFunction) -> timedelta:
    """From committing a request to making it."""
    return max(first_wait(limits), SECOND)


def require_awake(committed_at: datetime, limits: WorkerFunction) -> None:
    """A process that was frozen after committing its request must not send it: others may have acted since."""
    if clock.now() - committed_at > longest_stall(limits):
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
    if send.state == SendState.LEAVING:
        return answer_due(send.looked_at, limits)
    if send.direct:  # its job publishes it; this is in case that job dies
        return max(send.scheduled_at, send.looked_at) + timedelta(minutes=limits.overdue_minutes)
    if send.stray:
        return send.looked_at
    if send.state == SendState.OPEN and send.looks < LOOKS_BEFORE_RESEND:
        return send.looked_at + wait * (send.looks + 1)
    wait = max(wait, SECOND)
    until_due = send.scheduled_at - send.looked_at
    if send.state == SendState.OPEN:
        return _next_search(send, wait, limits)
    if until_due > timedelta():
        # Looks for a twin while it can still be deleted: one that cron cannot miss, and one as late as is safe.
        looks = last_call(send.scheduled_at, limits), send.scheduled_at - margin(limits) / 2
        return next((at for at in looks if send.looked_at < at), send.scheduled_at + wait)
    later = send.looked_at + min(max(-until_due / 2, wait), HOUR)
    overdue = overdue_at(send, limits)
    return min(later, overdue) if send.looked_at < overdue else later


def _next_search(send: Send, wait: timedelta, limits: WorkerFunction) -> datetime:
    """The search for a post that is not listed quickens as its time nears, since only then can a copy be stopped."""
    until_due, doubt = send.scheduled_at - send.looked_at, send.doubt_until or send.scheduled_at
    if until_due > timedelta():
        pause = min(max(until_due / 2, wait / 6, SECOND / 4), wait * 10)
    elif send.looked_at < doubt + 2 * margin(limits):  # a late resend may be about to go out
        pause = wait * 2
    else:
        pause = min(max(-until_due / 4, wait), HOUR)
    return min(send.looked_at + pause, doubt) if send.looked_at < doubt else send.looked_at + pause
