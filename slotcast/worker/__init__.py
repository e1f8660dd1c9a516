"""The worker: leases jobs, one per thread, and does the upkeep."""

from typing import Any


def handler(event: object, context: Any) -> dict[str, int]:
    """The entry point for AWS Lambda: work until nothing is due or the time that remains is nearly up."""
    from slotcast.hosting.invocation import invoke
    from slotcast.worker.loop import Worker

    return invoke(lambda ctx, seconds: Worker(ctx).drain(seconds), "worker", context)
