"""Prompts: the automation's own, or else the install's file, or else the built-in one.

A person's template runs in Jinja's sandbox, in a process with no keys, limited to 10 seconds, 400,000 characters of
output and, on Linux, 512 MB.
"""

import json
import os
import re
import subprocess
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from slotcast.content import template
from slotcast.content.likeness import plain
from slotcast.content.work import Work
from slotcast.support.charsets import encodings_of
from slotcast.support.errors import PermanentError

BUILT_IN = Path(__file__).parent / "prompts"
NAMES = ("voice", "slideshow", "text", "article", "plan", "hooks", "describe", "match")
MAX_FILE_BYTES = 260_000
SECONDS = 10.0


def prompt(work: Work, name: str, values: Mapping[str, object]) -> str:
    own = {key.removesuffix(".j2"): source for key, source in work.automation.content.prompts.items()}
    if unknown := own.keys() - NAMES:
        raise PermanentError(f"content.prompts.{min(unknown)} is not a prompt. The prompts are {', '.join(NAMES)}.")
    if name in own:
        return _fill_apart(own[name], values, f"content.prompts.{name}")
    file = work.ctx.settings.slotcast_home / "prompts" / f"{name}.j2"
    if file.is_file():
        return _fill_apart(_read(file), values, str(file))
    try:
        return template.fill(_built_in(name), values)
    except OverflowError as error:
        raise PermanentError(f"The prompt is too long: {error}. Give fewer facts or voice samples.") from None


def quotes_prompt(text: str) -> bool:
    """Whether a sentence of the text is lifted from a built-in prompt. A user's own prompt may dictate sentences."""
    sentences = map(plain, re.split(r"[.!?\n]", text))
    return any(sentence.count(" ") >= 6 and sentence in _built_in_words() for sentence in sentences)


@cache
def _built_in(name: str) -> str:
    return (BUILT_IN / f"{name}.j2").read_text(encoding="utf-8")


@cache
def _built_in_words() -> str:
    return plain(" ".join(map(_built_in, NAMES)))


def _read(file: Path) -> str:
    try:
        data = file.read_bytes() if file.stat().st_size <= MAX_FILE_BYTES else None
        encodings = [] if data is None else encodings_of(data)
        text = data.decode(encodings[0]) if data is not None and len(encodings) == 1 else None
    except UnicodeError:
        text = None
    except OSError as error:
        raise PermanentError(f"The prompt {file} cannot be read: {error.strerror}.") from None
    if text is None:
        raise PermanentError(f"The prompt {file} must be text of at most {MAX_FILE_BYTES:,} bytes. Save it as UTF-8.")
    return text


def _fill_apart(source: str, values: Mapping[str, object], where: str) -> str:
    """Jinja's sandbox guards data, not time or memory, so a user's template gets a process with no keys in it."""
    command = [sys.executable, "-P", template.__file__]
    environment = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "SYSTEMROOT": os.getenv("SYSTEMROOT", "")}
    try:
        given = json.dumps([source, values]).encode()
        done = subprocess.run(command, input=given, env=environment, capture_output=True, timeout=SECONDS, check=True)
        result: dict[str, str] = json.loads(done.stdout)
    except subprocess.SubprocessError:
        result = {"error": "it takes too much time or memory"}
    if not result.get("text"):
        raise PermanentError(
            f"The prompt {where} cannot be used ({result.get('error', 'it comes out empty')}). "
            f"Correct or remove it. It can use: {', '.join(sorted(values)) or 'no variables'}."
        )
    return result["text"]
