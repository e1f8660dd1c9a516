"""`slotcast scheduler`, `worker` and `dev`"""

import logging
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread
from typing import TYPE_CHECKING

import click

from slotcast.cli.common import context

if TYPE_CHECKING:
    from slotcast.context import Context
    from slotcast.web.listener import Listener

port_option = click.option(
    "--port", type=click.IntRange(0, 65535), help="The dashboard's port.  [default: 8400, or the next free one]"
)
host_option = click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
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


def _install() -> "Context":
    """Nobody reads what cron prints, so a disk that is too full to open the database raises an alert."""
    from slotcast.notify import disk

    with disk.alarm_when_full():
        return context()


@click.command()
@watch_option
def scheduler(watch: bool) -> None:
    """Give every slot that is due its run and its job. Safe to call often, and from several machines."""
    from slotcast.scheduler import passes

    stop, ctx = stop_on_signal(watch), _install()
    click.echo(passes.summary(passes.watch(ctx, stop) if watch else passes.run_pass(ctx, stop=stop)))


@click.command()
@concurrency_option
@watch_option
def worker(concurrency: int | None, watch: bool) -> None:
    """Work through the jobs that are due, and exit when none is or the time is nearly up."""
    from slotcast.worker import loop

    stop = stop_on_signal(watch)
    running = loop.Worker(_install(), concurrency, stop)
    click.echo(loop.summary(running.watch() if watch else running.drain()))


@click.command()
@port_option
@host_option
@concurrency_option
def dev(port: int | None, host: str, concurrency: int | None) -> None:
    """Run the scheduler, the worker and the dashboard in one process, until Ctrl-C or SIGTERM."""
    from slotcast.web.listener import listen

    stop = stop_on_signal(stay_up=True)
    with listen(host, port) as listener:
        run_everything(_install(), listener, stop, concurrency)


def run_everything(ctx: "Context", listener: "Listener", stop: Event, concurrency: int | None = None) -> None:
    """Schedule, work and serve until `stop` is set."""
    from slotcast.scheduler import passes
    from slotcast.worker import loop

    running = loop.Worker(ctx, concurrency, stop)
    planner = Thread(target=passes.watch, args=[ctx, stop, running.wake.set], daemon=True)
    with dashboard(ctx, listener, stop):
        planner.start()
        counts = running.watch()
    planner.join(loop.GRACE_SECONDS)
    click.echo(f"Stopped. {loop.summary(counts)}")


@contextmanager
def dashboard(ctx: "Context", listener: "Listener", stop: Event) -> Iterator[None]:
    """Serve in the background, and say how to get in."""
    from slotcast.access import tokens
    from slotcast.web.server import serving

    with serving(ctx, listener, stop):
        address = (ctx.settings.slotcast_public_url or listener.url).rstrip("/")
        click.echo(f"Slotcast is running on {ctx.db.name}, with its dashboard at {address}. Ctrl-C stops it.")
        click.echo(f"Sign in: {tokens.sign_in_link(ctx, address)}")
        click.echo("The link works once, for 15 minutes. `slotcast token link` makes another.")
        yield
