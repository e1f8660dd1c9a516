"""Results and errors as an assistant should read them: small, and with advice that it can follow."""

import json
from base64 import b64encode
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from mcp import types
from pydantic_core import to_jsonable_python

from slotcast.actions.idempotency import KeyUsedError
from slotcast.support.advice import Advice, Step, advice_in
from slotcast.support.errors import InputError, SlotcastError
from slotcast.support.secrets import redact

PAGE = 50
MOST_BYTES = 24_000  # about 8,000 tokens. Clients cut a result off at 25,000, and some count both of its copies
MOST_PROBLEMS = 30
LEFT_OUT = "These are too long to show. They are stored whole, and stay so unless you send a new value in their place."

# The tool that takes a step, and how to call it. Any other step is a person's.
CALLS = {
    Step.AUTOMATIONS: ("get_automations", "to list them"),
    Step.EDIT_AUTOMATION: ("save_automation", "to correct {0}"),
    Step.SLOTS: ("get_calendar", "with automation {0} to see its slots"),
    Step.RUNS: ("get_calendar", "to see the posts and their ids"),
    Step.RUNS_IN_STATE: ("get_calendar", "to see them"),
    Step.POSTS: ("get_calendar", "to see the posts and their ids"),
    Step.QUEUES: ("get_automations", "to see the queues"),
    Step.QUEUE: ("get_calendar", "with automation {0} to see its posts"),
    Step.ADD_TO_QUEUE: ("create_post", "with next_slot {0} to add one"),
    Step.WAITING: ("list_waiting", "to see them"),
    Step.WHY: ("why", "with id {0} to learn more"),
    Step.SHOW: ("get_post", "with id {0} to read it"),
    Step.APPROVE: ("approve_post", "with id {0} once the user has agreed to it"),
    Step.EDIT_POST: ("edit_post", "with id {0} to change it"),
    Step.MOVE_POST: ("edit_post", "with id {0} and a new `at` to move it"),
    Step.ACCOUNTS: ("list_accounts", "to see the accounts"),
}


class Page(NamedTuple):
    """`items` start at `offset`. More than PAGE of them tell that another page follows."""

    items: Sequence[object]
    offset: int


class Pictures(NamedTuple):
    jpegs: Sequence[bytes]
    about: object


@dataclass(frozen=True)
class Reader:
    tools: Collection[str]  # those that it is offered
    dashboard: str  # its address, or "" if that is not known

    def result(self, found: object) -> types.CallToolResult:
        jpegs, found = found if isinstance(found, Pictures) else ((), found)
        data = _within_limit(self._page(found) if isinstance(found, Page) else self._plain(found))
        content: list[types.ContentBlock] = [types.TextContent(text=_json(data))]
        content += [types.ImageContent(data=b64encode(jpeg).decode(), mime_type="image/jpeg") for jpeg in jpegs]
        return types.CallToolResult(content=content, structured_content=data)

    def refusal(self, error: SlotcastError) -> types.CallToolResult:
        lines = [str(error)]
        if isinstance(error, InputError):
            lines = list(map(str, error.problems[:MOST_PROBLEMS]))
            lines += [f"There are {len(error.problems):,} problems in all."] if error.problems[MOST_PROBLEMS:] else []
        elif isinstance(error, KeyUsedError):
            lines = [f"idempotency_key: {error}"]
        text = redact("\n".join([*lines, *self._steps(advice_in(*lines))])).encode(errors="replace")
        shown = types.TextContent(text=text[:MOST_BYTES].decode(errors="ignore"))
        return types.CallToolResult(content=[shown], is_error=True)

    def _page(self, page: Page) -> dict[str, Any]:
        items, room = list[object](), MOST_BYTES - 100
        for item in map(self._plain, page.items[:PAGE]):
            if (room := room - _size(item) - 1) < 0 and items:
                break
            items.append(item)
        return {"items": items, "next_offset": page.offset + len(items) if page.items[len(items) :] else None}

    def _plain(self, found: object) -> dict[str, Any]:
        data: dict[str, Any] = self._reworded(to_jsonable_python(found))
        return data

    def _reworded(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self._reworded, value))
        if not isinstance(value, dict):
            return value
        advice = value.get("advice")
        if isinstance(advice, list) and all(isinstance(each, dict) for each in advice):  # not a user's key of that name
            steps = self._steps(Advice(**each) for each in value.pop("advice"))
            value |= {"next_steps": steps} if steps else {}
        return {key: self._reworded(item) for key, item in value.items()}

    def _steps(self, advice: Iterable[Advice]) -> list[str]:
        return list(dict.fromkeys(filter(None, map(self._step, advice))))

    def _step(self, advice: Advice) -> str:
        """Never a command: an assistant with a shell would run it, as an admin."""
        name, how = CALLS.get(Step[advice.code.upper()], ("", ""))
        if name in self.tools:
            return f"Call {name} {how.format(*advice.target)}."
        return advice.path and f"Ask a person to use the dashboard: {advice.label}, at {self.dashboard}{advice.path}"


def _within_limit(data: dict[str, Any]) -> dict[str, Any]:
    """Long values are left out whole, since half of one might be sent back and saved."""
    left_out = []
    while _size(data) > MOST_BYTES:
        left_out.append(_drop_largest(data["items"][0] if "next_offset" in data else data))
    return data | {"left_out": {"fields": left_out, "note": LEFT_OUT}} if left_out else data


def _drop_largest(data: dict[str, Any]) -> str:
    key = max(data, key=lambda key: _size(data[key]))
    value = data[key]
    if isinstance(value, dict) and 0 < len(value) <= PAGE:
        return f"{key}.{_drop_largest(value)}"
    del data[key]
    return key


def _json(data: object) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))


def _size(data: object) -> int:
    return len(_json(data).encode())
