"""Publications and their sends: the record of what may exist outside. The caller holds the run's lock."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, insert, select, update

from slotcast.accounts.connections import is_direct
from slotcast.accounts.directory import Account, Directory
from slotcast.context import Context
from slotcast.jobs import queue
from slotcast.runs import notices, records, work
from slotcast.runs.records import Run
from slotcast.runs.webhook_events import Event, post_ended
from slotcast.store.database import reason_columns
from slotcast.store.states import PubStatus, SendState, require_move
from slotcast.store.tables import publications, runs, sends
from slotcast.store.tables.direct import direct_posts, parts
from slotcast.support import clock
from slotcast.support.counting import batches
from slotcast.support.reasons import Code, Reason

UNSENT = (PubStatus.PENDING, PubStatus.SENDING)
STOPPABLE = (*UNSENT, PubStatus.SCHEDULED)
UNDER_WAY = (SendState.HELD, SendState.LEAVING)
HANDED_OVER = (PubStatus.SCHEDULED, PubStatus.PUBLISHED)
ACCOUNT_PAUSED = Reason(Code.ACCOUNT_PAUSED, "The account is paused.")
ACCOUNT_REMOVED = Reason(Code.ACCOUNT_REMOVED, "The automation no longer names this account.")
TOO_LATE = Reason(Code.WITHDRAWN_TOO_LATE, "It was too late to withdraw it.")
WRITTEN_OFF = Reason(Code.DROPPED, "It failed, though it may be out, and a person set it aside.")
UNCONFIRMED = "unconfirmed"  # in place of the id of a direct post that may be public
_DOUBTS = (Code.UNCONFIRMED, Code.MAYBE_OUT)
LOOKS_BEFORE_RESEND = 2  # the first request may be slow, or not listed yet


class Publication(NamedTuple):
    id: int
    owner_id: str
    run_id: str
    account_id: str
    account: str
    status: PubStatus
    reason: str | None
    post_id: str | None
    scheduled_at: datetime | None
    published_at: datetime | None
    platform_post_id: str | None
    code: Code | None
    target: str | None
    url: str | None
    off_schedule: bool

    @property
    def why(self) -> Reason | None:
        return Reason(self.code, self.reason or "", self.target) if self.code else None

    @property
    def reached_postfast(self) -> bool:
        """A failed post that PostFast once held may yet be public, so only a person sends it again."""
        return self.status in HANDED_OVER or (self.status == PubStatus.FAILED and self.post_id is not None)

    @property
    def may_be_out(self) -> bool:
        """It failed, but not in a way that rules out that it is public."""
        return self.status == PubStatus.FAILED and (self.post_id is not None or self.code in _DOUBTS)

    @property
    def marked(self) -> bool:
        """It counts as published only because a person marked it so."""
        return self.status == PubStatus.PUBLISHED and self.code in {Code.BY_HAND, Code.FOUND_OUT} and not self.post_id

    @property
    def refused(self) -> bool:
        """It failed and is certainly not out."""
        return self.status == PubStatus.FAILED and not self.may_be_out

    @property
    def begun(self) -> bool:
        """Its first part is out, whatever has become of the rest."""
        return self.published_at is not None

    @property
    def stopped(self) -> bool:
        """A thread that was cut short, and whose rest a person can still have sent."""
        return self.status == PubStatus.PUBLISHED and self.code == Code.CUT_SHORT

    @property
    def on_its_way(self) -> bool:
        return self.status in {PubStatus.SENDING, PubStatus.SCHEDULED}

    @property
    def out(self) -> bool:
        """Published, or past its time at PostFast. A post that Slotcast still holds whole is never out."""
        if is_direct(self.account_id) and (self.begun or self.status == PubStatus.SCHEDULED):
            return self.begun
        due = self.scheduled_at is not None and self.scheduled_at <= clock.now()
        return self.status == PubStatus.PUBLISHED or (
            due and (self.reached_postfast or self.status == PubStatus.SENDING)
        )


class Send(NamedTuple):
    id: int
    owner_id: str
    publication_id: int
    state: SendState
    wanted: bool
    scheduled_at: datetime
    text: str
    media_keys: list[str]
    post_id: str | None
    looks: int
    looked_at: datetime
    doubt_until: datetime | None
    published_at: datetime | None

    @property
    def direct(self) -> bool:
        return self.state in {SendState.HELD, SendState.LEAVING, SendState.ASKED}

    @property
    def short_notice(self) -> bool:
        """Its post could go out before the search for it ends."""
        return self.doubt_until is not None and self.doubt_until > self.scheduled_at

    @property
    def unknown(self) -> bool:
        """Whether it has to be accounted for before anything is sent in its place."""
        if self.state != SendState.OPEN:
            return self.state in {SendState.LEAVING, SendState.ASKED}
        in_doubt = self.doubt_until is not None and self.looked_at < self.doubt_until
        return self.looks < LOOKS_BEFORE_RESEND or (in_doubt and (self.wanted or self.short_notice))

    @property
    def kept(self) -> bool:
        return self.state == SendState.LIVE and self.wanted

    @property
    def stray(self) -> bool:
        return self.state == SendState.LIVE and not self.wanted


# Built once: every step of a post uses these, and building a query costs more than running it.
_PUBLICATION = select(publications).where(publications.c.id == bindparam("id"))
_PUBLICATIONS = select(publications).where(publications.c.run_id == bindparam("run_id")).order_by(publications.c.id)
_SEND = select(sends).where(sends.c.id == bindparam("id"))
_KNOWN = select(sends.c.post_id).where(sends.c.owner_id == bindparam("owner"), sends.c.post_id.in_(bindparam("ids")))
_ADD_SEND = insert(sends).returning(sends)
_ADD_PUBLICATION = insert(publications).returning(publications)
_CHANGE_SENDS = update(sends).where(sends.c.publication_id == bindparam("which"))
_CHANGE_SEND = update(sends).where(sends.c.id == bindparam("which"))
_CHANGE_PUBLICATION = update(publications).where(publications.c.id == bindparam("which"))
_SENDS = (
    select(sends)
    .join(publications, publications.c.id == sends.c.publication_id)
    .where(publications.c.run_id == bindparam("run_id"), sends.c.state != SendState.CLOSED)
    .order_by(sends.c.id)
)


def publications_of(conn: Connection, run_id: str) -> list[Publication]:
    return [Publication(*row) for row in conn.execute(_PUBLICATIONS, {"run_id": run_id})]


def of_runs(conn: Connection, run_ids: Sequence[str]) -> tuple[dict[str, list[Publication]], dict[str, list[Send]]]:
    """`publications_of` and `sends_of` for many runs, by run id."""
    pubs, unclosed = defaultdict[str, list[Publication]](list), defaultdict[str, list[Send]](list)
    own = (sends.c.publication_id == publications.c.id) & (sends.c.state != SendState.CLOSED)
    both, split = select(publications, sends).outerjoin(sends, own).order_by(publications.c.id), len(publications.c)
    for some in batches(run_ids):
        for row in conn.execute(both.where(publications.c.run_id.in_(some))):
            if (pub := Publication(*row[:split])) not in pubs[pub.run_id][-1:]:
                pubs[pub.run_id].append(pub)
            if row[split] is not None:
                unclosed[pub.run_id].append(Send(*row[split:]))
    return pubs, unclosed


def runs_out(conn: Connection, run_ids: Sequence[str]) -> set[str]:
    """Those of the runs that have a post out."""
    queries = (select(publications).where(publications.c.run_id.in_(some)) for some in batches(run_ids))
    return {row.run_id for query in queries for row in conn.execute(query) if Publication(*row).out}


def lingering(conn: Connection, owner: str, *where: ColumnElement[bool]) -> list[tuple[Publication, Send]]:
    """The posts that have to be deleted and that PostFast has, or may have, nearest first."""
    found = select(publications, sends).join_from(publications, sends, publications.c.id == sends.c.publication_id)
    unwanted = ~sends.c.wanted, sends.c.state.in_([SendState.OPEN, SendState.LIVE])
    found = found.where(publications.c.run_id.in_(records.unsettled(owner)), *unwanted)
    rows, split = conn.execute(found.where(*where).order_by(sends.c.scheduled_at, sends.c.id)), len(publications.c)
    return [(Publication(*row[:split]), Send(*row[split:])) for row in rows]


def lingering_runs(conn: Connection, owner: str) -> list[str]:
    """The runs with a post that PostFast certainly has and that has to be deleted, nearest first."""
    return list(dict.fromkeys(pub.run_id for pub, send in lingering(conn, owner) if send.stray))


def of_automations(ids: Sequence[str]) -> ColumnElement[bool]:
    """Narrows `lingering` to the posts of these automations."""
    own = runs.c.id == publications.c.run_id, runs.c.automation_id.in_(ids)
    return select(runs.c.id).where(*own).exists()


def publication(conn: Connection, id_: int) -> Publication:
    return Publication(*conn.execute(_PUBLICATION, {"id": id_}).one())


def sends_of(conn: Connection, run_id: str) -> list[Send]:
    """The run's sends that are not closed, oldest first."""
    return [Send(*row) for row in conn.execute(_SENDS, {"run_id": run_id})]


def send(conn: Connection, id_: int) -> Send:
    return Send(*conn.execute(_SEND, {"id": id_}).one())


def known_posts(conn: Connection, owner: str, post_ids: Sequence[str]) -> set[str]:
    """Those of PostFast's posts that are tied to a send of the owner."""
    return {id_ for some in batches(post_ids) for id_ in conn.scalars(_KNOWN, {"owner": owner, "ids": some})}


def add_send(conn: Connection, **values: Any) -> Send:
    return Send._make(conn.execute(_ADD_SEND, values).one())


def open_send(
    conn: Connection,
    run: Run,
    pub: Publication,
    state: SendState,
    at: datetime,
    text: str,
    media_keys: Sequence[str],
    **values: Any,
) -> Send:
    """A request that is about to leave (`open`), or one that Slotcast keeps until its time (`held`)."""
    move(conn, run, pub, PubStatus.SCHEDULED if state == SendState.HELD else PubStatus.SENDING, scheduled_at=at)
    request = {"scheduled_at": at, "text": text, "media_keys": list(media_keys), "looked_at": clock.now()}
    return add_send(conn, owner_id=pub.owner_id, publication_id=pub.id, state=state, wanted=True, **request, **values)


def change_send(conn: Connection, which: Send, **values: Any) -> None:
    conn.execute(_CHANGE_SEND, {"which": which.id, **values})


def unwant(conn: Connection, publication_id: int) -> None:
    """Mark the publication's sends as unwanted. A held direct post ends at once, and any other needs a follow-up."""
    conn.execute(_CHANGE_SENDS, {"which": publication_id, "wanted": False})
    if is_direct(publication(conn, publication_id).account_id):
        closing = _CHANGE_SENDS.where(sends.c.state == SendState.HELD).values(state=SendState.CLOSED)
        for held in conn.execute(closing.returning(sends), {"which": publication_id}).all():
            conn.execute(update(direct_posts).filter_by(send_id=held.id).values(leave_at=None, ticket=None))
            queue.cancel(conn, queue.job_id(held.owner_id, work.publish_key(held.id)))


def move(
    conn: Connection, run: Run, pub: Publication, status: PubStatus, reason: Reason | None = None, **values: Any
) -> None:
    require_move(pub.status, status)
    why = reason_columns(reason)
    if "scheduled_at" in values:
        values["off_schedule"] = run.scheduled_for not in {None, values["scheduled_at"]}
    conn.execute(_CHANGE_PUBLICATION, {"which": pub.id, "status": status, **why, **values})
    if (status, why["reason"]) != (pub.status, pub.reason):
        records.note(conn, run, f"{pub.account} {status}" + (f": {reason.text}" if reason else ""))
    out = status == PubStatus.PUBLISHED != pub.status
    if out or (status == PubStatus.FAILED and pub.status in STOPPABLE):
        event, post_id = Event.PUBLISHED if out else Event.FAILED, values.get("post_id")
        post_ended(conn, run.owner_id, run.id, pub.account, event, reason, post_id, is_direct(pub.account_id))


def withdraw(conn: Connection, run: Run, pubs: Iterable[Publication], reason: Reason) -> list[Publication]:
    """Stop these from going out, and return those that PostFast may hold. A follow-up deletes them there.

    One that may be out stays failed, since a withdrawn one is sent when its run next starts.
    """
    stopped = [pub for pub in pubs if pub.status in STOPPABLE or (pub.status == PubStatus.FAILED and not pub.post_id)]
    at_postfast = {each.publication_id for each in sends_of(conn, run.id)} if stopped else set()
    for pub in stopped:
        unwant(conn, pub.id)
        if pub.may_be_out:
            continue
        if pub.begun:
            move(conn, run, pub, PubStatus.PUBLISHED, cut_short(conn, pub), post_id=pub.platform_post_id or UNCONFIRMED)
        else:
            move(conn, run, pub, PubStatus.WITHDRAWN, reason, post_id=None)
    return [pub for pub in stopped if pub.id in at_postfast and not pub.may_be_out]


def write_off(conn: Connection, run: Run, pubs: Iterable[Publication]) -> list[str]:
    """On a person's word, take those that may be out as not out. Returns what that person has to be told."""
    asked = {each.publication_id for each in sends_of(conn, run.id) if each.state == SendState.ASKED}
    doubted = [pub for pub in pubs if pub.may_be_out and pub.id not in asked]
    for pub in doubted:
        unwant(conn, pub.id)
        move(conn, run, pub, PubStatus.WITHDRAWN, WRITTEN_OFF, post_id=None)
    return [f"The earlier post to {pub.account} may be out all the same, so look at that account." for pub in doubted]


def progress(conn: Connection, pub: Publication) -> str:
    """How much of a thread is out."""
    rows = conn.execute(select(parts.c.content, parts.c.posted).filter_by(publication_id=pub.id))
    out = [row.posted is not None for row in rows if not row.content.get("first_comment")]
    return f"{sum(out)} of its {len(out)} parts {'is' if sum(out) == 1 else 'are'} out."


def cut_short(conn: Connection, pub: Publication) -> Reason:
    return Reason(Code.CUT_SHORT, f"The thread was stopped: {progress(conn, pub)}")


def take_back_stops(conn: Connection, run: Run, pubs: Iterable[Publication]) -> None:
    """A thread that was stopped counts as one that broke off, so that trying again goes on from its missing part."""
    for pub in pubs:
        if pub.stopped:
            move(conn, run, pub, PubStatus.FAILED, cut_short(conn, pub), post_id=None)


def open_for(
    conn: Connection, run: Run, targets: Collection[Account], known: Directory, left_out: Mapping[str, Reason] = {}
) -> None:
    """Give each target a publication: pending, unless it is on its way already or the account is paused or left out."""
    existing = {pub.account_id: pub for pub in publications_of(conn, run.id)}
    # A reconnect can give an account a new id, under which it must not get the post a second time.
    ids = {account.id for account in targets}
    others = (pub for pub in existing.values() if pub.account_id not in ids and pub.out)
    served = {pub.account.lower(): pub for pub in others if pub.reached_postfast or is_direct(pub.account_id)}
    for account in targets:
        if account.id not in existing and (twin := served.pop(account.name.lower(), None)):
            del existing[twin.account_id]
            continue
        reason = ACCOUNT_PAUSED if known.is_paused(account) else left_out.get(account.id)
        status = PubStatus.WITHDRAWN if reason else PubStatus.PENDING
        if (pub := existing.pop(account.id, None)) is None:
            _add_publication(conn, run, account, status, reason)
        elif pub.status == PubStatus.WITHDRAWN:
            move(conn, run, pub, status, reason)
        elif pub.status == PubStatus.PENDING and reason:  # it had failed before its account was paused
            withdraw(conn, run, [pub], reason)
    withdraw(conn, run, existing.values(), ACCOUNT_REMOVED)


def publication_for(conn: Connection, run: Run, account: Account) -> Publication:
    """The run's publication on this account, added as pending if it has none."""
    if found := [pub for pub in publications_of(conn, run.id) if pub.account_id == account.id]:
        return found[0]
    return _add_publication(conn, run, account, PubStatus.PENDING, None)


def _add_publication(
    conn: Connection, run: Run, account: Account, status: PubStatus, reason: Reason | None
) -> Publication:
    new = {"owner_id": run.owner_id, "run_id": run.id, "account_id": account.id, "account": account.name}
    return Publication._make(conn.execute(_ADD_PUBLICATION, {"status": status, **reason_columns(reason), **new}).one())


def reopen_refused(conn: Connection, run: Run) -> None:
    """Let the posts that are certainly not out be tried again."""
    for pub in publications_of(conn, run.id):
        if pub.refused:
            move(conn, run, pub, PubStatus.PENDING)


def comment_failed(
    conn: Connection, ctx: Context, run: Run, pub: Publication, trouble: str, comment: str | None
) -> None:
    reason = Reason(Code.COMMENT_FAILED, f"Its first comment is not confirmed. {trouble}")
    text = f"The post to {pub.account} ({run.label}) is out. {reason.text}\nIf it is missing, add it by hand:"
    if notices.alert(conn, ctx, f"comment:{run.id}:{pub.id}", f"{text}\n{comment or ''}", run.id):
        move(conn, run, pub, PubStatus.PUBLISHED, reason)


def close_unsent(conn: Connection, run: Run, which: Send) -> None:
    """The request made no post."""
    conn.execute(
        update(sends).where(sends.c.id == which.id, sends.c.state == SendState.OPEN).values(state=SendState.CLOSED)
    )
    pub = publication(conn, which.publication_id)
    if pub.status == PubStatus.SENDING and not any(each.publication_id == pub.id for each in sends_of(conn, run.id)):
        move(conn, run, pub, PubStatus.PENDING)
