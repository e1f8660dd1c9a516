"""The dashboard's socket, opened before anything else starts so that a busy port stops nothing halfway."""

import errno
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from slotcast.support.errors import PermanentError

DEFAULT_PORT = 8400
PORTS_TRIED = 100


class Listener(NamedTuple):
    host: str
    socket: socket.socket

    @property
    def port(self) -> int:
        return int(self.socket.getsockname()[1])

    @property
    def url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}"


@contextmanager
def listen(host: str = "127.0.0.1", port: int | None = None) -> Iterator[Listener]:
    """Without a port, the first free one from the default on."""
    with _bound(host, port) as bound:
        # Accepted connections inherit this. Without it, each answer on a kept connection waits 40 ms for an ACK.
        bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield Listener(host, bound)


def _bound(host: str, port: int | None) -> socket.socket:
    if not host.strip():  # a socket would take this for every address
        raise PermanentError("--host is empty. Give an address such as 127.0.0.1, or 0.0.0.0 for all of them.")
    ports = range(DEFAULT_PORT, DEFAULT_PORT + PORTS_TRIED) if port is None else [port]
    for number in ports:
        try:
            return socket.create_server((host, number), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise PermanentError(f"Cannot listen on {host}: {error.strerror}. Check --host and --port.") from None
    raise PermanentError(f"Port {ports[0]} is in use. Stop what uses it, or choose another with --port.")
