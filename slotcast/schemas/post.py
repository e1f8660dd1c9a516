"""A one-off post: what a person writes, and the settings that its run works with."""

from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from slotcast.schemas.automation import Account, Automation
from slotcast.schemas.base import Model, quoted, refuse
from slotcast.schemas.clips import Clip
from slotcast.schemas.content import Content, Script
from slotcast.schemas.fields import Tidy, listed
from slotcast.schemas.look import Video
from slotcast.schemas.options import PlatformOptions
from slotcast.schemas.problems import problems_of
from slotcast.schemas.schedule import Schedule
from slotcast.support.errors import InputError, Problem

ORIGINAL = "original"  # stands for a shape in a run's files: the person's own, for platforms that need no other
_NO_OPTIONS = PlatformOptions()


class Post(Model):
    """What a one-off post says, and to whom."""

    text: Annotated[str, StringConstraints(max_length=65_000), Tidy] = ""
    """Your own words."""
    idea: Annotated[str, StringConstraints(max_length=5_000), Tidy] = ""
    """What a model should write about, in place of `text`. The post stays a draft until you have seen it."""
    first_comment: Annotated[str, StringConstraints(max_length=5_000), Tidy] = ""
    """Posted under it as its first reply."""
    accounts: Annotated[list[Account], Field(max_length=100), BeforeValidator(listed)] = Field(default=[])
    """Each as platform:@name, or its id at PostFast."""
    options: PlatformOptions = Field(default_factory=lambda: _NO_OPTIONS)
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

    @property
    def clip(self) -> Clip | None:
        return Clip(self.seconds, self.width, self.height, self.megabytes) if self.video else None

    @property
    def keys(self) -> list[str]:
        return [self.video] if self.video else self.images.get(ORIGINAL, [])

    @property
    def files(self) -> dict[str, Any]:
        """As a run's content holds them."""
        return {"slide_files": self.images, "video_files": {ORIGINAL: self.video} if self.video else {}}


class OneOff(Automation):
    """The settings of a run that has no automation. It has no slot, so it goes out only once it is approved."""

    attached: Attached

    @staticmethod
    def of(run_id: str, post: Post, attached: Attached, timezone: str) -> "OneOff":
        # The person's own words are in the run, so their script only says that no model writes.
        wording = {"topic": post.idea, "first_comment": post.first_comment or None}
        return OneOff.model_construct(
            id=f"post:{run_id}",
            kind="text",
            status="live",
            posting_mode="review",
            accounts=post.accounts,
            schedule=Schedule.model_construct(timezone=timezone, posting_times=[]),
            content=Content.model_validate(wording if post.idea else {"scripts": [Script()]}),
            video=Video() if attached.video else None,
            options=post.options,
            attached=attached,
        )


def parse_post(data: object, source: str = "") -> Post:
    try:
        return Post.model_validate(data)
    except ValidationError as failure:
        raise InputError(problems_of(failure, source)) from None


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
