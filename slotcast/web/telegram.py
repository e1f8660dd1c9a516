"""Telegram's webhook. Its secret stands in for a login."""

from typing import Annotated

from fastapi import APIRouter, Header, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from slotcast.store.tables import DEFAULT_OWNER
from slotcast.support.errors import SlotcastError
from slotcast.web.deps import install

router = APIRouter(include_in_schema=False)


@router.post("/telegram/webhook")
async def telegram_webhook(
    request: Request,
    owner: Annotated[str, Query(pattern=r"^[^\x00]{1,200}$")] = DEFAULT_OWNER,
    secret: Annotated[str, Header(alias="X-Telegram-Bot-Api-Secret-Token")] = "",
) -> Response:
    from slotcast.telegram import webhook  # Telegram's library would slow every start

    ctx = install(request).for_owner(owner)
    try:
        if not await run_in_threadpool(webhook.is_genuine, ctx, secret):
            raise HTTPException(403, f"The secret is not {webhook.SECRET}, or that is not set.")
        await run_in_threadpool(webhook.receive, ctx, await request.body())
    except SlotcastError:  # Telegram brings the update again
        raise HTTPException(503, "Try again later.") from None
    return Response()
