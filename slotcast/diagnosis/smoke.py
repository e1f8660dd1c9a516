"""`doctor --smoke`: create, find and delete a PostFast draft. A draft has no time, so nothing can publish it."""

import time
from contextlib import suppress
from secrets import token_hex

from slotcast.accounts import directory
from slotcast.accounts.client import postfast_for
from slotcast.context import Context
from slotcast.providers.errors import OutcomeUnknown
from slotcast.providers.postfast import PostFast
from slotcast.providers.postfast_shapes import NewPost
from slotcast.render.slides import Slide, render_slides
from slotcast.schemas.look import Look
from slotcast.schemas.platforms import LIMITS
from slotcast.support.errors import PermanentError

LOOKS = 10


def smoke_test(ctx: Context) -> str:
    postfast = postfast_for(ctx)
    accounts = directory.via_postfast(directory.refresh(ctx, postfast).by_postfast.accounts)
    limits = {each: LIMITS[each.platform] for each in accounts if each.platform}
    usable = [account for account in limits if limits[account].images]
    if not usable:
        raise PermanentError("PostFast has no account that takes text or images. Connect one there.")
    account = min(usable, key=lambda each: limits[each].needs_media)
    slides = render_slides([Slide("Smoke test")] * 2, Look(), "4:5") if limits[account].needs_media else []
    keys = postfast.upload(slides, "image/jpeg") if slides else []
    text = f"Slotcast smoke test {token_hex(4)}. Safe to delete."
    created = found = None
    with suppress(OutcomeUnknown):
        created = postfast.create(NewPost(account.id, text, None, keys))
    try:
        found = _find(postfast, account.id, text)
    finally:
        deleted = postfast.delete(post_id) if (post_id := created or found) else False
    if not (found and deleted):
        raise PermanentError(f"PostFast did not {'delete' if found else 'list'} the draft for {account.name}.")
    return f"created, found and deleted a draft for {account.name}"


def _find(postfast: PostFast, account_id: str, text: str) -> str | None:
    for _ in range(LOOKS):
        for post in postfast.posts(account_ids=[account_id], statuses=["DRAFT"]):
            if post.content.strip() == text:
                return post.id
        time.sleep(1)
    return None
