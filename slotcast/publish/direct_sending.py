"""Sending the direct posts that are due together: one request each at its time, and the outcomes afterwards."""

import time
from collections.abc import Callable, Collection, Sequence
from datetime import datetime, timedelta
from functools import partial
from threading import Event
from typing import NamedTuple

from slotcast.accounts import sessions
from slotcast.context import Context
from slotcast.providers.errors import OutcomeUnknown
from slotcast.providers.networks.errors import Duplicate, NeedsRefresh, NotReady, PrepareAgain
from slotcast.providers.networks.seam import Posted
from slotcast.publish import direct_claims, direct_post, ledger, parts, timing
from slotcast.publish.crew import Crew, do_all
from slotcast.publish.direct_claims import PartRequest, Ticket
from slotcast.publish.direct_post import DirectPost
from slotcast.runs import records
from slotcast.store.database import DatabaseUnavailable
from slotcast.support import clock
from slotcast.support.errors import PermanentError, SlotcastError
from slotcast.support.reasons import Reason

INSPECTIONS_AT_ONCE = 32
# For marking the posts as leaving and connecting. A stop still works until then.
MARK_LEAD, MARK_EACH = timedelta(milliseconds=100), timedelta(milliseconds=1)
MARK_LONGEST = timedelta(seconds=4)  # within the grace of a worker that is told to stop just after
RECORD_WITHIN = 10.0  # seconds. Until then, recording gives way to the requests that have yet to leave
FEW = 10  # such requests are not waited for, so that a server that hangs holds up no other thread of posts
CLOCKS_LAST = timedelta(minutes=1)
CLOCK_TIMEOUT = 2.0

_clocks: dict[tuple[str, str | None], tuple[datetime, timedelta]] = {}  # when it was read, and how far ahead ours is


class Outcome(NamedTuple):
    request: PartRequest
    left_at: datetime
    result: Posted | SlotcastError


def send(
    ctx: Context, tickets: Collection[Ticket], stop: Event, recorded: Callable[[], None]
) -> dict[Ticket, datetime]:
    """Returns the tickets that are early by their network's clock, each with the time at which it no longer is."""
    requests = direct_claims.load(ctx, tickets)
    early = _early(ctx, requests)
    if requests := [each for each in requests if (each.send_id, each.ticket) not in early]:
        do_all(partial(_inspect, ctx), _publish(ctx, requests, stop, recorded), INSPECTIONS_AT_ONCE)
    return early


def _publish(ctx: Context, requests: Sequence[PartRequest], stop: Event, recorded: Callable[[], None]) -> list[Outcome]:
    """Returns the posts that are out, but whose address is still to be asked for."""
    with Crew(len(requests)) as crew:
        _sleep_until(requests[0].at - min(MARK_LEAD + MARK_EACH * len(requests), MARK_LONGEST), stop)
        if stop.is_set():
            return []
        marked_at, out = clock.now(), []
        if not (leaving := direct_claims.mark_leaving(ctx, requests)):
            stop.wait(0.05)  # their runs may be locked, and they are offered again as soon as this returns
        unsent = set(leaving)
        batches = crew.start(partial(_request, ctx, marked_at, unsent.discard), leaving)
        patience = time.monotonic() + RECORD_WITHIN
        while len(unsent) > FEW and time.monotonic() < patience:
            time.sleep(0.01)
        for outcomes in batches:
            _insist(ctx, partial(_record, ctx, outcomes))
            recorded()
            out += [each for each in outcomes if isinstance(each.result, Posted) and not each.result.url]
        return out


def _sleep_until(at: datetime, stop: Event) -> None:
    while (left := (at - clock.now()).total_seconds()) > 0 and not stop.is_set():
        time.sleep(min(left, 0.1))


def _early(ctx: Context, requests: Sequence[PartRequest]) -> dict[Ticket, datetime]:
    def server(each: PartRequest) -> tuple[str, str | None]:
        return each.session.connected.platform, each.session.credential.server

    def read_clock(each: PartRequest) -> None:
        client = sessions.new_client(ctx, each.session.connected.platform, timeout=CLOCK_TIMEOUT)
        _clocks[server(each)] = clock.now(), client.clock_ahead(each.session.credential)

    now, firsts = clock.now(), [each for each in requests if not each.part.number]
    fresh = {key for key, (read_at, _) in _clocks.copy().items() if abs(now - read_at) < CLOCKS_LAST}
    unread = {server(each): each for each in firsts if server(each) not in fresh}
    do_all(read_clock, list(unread.values()))
    early = {}
    for each in firsts:
        ahead = _clocks.get(server(each), (now, timedelta()))[1]
        if ahead and each.due + ahead > clock.now():
            early[each.send_id, each.ticket] = min(each.due + ahead, now + CLOCKS_LAST)
            with direct_post.locked(ctx, each.run_id, each.send_id) as post:
                lead = f"A worker's clock is {ahead.total_seconds():,.0f} s ahead of {post.network.name}'s"
                post.alert("clock", f"{lead}, so it waits with the post to {post.pub.account}. Set its clock right.")
    return early


def _request(ctx: Context, marked_at: datetime, gone: Callable[[PartRequest], None], each: PartRequest) -> Outcome:
    def cue() -> float:
        timing.require_awake(max(marked_at, each.at), ctx.functions.worker)
        if not (wait := max((each.at - clock.now()).total_seconds(), 0)):
            gone(each)
        return wait

    client, credential, left_at = each.session.client, each.session.credential, max(clock.now(), each.at)
    try:
        posted = client.publish(credential, each.prepared, key=each.part.key, reply_to=each.reply_to, cue=cue)
    except SlotcastError as error:
        return Outcome(each, left_at, error)
    finally:
        gone(each)
    return Outcome(each, left_at, posted)


def _insist(ctx: Context, write: Callable[[], None]) -> None:
    """Whoever made a request records it, and outlasts a database that is away."""
    give_up = time.monotonic() + ctx.functions.worker.job_timeout_seconds
    while True:
        try:
            return write()
        except DatabaseUnavailable:
            if time.monotonic() > give_up:
                raise
            time.sleep(0.5)


def _record(ctx: Context, outcomes: Sequence[Outcome]) -> None:
    if not outcomes:
        return
    with ctx.db.transaction() as conn:
        records.lock_all(conn, {each.request.run_id for each in outcomes})
        for outcome in outcomes:
            each = outcome.request
            sessions.note_cost(conn, each.session.connected.owner_id, each.session.client)
            _apply(DirectPost.load(conn, ctx, records.lock(conn, each.run_id), each.send_id), outcome)


def _apply(post: DirectPost, outcome: Outcome) -> None:
    each, result = outcome.request, outcome.result
    if isinstance(result, Duplicate) and result.posted and _is_our_own(post, each, result.posted):
        result = result.posted
    if isinstance(result, Posted):
        post.published(each.part, result)
    elif post.held.ticket == each.ticket:  # or it was taken for lost, and is being looked for or asked about
        post.change_part(each.part, last_sent_at=outcome.left_at)
        _failed(post, each, result)


def _is_our_own(post: DirectPost, each: PartRequest, duplicate: Posted) -> bool:
    """The post that a network calls a duplicate is this one's earlier try, unless another run has it."""
    doubted = each.part.doubted or direct_post.was_asked_about(post.conn, post.pub.id)
    return doubted and duplicate.id not in parts.taken(post.conn, post.pub, post.earliest)


def _failed(post: DirectPost, each: PartRequest, error: SlotcastError) -> None:
    if isinstance(error, OutcomeUnknown):
        post.in_doubt(str(error))
    elif isinstance(error, Duplicate) and post.network.can_find and not each.part.doubted:
        post.change(elsewhere_until=clock.now())
        post.in_doubt(str(error))
    elif isinstance(error, Duplicate) and post.network.can_find:
        post.ask(str(error))
    elif isinstance(error, PermanentError):
        # A network may refuse a comment to a token that is good for posts.
        comment = each.part.content.first_comment
        post.fail(error.reason if comment else sessions.note_failure(post.conn, each.session.connected, error))
    elif post.hold(reason := sessions.note_failure(post.conn, each.session.connected, error)):
        _try_again(post, each, error, reason)


def _try_again(post: DirectPost, each: PartRequest, error: SlotcastError, reason: Reason) -> None:
    now, tried_before = clock.now(), each.part.first_sent_at
    stuck = isinstance(error, NotReady) and tried_before and (now - each.prepared.at).total_seconds() > error.patience
    if stuck or isinstance(error, PrepareAgain):
        post.change_part(each.part, prepared=None)
    seconds = getattr(error, "seconds", None)
    if seconds is None:
        at_once = isinstance(error, NeedsRefresh | PrepareAgain) and not tried_before
        seconds = 0 if at_once else timing.first_wait(post.ctx.functions.worker).total_seconds()
    post.warn_if_late(reason, seconds)
    post.start_job(min(now + timedelta(seconds=seconds), max(post.held.deadline, now) + timing.SECOND))


def _inspect(ctx: Context, outcome: Outcome) -> None:
    """Some networks tell a post's address, and whether it came out as sent, only when they are asked."""
    each, session = outcome.request, outcome.request.session
    assert isinstance(outcome.result, Posted)
    url, flaw = session.client.inspect(session.credential, each.prepared, outcome.result)
    _insist(ctx, partial(_note_inspection, ctx, each, url, flaw))


def _note_inspection(ctx: Context, each: PartRequest, url: str | None, flaw: str | None) -> None:
    with direct_post.locked(ctx, each.run_id, each.send_id) as post:
        if url and not each.part.number:
            ledger.move(post.conn, post.run, post.pub, post.pub.status, post.pub.why, url=url)
        if flaw:
            records.note(post.conn, post.run, f"{post.pub.account}: {flaw}")
            text = f"The post to {post.pub.account} ({post.run.label}) is out, but needs a look. {flaw}"
            post.alert(f"flaw:{each.part.number}", f"{text} {url or ''}".strip())
