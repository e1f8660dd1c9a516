"""Runs that a person posted by hand, and the addresses of the real posts."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, delete, insert, select

from slotcast.accounts.directory import UNNAMED
from slotcast.actions.decisions import lock_run
from slotcast.choices import Action, Standing
from slotcast.content import uses
from slotcast.context import Context, Role, needs
from slotcast.lifecycle.change import Change
from slotcast.lifecycle.follow_up import conclude
from slotcast.lifecycle.withdrawals import changing
from slotcast.publish import ledger
from slotcast.publish.ledger import Publication
from slotcast.runs import records, work
from slotcast.runs.records import Run
from slotcast.schemas.platforms import LIMITS, platform_of
from slotcast.schemas.post_urls import PostUrl, read_post_url, refusal
from slotcast.schemas.views import Notes
from slotcast.store.posts import settings_of
from slotcast.store.states import WAITING, PubStatus, RunStatus
from slotcast.store.tables.figures import post_links
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import ConflictError
from slotcast.support.reasons import Code, Reason

BY_HAND = Reason(Code.BY_HAND, "Posted by hand.")
NOT_MARKED = Reason(Code.BY_HAND, "It was posted by hand on another platform only.")
FOUND_OUT = Reason(Code.FOUND_OUT, "A person found that it was out after all.")


@needs(Role.REVIEWER)
def mark_published(ctx: Context, ref: str, url: str | None = None) -> Notes:
    """Count the run as posted, so that nothing sends it and its script stays used. Repeating it changes nothing.

    A link speaks only for the accounts on its own platform. The others still wait.
    """
    post = read_post_url(url) if url and url.strip() else None
    with changing(ctx) as change:
        now = lock_run(change, ref)
        run = now.run
        failed = [pub for pub in now.pubs if pub.status == PubStatus.FAILED and _speaks_for(post, pub.account)]
        only_links = post and run.status == RunStatus.POSTED and not failed
        said = now.require(Action.LINK if only_links else Action.MARK_PUBLISHED)
        if not (said or only_links):
            if run.status == RunStatus.POSTED:
                _count_as_published(change.conn, run, failed)
                left = []
            else:
                left = _count_as_posted(change, now, post)
            where = f" on {LIMITS[post.platform].name}. It is not out on {', '.join(left)}" if post and left else ""
            said = [Note(f"Marked {run.label} as published{where}.", Step.REOPEN(run.id))]
        if post:
            _link(change.conn, run, post)
            said.append(f"Linked {post.url}.")
    return Notes.of(*said, *change.notes)


@needs(Role.REVIEWER)
def unlink(ctx: Context, ref: str) -> Notes:
    """Forget the run's links, as after pasting the wrong one. It still counts as posted."""
    with changing(ctx) as change:
        run = lock_run(change, ref).run
        return Notes(notes=forget(change.conn, run) or [f"{run.label} has no links."])


def forget(conn: Connection, run: Run, apart_from: Sequence[Publication] = ()) -> list[str]:
    """Delete the run's links, but for those on the platforms of these posts."""
    others = post_links.c.platform.not_in([platform_of(pub.account) or "" for pub in apart_from])
    gone = delete(post_links).where(post_links.c.run_id == run.id, others).returning(post_links.c.url)
    said = [f"Unlinked {url}." for url in conn.scalars(gone).all()]
    for line in said:
        records.note(conn, run, line)
    return said


def _speaks_for(post: PostUrl | None, account: str) -> bool:
    return post is None or platform_of(account) in {post.platform, None}


def _count_as_published(conn: Connection, run: Run, pubs: Iterable[Publication]) -> None:
    now = clock.now()
    for pub in pubs:
        if pub.status not in ledger.HANDED_OVER:
            ledger.unwant(conn, pub.id)
            post_id = (pub.platform_post_id or ledger.UNCONFIRMED) if pub.begun else None  # no undoing what is out
            why = FOUND_OUT if pub.may_be_out else BY_HAND
            ledger.move(conn, run, pub, PubStatus.PUBLISHED, why, scheduled_at=now, published_at=now, post_id=post_id)


def _count_as_posted(change: Change, now: Standing, post: PostUrl | None) -> list[str]:
    """Returns the accounts that still lack the post."""
    conn, run = change.conn, now.run
    # Published rows are what tells a later edit that the post is out.
    pubs = [ledger.publication_for(conn, run, each) for each in now.targets or [UNNAMED]]
    _count_as_published(conn, run, [pub for pub in pubs if _speaks_for(post, pub.account)])
    left = [pub for pub in pubs if not (_speaks_for(post, pub.account) or pub.status in ledger.HANDED_OVER)]
    holder = run.owner_id, run.id, settings_of(conn, run), now.content, run.slot or clock.now()
    if not uses.reclaim(conn, *holder):
        uses.reserve(conn, *holder, draft=False)
        change.notes.append("Another run may have the same script or hook. Skip that one if it is still to come.")
    run = records.change(conn, run, content=now.content.but(kept=True).model_dump(mode="json"))
    if left and run.status in {*WAITING, RunStatus.FAILED}:
        for pub in (pub for pub in left if pub.status == PubStatus.WITHDRAWN):
            ledger.move(conn, run, pub, PubStatus.PENDING)
    else:
        work.stop(conn, run)
        change.withdraw(run, left, NOT_MARKED)
        run = records.move(conn, run, RunStatus.POSTED, BY_HAND)
    conclude(conn, change.ctx, run)
    return [pub.account for pub in left]


def _link(conn: Connection, run: Run, post: PostUrl) -> None:
    platforms = {platform_of(pub.account) for pub in ledger.publications_of(conn, run.id)}
    if post.platform not in platforms and None not in platforms:
        own = " and ".join(sorted(LIMITS[platform].name for platform in platforms if platform))
        raise refusal(f"is on {LIMITS[post.platform].name}, but this post is for {own}")
    key = {"owner_id": run.owner_id, "platform": post.platform, "identity": post.post_id or post.url}
    holder = conn.scalar(select(post_links.c.run_id).filter_by(**key))
    if holder is None:
        link = {"run_id": run.id, "url": post.url, "platform_post_id": post.post_id, "linked_at": clock.now()}
        conn.execute(insert(post_links).values(**key, **link))
        records.note(conn, run, f"Linked {post.url}.")
    elif holder != run.id:
        raise ConflictError(f"That post is already linked to run {holder}. One post links to one run.")
