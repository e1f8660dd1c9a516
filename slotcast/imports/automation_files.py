"""Automations read from JSON, YAML and TOML, and written as YAML."""

import json
import re
import sys
import tomllib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Literal

import yaml

from slotcast.imports.sheet_layout import refusal
from slotcast.schemas.automation import Automation, parse_automation
from slotcast.schemas.base import quoted
from slotcast.schemas.yaml_data import SURROGATE_PAIR, yaml_documents
from slotcast.support.errors import InputError, Problem

Format = Literal["yaml", "json", "toml"]

MAX_FILE_BYTES = 20_000_000
_FORMATS: dict[str, Format] = {".json": "json", ".toml": "toml"}
_PASTED = {
    r"^ *```": "``` is a Markdown fence; remove those lines",
    r"(?:^ *|[-:=,\[{] ?)\xa0|\xa0[=#]": "holds a no-break space, which does not count as a space; replace them all",
}
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def read_automations(paths: Sequence[Path]) -> list[Automation]:
    """Every automation in the files (`-` is standard input), or an InputError with all the problems of all of them."""
    sources = [(path, "standard input" if str(path) == "-" else str(path)) for path in dict.fromkeys(paths)]
    return _gather((source, partial(_file_entries, path, source)) for path, source in sources)


def parse_text(text: str, source: str, format: Format = "yaml") -> list[Automation]:
    return _gather([(source, partial(_entries, text, source, format))])


def _gather(inputs: Iterable[tuple[str, Callable[[], list[object]]]]) -> list[Automation]:
    automations: list[Automation] = []
    problems: list[Problem] = []
    first_seen: dict[str, str] = {}
    for source, read in inputs:
        try:
            entries = read()
        except InputError as error:
            problems += error.problems
            continue
        for number, entry in enumerate(entries, 1):
            place = f"{source}, automation {number}" if len(entries) > 1 else source
            try:
                automations.append(parse_automation(entry, place))
            except InputError as error:
                problems += error.problems
            if isinstance(entry, dict) and isinstance(name := entry.get("id"), str):
                if name in first_seen:
                    problems.append(Problem("id", f"{quoted(name)} is also in {first_seen[name]}; rename one", place))
                first_seen.setdefault(name, place)
    if problems:
        raise InputError(problems)
    return automations


def _file_entries(path: Path, source: str) -> list[object]:
    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise refusal(source, f"cannot be read ({error.strerror}); name a YAML, JSON or TOML file") from None
    if len(data) > MAX_FILE_BYTES:
        raise refusal(source, f"is over the limit of {MAX_FILE_BYTES // 10**6} MB; split it into several files")
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise refusal(source, f"line {line}: is not UTF-8 text; save the file with the encoding UTF-8") from None
    return _entries(text, source, _FORMATS.get(path.suffix.lower(), "yaml"))


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {quoted(key)} is given twice in one object; keep one")
    return mapping


def _documents(text: str, source: str, format: Format) -> list[object]:
    if format == "yaml":
        return yaml_documents(text, source)
    try:
        return [json.loads(text, object_pairs_hook=_without_repeats) if format == "json" else tomllib.loads(text)]
    except json.JSONDecodeError as error:
        advice = "JSON needs double quotes and allows no comments or trailing commas"
        raise refusal(source, f"line {error.lineno}, column {error.colno}: {error.msg}; {advice}") from None
    except ValueError as error:
        raise refusal(source, f"is not valid {format.upper()}: {error}") from None
    except RecursionError:
        raise refusal(source, "is nested too deeply to be an automation") from None


def _pasted(text: str, source: str) -> Iterator[Problem]:
    """What copying from a chat or a web page leaves behind, and no parser's message would name."""
    for pattern, cause in _PASTED.items():
        if found := re.search(pattern, text, re.MULTILINE):
            line = text.count("\n", 0, found.start()) + 1
            yield Problem("", f"line {line}: {cause}", source)


def _entries(text: str, source: str, format: Format) -> list[object]:
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    try:
        documents = _documents(text, source, format) if text.strip() else []
    except InputError as error:
        raise InputError([*_pasted(text, source), *error.problems]) from None
    entries = [
        entry
        for document in documents
        if document is not None
        for entry in (document if isinstance(document, list) else [document])
    ]
    if not entries:
        raise refusal(source, "holds no automation; `slotcast init` writes one to start from")
    return entries


class _Writer(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow)  # a list is indented under its key, as in the docs

    def ignore_aliases(self, data: object) -> bool:
        return True

    def write_double_quoted(self, text: str, split: bool = True) -> None:
        """As JSON would, since the inherited method escapes every emoji."""
        written = json.dumps(text, ensure_ascii=False)
        self.write_indicator(_UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04X}", written), True)

    def represent_text(self, text: str) -> yaml.Node:
        only_escaped = re.search("[\x85\u2028\u2029\ufeff]", text) or SURROGATE_PAIR.search(text)
        return self.represent_scalar("tag:yaml.org,2002:str", text, '"' if only_escaped else "|" * ("\n" in text))

    def represent_fields(self, fields: dict[str, object]) -> yaml.Node:
        node = self.represent_dict(fields)
        for key, value in node.value:
            if isinstance(value, yaml.SequenceNode) and key.value == "days":
                value.flow_style = True
            # Quotes keep a hashtag that is added later, and keep 19:30 a time for YAML 1.1 tools.
            elif key.value in ("caption", "time", "ratio") and value.tag.endswith(":str"):
                value.style = value.style or '"'
        return node


_Writer.add_representer(str, _Writer.represent_text)
_Writer.add_representer(dict, _Writer.represent_fields)


def to_yaml(automation: Automation) -> str:
    """The automation without its defaults, except those that decide whether anything is posted."""
    always = automation.model_dump(mode="json", include={"id", "kind", "status", "posting_mode"})
    data = always | automation.model_dump(mode="json", exclude_defaults=True)
    ordered = {key: data[key] for key in Automation.model_fields if key in data}
    if not automation.accounts:  # its serializer keeps pydantic from seeing the default
        ordered.pop("accounts", None)
    return yaml.dump(ordered, Dumper=_Writer, sort_keys=False, allow_unicode=True, width=sys.maxsize)
