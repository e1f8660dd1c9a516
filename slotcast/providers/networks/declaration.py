"""All that the rest of Slotcast knows about a network: how to connect it, what it takes and what it costs."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import NamedTuple

from slotcast.providers.networks.seam import MEGABYTE, Limits, Media, Part
from slotcast.providers.networks.text import all_links
from slotcast.schemas.text_length import hashtags_in
from slotcast.support.counting import counted
from slotcast.support.errors import InputError, Problem

LONGEST_ANSWER = 4096
_INVISIBLE = re.compile("[\u200b-\u200f\u202a-\u202e\u2066-\u2069\ufeff]")  # apps put these around a copied handle
_MENTION = re.compile(r"(?<![\w/])@\w")
_CASHTAG = re.compile(r"(?<!\S)\$[A-Za-z]{1,6}(?!\w)")


class Field(NamedTuple):
    """One thing that the connect form and command ask for. A secret is never a command-line option."""

    name: str
    label: str
    secret: bool = False
    required: bool = True
    example: str = ""


class OAuth(NamedTuple):
    """A sign-in through the browser, with the owner's own app. It is offered when both variables are set."""

    id_variable: str
    secret_variable: str  # ends in _SECRET, which keeps its value out of logs
    steps: tuple[str, ...]


class Setting(NamedTuple):
    default: str
    meaning: str


class Prices(NamedTuple):
    """In dollars."""

    post: float
    post_with_link: float
    alt: float
    profile: float
    read: float  # for each post that a look-up or `figures` is given

    def of_text(self, text: str) -> float:
        return self.post_with_link if all_links(text) else self.post


class Fault(NamedTuple):
    code: str  # the field of `Limits` that is broken, `empty`, `mixed_media` or `public_media`
    message: str  # a clause
    part: int = 0


@dataclass(frozen=True, kw_only=True)
class Network:
    platform: str
    name: str
    fields: tuple[Field, ...]
    steps: tuple[str, ...]  # how a person gets what the fields ask for
    fix: str  # how a person gets a new secret, as the start of a sentence
    about: tuple[str, ...] = ()  # paragraphs for its help: what a person should know beyond the limits
    oauth: OAuth | None = None
    has_handles: bool = True  # if not, a profile's handle is made from its name, and a person may choose another
    limits: Limits  # the usual ones. A profile has the account's own
    count: Callable[[str, Limits], int]
    unit: str = "characters"
    url: str | None  # None: each account names its server
    settings: Mapping[str, Setting] = field(default_factory=dict)  # further variables
    public_media: bool = False  # it fetches media from `Media.address`
    media_lasts: timedelta | None  # from `prepare` to `publish`
    replies_need_parent: bool = False  # a reply can be prepared only once the part before it is out
    can_find: bool = True  # if not, `find` always leaves it to a person
    repeatable: bool = False  # one key can never make two posts, so `publish` may be repeated without `find`
    has_figures: bool = True
    prices: Prices | None = None

    @property
    def url_variable(self) -> str:
        """Replaces `url`, as for the sandbox. That address is the operator's own, so it may be private."""
        return f"{self.platform.upper()}_API_URL"

    def checked(self, answers: Mapping[str, str | None]) -> dict[str, str]:
        """The fields' values, cleaned of what pasting adds. One that was left empty is ""."""
        values = {each.name: _cleaned(answers.get(each.name) or "") for each in self.fields}
        faults = ((each.name, _answer_fault(each, values[each.name])) for each in self.fields)
        if problems := [Problem(name, fault) for name, fault in faults if fault]:
            raise InputError(problems)
        return values

    def cost(self, parts: Sequence[Part]) -> float:
        """The dollars that publishing these takes, if nothing has to be looked up."""
        if not (prices := self.prices):
            return 0.0
        return sum(prices.of_text(part.text) + prices.alt * sum(bool(m.alt) for m in part.media) for part in parts)

    def faults(self, parts: Sequence[Part], limits: Limits | None = None) -> list[Fault]:
        """Every limit that a post breaks. It reads no media, and asks the network nothing."""
        limits = limits or self.limits
        found = []
        if not limits.threads and sum(not part.first_comment for part in parts) > 1:
            found.append(Fault("threads", f"{self.name} takes no threads", 1))
        for number, part in enumerate(parts):
            faults = (*self._text_faults(part, limits), *self._media_faults(part, limits))
            found += [Fault(code, message, number) for code, message in faults]
        return list(dict.fromkeys(found))

    def _text_faults(self, part: Part, limits: Limits) -> Iterator[tuple[str, str]]:
        text, code = part.text, "first_comment" if part.first_comment else "text"
        what = code.replace("_", " ")
        if not (text.strip() or part.media):
            yield "empty", "the post is empty"
        sizes: list[tuple[str, str, Callable[[], int]]] = [
            (code, self.unit, lambda: self.count(text, limits)),
            ("text_bytes", "bytes", lambda: len(text.encode(errors="replace"))),
            ("links", "links", lambda: len({text[start:end] for start, end in all_links(text)})),
            ("hashtags", "hashtags", lambda: 0 if part.first_comment else len(hashtags_in(text))),
            ("mentions", "mentions", lambda: len(_MENTION.findall(text))),
            ("cashtags", "cashtags", lambda: len(_CASHTAG.findall(text))),
        ]
        for name, unit, measure in sizes:
            if (most := getattr(limits, name)) is not None and (size := measure()) > most:
                yield name, f"the {what} has {size:,} {unit}, and {self.name} allows {most:,}"
        if found := [character for character in limits.forbidden if character in text]:
            yield "forbidden", f"the {what} holds {' and '.join(map(repr, found))}, which {self.name} refuses"

    def _media_faults(self, part: Part, limits: Limits) -> Iterator[tuple[str, str]]:
        count, video = len(part.media), any(item.is_video for item in part.media)
        if part.first_comment and count:
            yield "first_comment", "a first comment takes no media"
        elif limits.needs_media and not (count or part.first_comment):
            yield "needs_media", f"{self.name} needs a picture or a video"
        elif video and (count > 1 or part.document):
            yield "mixed_media", "a video has to be a post's only media"
        elif part.document and not 0 < count <= limits.document_pages:
            pages = f"a PDF of 1 to {limits.document_pages} pages" if limits.document_pages else "no PDF"
            yield "document_pages", f"{self.name} takes {pages}"
        elif not (video or part.document) and count > limits.pictures:
            yield "pictures", f"{self.name} takes at most {counted(limits.pictures, 'picture')}, not {count}"
        for item in part.media:
            if self.public_media and not item.address:
                yield "public_media", f"{self.name} fetches media from a public address, and there is none"
            if limits.alt is not None and len(item.alt) > limits.alt:
                yield "alt", f"an alt text has {len(item.alt):,} characters, and {self.name} allows {limits.alt:,}"
            yield from self._video_faults(item, limits) if item.is_video else self._picture_faults(item, limits)

    def _picture_faults(self, picture: Media, limits: Limits) -> Iterator[tuple[str, str]]:
        if picture.content_type not in limits.picture_types:
            yield "picture_types", f"{self.name} takes {', '.join(limits.picture_types)}, not {picture.content_type}"
        if self.public_media and picture.size > limits.picture_bytes:
            yield "picture_bytes", f"{self.name} takes pictures of up to {limits.picture_bytes // MEGABYTE} MB"
        if limits.picture_ratios and picture.width and picture.height:
            least, most = limits.picture_ratios
            if not least <= picture.width / picture.height <= most:
                shape = f"{picture.width}x{picture.height}"
                yield (
                    "picture_ratios",
                    f"{self.name} takes pictures {least:g} to {most:g} times as wide as high, not {shape}",
                )

    def _video_faults(self, video: Media, limits: Limits) -> Iterator[tuple[str, str]]:
        if video.content_type not in limits.video_types:
            yield "video_types", f"{self.name} takes {', '.join(limits.video_types)}, not {video.content_type}"
        if video.size > limits.video_bytes:
            yield "video_bytes", f"{self.name} takes videos of up to {limits.video_bytes // MEGABYTE} MB"
        if limits.video_seconds and video.seconds is not None:
            least, most = limits.video_seconds
            if not least <= video.seconds <= most:
                yield "video_seconds", f"{self.name} takes videos of {least:g} to {most:g} s, not {video.seconds:g}"


def _cleaned(pasted: str) -> str:
    return re.sub(r"(?i)^bearer\s+", "", _INVISIBLE.sub("", pasted).strip().strip("\"'")).strip()


def _answer_fault(asked: Field, value: str) -> str | None:
    if not value:
        return f"is missing; give the {asked.label[0].lower()}{asked.label[1:]}" if asked.required else None
    if len(value) > LONGEST_ANSWER:
        return f"is longer than {LONGEST_ANSWER:,} characters; copy it again"
    if not value.isprintable() or (asked.secret and not re.fullmatch(r"[!-~]+", value)):
        return "holds a space or an unusual character; copy it again"
    return None
