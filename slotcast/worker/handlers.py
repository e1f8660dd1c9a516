"""The handler of each kind of job. Each must be safe to run twice.

Each imports what it needs, so that an idle worker loads no imaging, HTTP or Telegram code.
"""

from collections.abc import Callable
from typing import cast

from slotcast.context import Context
from slotcast.jobs.leases import Lease
from slotcast.runs import notices, work

Handler = Callable[[Context, Lease], None]


def _make(ctx: Context, lease: Lease) -> None:
    from slotcast.lifecycle import making

    making.handle(ctx, lease)


def _follow_up(ctx: Context, lease: Lease) -> None:
    from slotcast.lifecycle import follow_up_job

    follow_up_job.handle(ctx, lease.subject)


def _report_missed(ctx: Context, lease: Lease) -> None:
    from slotcast.lifecycle import missed

    missed.report(ctx, lease.subject)


def _get_ready(ctx: Context, lease: Lease) -> None:
    from slotcast.publish import readying

    readying.handle(ctx, lease)


def _send_notice(ctx: Context, lease: Lease) -> None:
    from slotcast.notify import channels, delivery

    if lease.type == notices.JOB_TYPES["answer"]:
        delivery.send_answer(ctx, lease.id)
    elif lease.type == notices.JOB_TYPES["email"]:
        delivery.send_email(ctx, lease.subject)
    elif lease.type == notices.JOB_TYPES["backlog"]:
        delivery.send_backlog(ctx, cast(channels.Channel, lease.subject))
    else:
        delivery.dispatch(ctx, lease.subject)


def _send_plan(ctx: Context, lease: Lease) -> None:
    from slotcast.notify import planned_weeks

    planned_weeks.send(ctx, lease.id)


def _send_webhook(ctx: Context, lease: Lease) -> None:
    from slotcast.notify import webhooks

    webhooks.deliver(ctx, lease.id)


def _clean_rendi(ctx: Context, lease: Lease) -> None:
    from slotcast.content import hosted_video

    hosted_video.clean_up(ctx, lease.id)


OF_A_RUN: dict[str, Handler] = {
    **dict.fromkeys(work.JOB_TYPES.values(), _make),
    work.FOLLOW_UP: _follow_up,
    work.REPORT_MISSED: _report_missed,
    work.PUBLISH: _get_ready,
}
HANDLERS = OF_A_RUN | dict.fromkeys(notices.JOB_TYPES.values(), _send_notice)
HANDLERS |= {notices.JOB_TYPES["plan"]: _send_plan, notices.JOB_TYPES["webhook"]: _send_webhook}
HANDLERS[work.CLEAN_RENDI] = _clean_rendi
