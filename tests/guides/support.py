"""Following a page of the manual word for word."""

import os
import re
from pathlib import Path
from subprocess import PIPE, Popen
from unittest.mock import patch

ROOT = Path(__file__).parents[2]
# Bash reads the lines, but each `slotcast` runs in this process, under the test's clock.
PRELUDE = r"""
set -e
slotcast() { printf '%s\0' "$SLOTCAST_HOME" "$@"; echo; read -r; }
"""


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"))


def personal(text, yours):
    """With a reader's own names in place of the page's."""
    for old, new in yours.items():
        text = text.replace(old, new)
    return text


def save_files(page, **yours):
    """A YAML block that starts with its file's name is saved under it."""
    for block in blocks(page, "yaml"):
        Path(re.match(r"# (\S+)", block)[1]).write_text(personal(block, yours), "utf-8")


def follow(app, script, secrets=(), **yours):
    """Run a shell block. `secrets` answer its prompts. Returns what each command printed."""
    secrets, said = list(secrets), []
    with Popen(["bash", "-c", PRELUDE + personal(script, yours)], stdin=PIPE, stdout=PIPE, text=True) as shell:
        for line in shell.stdout:
            home, *words, _ = line.split("\0")
            asks = words[:2] == ["keys", "set"] or "connect" in words
            if words == ["dev"]:  # it would never return, so the test calls the scheduler and the worker
                app.tick()
            else:
                with patch.dict(os.environ, SLOTCAST_HOME=home):
                    said.append(app(*words, stdin=secrets.pop(0) if asks else None))
            print(file=shell.stdin, flush=True)
    assert shell.returncode == 0 and not secrets
    return said
