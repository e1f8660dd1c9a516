"""Did a create take effect? PostFast has no idempotency key, so its list of posts is the only witness."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from slotcast.accounts import directory
from slotcast.context import Context
from slotcast.providers.postfast import PostFast
from slotcast.providers.postfast_shapes import Post
from slotcast.publish import copies, ledger, listings, timing
from slotcast.publish.ledger import Publication, Send
from slotcast.runs import notices, records
from slotcast.runs.records import Run
from slotcast.store.states import WORKING, PubStatus, SendState
from slotcast.store.tables import publications, sends
from slotcast.support import clock

WINDOW = timedelta(seconds=60)


def look_up(ctx: Context, postfast: PostFast, run_id: str) -> None:
    """Look for the post of every open send that is due a look. A withdrawn one is looked for at once."""
    with ctx.db.connect() as conn:
        pubs = ledger.publications_of(conn, run_id)
        open_sends = [send for send in ledger.sends_of(conn, run_id) if send.state == SendState.OPEN]
    for pub in pubs:
        own, started = [send for send in open_sends if send.publication_id == pub.id], clock.now()
        due = [send for send in own if timing.next_look(send, ctx.functions.worker) <= started]
        if not due and all(send.wanted for send in own):
            continue
        times, after = [send.scheduled_at for send in own], max(send.looked_at for send in due) if due else started
        posts = listings.between(ctx, postfast, [pub.account_id], min(times) - WINDOW, max(times) + WINDOW, after)
        if not posts and started < max(times) + timing.GIVE_UP:  # another workspace's key finds nothing either
            directory.require_in_reach(directory.current(ctx, postfast, [pub.account_id]), pub.account_id, pub.account)
        with records.locked(ctx, run_id) as (conn, run):
            _tie_matches(conn, ctx, run, pub, own, posts)
            # One request serves every sweep of the publication, so they are kept in step.
            for send in (send for send in own if send in due or not send.unknown):
                _count_look(conn, ctx, run, send, started)


def strangers(conn: Connection, owner: str, posts: Sequence[Post]) -> list[Post]:
    """The posts that no known send of the owner made. List first, then call this: a send is stored before its post."""
    if not (posts := _untied(conn, owner, posts)):
        return []
    unanswered = select(publications.c.account_id, sends).join(sends, sends.c.publication_id == publications.c.id)
    unanswered = unanswered.where(publications.c.run_id.in_(records.unsettled(owner)), sends.c.state == SendState.OPEN)
    open_sends = defaultdict(list)
    for account_id, *send in conn.execute(unanswered):
        open_sends[account_id].append(Send(*send))
    # A send that was answered between the two queries is in neither, so the first is asked again.
    return [post for post in _untied(conn, owner, posts) if not _source_of(post, open_sends[post.account_id])]


def _untied(conn: Connection, owner: str, posts: Sequence[Post]) -> list[Post]:
    known = ledger.known_posts(conn, owner, [post.id for post in posts])
    return [post for post in posts if post.id not in known]


def _tie_matches(
    conn: Connection, ctx: Context, run: Run, pub: Publication, own: Sequence[Send], posts: Sequence[Post]
) -> None:
    foreign = _uploads_of_other_runs(conn, pub, own)
    for post in sorted(posts, key=lambda post: post.status != "PUBLISHED"):  # one that is out has to be the one kept
        if post.account_id != pub.account_id or foreign.intersection(post.media_keys):
            continue
        source = _source_of(post, [ledger.send(conn, send.id) for send in own])
        if not (source and (tied := copies.tie(conn, run, source, post.id))):
            continue
        records.note(conn, run, f"{pub.account}: found post {post.id} at PostFast")
        if tied.stray and ledger.publication(conn, pub.id).reached_postfast:
            text = (
                f"PostFast held a second copy of the post to {pub.account} ({run.label}), from a request that arrived "
                "late. Slotcast is deleting the extra one, and will tell you if it cannot."
            )
            notices.alert(conn, ctx, f"duplicate:{post.id}", text, run.id)


def _source_of(post: Post, candidates: Sequence[Send]) -> Send | None:
    """Upload keys tell requests apart. Text stands in where there are none, or PostFast changed them."""
    timely = [send for send in candidates if same_second(send.scheduled_at, post.scheduled_at)]
    matches = [send for send in timely if set(send.media_keys) & set(post.media_keys)]
    matches = matches or [send for send in timely if _plain(send.text) == _plain(post.content)]
    return max(matches, key=lambda send: (send.post_id is None, send.wanted, send.id), default=None)


def _uploads_of_other_runs(conn: Connection, pub: Publication, own: Sequence[Send]) -> set[str]:
    """Two automations can send one caption to one account at one time; their media still differ."""
    rivals = select(sends.c.media_keys).join(publications, publications.c.id == sends.c.publication_id)
    rivals = rivals.where(
        publications.c.owner_id == pub.owner_id,
        publications.c.account_id == pub.account_id,
        publications.c.scheduled_at.in_({send.scheduled_at for send in own}),
        publications.c.id != pub.id,
    )
    return {key for keys in conn.scalars(rivals) for key in keys}


def _count_look(conn: Connection, ctx: Context, run: Run, send: Send, started: datetime) -> None:
    current = ledger.send(conn, send.id)
    if (current.state, current.looked_at) != (SendState.OPEN, send.looked_at):  # found, or counted by another worker
        return
    ledger.change_send(conn, send, looks=send.looks + 1, looked_at=clock.now())
    # A request that arrives after its own time is refused. But its post may be listed late, so the search goes on.
    pub = ledger.publication(conn, send.publication_id)
    resend_to_come = pub.status == PubStatus.SENDING and run.status in WORKING
    last = max(send.scheduled_at, pub.scheduled_at or send.scheduled_at)
    if not (send.unknown or resend_to_come) and started > last + timing.search_time(ctx.functions.worker):
        ledger.close_unsent(conn, run, send)


def same_second(sent: datetime, listed: datetime | None) -> bool:
    return listed is not None and abs(sent - listed) < timing.SECOND


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))
