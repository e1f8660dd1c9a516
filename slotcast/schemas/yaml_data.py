"""YAML 1.2 as plain data, losing nothing that the writer typed.

Every scalar but null stays text, and the models convert what they need. So `7.30` is still a time and `1.10`
still a price, which a loader that made numbers of them would have changed.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from yaml import CBaseLoader, MarkedYAMLError, events, parse
from yaml.reader import ReaderError

from slotcast.schemas.base import Location, quoted
from slotcast.schemas.problems import field_path
from slotcast.support.errors import InputError, Problem

MAX_DEPTH = 20
MAX_ALIASED = 20_000_000
"""The characters that aliases may repeat in one file; each value counts for at least `_VALUE_SIZE`."""
_VALUE_SIZE = 20
_NULLS = ("", "~", "null", "Null", "NULL")
_PLAIN_TAGS = {None, *(f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "seq", "map"))}
_POSTED_KEYS = {"caption", "title", "posts", "slides", "first_comment", "hooks", "call_to_action"}
_PROSE_KEYS = {
    *(*_POSTED_KEYS, "hashtags", "name"),
    *("topic", "audience", "tone", "voice_samples", "facts", "formats", "banned_phrases", "variables", "prompts"),
}
# How JSON, which YAML includes, escapes an emoji. libyaml refuses it.
SURROGATE_PAIR = re.compile(r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}")
_HASHTAG_AFTER = re.compile(r"(?:[ \t]*:)?[ \t]*(?P<below>(?:\n[ \t]*)*)(?P<tag>#[^\s#]+)")
_COMMENT_AFTER = re.compile(r"(?:[ \t]*:)?[ \t]+(?P<comment>#+[ \t]+(?P<figure>\d)?\S*.*)")


def _prose_key(at: Location) -> str | None:
    """The key that makes the value at this place a person's words, not a setting."""
    keys = [step for step in at if isinstance(step, str)][-2:]
    if keys == ["content", "slides"] or keys[-1:] in (["min"], ["max"]):
        return None
    return next((key for key in keys if key in _PROSE_KEYS), None)


def _is_scalar(event: Any) -> bool:
    return isinstance(event, events.ScalarEvent)


def _is_plain(event: Any) -> bool:
    return _is_scalar(event) and not event.style


def _curly_advice(event: Any) -> str | None:
    """For a writer who believes that the text is in quotes already."""
    if _is_plain(event) and event.value.startswith(tuple("“”„‘’")):
        return f'curly quotes such as {event.value[0]} are not quotes to YAML, so put straight ones (") around the text'
    return None


def _cut_at_comma(first: Any, second: Any, key: str) -> bool:
    """Whether two unquoted items of a [list] are the halves of one number or one sentence."""
    left, right = first.value, second.value
    if second.start_mark.index == first.end_mark.index + 1 and left[-1:].isdigit() and right[:1].isdigit():
        return not (left + right).isdigit() or right.startswith("00")  # [3,5,7] is a list of numbers
    return key in _POSTED_KEYS and left[:1].isupper() and " " in left and bool(re.match(r"[a-z']+(?: |$)", right))


class _Reader:
    def __init__(self, text: str, source: str) -> None:
        self.text, self.source = text, source
        self.events: Iterator[Any] = parse(text, CBaseLoader)  # libyaml, 20 times as fast as a parser in Python
        self.anchors: dict[str, tuple[object, int]] = {}
        self.size = self.aliased = 0
        self.problems: list[Problem] = []

    def note(self, event: Any, at: Location, message: str) -> None:
        self.problems.append(Problem(field_path(at), f"line {event.start_mark.line + 1}: {message}", self.source))

    def stop(self, event: Any, message: str) -> InputError:
        self.note(event, (), message)
        return InputError(self.problems)

    def documents(self) -> list[object]:
        starts = (event for event in self.events if isinstance(event, events.DocumentStartEvent))
        return [self.value(next(self.events), (), 0) for _ in starts]

    def value(self, event: Any, at: Location, indent: int) -> object:
        if len(at) > MAX_DEPTH:
            raise self.stop(event, f"nested more than {MAX_DEPTH} levels deep")
        if isinstance(event, events.AliasEvent):
            return self.alias(event)
        if event.tag not in _PLAIN_TAGS:
            self.note(event, at, "YAML reads a leading '!' as a tag; put the text in quotes")
        size_before = self.size
        self.size += _VALUE_SIZE
        value: object
        if isinstance(event, events.MappingStartEvent):
            value = self.mapping(event, at)
        elif isinstance(event, events.SequenceStartEvent):
            value = self.sequence(event, at)
        else:
            value = self.scalar(event, at, indent)
        if event.anchor:
            self.anchors[event.anchor] = (value, self.size - size_before)
        return value

    def until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self.events), end):
            yield event

    def alias(self, event: Any) -> object:
        if event.anchor not in self.anchors:
            raise self.stop(event, "YAML reads a leading '*' as an alias, and this one names nothing; use quotes")
        value, size = self.anchors[event.anchor]
        self.size += size
        self.aliased += size
        if self.aliased > MAX_ALIASED:
            raise self.stop(event, f"aliases repeat more than {MAX_ALIASED // 10**6} MB; split the file")
        return value

    def sequence(self, start: Any, at: Location) -> list[object]:
        items: list[object] = []
        key, previous = start.flow_style and _prose_key(at), None
        for event in self.until(events.SequenceEndEvent):
            if key and previous and _is_plain(event) and _cut_at_comma(previous, event, key):
                whole = self.text[previous.start_mark.index : event.end_mark.index]
                self.note(event, at, f"YAML would split {quoted(whole)} at the comma; use quotes around each text")
            items.append(self.value(event, (*at, len(items)), event.start_mark.column - 1))
            previous = event if _is_plain(event) else None
        return items

    def mapping(self, start: Any, at: Location) -> dict[str, object]:
        own: dict[str, object] = {}
        for event in self.until(events.MappingEndEvent):
            if not _is_scalar(event):
                raise self.stop(event, "a key must be plain text; put text that starts with '{' or '[' in quotes")
            if _is_plain(event) and event.value.removeprefix("-").startswith("\xa0"):
                raise self.stop(event, "is not indented with spaces")
            if event.value in own:
                self.note(event, (*at, event.value), "this key is given twice; keep one")
            value = next(self.events)
            if event.value == "video" and _is_plain(value) and not value.value and str not in map(type, at):
                self.note(event, (*at, "video"), "is empty; write video: {} for a video, or remove the line")
            own[event.value] = self.value(value, (*at, event.value), event.start_mark.column)
        merged = own.pop("<<", [])
        for inherited in merged if isinstance(merged, list) else [merged]:
            if not isinstance(inherited, dict):
                raise self.stop(start, "'<<' merges only mappings, as in <<: *defaults")
            own = inherited | own
        return own

    def scalar(self, event: Any, at: Location, indent: int) -> str | None:
        self.size += len(event.value)
        if event.style not in ("|", ">"):
            self.check_comment(event, at, indent)
        if not event.style and event.tag is None and event.value in _NULLS:
            return None
        return str(event.value)

    def check_comment(self, event: Any, at: Location, indent: int) -> None:
        key = _prose_key(at)
        if event.value and not key:
            return
        after = _COMMENT_AFTER.match(self.text, event.end_mark.index) if key and not event.style else None
        # After unquoted words that get posted, nothing tells a comment from the rest of the sentence.
        if after and (after["figure"] or (event.value and key in _POSTED_KEYS)):
            advice = _curly_advice(event) or "use quotes around the text, and put any real comment after them"
            self.note(event, at, f"YAML would drop {quoted(after['comment'])} as a comment; {advice}")
        found = _HASHTAG_AFTER.match(self.text, event.end_mark.index)
        if found and (not found["below"] or len(found["below"].rpartition("\n")[2]) > indent):
            advice = "put the whole text in quotes (a real comment goes after them, with a space after the #)"
            dropped = f"{quoted(found['tag'])} and the rest of its line"
            self.note(event, at, f"YAML would drop {dropped} as a comment; {_curly_advice(event) or advice}")


def _syntax_message(error: MarkedYAMLError, text: str) -> str:
    mark: Any = error.problem_mark or error.context_mark
    message = f"line {mark.line + 1}, column {mark.column + 1}: {error.problem or error.context}"
    opened: Any = error.context_mark
    if opened and opened.line != mark.line:
        message += f" ({error.context}, from line {opened.line + 1})"
    if text[mark.index : mark.index + 1] == "\t":
        return f"{message}; indent with spaces, not tabs"
    if error.context == "while scanning an alias":
        return f"{message}; YAML reads a leading '*' as an alias, so put the text in quotes"
    return f"{message}; check the indentation, and put text that holds ': ' or '#' in quotes"


def yaml_documents(text: str, source: str) -> list[object]:
    """The data of each document in `text`, whose lines end in `\\n`."""
    text = SURROGATE_PAIR.sub(lambda pair: json.loads(f'"{pair[0]}"'), text)
    reader = _Reader(text, source)
    try:
        documents = reader.documents()
    except MarkedYAMLError as error:
        raise InputError([*reader.problems, Problem("", _syntax_message(error, text), source)]) from None
    except ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise InputError([Problem("", f"line {line}: holds a control character; remove it", source)]) from None
    except UnicodeError as error:
        raise InputError([Problem("", f"is not valid YAML: {error}", source)]) from None
    if reader.problems:
        raise InputError(reader.problems)
    return documents
