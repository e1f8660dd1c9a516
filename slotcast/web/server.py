"""Running the web server beside whatever else the process does."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

import uvicorn

from slotcast.context import Context
from slotcast.support.errors import PermanentError
from slotcast.web.app import create_app
from slotcast.web.listener import Listener

GRACE_SECONDS = 3


@contextmanager
def serving(ctx: Context, listener: Listener, stop: Event) -> Iterator[None]:
    """Answer requests on a thread until the block ends. A server that dies sets `stop`."""
    # No access log: sign-in links and calendar feeds carry their secrets in the address.
    config = uvicorn.Config(
        create_app(ctx, listener.host),
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        lifespan="off",
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    server = uvicorn.Server(config)

    def run() -> None:
        try:
            server.run([listener.socket])
        finally:
            stop.set()

    thread = Thread(target=run, daemon=True)
    thread.start()
    while not server.started:
        thread.join(0.01)
        if not thread.is_alive():
            raise PermanentError("The web server did not start; the log above says why.")
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(GRACE_SECONDS + 1)
