"""A stand-in for a mail server, on a loopback port of its own that opens on first use."""

import ssl
import threading
from base64 import b64decode
from collections.abc import Iterable
from contextlib import suppress
from email import message_from_bytes, policy
from email.message import EmailMessage
from itertools import takewhile
from socket import socket
from socketserver import ThreadingTCPServer
from urllib.parse import quote


class MailSandbox:
    """Adding `env` to the environment turns e-mail on. `Sandbox.fail` does not reach it, so set `replies` instead.

    Read `messages` and `commands`. `tls` and `implicit_tls` secure the connection.
    """

    def __init__(self) -> None:
        self.user, self.password, self.to = "slotcast@example.com", "sandbox/mail#password", "owner@example.com"
        self.messages: list[EmailMessage] = []
        self.commands: list[str] = []  # the verbs that arrived
        self.replies: dict[str, str] = {}  # verb: what to answer instead, such as "451 Try later"
        self.tls: ssl.SSLContext | None = None  # offered through STARTTLS
        self.implicit_tls = False  # or from the first byte
        self._server: ThreadingTCPServer | None = None

    @property
    def env(self) -> dict[str, str]:
        """The variables that send Slotcast's e-mail here."""
        if not self._server:
            self._server = ThreadingTCPServer(("127.0.0.1", 0), lambda connection, *_: self._serve(connection))  # type: ignore[arg-type]
            self._server.daemon_threads = True
            threading.Thread(target=self._server.serve_forever, args=[0.02], name="sandbox-mail", daemon=True).start()
        login = f"{quote(self.user, safe='')}:{quote(self.password, safe='')}"
        scheme, port = "smtps" if self.implicit_tls else "smtp", self._server.server_address[1]
        return {"SMTP_URL": f"{scheme}://{login}@127.0.0.1:{port}", "ALERT_EMAIL_TO": self.to}

    def stop(self) -> None:
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server = None

    def _serve(self, connection: socket) -> None:
        with suppress(OSError):  # a client may hang up or distrust the certificate
            if not self.implicit_tls and not _Session(self, connection).talk(greet=True):
                return
            if self.tls:
                with self.tls.wrap_socket(connection, server_side=True) as secured:
                    _Session(self, secured).talk(greet=self.implicit_tls)


class _Session:
    def __init__(self, box: MailSandbox, connection: socket) -> None:
        self.box, self.connection = box, connection
        self.can_secure = bool(box.tls) and not isinstance(connection, ssl.SSLSocket)
        self.signed_in = False

    def talk(self, greet: bool) -> bool:
        """True if the client goes on under TLS."""
        if greet:
            self._say("220 sandbox")
        with self.connection.makefile("rb") as lines:
            for line in lines:
                verb, _, rest = line.decode().strip().partition(" ")
                self.box.commands.append(verb := verb.upper())
                self._say(reply := self.box.replies.get(verb) or self._reply(verb, rest))
                if reply.startswith("354"):
                    self._keep(lines)
                elif reply.startswith(("220", "221")):
                    return verb == "STARTTLS"
        return False

    def _reply(self, verb: str, rest: str) -> str:
        if verb == "EHLO":
            return "250-sandbox\r\n250 " + ("STARTTLS" if self.can_secure else "AUTH PLAIN")
        if verb == "STARTTLS" and self.can_secure:
            return "220 Go ahead"
        if verb == "AUTH":
            self.signed_in = b64decode(rest.partition(" ")[2]) == f"\0{self.box.user}\0{self.box.password}".encode()
            return "235 Welcome" if self.signed_in else "535 Wrong user or password"
        if verb in ("MAIL", "RCPT", "DATA") and not self.signed_in:
            return "530 Sign in first"
        replies = {"MAIL": "250 OK", "RCPT": "250 OK", "RSET": "250 OK", "DATA": "354 Go ahead", "QUIT": "221 Bye"}
        return replies.get(verb, "502 Unknown command")

    def _keep(self, lines: Iterable[bytes]) -> None:
        data = b"".join(line.removeprefix(b".") for line in takewhile(lambda line: line != b".\r\n", lines))
        self.box.messages.append(message_from_bytes(data, policy=policy.default))
        self._say("250 Queued")

    def _say(self, reply: str) -> None:
        self.connection.sendall(f"{reply}\r\n".encode())
