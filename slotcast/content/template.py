"""Filling one Jinja2 template. Run as a script, it does so for a user's template in a process that can be stopped."""

import json
import sys
from collections.abc import Mapping
from functools import lru_cache

from jinja2 import StrictUndefined, Template, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment

MAX_CHARACTERS = 400_000
MAX_MEMORY = 512 << 20


@lru_cache(maxsize=8)
def _compiled(source: str) -> Template:
    environment = ImmutableSandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(source)


def fill(source: str, values: Mapping[str, object]) -> str:
    pieces, size = [], 0
    for piece in _compiled(source).generate(values):
        if (size := size + len(piece)) > MAX_CHARACTERS:
            raise OverflowError(f"it comes to more than {MAX_CHARACTERS:,} characters")
        pieces.append(piece)
    return "".join(pieces).strip()


def _main() -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    try:
        result = {"text": fill(*json.load(sys.stdin))}
    except TemplateSyntaxError as error:
        result = {"error": f"line {error.lineno}: {error.message}"}
    except Exception as error:  # a template can raise anything that Python can
        result = {"error": str(error)[:300] or type(error).__name__}
    json.dump(result, sys.stdout)


if __name__ == "__main__":
    _main()
