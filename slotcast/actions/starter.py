"""A commented automation to start from."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from slotcast.checks.automations import limit_problems
from slotcast.imports.automation_files import parse_text
from slotcast.schemas.automation import Kind
from slotcast.schemas.platforms import LIMITS, platform_of
from slotcast.support.errors import InputError
from slotcast.support.templating import fill


def starter(kind: Kind, automation_id: str, timezone: str, accounts: Sequence[str] = ()) -> str:
    """YAML that is valid as it stands and needs no key. A bad id, zone or account is an InputError."""
    frame = partial(
        fill,
        "starter.yaml",
        kind=kind,
        id=json.dumps(automation_id),
        timezone=json.dumps(timezone, ensure_ascii=False),
        accounts=json.dumps(list(accounts), ensure_ascii=False),
    )
    [plain] = parse_text(frame(video=False), "")
    platforms = filter(None, map(platform_of, plain.accounts))
    needs_video = kind == "slideshow" and any(not LIMITS[platform].images for platform in platforms)
    text = frame(video=needs_video)
    if problems := limit_problems(parse_text(text, "")):
        advice = ". Start without this account, and add it to the file together with that option"
        raise InputError(
            replace(problem, source="", message=problem.message + advice * problem.field.startswith("options"))
            for problem in problems
        )
    return text
