"""What happens in the seconds before direct posts leave, for all that are due together and in few statements."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, exists, func, insert, literal, select, tuple_, update

from slotcast.accounts import connections, sessions
from slotcast.accounts.sessions import Session
from slotcast.context import Context
from slotcast.providers.networks.seam import Posted, Prepared
from slotcast.publish import direct_post, parts, timing
from slotcast.publish.parts import Part
from slotcast.store.states import PubStatus, SendState
from slotcast.store.tables import Instant, direct, events, holds, publications, runs, sends
from slotcast.store.tables.direct import direct_posts
from slotcast.support import clock
from slotcast.support.counting import batches
from slotcast.support.errors import SlotcastError

Ticket = tuple[int, str]  # with its send's id


@dataclass(frozen=True, eq=False)
class PartRequest:
    """All that one request needs, so that making it touches no database."""

    send_id: int
    ticket: str
    run_id: str
    at: datetime
    due: datetime  # the post's own time
    session: Session
    part: Part
    prepared: Prepared
    reply_to: Posted | None


def load(ctx: Context, tickets: Collection[Ticket]) -> list[PartRequest]:
    """Read and decrypt. A post that is no longer ready after all goes back to its job, which says why."""
    requests, keyring, now = [], ctx.keyring, clock.now()
    held, pub = direct_posts.c, publications.c
    query = select(direct_posts, sends.c.scheduled_at, sends.c.publication_id, pub.run_id, pub.account_id)
    query = query.join(sends, sends.c.id == held.send_id).join(publications, pub.id == sends.c.publication_id)
    for some in batches([send_id for send_id, _ in tickets]):
        with ctx.db.connect() as conn:
            rows = conn.execute(query.where(held.send_id.in_(some), held.leave_at.is_not(None))).all()
            chains = parts.of_each(conn, [row.publication_id for row in rows])
            owners, ids = {row.owner_id for row in rows}, {row.account_id for row in rows}
            found = connections.matching(
                conn, direct.connections.c.owner_id.in_(owners), direct.connections.c.id.in_(ids)
            )
            entries = sessions.sealed_secrets(conn, found)
        usable = {(each.owner_id, each.id): each for each in found if not each.obstacle}
        for row in (row for row in rows if (row.send_id, row.ticket) in tickets):
            connected, chain = usable.get((row.owner_id, row.account_id)), chains[row.publication_id]
            part = chain.next
            prepared = part and part.ready_for(max(row.leave_at, now))
            if part and prepared and connected and now <= min(row.deadline, row.leave_at + timing.STALE):
                try:
                    credential = sessions.credential_of(connected, keyring, entries)
                    session = Session(connected, credential, sessions.new_client(ctx, connected.platform))
                except SlotcastError:
                    pass
                else:
                    own = row.send_id, row.ticket, row.run_id, row.leave_at, row.scheduled_at
                    requests.append(PartRequest(*own, session, part, prepared, chain.parent_of(part)))
                    continue
            _send_back(ctx, row.run_id, row.send_id, row.ticket)
    return sorted(requests, key=lambda each: each.at)


def _send_back(ctx: Context, run_id: str, send_id: int, ticket: str) -> None:
    with direct_post.locked(ctx, run_id, send_id) as post:
        if post.held.ticket == ticket and post.held.leave_at:
            post.change(leave_at=None, ticket=None)
            post.start_job()


def mark_leaving(ctx: Context, requests: Sequence[PartRequest]) -> list[PartRequest]:
    """Commit that these may be leaving, and return those for which this process was the one to do so.

    It takes the lock that every withdrawal takes, and passes over a run that is locked: that one is offered again.
    """
    with ctx.db.transaction() as conn:
        return [each for some in batches(requests) for each in _mark(conn, ctx, some)]


def _mark(conn: Connection, ctx: Context, requests: Sequence[PartRequest]) -> Iterator[PartRequest]:
    held, now, limits = direct_posts.c, clock.now(), ctx.functions.worker
    free = select(runs.c.id).where(runs.c.id.in_({each.run_id for each in requests}), ~exists().select_from(holds))
    locked = set(conn.scalars(free.with_for_update(skip_locked=True)))
    valid = held.send_id.in_([each.send_id for each in requests]), held.leave_at.is_not(None)
    tickets = set(conn.scalars(select(held.ticket).where(*valid)))
    if not (mine := [each for each in requests if each.run_id in locked and each.ticket in tickets]):
        return
    latest = max(now, *(each.at for each in mine))
    ids, due = [each.send_id for each in mine], timing.answer_due(latest, limits)
    conn.execute(update(direct_posts).where(held.send_id.in_(ids)).values(leave_at=None))
    conn.execute(update(sends).where(sends.c.id.in_(ids)).values(state=SendState.LEAVING, looked_at=latest))
    part, pub_ids = direct.parts.c, [each.part.publication_id for each in mine]
    these = tuple_(part.publication_id, part.number).in_(
        [(each.part.publication_id, each.part.number) for each in mine]
    )
    conn.execute(
        update(direct.parts)
        .where(part.publication_id.in_(pub_ids), these)
        .values(
            first_sent_at=func.coalesce(part.first_sent_at, literal(now, Instant)),
            last_sent_at=latest + timing.longest_stall(limits),
        )
    )
    later = runs.c.check_at.is_(None) | (runs.c.check_at > due)
    conn.execute(update(runs).where(runs.c.id.in_({each.run_id for each in mine}), later).values(check_at=due))
    _show_as_sending(conn, pub_ids)
    yield from mine


def _show_as_sending(conn: Connection, publication_ids: Sequence[int]) -> None:
    pub = publications.c
    starting = update(publications).where(pub.id.in_(publication_ids), pub.status == PubStatus.SCHEDULED)
    moved = starting.values(status=PubStatus.SENDING, reason=None, code=None, target=None)
    if rows := conn.execute(moved.returning(pub.owner_id, pub.run_id, pub.account)).all():
        notes = [{"owner_id": row.owner_id, "run_id": row.run_id, "text": f"{row.account} sending"} for row in rows]
        conn.execute(insert(events).values(at=clock.now(), actor=conn.info["actor"]), notes)
