"""Runs that a person posted by hand, and the addresses of the real posts."""

from collections.abc import Iterable

from sqlalchemy import Connection, delete, insert, select

from slotcast.accounts.directory import UNNAMED
from slotcast.actions.decisions import lock_run
from slotcast.choices import Action, Standing
from slotcast.content import uses
from slotcast.context import Context
from slotcast.lifecycle.change import Change
from slotcast.lifecycle.follow_up import conclude
from slotcast.lifecycle.withdrawals import changing
from slotcast.publish import ledger
from slotcast.publish.ledger import Publication
from slotcast.runs import records, work
from slotcast.runs.records import Run
from slotcast.schemas.platforms import LIMITS, platform_of
from slotcast.schemas.post_urls import PostUrl, read_post_url, refusal
from slotcast.store.posts import settings_of
from slotcast.store.states import PubStatus, RunStatus
from slotcast.store.tables.figures import post_links
from slotcast.support import clock
from slotcast.support.errors import ConflictError
from slotcast.support.reasons import Code, Reason

BY_HAND = Reason(Code.BY_HAND, "Posted by hand.")


def mark_published(ctx: Context, ref: str, url: str | None = None) -> list[str]:
    """Count the run as posted, so that nothing sends it and its script stays used. Repeating it changes nothing."""
    post = read_post_url(url) if url and url.strip() else None
    with changing(ctx) as change:
        now = lock_run(change, ref)
        run, failed = now.run, [pub for pub in now.pubs if pub.status == PubStatus.FAILED]
        # A link speaks only for the posts on its own platform.
        failed = [pub for pub in failed if not post or platform_of(pub.account) in {post.platform, None}]
        only_links = post and run.status == RunStatus.POSTED and not failed
        said = now.require(Action.LINK if only_links else Action.MARK_PUBLISHED)
        if not (said or only_links):
            if run.status == RunStatus.POSTED:
                _count_as_published(change.conn, run, failed)
            else:
                _count_as_posted(change, now)
            said = [f"Marked {run.label} as published."]
        if post:
            _link(change.conn, run, post)
            said.append(f"Linked {post.url}.")
    return [*said, *change.notes]


def unlink(ctx: Context, ref: str) -> list[str]:
    """Forget the run's links, as after pasting the wrong one. It still counts as posted."""
    with changing(ctx) as change:
        run = lock_run(change, ref).run
        gone = delete(post_links).where(post_links.c.run_id == run.id).returning(post_links.c.url)
        said = [f"Unlinked {url}." for url in change.conn.scalars(gone).all()]
        for line in said:
            records.note(change.conn, run, line)
    return said or [f"{run.label} has no links."]


def _count_as_published(conn: Connection, run: Run, pubs: Iterable[Publication]) -> None:
    now = clock.now()
    for pub in pubs:
        if pub.status not in ledger.HANDED_OVER:
            ledger.unwant(conn, pub.id)
            ledger.move(conn, run, pub, PubStatus.PUBLISHED, BY_HAND, scheduled_at=now, published_at=now, post_id=None)


def _count_as_posted(change: Change, now: Standing) -> None:
    conn, run = change.conn, now.run
    work.stop(conn, run)
    # Published rows are what tells a later edit that the post is out.
    _count_as_published(conn, run, [ledger.publication_for(conn, run, each) for each in now.targets or [UNNAMED]])
    holder = run.owner_id, run.id, settings_of(conn, run), now.content, run.slot or clock.now()
    if not uses.reclaim(conn, *holder):
        uses.reserve(conn, *holder, draft=False)
        change.notes.append("Another run may have the same script or hook. Skip that one if it is still to come.")
    conclude(conn, change.ctx, records.move(conn, run, RunStatus.POSTED, BY_HAND))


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
