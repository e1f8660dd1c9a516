"""Runs, jobs and notices, in the shape that `--json` prints."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, Row, Table, func, select

from slotcast.context import Context
from slotcast.runs.records import Run
from slotcast.store.rows import plain
from slotcast.store.states import SendState
from slotcast.store.tables import automation_accounts, events, jobs, notices, publications, runs, sends
from slotcast.support.counting import batches
from slotcast.support.errors import ConflictError, NotFoundError
from slotcast.support.reasons import Code

if TYPE_CHECKING:
    from slotcast.accounts.directory import Directory

BATCH = 1000
SHORTEST_PREFIX = 4
RUN_FIELDS = (
    "id",
    "automation_id",
    "account",
    "kind",
    "slot",
    "scheduled_for",
    "status",
    "reason",
    "code",
    "approved_at",
)
LINGERS = "Still at PostFast, so it may go out. The worker keeps trying to delete it."


def find_run(conn: Connection, owner: str, ref: str) -> Run:
    return Run._make(_by_prefix(conn, runs, owner, ref))


def find_job(conn: Connection, owner: str, ref: str) -> Row[Any]:
    return _by_prefix(conn, jobs, owner, ref)


def list_runs(
    ctx: Context, automation_id: str | None = None, status: str | None = None, limit: int | None = None, offset: int = 0
) -> list[dict[str, Any]]:
    """Those without a date first, then the latest first."""
    query = select(*(runs.c[name] for name in RUN_FIELDS), runs.c.created_at).where(runs.c.owner_id == ctx.owner)
    if automation_id:
        query = query.where(runs.c.automation_id == automation_id)
    if status:
        query = query.where(runs.c.status == status)
    query = query.order_by(runs.c.scheduled_for.desc().nulls_first(), runs.c.id).limit(limit).offset(offset)
    with ctx.db.connect() as conn:
        rows = conn.execute(query).all()
        pubs = publications_of(conn, [row.id for row in rows])
    return [plain(row._mapping) | {"account": row.account or None, "publications": pubs[row.id]} for row in rows]


def publications_of(conn: Connection, run_ids: Sequence[str]) -> dict[str, list[dict[str, Any]]]:
    found = defaultdict(list)
    stray = (sends.c.publication_id == publications.c.id) & (sends.c.state == SendState.LIVE) & ~sends.c.wanted
    strays = select(func.count()).where(stray).scalar_subquery().label("strays")
    for batch in batches(run_ids, BATCH):
        own = select(publications, strays).where(publications.c.run_id.in_(batch))
        for row in conn.execute(own.order_by(publications.c.id)):
            lingers = (
                {"reason": LINGERS, "code": Code.NOT_WITHDRAWN} if row.strays and row.status == "withdrawn" else {}
            )
            found[row.run_id].append(plain(row._mapping) | lingers)
    return found


def accounts_of(conn: Connection, owner: str, known: "Directory", ids: Iterable[str]) -> dict[str, list[str]]:
    """The names of the accounts of each of these automations."""
    links, found = automation_accounts.c, defaultdict(list)
    names = {spelling: account.name for account in known.accounts for spelling in account.spellings}
    own = select(links.automation_id, links.account).where(links.owner_id == owner)
    for batch in batches(sorted(set(ids)), BATCH):
        for id_, account in conn.execute(own.where(links.automation_id.in_(batch))):
            found[id_].append(names.get(account, account))
    return found


def timeline(conn: Connection, run: Run) -> list[dict[str, Any]]:
    rows = conn.execute(select(*events.c["at", "text", "actor"]).where(events.c.run_id == run.id).order_by(events.c.id))
    return [plain({"at": run.created_at, "text": "created", "actor": None}), *(plain(row._mapping) for row in rows)]


def list_jobs(
    ctx: Context, status: str | None = None, limit: int | None = None, offset: int = 0
) -> list[dict[str, Any]]:
    query = select(jobs).where(jobs.c.owner_id == ctx.owner, *([jobs.c.status == status] if status else []))
    with ctx.db.connect() as conn:
        rows = conn.execute(query.order_by(jobs.c.created_at.desc(), jobs.c.id).limit(limit).offset(offset))
        return [plain(row._mapping) for row in rows]


def list_notices(ctx: Context, limit: int | None = None, offset: int = 0) -> list[dict[str, Any]]:
    query = select(notices).where(notices.c.owner_id == ctx.owner).order_by(notices.c.created_at.desc(), notices.c.id)
    with ctx.db.connect() as conn:
        return [plain(row._mapping) for row in conn.execute(query.limit(limit).offset(offset))]


def _by_prefix(conn: Connection, table: Table, owner: str, ref: str) -> Row[Any]:
    noun, start = table.name.removesuffix("s"), ref.strip().lower()
    rows: Sequence[Row[Any]] = []
    if len(start) >= SHORTEST_PREFIX and start.isascii() and start.isalnum():
        # The owner is compared as an expression, which keeps the planner on the id's index.
        matching = select(table).where(table.c.id >= start, table.c.id < start + "~", table.c.owner_id + "" == owner)
        rows = conn.execute(matching.limit(2)).all()
    if not rows:
        raise NotFoundError(f"There is no {noun} {ref!r}. `slotcast {table.name} list` shows them.")
    if len(rows) > 1:
        raise ConflictError(f"Several {table.name} start with {ref}. Give more of the id.")
    return rows[0]
