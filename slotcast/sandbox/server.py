"""The loopback HTTP server: finds a request's route, records it, and applies any fault."""

import json
import re
import socket
import sys
import threading
import time
from collections import defaultdict
from contextlib import suppress
from email.utils import formatdate
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from slotcast.sandbox.faults import Delay, Drop, Fault, Faults, Hold, RateLimit, Status, Trickle
from slotcast.sandbox.wire import Refusal, Reply, Request, Route, StandIn

TICK = 0.05


class Server(ThreadingTCPServer):
    clock_offset = 0.0  # seconds that its Date header is ahead of the machine's clock
    daemon_threads = True
    allow_reuse_address = True
    request_queue_size = 1024

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.routes: list[tuple[StandIn, Route]] = []
        self.faults = Faults()
        self.calls: dict[str, list[Request]] = defaultdict(list)
        self.crashes: list[BaseException] = []
        self.connections: set[socket.socket] = set()
        self.closing = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="sandbox", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        if self.closing.is_set():
            return
        self.closing.set()
        socket.create_connection(self.socket.getsockname()).close()  # wakes `_serve` without polling
        self._thread.join()
        self.server_close()
        for connection in self.connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def handle_error(self, request: Any, client_address: Any) -> None:
        error = sys.exception()
        if error and not isinstance(error, ConnectionError):  # clients get killed on purpose here
            self.crashes.append(error)
            super().handle_error(request, client_address)

    def answer(self, method: str, target: str, headers: dict[str, str], body: bytes) -> Reply | None:
        """None drops the connection."""
        address = urlsplit(target)
        for service, route in self.routes:
            if route.method == method and (match := re.fullmatch(route.pattern, address.path)):
                parts, pairs = tuple(map(unquote, match.groups())), parse_qsl(address.query, keep_blank_values=True)
                request = Request(route.name, address.path, parts, dict(pairs), headers, body, pairs)
                if headers.get("content-type") == "application/json":
                    with suppress(ValueError):
                        request.json = json.loads(body)
                self.calls[route.name].append(request)
                reply = self._under_fault(service, route, request, self.faults.draw(route.name))
                request.body, request.status = b"", reply.status if reply else None
                return reply
        return Reply({"message": f"The sandbox has no route {method} {address.path}"}, 404)

    def _serve(self) -> None:
        while not self.closing.is_set():
            self.handle_request()

    def _under_fault(self, service: StandIn, route: Route, request: Request, fault: Fault | None) -> Reply | None:
        def act() -> Reply:
            try:
                return route.act(request)
            except Refusal as refusal:
                return service.error(refusal.status, str(refusal))

        done = act() if getattr(fault, "after", False) else None
        match fault:
            case Drop():
                return None
            case Status(code, body=None):
                return service.error(code, "A fault set in the sandbox")
            case Status(code, body=body):
                return Reply(body, code)
            case RateLimit(seconds):
                return service.error(429, "Too Many Requests", seconds)
            case Trickle(seconds):
                done = act()
                done.padding_seconds = seconds
            case Delay(seconds):
                self.closing.wait(seconds)
            case Hold():
                self._hold(fault)
        return None if self.closing.is_set() else done or act()

    def _hold(self, hold: Hold) -> None:
        hold.arrived.set()
        if hold.callback:
            hold.callback()
            return
        while not (hold.released.wait(TICK) or self.closing.is_set()):
            pass


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        try:
            super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def do_GET(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        headers = {name.lower(): value for name, value in self.headers.items()}
        whole = len(body) == length  # a client killed while sending has asked for nothing
        if whole and (reply := self.server.answer(self.command, self.path, headers, body)):
            self._send(reply)
        else:
            self.close_connection = True

    do_POST = do_PUT = do_DELETE = do_GET

    def _send(self, reply: Reply) -> None:
        body, blanks = reply.encoded(), round(reply.padding_seconds / TICK)
        kind = "application/octet-stream" if isinstance(reply.body, bytes) else "application/json"
        headers = {"Content-Type": kind, "Content-Length": blanks + len(body), **reply.headers}
        headers["Date"] = formatdate(time.time() + self.server.clock_offset, usegmt=True)
        phrase = next((status.phrase for status in HTTPStatus if status == reply.status), "Error")
        lines = [f"HTTP/1.1 {reply.status} {phrase}", *(f"{name}: {value}" for name, value in headers.items())]
        pending = "\r\n".join([*lines, "", ""]).encode()
        for _ in range(blanks):
            self.wfile.write(pending + b"\n")
            pending = b""
            self.server.closing.wait(TICK)
        self.wfile.write(pending + body)
