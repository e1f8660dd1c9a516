"""What an automation says: the user's own scripts, or a topic, themes or feeds for a model to write about."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)

from slotcast.schemas.base import Fault, Model, closest, quoted, refuse
from slotcast.schemas.fields import TEXTAREA, AnyCase, Line, LongText, Name, Paragraph, Range, Tidy, WebAddress, form
from slotcast.schemas.look import ImageName, SlideLook
from slotcast.schemas.parts import MOST_POSTS
from slotcast.schemas.slide import Slide
from slotcast.schemas.turns import InTurns, holds_lists, turns_of

DATE_VARIABLES = ("year", "month", "weekday", "day", "date")
PLACEHOLDER = re.compile(r"(?<!\{)\{(\w+)\}(?!\})")
MAX_SLIDES = 35
NOT_FOR_A_QUEUE = "does not apply to a queue, whose posts go out as you add them; remove it"
_LEAD = form(lead=True)
# Words that would never reach a post if they stood beside scripts.
_NEEDS_TOPIC = ("hooks", "call_to_action", "hashtags", "first_comment")


def _hashtag(value: object) -> object:
    if not isinstance(value, str):
        return value
    word = value.strip().removeprefix("#")
    if not word or re.search(r"[\s#,]", word):
        raise ValueError(f'{quoted(value)} is not one hashtag; list each on its own, such as ["#sleep", "#habits"]')
    return f"#{word}"


def _feed_address(url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise ValueError("is not a web address; write it like https://example.com/feed.xml")
    if "@" in parts.netloc:
        raise ValueError("holds a user name or password, which is not sent; use an address that needs none")
    return url


FeedAddress = Annotated[WebAddress, AfterValidator(_feed_address), Field(json_schema_extra=form(widget="url"))]
Hashtag = Annotated[str, StringConstraints(max_length=100), BeforeValidator(_hashtag)]
Identifier = Annotated[str, StringConstraints(pattern=r"^[\w.-]+$", max_length=64)]
AltText = Annotated[str, StringConstraints(max_length=5_000), Tidy]
Language = Annotated[str, StringConstraints(pattern=r"^[A-Za-z]{2,3}(-[A-Za-z0-9]{2,4})?$"), AfterValidator(str.upper)]
CallsToAction = Annotated[str | list[str], InTurns(Line, "lines")]
Hashtags = Annotated[
    list[str] | list[list[str]], InTurns(Annotated[list[Hashtag], Field(max_length=30)], "hashtags", holds_lists)
]
Variables = Annotated[
    dict[Identifier, Annotated[list[Name], Field(min_length=1, max_length=5_000)]], Field(max_length=100)
]


class PostPicture(Model):
    """A picture on one post of a text script."""

    image: ImageName = Field(examples=["app/home.png"], json_schema_extra=form(widget="picture"))
    """A collection's picture, as COLLECTION/FILE."""
    post: int = Field(default=1, ge=1, le=MOST_POSTS)
    """Which post of the thread shows it, from 1."""
    alt: AltText = ""
    """What it shows, for those who cannot see it."""


class Script(Model):
    """One post in your own words: `slides` and a caption for a slideshow, or `posts` for text."""

    key_advice: ClassVar[dict[str, str]] = {
        "text": "write 'posts' for a text post, or 'slides' and 'caption' for a slideshow",
        "hashtags": "write hashtags in the caption or the post itself",
    }

    slides: list[Slide] = Field(
        default=[], max_length=MAX_SLIDES, examples=[["The habit that fixed my sleep", "No screens after ten"]]
    )
    """Each slide, the hook first: its text, and any settings of its own."""
    caption: Annotated[str, StringConstraints(max_length=65_000), Tidy, TEXTAREA] = ""
    """The text under a slideshow, with its hashtags."""
    title: Line | None = None
    """A slideshow's title on TikTok and YouTube."""
    posts: list[LongText] = Field(default=[], max_length=MOST_POSTS)
    """One text post, or the posts of a thread. Through PostFast, a thread stays a draft."""
    pictures: list[PostPicture] = Field(default=[], max_length=100)
    """Pictures for the posts, each shown whole."""
    first_comment: Paragraph | None = None
    """Posted under a text post as its first reply."""

    @model_validator(mode="after")
    def _pictures_placed(self) -> Self:
        refuse(
            (("pictures", at, "post"), f"is {each.post}, but the script's last post is {len(self.posts)}")
            for at, each in enumerate(self.pictures)
            if 0 < len(self.posts) < each.post
        )
        return self

    @property
    def texts(self) -> list[str]:
        """The words on each slide."""
        return [slide if isinstance(slide, str) else slide.text for slide in self.slides]

    @property
    def looks(self) -> dict[int, SlideLook]:
        """The settings of the slides that have any, by their place from 0."""
        return {at: slide.look for at, slide in enumerate(self.slides) if not isinstance(slide, str)}


class WeightedTopic(Model):
    """One of several topics."""

    topic: Paragraph
    """What to write about."""
    weight: float = Field(default=1.0, gt=0, le=1_000)
    """A topic of weight 2 comes up twice as often as one of weight 1."""


class Translation(Model):
    """Translation of the copy through DeepL."""

    target: Language = Field(examples=["DE", "PT-BR"])
    """The DeepL code of the language to post in."""
    source: Language | None = Field(default=None, examples=["EN"])
    """The language that the copy is in. Left out, DeepL detects it."""
    formality: Annotated[Literal["default", "more", "less"], AnyCase] = "default"
    """How formally to address the reader, in languages that make the difference."""


class Queue(Model):
    """It has no settings: each post brings its own words."""


class Content(Model):
    """Either `scripts`, a `queue`, or one of `topic`, `topics`, `themes` and `feeds` with settings for the model."""

    key_advice: ClassVar[dict[str, str]] = {
        "posts": "posts go inside a script: scripts: [{posts: [...]}]",
        "caption": "a caption goes inside a script: scripts: [{slides: [...], caption: ...}]",
        "rss": "did you mean 'feeds'?",
        "cta": "did you mean 'call_to_action'?",
    }

    scripts: list[Script] = Field(default=[], max_length=20_000, json_schema_extra=_LEAD)
    """Posts in your own words, used in order. They need no model and no key."""
    topic: Paragraph | None = Field(default=None, examples=["Small habits for better sleep"], json_schema_extra=_LEAD)
    """What a model should write about."""
    topics: list[WeightedTopic] = Field(default=[], max_length=500, json_schema_extra=_LEAD)
    """Several topics, in place of `topic`."""
    themes: list[Paragraph] = Field(
        default=[], max_length=100, examples=[["Evening routines", "Bedroom fixes"]], json_schema_extra=_LEAD
    )
    """Subjects that take turns. Each week is planned and written ahead, and every post waits for your approval."""
    feeds: list[FeedAddress] = Field(
        default=[], max_length=20, examples=[["https://example.com/feed.xml"]], json_schema_extra=_LEAD
    )
    """RSS or Atom feeds. Each post is about the newest unused article; with none, the slot is skipped."""
    queue: Queue | None = Field(default=None, json_schema_extra=_LEAD)
    """Write nothing, and give the slots to the posts that you add, in order. An empty slot passes quietly."""
    link_in: Annotated[Literal["text", "first_comment"], AnyCase] = "text"
    """Where the link to a feed's article goes: in the text or caption, or in the first comment."""
    audience: Paragraph | None = Field(default=None, examples=["Shift workers in their thirties"])
    """Who the posts are for."""
    tone: Paragraph | None = Field(default=None, examples=["Warm, direct, no hype"])
    """How the posts should sound."""
    voice_samples: list[Paragraph] = Field(default=[], max_length=50)
    """Posts of yours whose voice the model should follow."""
    language: Name = "English"
    """The language that the model writes in."""
    banned_phrases: list[Name] = Field(default=[], max_length=1_000, examples=[["game changer"]])
    """Copy that holds one of these is written again."""
    facts: list[Paragraph] = Field(default=[], max_length=500)
    """Facts and figures that the model may cite."""
    model: Name | None = Field(default=None, examples=["google/gemini-3.5-flash-lite"])
    """The model's name at OpenRouter or a compatible server. Left out, the default model."""
    slides: Range = Field(default_factory=lambda: Range(min=5, max=7), examples=[6, {"min": 5, "max": 7}])
    """How many slides, counting the hook and the call to action."""
    hook_words: Range = Field(default_factory=lambda: Range(min=3, max=14))
    """Words on the first slide."""
    body_words: Range = Field(default_factory=lambda: Range(min=3, max=30))
    """Words on each later slide."""
    call_to_action: CallsToAction | None = Field(default=None, examples=["Follow for one sleep tip a day"])
    """The last slide, or the closing line of a text post. A list takes turns. Left out, the model writes the slide."""
    hashtags: Hashtags = Field(default=[], examples=[["#sleep", "#habits"]])
    """Hashtags that every post carries. Several such lists, inside one list, take turns."""
    hashtag_count: int | None = Field(default=None, ge=0, le=30)
    """Hashtags in all; the model adds to yours to reach it. Left out: just yours, or 3 for a slideshow with none."""
    variables: Variables = Field(default={}, examples=[{"room": ["bedroom", "studio flat"]}])
    """Word lists that fill the placeholders in hooks."""
    hooks: list[Line] = Field(default=[], max_length=20_000, examples=[["How I made my {room} darker in {year}"]])
    """Opening lines, which may use `variables`, {year}, {month}, {weekday}, {day} and {date}. With none, the model
    writes them. Themes and feeds take none."""
    favour_best_hooks: bool = False
    """Choose the hooks whose posts did well more often, and let the model write and try new ones in their manner."""
    reuse_hooks_after_days: int | None = Field(default=None, ge=0, le=3_650, examples=[2])
    """Days until an account may open a new post with the same hook. Left out, as `recycle_after_days`."""
    formats: list[Line] = Field(default=[], max_length=100, examples=[["a practical tip", "a myth, then the truth"]])
    """Shapes for text posts to vary between. Left empty, a built-in set."""
    thread_posts: Range = Field(default_factory=lambda: Range(min=1, max=1))
    """Posts in each text run. More than one makes a thread."""
    first_comment: Paragraph | None = None
    """Fixed text posted under each text post as its first reply, such as a link."""
    prompts: dict[Identifier, LongText] = Field(default={}, max_length=20)
    """Your own Jinja2 source for a built-in prompt, by the prompt's name. Always the text itself, never a path."""

    @property
    def weighted_topics(self) -> list[WeightedTopic]:
        """The topics, however they were given; empty for scripts and feeds."""
        return self.topics or [WeightedTopic(topic=topic) for topic in ([self.topic] if self.topic else self.themes)]

    @property
    def closings(self) -> list[str]:
        """The calls to action that take turns."""
        return turns_of(self.call_to_action)

    @property
    def hashtag_sets(self) -> list[list[str]]:
        """The lists of hashtags that take turns. There is always one, though it may be empty."""
        given: list[Any] = self.hashtags
        return given if holds_lists(given) else [given]

    @property
    def closing(self) -> str | None:
        """The first call to action, which in a run's own settings is the only one."""
        return next(iter(self.closings), None)

    @property
    def tags(self) -> list[str]:
        """The first list of hashtags, which in a run's own settings is the only one."""
        return self.hashtag_sets[0]

    @property
    def fixed_words(self) -> list[str]:
        """Every call to action and hashtag, the longest first, since one may hold another."""
        return sorted([*self.closings, *(tag for tags in self.hashtag_sets for tag in tags)], key=len, reverse=True)

    def hashtag_total(self, kind: str) -> int:
        """How many hashtags a model-written post carries, the fixed ones included."""
        if self.hashtag_count is not None:
            return self.hashtag_count
        return len(self.tags) or (3 if kind == "slideshow" else 0)

    @field_validator("slides", "hook_words", "body_words", "thread_posts")
    @classmethod
    def _sensible(cls, count: Range, info: ValidationInfo) -> Range:
        most = {"slides": MAX_SLIDES, "thread_posts": 25}.get(info.field_name or "", 150)
        if count.min < 1 or count.max > most:
            raise ValueError(f"must be from 1 to {most}")
        return count

    @field_validator("feeds", "themes")
    @classmethod
    def _distinct(cls, listed: list[str]) -> list[str]:
        refuse(((at,), "is listed twice; remove one") for at, each in enumerate(listed) if each in listed[:at])
        return listed

    @field_validator("hooks")
    @classmethod
    def _placeholders_known(cls, hooks: list[str], info: ValidationInfo) -> list[str]:
        if "variables" in info.data:
            refuse(_unknown_placeholders(hooks, [*info.data["variables"], *DATE_VARIABLES]))
        return hooks

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        refuse(self._conflicts())
        return self

    def faults(self) -> Iterator[Fault]:
        """Of settings that are each valid, but were put together without validation."""
        yield from self._conflicts()
        for at, message in _unknown_placeholders(self.hooks, [*self.variables, *DATE_VARIABLES]):
            yield ("hooks", *at), message

    def _conflicts(self) -> Iterator[Fault]:
        given = [name for name in ("scripts", "topic", "topics", "themes", "feeds", "queue") if getattr(self, name)]
        if not given:
            yield (), "give 'scripts' (your own words), a 'topic', 'themes' or 'feeds' (for a model), or 'queue: {}'"
        elif len(given) > 1:
            yield (), f"has {' and '.join(given)}; keep only one"
        elif self.queue:
            for name in sorted(self.model_dump(exclude_defaults=True).keys() - {"queue"}):
                yield (name,), NOT_FOR_A_QUEUE
        elif self.scripts:
            for name in _NEEDS_TOPIC:
                if getattr(self, name):
                    yield (name,), "applies only with a topic; with scripts, write it in each script"
        elif self.hooks and (self.themes or self.feeds):
            yield ("hooks",), f"applies only with a topic; with {given[0]}, the model opens each post to suit it"
        if self.link_in != "text" and not self.feeds:
            yield ("link_in",), "applies only with feeds; remove it"
        if self.hashtag_count is not None and self.hashtag_count < (most := max(map(len, self.hashtag_sets))):
            yield ("hashtag_count",), f"is below the {most} fixed hashtags; raise it or leave it out"
        for name in self.variables:
            if name in DATE_VARIABLES:
                yield ("variables", name), "is filled from the date; give your list another name"


def _unknown_placeholders(hooks: list[str], known: list[str]) -> Iterator[Fault]:
    first_use = {name: index for index, hook in reversed(list(enumerate(hooks))) for name in PLACEHOLDER.findall(hook)}
    for name, index in sorted(first_use.items(), key=lambda use: use[1]):
        if name not in known:
            likely = closest(name, known)
            advice = f"did you mean {{{likely}}}?" if likely else "add it under content.variables"
            yield (index,), f"{{{name}}} has no word list; {advice}"
