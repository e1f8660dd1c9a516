"""`slotcast scheduler`, `worker` and `mcp`"""

import logging
import signal
from threading import Event, Thread

import click

from slotcast.cli.common import context
from slotcast.context import Actor, Context, Role
from slotcast.notify import disk
from slotcast.scheduler import passes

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


def install() -> Context:
    """Nobody reads what cron prints, so a disk that is too full to open the database raises an alert."""
    with disk.alarm_when_full():
        return context()


@click.command()
@watch_option
def scheduler(watch: bool) -> None:
    """Give every slot that is due its run and its job. Safe to call often, and from several machines."""
    stop, ctx = stop_on_signal(watch), install()
    click.echo(passes.summary(passes.watch(ctx, stop) if watch else passes.run_pass(ctx, stop=stop)))


@click.command()
@concurrency_option
@watch_option
def worker(concurrency: int | None, watch: bool) -> None:
    """Work through the jobs that are due, and exit when none is or the time is nearly up."""
    from slotcast.worker import loop

    stop = stop_on_signal(watch)
    running = loop.Worker(install(), concurrency, stop)
    click.echo(loop.summary(running.watch() if watch else running.drain()))


@click.command()
@click.option(
    "--role",
    type=click.Choice(Role, case_sensitive=False),
    default="writer",
    show_default=True,
    help="What the assistant may do. A writer's work waits for a person to approve it.",
)
def mcp(role: Role) -> None:
    """Serve the Model Context Protocol on standard input and output. An assistant's app starts this command itself."""
    from slotcast.mcp.server import serve_stdio

    serve_stdio(context().acting_as(Actor("an assistant", role)))
