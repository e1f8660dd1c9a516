"""Runs that a person posted by hand, and the addresses of the real posts."""

from typing import Any

from sqlalchemy import Connection, delete, insert, select

from slotcast.accounts.directory import UNNAMED
from slotcast.actions.decisions import lock_run
from slotcast.actions.review import require_settled, targets_of
from slotcast.content import uses
from slotcast.content.model import content_of
from slotcast.context import Context
from slotcast.lifecycle.change import Change
from slotcast.lifecycle.follow_up import conclude
from slotcast.lifecycle.withdrawals import changing
from slotcast.publish import ledger
from slotcast.runs import records, work
from slotcast.runs.records import Run
from slotcast.schemas.automation import Automation
from slotcast.schemas.platforms import LIMITS, platform_of
from slotcast.schemas.post_urls import PostUrl, read_post_url, refusal
from slotcast.store.database import reason_columns
from slotcast.store.posts import settings_of
from slotcast.store.states import WORKING, PubStatus, RunStatus
from slotcast.store.tables import publications
from slotcast.store.tables.figures import post_links
from slotcast.support import clock
from slotcast.support.errors import ConflictError
from slotcast.support.reasons import Code, Reason

BY_HAND = Reason(Code.BY_HAND, "Posted by hand.")


def mark_published(ctx: Context, ref: str, url: str | None = None) -> list[str]:
    """Count the run as posted, so that nothing sends it and its script stays used. Repeating it changes nothing."""
    post = read_post_url(url) if url and url.strip() else None
    with changing(ctx) as change:
        run = lock_run(change, ref)
        if run.status == RunStatus.POSTED:
            said = [] if post else [f"{run.label} is already posted."]
        else:
            _count_as_posted(change, run, settings_of(change.conn, run))
            said = [f"Marked {run.label} as published."]
        if post:
            _link(change.conn, run, post)
            said.append(f"Linked {post.url}.")
    return [*said, *change.notes]


def unlink(ctx: Context, ref: str) -> list[str]:
    """Forget the run's links, as after pasting the wrong one. It still counts as posted."""
    with changing(ctx) as change:
        run = lock_run(change, ref)
        gone = delete(post_links).where(post_links.c.run_id == run.id).returning(post_links.c.url)
        said = [f"Unlinked {url}." for url in change.conn.scalars(gone).all()]
        for line in said:
            records.note(change.conn, run, line)
    return said or [f"{run.label} has no links."]


def _count_as_posted(change: Change, run: Run, automation: Automation) -> None:
    conn, content, now = change.conn, content_of(run), clock.now()
    if run.status in {*WORKING, RunStatus.SKIPPED} or not content.parts:
        raise ConflictError(f"{run.label} is {run.status}, so it cannot be marked as published.")
    require_settled(conn, run)
    work.stop(conn, run)
    # Published rows are what tells a later edit that the post is out.
    existing = {pub.account_id: pub for pub in ledger.publications_of(conn, run.id)}
    out: dict[str, Any] = {"scheduled_at": now, "published_at": now}
    for account in targets_of(conn, run, automation) or [UNNAMED]:
        if (pub := existing.get(account.id)) is None:
            new = {"owner_id": run.owner_id, "run_id": run.id, "account_id": account.id, "account": account.name}
            conn.execute(
                insert(publications).values(status=PubStatus.PUBLISHED, **reason_columns(BY_HAND), **new, **out)
            )
        elif pub.status not in ledger.HANDED_OVER:
            ledger.unwant(conn, pub.id)
            ledger.move(conn, run, pub, PubStatus.PUBLISHED, BY_HAND, **out)
    holder = run.owner_id, run.id, automation, content, run.slot or now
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
