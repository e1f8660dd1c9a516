"""Each automation keeps its own history of scripts, so a copy under a new id would post every one of them again."""

from datetime import datetime, timedelta
from hashlib import sha256
from typing import Any

from sqlalchemy import BigInteger, Connection, bindparam, cast, func, select

from slotcast import clock
from slotcast.errors import PermanentError
from slotcast.publish.ledger import Publication
from slotcast.runs.records import Run
from slotcast.store import automations
from slotcast.store.tables import events, publications, runs, sends

REPEAT = "It would repeat a post"
WORDS = ("slides", "caption", "posts")

_SAME_TEXT = (
    select(runs.c.automation_id, runs.c.slot, runs.c.content, sends.c.scheduled_at)
    .select_from(publications)
    .join(sends, sends.c.publication_id == publications.c.id)
    .join(runs, runs.c.id == publications.c.run_id)
    .where(
        publications.c.owner_id == bindparam("owner"),
        publications.c.account_id == bindparam("account_id"),
        publications.c.post_id.is_not(None) | (sends.c.state != "closed"),  # it is out, or could still go out
        sends.c.text == bindparam("text"),
        runs.c.automation_id != bindparam("automation_id"),
    )
)


def refuse_repeat(conn: Connection, run: Run, pub: Publication, text: str) -> None:
    """Refuse a script that another automation gives this account. Call it in the transaction that records the send."""
    resend = pub.status == "sending"  # it came first, and its open request has kept every twin away since
    if resend or run.automation_id is None or not _is_script(run):
        return
    _take_turn(conn, run.owner_id, pub.account_id, text)
    same = {"owner": run.owner_id, "account_id": pub.account_id, "text": text, "automation_id": run.automation_id}
    twins = [other for other in conn.execute(_SAME_TEXT, same) if _words(other.content) == _words(run.content)]
    twin = next((other for other in twins if _too_soon(conn, run, other.slot or other.scheduled_at)), None)
    if twin and not _is_meant(conn, run):
        raise PermanentError(
            f"{REPEAT} of {twin.automation_id}, which gives this account the same words at "
            f"{clock.show(twin.scheduled_at)}. Change the script, or pause one of the two automations. "
            f"If you mean to post it twice, run `slotcast runs approve {run.id}`."
        )


def _is_script(run: Run) -> bool:
    source = (run.content or {}).get("source") or {}
    return bool(source) and not any(source.get(name) for name in ("hook", "article", "angle"))


def _words(content: dict[str, Any] | None) -> list[Any]:
    return [(content or {}).get(name) for name in WORDS]


def _take_turn(conn: Connection, *subject: str) -> None:
    """Twins share a slot, so two workers reach them together. On SQLite, a transaction is the only writer already."""
    if conn.dialect.name == "postgresql":
        number = int.from_bytes(sha256(repr(subject).encode()).digest()[:8], signed=True)
        conn.execute(select(func.pg_advisory_xact_lock(cast(number, BigInteger))))


def _too_soon(conn: Connection, run: Run, slot: datetime) -> bool:
    """An automation that recycles may repeat another's script as soon as its own, but never in the same slot."""
    days = automations.get(conn, run.owner_id, run.automation_id).automation.recycle_after_days
    apart = abs((run.slot or clock.now()) - slot)
    # An hour is forgiven, for a stretch in which the clocks went forward.
    return days is None or not apart or apart < timedelta(days=days, hours=-1)


def _is_meant(conn: Connection, run: Run) -> bool:
    """Whether a person approved the run after it was refused. An earlier approval knew nothing of the repeat."""
    if run.approved_at is None:
        return False
    refused = events.c.run_id == run.id, events.c.at <= run.approved_at, events.c.text.contains(REPEAT)
    return conn.scalar(select(events.c.id).where(*refused).limit(1)) is not None
