"""Alerts for when the database cannot or must not be written, as with a full disk or a wrong clock."""

import logging
import os
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from slotcast.context import Context
from slotcast.runs import notices
from slotcast.support import clock
from slotcast.support.errors import SlotcastError

REPEAT_AFTER = timedelta(hours=6)

log = logging.getLogger(__name__)
_told: dict[Path, float] = {}


def alert_unrecorded(ctx: Context, trouble: str, text: str) -> None:
    """Alert on every channel. An empty file's date records that it was sent."""
    from slotcast.notify import channels

    now = clock.now().timestamp()
    for channel in channels.in_use(ctx):
        mark = ctx.settings.slotcast_home / f".{trouble}.{ctx.owner}.{channel}"
        told_at = mark.stat().st_mtime if mark.exists() else _told.get(mark, 0)
        if abs(now - told_at) < REPEAT_AFTER.total_seconds():
            continue
        try:
            channels.send_text(ctx, channel, notices.notice_id(ctx.owner, f"{trouble}:{now}"), text)
        except SlotcastError as error:
            log.warning("Could not send an alert (%s): %s", trouble, error)
            continue
        _told[mark] = now
        with suppress(OSError):
            mark.touch()
            os.utime(mark, (now, now))
