"""Logs: plain lines on a terminal, and one JSON object a line anywhere else. Both are redacted."""

import json
import logging
import sys
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import NamedTuple

from slotcast.support import clock
from slotcast.support.secrets import RedactingFormatter, redact


class About(NamedTuple):
    owner_id: str
    job_id: str
    run_id: str | None


about: ContextVar[About | None] = ContextVar("about", default=None)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": clock.iso(datetime.fromtimestamp(record.created, UTC)),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": redact(record.getMessage()),  # before JSON's escapes can disguise a secret
        }
        if job := getattr(record, "about", None) or about.get():
            line |= {name: value for name, value in job._asdict().items() if value}
        if record.exc_info and record.exc_info[0]:
            line["traceback"] = redact(self.formatException(record.exc_info))
        return json.dumps(line)


def configure(level: int = logging.WARNING) -> None:
    """`level` is for Slotcast's own records. A host's handler is replaced, since it would not redact."""
    plain = RedactingFormatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
    handler = logging.StreamHandler()
    handler.setFormatter(plain if sys.stderr.isatty() else JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("slotcast").setLevel(level)
