from contextlib import contextmanager
from threading import Thread

from slotcast.actions import keys, owners
from slotcast.runs import notices
from slotcast.support import clock
from slotcast.worker.loop import Worker
from tests.support import automation


def asking(app):
    """The messages that show buttons."""
    return [message for message in app.sandbox.telegram.messages if message.buttons]


def review(app, **changes):
    app.apply(automation(**{"posting_mode": "review", **changes}))
    app.tick()
    return asking(app)[-1]


def alert(ctx, text):
    with ctx.db.transaction() as conn:
        notices.alert(conn, ctx, f"{clock.now()}:{text}", text)


def configure(app, monkeypatch, **variables):
    """Change the settings of the running install, and of the commands to come."""
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
        setattr(app.ctx.settings, name.lower(), value or None)


def second_owner(app, **stored):
    owners.add(app.ctx, "bea")
    bea = app.ctx.for_owner("bea")
    for name, value in stored.items():
        keys.set_key(bea, name, value)
    return bea


@contextmanager
def watching(ctx, count):
    workers = [Worker(ctx) for _ in range(count)]
    threads = [Thread(target=worker.watch) for worker in workers]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        for worker, thread in zip(workers, threads, strict=True):
            worker.stop.set()
            thread.join()
