"""As much of LinkedIn as a burst needs, at little cost. It prints its address, and answers a post after SECONDS.

A token is its member's id. GET /arrivals gives each post's text and time since the last such call.
"""

import asyncio
import json
import re
import sys
import time

import uvloop

SECONDS = float(sys.argv[1])
arrivals = []


class Connection(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.received = transport, b""

    def data_received(self, data):
        self.received += data
        head, ended, body = self.received.partition(b"\r\n\r\n")
        length = re.search(rb"(?i)content-length: (\d+)", head)
        if not ended or (length and len(body) < int(length[1])):
            return
        self.received = b""
        if head.startswith(b"POST /rest/posts "):
            arrivals.append((json.loads(body)["commentary"], time.time()))
            named = f"x-restli-id: urn:li:share:{len(arrivals)}\r\n"
            asyncio.get_running_loop().call_later(SECONDS, self.answer, "201 Created", {}, named)
        elif head.startswith(b"GET /v2/userinfo "):
            self.answer("200 OK", {"sub": re.search(rb"Bearer (\S+)", head)[1].decode()})
        elif head.startswith(b"GET /arrivals "):
            self.answer("200 OK", arrivals)
            arrivals.clear()
        else:
            self.answer("404 Not Found", {})

    def answer(self, status, body, headers=""):
        text = json.dumps(body)
        if not self.transport.is_closing():
            self.transport.write(f"HTTP/1.1 {status}\r\n{headers}content-length: {len(text)}\r\n\r\n{text}".encode())


async def serve():
    server = await asyncio.get_running_loop().create_server(Connection, "127.0.0.1", 0, backlog=4096)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
    await server.serve_forever()


uvloop.run(serve())
