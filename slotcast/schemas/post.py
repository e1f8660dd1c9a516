"""A one-off post: what a person writes, and the settings that its run works with."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    field_validator,
    model_validator,
)

from slotcast.schemas.automation import Account, Automation
from slotcast.schemas.base import Model, quoted, refuse
from slotcast.schemas.clips import Clip
from slotcast.schemas.content import AltText, Content, Script
from slotcast.schemas.fields import Tidy, listed
from slotcast.schemas.look import Video
from slotcast.schemas.options import PlatformOptions, usual_options
from slotcast.schemas.parts import MOST_POSTS, Attachment
from slotcast.schemas.platforms import LIMITS, Platform, platform_named
from slotcast.schemas.schedule import Schedule
from slotcast.support.errors import InputError, Problem

ORIGINAL = "original"  # stands for a shape in a run's files: the person's own, for platforms that need no other
Text = Annotated[str, StringConstraints(max_length=65_000), Tidy]
Thread = Annotated[list[Text], Field(min_length=1, max_length=MOST_POSTS), BeforeValidator(listed)]


class Wording(Model):
    """What a one-off post says."""

    text: Text = ""
    """Your own words."""
    replies: list[Text] = Field(default=[], max_length=MOST_POSTS - 1)
    """The further posts of a thread."""
    text_for: dict[Platform, Thread] = Field(default={})
    """One platform's post or thread, in place of `text` and `replies`."""
    alts: list[AltText] = Field(default=[], max_length=MOST_POSTS * 10)
    """What each picture or video shows, in their order through the thread."""
    first_comment: Annotated[str, StringConstraints(max_length=5_000), Tidy] = ""
    """Posted under it as its first reply, wherever there can be one."""

    @field_validator("text_for", mode="before")
    @classmethod
    def _by_platform(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        unknown = [name for name in given if not platform_named(str(name))]
        refuse(((), f"{quoted(name)} is not a platform; use one of {', '.join(LIMITS)}") for name in unknown)
        return {platform_named(name): texts for name, texts in given.items()}


class Post(Wording):
    """What a one-off post says, and to whom."""

    idea: Annotated[str, StringConstraints(max_length=5_000), Tidy] = ""
    """What a model should write about, in place of `text`. The post stays a draft until you have seen it."""
    accounts: Annotated[list[Account], Field(max_length=100), BeforeValidator(listed)] = Field(default=[])
    """Each as platform:@name, or its id at PostFast."""
    options: PlatformOptions = Field(default_factory=usual_options)
    """Settings for single platforms."""

    @model_validator(mode="after")
    def _addressed(self) -> Self:
        refuse([] if self.accounts else [(("accounts",), "is empty; name an account, such as threads:@acme")])
        return self


class Attached(BaseModel):
    """A post's files, by their media keys."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    images: dict[str, list[str]] = {}  # ORIGINAL, and each platform that needs them fitted
    video: str | None = None
    seconds: float = 0
    width: int = 0
    height: int = 0
    megabytes: float = 0
    replies: list["Attached"] = []  # of each further post of a thread. A fitted copy above has their pictures too

    @property
    def clip(self) -> Clip | None:
        return Clip(self.seconds, self.width, self.height, self.megabytes) if self.video else None

    @property
    def keys(self) -> list[str]:
        return [self.video] if self.video else self.images.get(ORIGINAL, [])

    @property
    def every_key(self) -> list[str]:
        """In their order through the thread."""
        return [key for each in (self, *self.replies) for key in each.keys]

    def files(self, alts: Sequence[str]) -> dict[str, Any]:
        """As a run's content holds them."""
        later = iter(alts[len(self.keys) :])
        replies = [
            [Attachment(key=key, alt=next(later, ""), clip=each.clip) for key in each.keys] for each in self.replies
        ]
        videos = {ORIGINAL: self.video} if self.video else {}
        return {"slide_files": self.images, "video_files": videos, "alts": list(alts), "reply_media": replies}


class OneOff(Automation):
    """The settings of a run that has no automation. It has no slot, so it goes out only once it is approved."""

    attached: Attached
    alts: list[str] = Field(default=[])

    @staticmethod
    def of(run_id: str, post: Post, attached: Attached, timezone: str) -> "OneOff":
        shared = _shared_settings(post.idea, post.first_comment if post.idea else "", bool(attached.video), timezone)
        own = {"id": f"post:{run_id}", "accounts": post.accounts, "options": post.options}
        return shared.model_copy(update=own | {"attached": attached, "alts": post.alts})


@lru_cache(maxsize=64)  # an import asks for every row
def _shared_settings(idea: str, first_comment: str, video: bool, timezone: str) -> OneOff:
    # The person's own words are in the run, so their script only says that no model writes.
    wording = {"topic": idea, "first_comment": first_comment or None}
    return OneOff.model_construct(
        id="",
        kind="text",
        status="live",
        posting_mode="review",
        schedule=Schedule.model_construct(timezone=timezone, posting_times=[]),
        content=Content.model_validate(wording if idea else {"scripts": [Script()]}),
        video=Video() if video else None,
        attached=Attached(),
    )


def read_options(settings: Iterable[str]) -> dict[str, dict[str, Any]]:
    """From `platform.name=value`, as on a command line or in a cell."""
    options: dict[str, dict[str, Any]] = {}
    for setting in settings:
        path, equals, value = (part.strip() for part in setting.partition("="))
        platform, dot, name = path.partition(".")
        if not (equals and dot):
            raise InputError([Problem("options", f"{quoted(setting)} is not an option; write pinterest.board=ID")])
        options.setdefault(platform, {})[name] = value.split() if name == "collaborators" else value
    return options


def written_options(options: PlatformOptions) -> list[str]:
    return [
        f"{platform}.{name}={' '.join(value) if isinstance(value, list) else value}"
        for platform, own in options.model_dump(exclude_defaults=True).items()
        for name, value in own.items()
    ]
