"""What webhooks are told. An event is a job for each webhook, stored in the transaction that causes it."""

from collections.abc import Sequence
from datetime import timedelta
from enum import StrEnum
from secrets import token_hex
from typing import Any

from pydantic_core import from_json
from sqlalchemy import Connection, select

from slotcast.jobs import queue
from slotcast.runs.notices import JOB_TYPES, job_key
from slotcast.store.database import storable
from slotcast.store.statements import Statement
from slotcast.store.states import WAITING, WORKING, PubStatus, RunStatus
from slotcast.store.tables import publications
from slotcast.support import clock
from slotcast.support.reasons import Code, Reason

JOB_TYPE = JOB_TYPES["webhook"]
ATTEMPTS = 5  # for a crash. A receiver that fails costs the job none
LAST_IN_LINE = 10**12  # a job's priority: no post waits for a webhook
AFTER_DIRECT = timedelta(seconds=10)  # for the other posts of its second to leave, and the network to tell the link

# All that an owner without webhooks pays for an event.
_WEBHOOKS = Statement("SELECT id, CAST(events AS TEXT) FROM webhooks WHERE owner_id = :owner")


class Event(StrEnum):
    PUBLISHED = "post.published"
    FAILED = "post.failed"
    NEEDS_REVIEW = "post.needs_review"


def run_moved(
    conn: Connection, owner: str, run_id: str, old: RunStatus, old_code: Code | None, new: RunStatus, why: Reason | None
) -> None:
    if new in WAITING:
        if old not in WAITING or Code.SENT_BACK in {old_code, why and why.code}:
            runs_changed(conn, owner, Event.NEEDS_REVIEW, [run_id], why)
    elif (
        old in WORKING and new in {RunStatus.FAILED, RunStatus.MISSED} and (ids := _wanting(conn, owner, Event.FAILED))
    ):
        # An account whose own post has failed was told of then.
        pubs = conn.execute(select(*publications.c["account", "status"]).filter_by(run_id=run_id)).all()
        unsent = [pub.account for pub in pubs if pub.status in {PubStatus.PENDING, PubStatus.SENDING}]
        if unsent or not any(pub.status == PubStatus.FAILED for pub in pubs):
            _enqueue(conn, owner, ids, Event.FAILED, why, {token_hex(8): {"runId": run_id, "accounts": unsent}})


def runs_changed(conn: Connection, owner: str, event: Event, run_ids: Sequence[str], why: Reason | None = None) -> None:
    if run_ids and (ids := _wanting(conn, owner, event)):
        _enqueue(conn, owner, ids, event, why, {token_hex(8): {"runId": run_id} for run_id in run_ids})


def post_ended(
    conn: Connection,
    owner: str,
    run_id: str,
    account: str,
    event: Event,
    why: Reason | None,
    post_id: str | None,
    direct: bool,
) -> None:
    """One account's post. If it is found published again, as after a restore, its event has the same id."""
    if ids := _wanting(conn, owner, event):
        in_part = why is not None and why.code == Code.CUT_SHORT
        key = f"{run_id}:{account}:{post_id}:{in_part}" if event == Event.PUBLISHED else token_hex(8)
        facts = {"runId": run_id, "accounts": [account]}
        _enqueue(conn, owner, ids, event, why, {key: facts}, AFTER_DIRECT if direct else timedelta())


def _wanting(conn: Connection, owner: str, event: Event) -> list[str]:
    return [id_ for id_, events in _WEBHOOKS.rows(conn, {"owner": owner}) if event in from_json(events)]


def _enqueue(
    conn: Connection,
    owner: str,
    webhook_ids: Sequence[str],
    event: Event,
    why: Reason | None,
    facts_by_key: dict[str, dict[str, Any]],
    delay: timedelta = timedelta(),
) -> None:
    same = {"event": event, "code": why and why.code, "reason": why and storable(why.text)}
    at = clock.now() + delay
    jobs = [
        queue.new_job(owner, JOB_TYPE, job_key("webhook", f"{id_}:{key}"), same | facts, id_, LAST_IN_LINE, at)
        for key, facts in facts_by_key.items()
        for id_ in webhook_ids
    ]
    queue.enqueue(conn, jobs, ATTEMPTS)
