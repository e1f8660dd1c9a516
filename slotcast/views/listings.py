"""Lists of runs, jobs and notices."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from pydantic import Field
from sqlalchemy import Connection, Row, Table, func, select

from slotcast.accounts.reach import Reach
from slotcast.context import Context, Role, needs
from slotcast.publish import ledger
from slotcast.runs import work
from slotcast.runs.notices import text_of
from slotcast.runs.records import Run
from slotcast.schemas.views import Advised, Sentence, StoredReason, Time, View
from slotcast.store.states import WORKING, JobStatus, PubStatus, RunStatus, SendState
from slotcast.store.tables import automation_accounts, events, jobs, notices, publications, runs, sends
from slotcast.support.advice import Note, Step
from slotcast.support.counting import batches
from slotcast.support.errors import ConflictError, NotFoundError
from slotcast.support.reasons import Code

if TYPE_CHECKING:
    from slotcast.accounts.directory import Directory

BATCH = 1000
SHORTEST_PREFIX = 4
LINGERS = "Still at PostFast, so it may go out. The worker keeps trying to delete it."


class Publication(Advised):
    id: int
    run_id: str
    account: str
    account_id: str
    status: PubStatus
    code: str | None
    target: str | None
    reason: StoredReason
    post_id: str | None
    scheduled_at: Time | None
    published_at: Time | None
    platform_post_id: str | None
    url: str | None
    sent_text: str | None = Field(default=None, description="What went out, if it was too late to withdraw or change")


class RunSummary(Advised):
    id: str
    automation_id: str | None
    account: str | None
    kind: str
    slot: Time | None
    scheduled_for: Time | None
    status: RunStatus
    code: str | None
    target: str | None
    reason: StoredReason
    approved_at: Time | None
    created_at: Time
    publications: list[Publication]


class Event(View):
    at: Time
    text: str
    actor: str | None


class Job(Advised):
    id: str
    type: str
    status: JobStatus
    dedupe_key: str
    payload: dict[str, Any]
    subject: str | None = Field(description="The id of its run or notice")
    attempts: int
    max_attempts: int
    waits: int
    priority: int
    available_at: Time
    leased_by: str | None
    leased_until: Time | None
    code: str | None
    target: str | None
    last_error: StoredReason
    created_at: Time
    finished_at: Time | None


class Alert(Advised):
    id: str
    kind: str
    run_id: str | None
    text: Sentence
    created_at: Time
    sent_at: Time | None


def find_run(conn: Connection, owner: str, ref: str) -> Run:
    return Run._make(_by_prefix(conn, runs, owner, ref))


def find_job(conn: Connection, owner: str, ref: str) -> Row[Any]:
    return _by_prefix(conn, jobs, owner, ref)


def list_runs(
    ctx: Context, automation_id: str | None = None, status: str | None = None, limit: int | None = None, offset: int = 0
) -> list[RunSummary]:
    """Those without a date first, then the latest first."""
    query = select(*(column for column in runs.c if column.name in RunSummary.model_fields)).where(
        runs.c.owner_id == ctx.owner
    )
    if automation_id:
        query = query.where(runs.c.automation_id == automation_id)
    if status:
        query = query.where(runs.c.status == status)
    query = query.order_by(runs.c.scheduled_for.desc().nulls_first(), runs.c.id).limit(limit).offset(offset)
    with ctx.db.connect() as conn:
        rows = conn.execute(query.where(Reach(conn, ctx).runs)).all()
        pubs = publications_of(conn, [row.id for row in rows])
    return [RunSummary(**row._asdict() | {"account": row.account or None}, publications=pubs[row.id]) for row in rows]


def publications_of(conn: Connection, run_ids: Sequence[str]) -> dict[str, list[Publication]]:
    found = defaultdict(list)
    stray = (sends.c.publication_id == publications.c.id) & (sends.c.state == SendState.LIVE) & ~sends.c.wanted
    strays = select(func.count()).where(stray).scalar_subquery().label("strays")
    its_post = (sends.c.publication_id == publications.c.id) & (sends.c.post_id == publications.c.post_id)
    too_late = its_post & (publications.c.code == Code.WITHDRAWN_TOO_LATE)
    sent_text = select(sends.c.text).where(too_late).scalar_subquery().label("sent_text")
    for batch in batches(run_ids, BATCH):
        own = select(publications, strays, sent_text).where(publications.c.run_id.in_(batch))
        for row in conn.execute(own.order_by(publications.c.id)):
            found[row.run_id].append(pub := Publication.model_validate(row))
            if row.strays and row.status == "withdrawn":
                pub.reason, pub.code = LINGERS, Code.NOT_WITHDRAWN
    return found


def lingers(pubs: Iterable[Publication]) -> bool:
    return any(pub.code == Code.NOT_WITHDRAWN for pub in pubs)


def sent_instead(pubs: Iterable[Publication], text: str) -> str | None:
    """The earlier text that went out, if no account has the run's present one."""
    sent = [pub.sent_text or text for pub in pubs if pub.status in ledger.HANDED_OVER]
    return sent[0] if sent and text not in sent else None


def posting_at(run: Run, pubs: Iterable[Publication]) -> datetime | None:
    """The time that it was handed over for, which a late post does not share with its slot."""
    times = [pub.scheduled_at for pub in pubs if pub.scheduled_at and pub.status in ledger.HANDED_OVER]
    return min(times, default=run.scheduled_for)


def delays(conn: Connection, found: Iterable[Run]) -> dict[str, str]:
    """By run id, what last held up each run that the worker still has."""
    ids = [work.job_of(run).id for run in found if run.status in WORKING]
    held_up = select(jobs.c.subject, jobs.c.last_error).where(jobs.c.last_error.is_not(None))
    rows = (row for batch in batches(ids, BATCH) for row in conn.execute(held_up.where(jobs.c.id.in_(batch))))
    return {run_id: f"Held up, and Slotcast keeps trying. {error}" for run_id, error in rows}


def accounts_of(conn: Connection, owner: str, known: "Directory", ids: Iterable[str]) -> dict[str, list[str]]:
    """The names of the accounts of each of these automations."""
    links, found = automation_accounts.c, defaultdict(list)
    names = {spelling: account.name for account in known.accounts for spelling in account.spellings}
    own = select(links.automation_id, links.account).where(links.owner_id == owner)
    for batch in batches(sorted(set(ids)), BATCH):
        for id_, account in conn.execute(own.where(links.automation_id.in_(batch))):
            found[id_].append(names.get(account, account))
    return found


def timeline(conn: Connection, run: Run) -> list[Event]:
    rows = conn.execute(select(*events.c["at", "text", "actor"]).where(events.c.run_id == run.id).order_by(events.c.id))
    return [Event(at=run.created_at, text="created", actor=None), *map(Event.model_validate, rows)]


@needs(Role.VIEWER, everywhere=True)
def list_jobs(ctx: Context, status: str | None = None, limit: int | None = None, offset: int = 0) -> list[Job]:
    query = select(jobs).where(jobs.c.owner_id == ctx.owner, *([jobs.c.status == status] if status else []))
    with ctx.db.connect() as conn:
        rows = conn.execute(query.order_by(jobs.c.created_at.desc(), jobs.c.id).limit(limit).offset(offset))
        return list(map(Job.model_validate, rows))


@needs(Role.VIEWER, everywhere=True)
def list_notices(ctx: Context, limit: int | None = None, offset: int = 0) -> list[Alert]:
    query = select(notices).where(notices.c.owner_id == ctx.owner).order_by(notices.c.created_at.desc(), notices.c.id)
    return [Alert(**row._asdict() | {"text": text_of(row)}) for row in ctx.db.rows(query.limit(limit).offset(offset))]


def _by_prefix(conn: Connection, table: Table, owner: str, ref: str) -> Row[Any]:
    noun, start = table.name.removesuffix("s"), ref.strip().lower()
    rows: Sequence[Row[Any]] = []
    if len(start) >= SHORTEST_PREFIX and start.isascii() and start.isalnum():
        # The owner is compared as an expression, which keeps the planner on the id's index.
        matching = select(table).where(table.c.id >= start, table.c.id < start + "~", table.c.owner_id + "" == owner)
        rows = conn.execute(matching.limit(2)).all()
    if not rows:
        raise NotFoundError(Note(f"There is no {noun} {ref!r}.", Step.RUNS() if table is runs else Step.JOBS()))
    if len(rows) > 1:
        raise ConflictError(f"Several {table.name} start with {ref}. Give more of the id.")
    return rows[0]
