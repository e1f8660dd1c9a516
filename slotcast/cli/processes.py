"""`slotcast scheduler`, `worker` and `dev`"""

import logging
import signal
from threading import Event, Thread

import click

from slotcast.cli.common import context

watch_option = click.option("--watch", is_flag=True, help="Stay up until Ctrl-C or SIGTERM.")
concurrency_option = click.option(
    "--concurrency", type=click.IntRange(1, 256), help="Jobs at once.  [default: from functions.toml]"
)


def stop_on_signal(stay_up: bool) -> Event:
    stop = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # From another thread: the handler interrupts the main one, which may be holding the event's lock.
        signal.signal(number, lambda *_: Thread(target=stop.set).start())
    if stay_up:
        logging.getLogger("slotcast").setLevel(logging.INFO)
    return stop


@click.command()
@watch_option
def scheduler(watch: bool) -> None:
    """Give every slot that is due its run and its job. Safe to call often, and from several machines."""
    from slotcast.scheduler import passes

    stop, ctx = stop_on_signal(watch), context()
    click.echo(passes.summary(passes.watch(ctx, stop) if watch else passes.run_pass(ctx, stop=stop)))


@click.command()
@concurrency_option
@watch_option
def worker(concurrency: int | None, watch: bool) -> None:
    """Work through the jobs that are due, and exit when none is or the time is nearly up."""
    from slotcast.worker import loop

    stop = stop_on_signal(watch)
    running = loop.Worker(context(), concurrency, stop)
    click.echo(loop.summary(running.watch() if watch else running.drain()))


@click.command()
@concurrency_option
def dev(concurrency: int | None) -> None:
    """Run the scheduler and the worker in one process, until Ctrl-C or SIGTERM."""
    from slotcast.scheduler import passes
    from slotcast.worker import loop

    stop, ctx = stop_on_signal(stay_up=True), context()
    running = loop.Worker(ctx, concurrency, stop)
    planner = Thread(target=passes.watch, args=[ctx, stop, running.wake.set], daemon=True)
    planner.start()
    click.echo(f"Slotcast is running on {ctx.db.name}. Ctrl-C stops it.")
    counts = running.watch()
    planner.join(loop.GRACE_SECONDS)
    click.echo(f"Stopped. {loop.summary(counts)}")
