"""The scheduler: turns live automations' slots into runs and jobs."""

from typing import Any


def handler(event: object, context: Any) -> dict[str, int]:
    """The entry point for AWS Lambda: one pass, within the time that remains."""
    from slotcast.hosting.invocation import invoke
    from slotcast.scheduler.passes import run_pass

    return invoke(run_pass, "scheduler", context)
