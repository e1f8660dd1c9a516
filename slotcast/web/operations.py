"""What machines call: the functions, Telegram's webhook, the health check and the metrics. None needs a sign-in."""

import logging
from collections import Counter
from collections.abc import Callable
from hashlib import sha256
from hmac import compare_digest
from typing import Annotated

from fastapi import APIRouter, Depends, Header, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from slotcast.context import Context
from slotcast.diagnosis.metrics import Metrics
from slotcast.notify import disk
from slotcast.scheduler.passes import run_pass
from slotcast.store import holds, last_runs
from slotcast.store.database import DatabaseFull, DatabaseUnavailable
from slotcast.store.tables import DEFAULT_OWNER
from slotcast.support import settings
from slotcast.support.errors import SlotcastError
from slotcast.support.functions import LARGEST, Function
from slotcast.web.deps import install
from slotcast.worker.loop import Worker

log = logging.getLogger(__name__)
router = APIRouter(include_in_schema=False)


def _operator(request: Request) -> Context:
    ctx = install(request)
    if not ctx.settings.cron_secret:
        raise HTTPException(403, "CRON_SECRET is not set, so this address is switched off.")
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    # Digests have one length, so not even that of the secret shows in the timing.
    digests = [sha256(secret.encode()).digest() for secret in (given.strip(), ctx.settings.cron_secret)]
    if not (compare_digest(*digests) and scheme.lower() == "bearer"):
        raise HTTPException(401, "Send Authorization: Bearer with CRON_SECRET.", {"WWW-Authenticate": "Bearer"})
    try:
        _on_hold(ctx)
    except DatabaseUnavailable as error:
        raise HTTPException(503, str(error)) from None
    return ctx


Operator = Annotated[Context, Depends(_operator)]
Seconds = Annotated[float | None, Query(ge=1, le=LARGEST)]  # for a caller or a host that waits less long


def _on_hold(ctx: Context, tries: int = 2) -> bool:
    """A process that its host froze wakes up with dead connections, which the first try clears out."""
    try:
        with ctx.db.connect() as conn:
            return holds.since(conn) is not None
    except DatabaseUnavailable:
        if tries == 1:
            raise
        return _on_hold(ctx, tries - 1)


def _call(work: Callable[[float], Counter[str]], function: Function, seconds: float | None) -> Response:
    allowed = seconds or settings.REQUEST_SECONDS.get(settings.current() or "", LARGEST)
    return JSONResponse(work(min(allowed, function.timeout_seconds)))


@router.api_route("/cron/scheduler", methods=["GET", "POST"])
def scheduler(ctx: Operator, seconds: Seconds = None) -> Response:
    """Run one pass of the scheduler, for at most `seconds`. The bearer is `CRON_SECRET`."""
    return _call(lambda allowed: run_pass(ctx, allowed), ctx.functions.scheduler, seconds)


@router.api_route("/cron/worker", methods=["GET", "POST"])
def worker(ctx: Operator, seconds: Seconds = None) -> Response:
    """Work through the jobs that are due, for at most `seconds`. The bearer is `CRON_SECRET`."""
    return _call(Worker(ctx).drain, ctx.functions.worker, seconds)


@router.api_route("/healthz", methods=["GET", "HEAD"])
def healthz(request: Request) -> Response:
    """Whether this process can use the database and has room to write. Anyone may ask, so it gives no details."""
    ctx = install(request)
    try:
        on_hold = _on_hold(ctx)
        ctx.db.call(last_runs.mark_time)  # a write, unless another process has just made one
        if (shortage := disk.shortage(ctx)) and shortage.full:
            raise DatabaseFull(str(shortage))
        return JSONResponse({"status": "on hold" if on_hold else "ok"})
    except DatabaseUnavailable as error:
        log.error("%s", error)
        return JSONResponse({"status": "disk full" if isinstance(error, DatabaseFull) else "database unavailable"}, 503)


@router.get("/metrics")
def metrics(ctx: Operator) -> Response:
    """Metrics for Prometheus. The bearer is `CRON_SECRET`.

    Each name starts with `slotcast_`. By owner, `queue_depth` and `queue_age_seconds` give the due jobs without a
    worker and the oldest one's wait. For the last day, `dead_jobs` counts those not retried, `unposted_slots` the
    missed and failed slots, and `late_posts` and `lateness_seconds` the posts scheduled after their slot and the
    longest delay, without late approvals. `provider_request_seconds` is a histogram of workers' requests,
    `last_pass_timestamp_seconds` says when each function last ran, and `on_hold` is 1 after a restore.
    """
    return Response(generate_latest(Metrics(ctx)), media_type=CONTENT_TYPE_LATEST)


@router.post("/telegram/webhook")
async def telegram_webhook(
    request: Request,
    owner: Annotated[str, Query(pattern=r"^[^\x00]{1,200}$")] = DEFAULT_OWNER,
    secret: Annotated[str, Header(alias="X-Telegram-Bot-Api-Secret-Token")] = "",
) -> Response:
    """Take a button press from Telegram, which proves itself with `TELEGRAM_WEBHOOK_SECRET`."""
    from slotcast.telegram import webhook  # Telegram's library would slow every start

    ctx = install(request).for_owner(owner)
    try:
        if not await run_in_threadpool(webhook.is_genuine, ctx, secret):
            raise HTTPException(403, f"The secret is not {webhook.SECRET}, or that is not set.")
        await run_in_threadpool(webhook.receive, ctx, await request.body())
    except SlotcastError:  # Telegram brings the update again
        raise HTTPException(503, "Try again later.") from None
    return Response()
