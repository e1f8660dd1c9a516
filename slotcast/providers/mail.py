"""Plain-text e-mail over SMTP. Off this machine, nothing is said before TLS is up and the certificate is checked."""

import logging
import re
import smtplib
import socket
import ssl
from base64 import b64encode
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from email.header import Header
from email.mime.text import MIMEText
from email.utils import format_datetime, formataddr, getaddresses
from ipaddress import ip_address
from urllib.parse import SplitResult, unquote, urlsplit

from slotcast.providers.errors import BadKey, BadRecipient, ProviderDown
from slotcast.providers.fetch import is_public
from slotcast.providers.service import one_line, words
from slotcast.support import clock, secrets
from slotcast.support.errors import PermanentError, SlotcastError

TIMEOUT = 20.0
LONGEST_SUBJECT = 150
PORTS = {"smtp": 587, "smtps": 465}
ADDRESS = re.compile(r"[A-Za-z0-9.!#$%&'*+/=?^_`{|}~-]+@[A-Za-z0-9.-]+")
ADDRESS_REFUSALS = smtplib.SMTPRecipientsRefused, smtplib.SMTPSenderRefused
BAD_URL = (
    "SMTP_URL must look like smtp://user:password@host:587 or smtps://user:password@host:465. "
    "In the user and password, write / as %2F, # as %23, ? as %3F and % as %25."
)

log = logging.getLogger(__name__)


class Mail:
    def __init__(self, url: str, to: str, sender: str | None = None, *, allow_private: bool) -> None:
        parts, self._host, self._port = _server(url)
        self._allow_private = allow_private
        self._implicit_tls = parts.scheme == "smtps"
        self._user, self._password = unquote(parts.username or ""), unquote(parts.password or "")
        secrets.register(self._password)
        if not (self._user + self._password).isascii():
            raise BadKey("The user and password in SMTP_URL must be ASCII. Make an app password for Slotcast.")
        self._to = [address for _, address in _addresses("ALERT_EMAIL_TO", to)]
        own = self._user if ADDRESS.fullmatch(self._user) else self._to[0]
        self._name, self._from = _addresses("ALERT_EMAIL_FROM", sender or own)[0]
        self._domain = self._from.rpartition("@")[2]

    def send(self, id_: str, subject: str, text: str) -> None:
        """The same `id_` gives the same Message-ID, by which a mailbox can drop a repeat."""
        message = MIMEText(text.encode(errors="replace").decode(), "plain", "utf-8")
        line = one_line(subject)[:LONGEST_SUBJECT]
        # Always encoded, so that a subject which looks like an encoded word is still shown as typed.
        message["Subject"] = Header(line, "utf-8", header_name="Subject").encode()
        message["From"] = formataddr((self._name or "Slotcast", self._from))
        message["To"] = ", ".join(self._to)
        message["Date"] = format_datetime(clock.now())
        message["Message-ID"] = f"<slotcast.{id_}@{self._domain}>"
        message["Auto-Submitted"] = "auto-generated"
        with self._session() as smtp:
            refused = smtp.send_message(message, self._from, self._to)
        if refused:  # the others have it, so another try would repeat it
            log.warning("The mail server refused %s. Check ALERT_EMAIL_TO.", ", ".join(refused))

    def check(self) -> str:
        with self._session() as smtp:
            if (reply := smtp.mail(self._from))[0] >= 400:
                raise smtplib.SMTPSenderRefused(*reply, self._from)
            for address in self._to:
                if (reply := smtp.rcpt(address))[0] >= 400:
                    raise smtplib.SMTPRecipientsRefused({address: reply})
        return f"{self._host} takes mail for {', '.join(self._to)}"

    @contextmanager
    def _session(self) -> Iterator[smtplib.SMTP]:
        try:
            with closing(self._connect()) as smtp:
                smtp.ehlo_or_helo_if_needed()
                if not (self._implicit_tls or _is_loopback(self._host)):
                    smtp.starttls(context=ssl.create_default_context())
                    smtp.ehlo_or_helo_if_needed()
                if self._user:
                    smtp.login(self._user, self._password)
                yield smtp
                with suppress(OSError):  # the message is accepted, however the goodbye goes
                    smtp.quit()
        except OSError as error:  # smtplib's and ssl's errors are among these
            raise self._failure(error) from None

    def _connect(self) -> smtplib.SMTP:
        found = () if self._allow_private else socket.getaddrinfo(self._host, None, type=socket.SOCK_STREAM)
        if not all(is_public(ip_address(each[4][0])) for each in found):
            raise PermanentError("SMTP_URL leads to a private address, which needs SLOTCAST_ALLOW_PRIVATE_URLS=1.")
        if self._implicit_tls:
            checked = ssl.create_default_context()
            return smtplib.SMTP_SSL(self._host, self._port, self._domain, timeout=TIMEOUT, context=checked)
        return smtplib.SMTP(self._host, self._port, self._domain, timeout=TIMEOUT)

    def _failure(self, error: OSError) -> SlotcastError:
        server, code, said = f"The mail server {self._host}", 0, str(error)
        if isinstance(error, ssl.SSLCertVerificationError):
            return PermanentError(f"{server} has no valid certificate ({error.verify_message}). Check SMTP_URL.")
        if isinstance(error, smtplib.SMTPNotSupportedError):
            lacks = "STARTTLS, so nothing was sent. Try smtps:// in" if "STARTTLS" in said else "login. Check"
            return PermanentError(f"{server} offers no {lacks} SMTP_URL.")
        if isinstance(error, smtplib.SMTPRecipientsRefused):
            code, reply = min(error.recipients.values())
            said = f"{code} {reply.decode(errors='replace')}"
        elif isinstance(error, smtplib.SMTPResponseException):
            code, text = error.smtp_code, error.smtp_error
            said = f"{code} {text.decode(errors='replace') if isinstance(text, bytes) else text}"
        if code < 500:
            return ProviderDown(f"{server} is not available ({self._safe(said)}). If this lasts, check SMTP_URL.")
        if isinstance(error, smtplib.SMTPAuthenticationError):
            return BadKey(f"{server} refused the login ({code}). Check the user and password in SMTP_URL.")
        kind = BadRecipient if isinstance(error, ADDRESS_REFUSALS) else PermanentError
        return kind(f"{server} refused ({self._safe(said)}). Check ALERT_EMAIL_TO and ALERT_EMAIL_FROM.")

    def _safe(self, said: str) -> str:
        """A server may quote what it was sent."""
        if self._password:
            sent = (f"\0{self._user}\0{self._password}", self._password)
            for spelling in (*(b64encode(each.encode()).decode() for each in sent), self._password):
                said = said.replace(spelling, secrets.HIDDEN)
        return words(said)


def require_form(variable: str, typed: str) -> None:
    """Raises unless one setting is well formed, which can be told before the others are there."""
    if variable == "SMTP_URL":
        _server(typed)
    else:
        _addresses(variable, typed)


def _server(url: str) -> tuple[SplitResult, str, int]:
    try:
        parts = urlsplit(url.strip())
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port or PORTS[parts.scheme]
    except (ValueError, KeyError):
        raise PermanentError(BAD_URL) from None
    if parts.scheme not in PORTS or not host or parts.path.strip("/") or parts.query or parts.fragment:
        raise PermanentError(BAD_URL)
    return parts, host, port


def _addresses(variable: str, typed: str) -> list[tuple[str, str]]:
    found = [pair for pair in getaddresses([typed.replace(";", ",").strip(", ")]) if any(pair)]
    if not (found and typed.isprintable() and all(ADDRESS.fullmatch(address) for _, address in found)):
        raise BadRecipient(f"{variable} is not an e-mail address. Write it like you@example.com, with commas between.")
    return found


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"
