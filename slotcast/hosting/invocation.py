"""One call of a cloud function."""

import logging
from collections import Counter
from collections.abc import Callable
from typing import Any

from slotcast.context import Context, open_context
from slotcast.notify import disk
from slotcast.support import logs

MOMENT = 0.001


@disk.alarm_when_full()
def invoke(work: Callable[[Context, float], Counter[str]], function: str, lambda_context: Any) -> dict[str, int]:
    """Nothing is kept for the next call: a process that the host froze would wake up with dead connections."""
    logs.configure(logging.INFO)
    ctx = open_context()
    try:
        seconds = getattr(ctx.functions, function).timeout_seconds
        if remaining := getattr(lambda_context, "get_remaining_time_in_millis", None):
            seconds = min(seconds, max(remaining() / 1000, MOMENT))
        return dict(work(ctx, seconds))
    finally:
        ctx.db.close()
