"""Keeps keys, tokens and signed links out of logs, stored errors and alerts."""

import logging
import re
import threading
from urllib.parse import quote, quote_plus

HIDDEN = "[hidden]"
SHORTEST = 8  # anything shorter is a placeholder such as "ollama", and hiding it would garble ordinary words

_SHAPES = (
    (re.compile(r"(?<!\d)\d{5,16}(?::|%3[Aa])[A-Za-z0-9_-]{30,50}(?![A-Za-z0-9_-])"), HIDDEN),  # a Telegram bot token
    (re.compile(r"(://[^\s:/]*:)[^\s/]+@"), rf"\1{HIDDEN}@"),  # a password before the host
    (re.compile(r"(?i)([?&](?:ssl)?password=)[^\s&\"']+"), rf"\1{HIDDEN}"),
)
_QUERY = re.compile(r"\?[^\s\"'<>]+")
_SIGNED = re.compile(r"(?i)(?:signature|credential|token|secret|\bsig|\b(?:api_?)?key)=")

_lock = threading.Lock()
_known: set[str] = set()
_longest_first: tuple[str, ...] = ()


def register(secret: str) -> None:
    """Hide this value from now on, also as a URL would spell it."""
    global _longest_first
    secret = secret.strip()
    if len(secret) < SHORTEST:
        return
    with _lock:
        if secret not in _known:
            _known.add(secret)
            spellings = {*_longest_first, secret, quote(secret), quote(secret, safe=""), quote_plus(secret)}
            _longest_first = tuple(sorted(spellings, key=len, reverse=True))


def redact(text: str) -> str:
    for secret in _longest_first:
        text = text.replace(secret, HIDDEN)
    for shape, replacement in _SHAPES:
        text = shape.sub(replacement, text)
    return _QUERY.sub(lambda query: f"?{HIDDEN}" if _SIGNED.search(query[0]) else query[0], text)


class RedactingFormatter(logging.Formatter):
    """Redacts the finished line, so that arguments and tracebacks are covered too."""

    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))
