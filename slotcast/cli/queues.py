"""`slotcast queue`"""

import click

from slotcast.actions.one_offs import post_queues
from slotcast.cli.common import (
    brief,
    context,
    json_option,
    limit_option,
    print_json,
    print_lines,
    print_list,
    print_table,
    when,
)
from slotcast.support.counting import counted

WORDS: dict[str, post_queues.Position] = {"top": "top", "up": "up", "down": "down", "end": "end"}


@click.group()
def queue() -> None:
    """See and reorder queues. `slotcast post add --next-slot QUEUE` adds to one.

    A post that names no accounts or platform options takes the queue's, and keeps the options if the queue's change
    later. Every waiting post loses an account that you remove from the queue, and a change that would leave a post with
    none is refused. A post that had all the old accounts gains a new one, and you are told if it does not fit there.

    A draft takes its slot like any other post, but goes out only if you schedule it in time. Settings that would have
    no effect on a queue, such as `posting_mode: review` or `translate`, are refused. While a queue holds posts, it
    cannot become another kind of automation, and deleting it turns them into drafts.

    A day never gets more posts than it has slots, so once today's 12:00 post is out, a change to 15:00 starts tomorrow.
    A cancelled post that you bring back returns to its place. Only posts that were handed over, which happens a week
    ahead, and whose time changes are withdrawn and sent again.

    Every slot counts towards the daily limits of the queue's accounts, filled or not, so no reorder can break them. A
    post's other accounts are checked whenever it gets another day, but cancelling and resuming are never refused for
    them.
    """


@queue.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the queues, with the first free slot of each."""
    empty = "No queues. An automation with `content: {queue: {}}` is one."
    print_list(post_queues.summaries(context()), as_json, ["ID", "STATUS", "POSTS", "FIRST FREE SLOT"], _queue, empty)


def _queue(one: post_queues.QueueSummary) -> list[object]:
    return [one.id, "live" if one.live else "paused", one.waiting, when(next(iter(one.free_slots), None))]


@queue.command()
@click.argument("automation_id", metavar="QUEUE")
@limit_option
@json_option
def show(automation_id: str, limit: int | None, as_json: bool) -> None:
    """List a queue's posts in the order in which they go out."""
    found = post_queues.show(context(), automation_id, limit)
    if as_json:
        print_json(found)
        return
    empty = f"Nothing is queued. `slotcast post add --next-slot {found.id}` adds a post."
    print_table(["#", "ID", "TIME", "STATE", "EVERGREEN", "TEXT"], map(_post, found.posts), empty)
    if found.next_offset:
        click.echo(f"These are the first of {counted(found.waiting, 'post')}. --limit shows more.", err=True)
    if not found.live:
        click.echo("The queue is paused, so its posts have no times.")
    elif found.free_slots:
        click.echo(f"The first free slot is {when(found.free_slots[0])}.")


def _post(one: post_queues.QueuedPost) -> list[object]:
    days = counted(one.evergreen_days, "day") if one.evergreen_days else "-"
    state = f"{one.state} repeat" if one.repeat else one.state
    return [
        one.position or "-",
        one.id,
        when(one.scheduled_for, one.timezone),
        state,
        days,
        brief(one.text or one.idea),
    ]


@queue.command()
@click.argument("ref", metavar="POST")
@click.argument("to", metavar="top|up|down|end|NUMBER")
def move(ref: str, to: str) -> None:
    """Give a queued post another place."""
    position = int(to) if to.isdecimal() else WORDS.get(to.lower())
    if position is None:
        raise click.UsageError(f"{to!r} is not a place. Give top, up, down, end or a number.")
    print_lines(post_queues.move(context(), ref, position).notes)


@queue.command()
@click.argument("ref", metavar="POST")
@click.argument("days", type=int, required=False)
@click.option("--off", is_flag=True, help="It no longer comes back.")
def evergreen(ref: str, days: int | None, off: bool) -> None:
    """Have a queued post come back, DAYS after it goes out, to fill an empty slot.

    DAYS is from 1 to 3,650. The repeat is evergreen in turn: edit it to change what comes back, or cancel it to stop.
    Reordering a repeat gives it a fixed place like any other post. A post that leaves its queue is no longer evergreen.
    """
    if off == (days is not None):
        raise click.UsageError("Give a number of days, or --off.")
    print_lines(post_queues.set_evergreen(context(), ref, days).notes)
