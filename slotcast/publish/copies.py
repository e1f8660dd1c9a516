"""Posts that are found to exist: which one a publication keeps, and how many went out. The caller locks the run."""

from datetime import datetime
from typing import TYPE_CHECKING

from sqlalchemy import Connection, func, select

from slotcast.context import Context
from slotcast.publish import ledger
from slotcast.publish.ledger import Publication, Send
from slotcast.runs import notices, records
from slotcast.runs.records import Run
from slotcast.store.states import PubStatus, SendState
from slotcast.store.tables import publications, runs, sends
from slotcast.support import clock
from slotcast.support.reasons import Code, Reason

if TYPE_CHECKING:
    from slotcast.providers.postfast_shapes import Post

TWIN_CAUSE = (
    "Another install may be posting to the same accounts, or this database was put back from a copy. "
    "If two installs are running, stop one."
)


def tie(conn: Connection, run: Run, source: Send, post_id: str) -> Send | None:
    """Record that a post exists, and decide once whether it is the one to keep.

    Sender and look-up both come here, so neither can delete a post that the other has adopted.
    Returns None for a post that was on record already.
    """
    if ledger.known_posts(conn, run.owner_id, [post_id]):
        return None
    source = ledger.send(conn, source.id)
    if source.post_id:  # a second post that matches the same request
        copy = source._replace(state=SendState.LIVE, wanted=False, post_id=post_id)._asdict()
        return ledger.add_send(conn, **{name: value for name, value in copy.items() if name != "id"})
    if source.wanted:
        ledger.unwant(conn, source.publication_id)
        pub = ledger.publication(conn, source.publication_id)
        ledger.move(conn, run, pub, PubStatus.SCHEDULED, post_id=post_id, scheduled_at=source.scheduled_at)
    ledger.change_send(conn, source, state=SendState.LIVE, wanted=source.wanted, post_id=post_id)
    return source._replace(state=SendState.LIVE, post_id=post_id)


def adopt(conn: Connection, run: Run, pub: Publication, post: "Post", reason: Reason) -> None:
    """Make a post that no send of ours created the publication's own, in place of any other."""
    ledger.unwant(conn, pub.id)
    found = _add_found(conn, pub, post, wanted=True)
    where = {"post_id": post.id, "scheduled_at": found.scheduled_at}
    if post.status == "FAILED":
        ledger.change_send(conn, found, state=SendState.CLOSED)
        ledger.move(
            conn, run, pub, PubStatus.FAILED, reason.saying(f"{post.error or 'It failed.'} {reason.text}"), **where
        )
    elif post.status == "PUBLISHED":
        at = post.published_at or found.scheduled_at
        ledger.change_send(conn, found, state=SendState.CLOSED, published_at=at)
        where |= {"published_at": at, "platform_post_id": post.platform_post_id}
        ledger.move(conn, run, pub, PubStatus.PUBLISHED, reason, **where)
    else:
        ledger.move(conn, run, pub, PubStatus.SCHEDULED, reason, **where)


def add_copy(conn: Connection, ctx: Context, run: Run, pub: Publication, post: "Post") -> None:
    """Record a second post, to be deleted, or counted if it is out."""
    copy = _add_found(conn, pub, post, wanted=False)
    if post.status == "PUBLISHED":
        record_published(conn, ctx, run, copy, post.id, post.platform_post_id, post.published_at or copy.scheduled_at)


def _add_found(conn: Connection, pub: Publication, post: "Post", wanted: bool) -> Send:
    now = clock.now()
    sent = {"scheduled_at": post.scheduled_at or now, "text": post.content, "media_keys": list(post.media_keys)}
    own = {"owner_id": pub.owner_id, "publication_id": pub.id, "post_id": post.id}
    return ledger.add_send(conn, state=SendState.LIVE, wanted=wanted, looked_at=now, **own, **sent)


def record_published(
    conn: Connection, ctx: Context, run: Run, send: Send, post_id: str, platform_post_id: str | None, at: datetime
) -> None:
    pub = ledger.publication(conn, send.publication_id)
    ledger.change_send(conn, send, state=SendState.CLOSED, published_at=at)
    if pub.status == PubStatus.PUBLISHED and pub.post_id != ledger.UNCONFIRMED:
        _report_copies(conn, ctx, run, pub)
        return
    too_late = None if send.wanted or pub.status == PubStatus.SCHEDULED else ledger.TOO_LATE
    ledger.unwant(conn, pub.id)
    out = {"post_id": post_id, "platform_post_id": platform_post_id, "scheduled_at": send.scheduled_at}
    ledger.move(conn, run, pub, PubStatus.PUBLISHED, too_late, published_at=at, **out)
    if too_late:
        text = (
            f"Too late to withdraw the post to {pub.account} ({run.label}): it is already published. "
            "Remove it on the platform if it should not stay."
        )
        notices.alert(conn, ctx, f"too-late:{post_id}", text, run.id)
        if elsewhere := _copies_at_other_slot(conn, run, pub):
            _report_copies(conn, ctx, run, ledger.publication(conn, pub.id), elsewhere)


def _copies_at_other_slot(conn: Connection, run: Run, pub: Publication) -> int:
    """A posting time that is moved gives its post to the run of another slot, which may have published it too."""
    if run.slot is None:
        return 0
    paired = select(runs.c.id).filter_by(owner_id=run.owner_id, automation_id=run.automation_id)
    paired = paired.where(runs.c.slot == run.moved_to if run.moved_to else runs.c.moved_to == run.slot)
    out = (
        select(func.count()).select_from(publications).filter_by(account_id=pub.account_id, status=PubStatus.PUBLISHED)
    )
    return conn.execute(out.where(publications.c.run_id.in_(paired))).scalar_one()


def _report_copies(conn: Connection, ctx: Context, run: Run, pub: Publication, elsewhere: int = 0) -> None:
    copies = sends.c.publication_id == pub.id, sends.c.published_at.is_not(None)
    others = conn.execute(select(func.count()).where(*copies, sends.c.post_id != (pub.post_id or ""))).scalar_one()
    report(conn, ctx, run, pub, 1 + others + elsewhere)


def report(conn: Connection, ctx: Context, run: Run, pub: Publication, count: int, advice: str = "") -> None:
    """Say how many times the post went out. A thread that is unfinished keeps the reason for that."""
    times, extra = ("twice", "one copy") if count == 2 else (f"{count} times", f"{count - 1} copies")
    if pub.status == PubStatus.PUBLISHED and not pub.stopped:
        ledger.move(conn, run, pub, PubStatus.PUBLISHED, Reason(Code.DUPLICATED, f"It went out {times}."))
    text = f"The post to {pub.account} ({run.label}) went out {times}. Remove {extra} on the platform.\n{advice}"
    notices.alert(conn, ctx, f"copies:{run.id}:{pub.id}:{count}", text.strip(), run.id)


def tell_of_twin(conn: Connection, ctx: Context, run: Run, news: str) -> None:
    """Once a day, since a second install makes a twin of every post."""
    records.note(conn, run, news)
    notices.alert(conn, ctx, f"twin:{clock.today()}", f"{news}\n{TWIN_CAUSE}", run.id)
