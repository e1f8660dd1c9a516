"""What became of the posts that PostFast holds: confirm the ones kept, delete the rest."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection

from slotcast.accounts import directory
from slotcast.accounts.directory import OutOfReach
from slotcast.context import Context
from slotcast.providers.postfast import PostFast
from slotcast.providers.postfast_shapes import Post
from slotcast.publish import copies, ledger, listings, timing
from slotcast.publish.ledger import Publication, Send
from slotcast.publish.lookup import look_up, same_second
from slotcast.publish.timing import GIVE_UP
from slotcast.runs import notices, records
from slotcast.runs.records import Run
from slotcast.store.states import PubStatus, SendState
from slotcast.support import clock
from slotcast.support.reasons import Code, Reason

MOVED = Reason(Code.MOVED_THERE, "Its time was changed in PostFast.")
DELETED = Reason(Code.DELETED_THERE, "PostFast no longer lists it; it was probably deleted there.")
GIVEN_UP = Reason(Code.NOT_PUBLISHED, f"PostFast has not published it after {GIVE_UP.days} days.")
OVERDUE = Reason(Code.OVERDUE, "Overdue: PostFast has not published it yet.")
MAYBE_OUT = Reason(
    Code.MAYBE_OUT, "It was deleted at PostFast only after its time, so it may have gone out. Check the account."
)


def settle(ctx: Context, postfast: PostFast, run_id: str) -> None:
    """Bring the ledger and PostFast into line. Safe at any moment, in any number of processes, with no lease."""
    look_up(ctx, postfast, run_id)
    asked: set[tuple[int, bool]] = set()
    out_of_reach = None
    while due := [send for send in _due(ctx, run_id) if (send.id, send.wanted) not in asked]:
        asked |= {(send.id, send.wanted) for send in due}
        posts = _read(ctx, postfast, due)
        for send in due:
            try:
                _apply(ctx, postfast, run_id, send, posts.get(send.post_id or ""))
            except OutOfReach as error:  # it must not hold up the run's other posts
                out_of_reach = error
    if out_of_reach:
        raise out_of_reach


def _read(ctx: Context, postfast: PostFast, due: Sequence[Send]) -> dict[str, Post]:
    """A post is always read afresh before it is deleted: a delete never unpublishes, and would erase the evidence."""
    posts: dict[str, Post] = {}
    if kept := [send for send in due if send.kept]:
        times, ids = [send.scheduled_at for send in kept], {send.post_id for send in kept}
        listed = listings.shared(ctx, postfast, min(times), max(times), max(send.looked_at for send in kept))
        posts = {post.id: post for post in listed or () if post.id in ids}
    rest = [send.post_id for send in due if send.post_id and send.post_id not in posts]
    return posts | {post.id: post for post in (postfast.posts(ids=rest) if rest else ())}


def _due(ctx: Context, run_id: str) -> list[Send]:
    with ctx.db.connect() as conn:
        live = [send for send in ledger.sends_of(conn, run_id) if send.state == SendState.LIVE]
    return [send for send in live if send.stray or timing.next_look(send, ctx.functions.worker) <= clock.now()]


def _apply(ctx: Context, postfast: PostFast, run_id: str, send: Send, post: Post | None) -> None:
    final = post is not None and post.status in {"PUBLISHED", "FAILED"}
    deleted = send.stray and not final and postfast.delete(send.post_id or "")
    answered_at = clock.now()
    missing = post is None and not deleted
    if missing and (send.stray or answered_at >= timing.overdue_at(send, ctx.functions.worker)):
        _require_really_gone(ctx, postfast, send)
    with records.locked(ctx, run_id) as (conn, run):
        current = ledger.send(conn, send.id)
        if current.state != SendState.LIVE:
            return
        if post and post.status == "PUBLISHED":
            at = post.published_at or send.scheduled_at
            copies.record_published(conn, ctx, run, current, post.id, post.platform_post_id, at)
            report_comment(conn, ctx, run, ledger.publication(conn, send.publication_id), post)
        elif post and final:
            said = f"PostFast could not publish it: {post.error or 'it gave no reason'}."
            _lost(conn, ctx, run, current, Reason(Code.NOT_PUBLISHED, said))
        elif send.stray:
            _deleted(conn, ctx, run, current, post, answered_at)
        elif current.kept:
            _still_waiting(conn, ctx, run, current, post)


def _require_really_gone(ctx: Context, postfast: PostFast, send: Send) -> None:
    """With another workspace's key, a post that is still there looks just like one that was deleted."""
    pub = ctx.db.call(ledger.publication, send.publication_id)
    if clock.now() < send.scheduled_at + GIVE_UP:
        directory.require_in_reach(directory.refresh(ctx, postfast), pub.account_id, pub.account)


def report_comment(conn: Connection, ctx: Context, run: Run, pub: Publication, post: Post) -> None:
    if post.first_comment_error and post.id == pub.post_id:
        ledger.comment_failed(conn, ctx, run, pub, f"PostFast says: {post.first_comment_error}.", post.first_comment)


def _lost(conn: Connection, ctx: Context, run: Run, send: Send, reason: Reason) -> None:
    """The post ended without being seen to go out. It might still be public, so only a person sends it again."""
    pub = ledger.publication(conn, send.publication_id)
    ledger.change_send(conn, send, state=SendState.CLOSED)
    if send.wanted or not pub.reached_postfast:
        ledger.unwant(conn, pub.id)
        ledger.move(conn, run, pub, PubStatus.FAILED, reason, post_id=send.post_id)
    elif reason.code != Code.MAYBE_OUT:  # an extra copy that failed harms nobody
        return
    text = f"The post to {pub.account} ({run.label}) needs a look. {reason.text}\nOnly you can send it again."
    notices.alert(conn, ctx, f"lost:{send.post_id}", text, run.id)


def _deleted(conn: Connection, ctx: Context, run: Run, send: Send, post: Post | None, deleted_at: datetime) -> None:
    if deleted_at >= ((post and post.scheduled_at) or send.scheduled_at):
        _lost(conn, ctx, run, send, MAYBE_OUT)
        return
    ledger.change_send(conn, send, state=SendState.CLOSED)
    ledger.close_unsent(conn, run, send)  # a post that was taken back from a lost lease leaves nothing in doubt
    account = ledger.publication(conn, send.publication_id).account
    records.note(conn, run, f"{account}: deleted post {send.post_id} at PostFast")


def _still_waiting(conn: Connection, ctx: Context, run: Run, send: Send, post: Post | None) -> None:
    pub, now = ledger.publication(conn, send.publication_id), clock.now()
    ledger.change_send(conn, send, looked_at=now)
    if post and post.scheduled_at and post.scheduled_at > now and not same_second(send.scheduled_at, post.scheduled_at):
        ledger.change_send(conn, send, scheduled_at=post.scheduled_at)
        ledger.move(conn, run, pub, PubStatus.SCHEDULED, MOVED, scheduled_at=post.scheduled_at)
    elif now < timing.overdue_at(send, ctx.functions.worker):
        return
    elif post is None:
        _lost(conn, ctx, run, send, DELETED)
    elif now > send.scheduled_at + GIVE_UP:
        _lost(conn, ctx, run, send, GIVEN_UP)
    else:
        ledger.move(conn, run, pub, PubStatus.SCHEDULED, OVERDUE)
        text = (
            f"The post to {pub.account} ({run.label}) is overdue: PostFast has not published it. "
            "Check the post and the account's connection in PostFast."
        )
        notices.alert(conn, ctx, f"overdue:{send.post_id}", text, run.id)


def report_trouble(conn: Connection, ctx: Context, run: Run, error: str) -> None:
    """PostFast cannot be asked. Say so, once, if a withdrawal is waiting on it or a confirmation is overdue."""
    for send in ledger.sends_of(conn, run.id):
        pub, now = ledger.publication(conn, send.publication_id), clock.now()
        if send.stray or (send.unknown and not send.wanted and not send.direct):
            text = (
                f"A post to {pub.account} ({run.label}) could not be withdrawn yet. {error}\n"
                f"Slotcast keeps trying. To be sure, delete it in PostFast before {clock.show(send.scheduled_at)}."
            )
            notices.alert(conn, ctx, f"not-withdrawn:{send.id}", text, run.id)
        elif send.kept and now >= timing.overdue_at(send, ctx.functions.worker):
            text = f"The post to {pub.account} ({run.label}) is overdue for confirmation. {error}"
            notices.alert(conn, ctx, f"overdue:{send.post_id}", text, run.id)
