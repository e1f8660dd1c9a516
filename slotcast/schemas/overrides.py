"""What one account, or one group of accounts, does differently from the rest of its automation."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, Field, create_model, model_validator

from slotcast.schemas.base import Fault, Model, closest, refuse
from slotcast.schemas.content import CallsToAction, Content, Hashtags, Translation, Variables, WeightedTopic
from slotcast.schemas.fields import Line, Name, Paragraph, form
from slotcast.schemas.look import Images, Look
from slotcast.schemas.platforms import is_group
from slotcast.schemas.spellings import read_zone

if TYPE_CHECKING:
    LookOverride = Model
else:
    LookOverride = create_model(
        "LookOverride",
        __base__=Model,
        __doc__="The keys of `look` that differ. The others stay as the automation has them.",
        **{
            name: (
                field.rebuild_annotation() | None,
                Field(
                    None, title=field.title, description=field.description, json_schema_extra=field.json_schema_extra
                ),
            )
            for name, field in Look.model_fields.items()
        },
    )


class Override(Model):
    """What an account or a group does differently. A key that is left out stays as the automation has it."""

    key_advice: ClassVar[dict[str, str]] = {
        **dict.fromkeys(("schedule", "tz", "zone"), "write 'timezone' here; the posting times are the same for all"),
        "content": "write its keys here directly, such as language: German",
        "voice": "a voice is set by 'tone', 'audience' and 'voice_samples'",
        **dict.fromkeys(("photos", "collection"), "write images: {collection: NAME}"),
        "style": "it belongs under 'look'",
        "cta": "did you mean 'call_to_action'?",
    }

    timezone: Annotated[str, AfterValidator(read_zone)] | None = Field(
        None, title="Time zone", max_length=100, examples=["Europe/Berlin"], json_schema_extra=form(widget="timezone")
    )
    """The posting times and blackout dates are read on this zone's clock."""
    language: Name | None = Field(None, examples=["German"])
    """The language that the model writes in. The automation's own `translate` then does not apply."""
    topic: Paragraph | None = None
    """What the model writes about, in place of the automation's topic or topics."""
    topics: list[WeightedTopic] | None = Field(None, max_length=500)
    """Several topics, in place of `topic`."""
    audience: Paragraph | None = None
    """Who the posts are for."""
    tone: Paragraph | None = None
    """How the posts should sound."""
    voice_samples: list[Paragraph] | None = Field(None, max_length=50)
    """Posts whose voice the model should follow."""
    hooks: list[Line] | None = Field(None, max_length=20_000)
    """Opening lines, which are posted as they are written. With an empty list, the model writes them."""
    variables: Variables | None = None
    """Word lists that fill the placeholders in hooks."""
    call_to_action: CallsToAction | None = None
    """The last slide or closing line, or a list that takes turns. With an empty list, there is no fixed one."""
    hashtags: Hashtags | None = None
    """Hashtags that every post carries, or a list of such lists that take turns."""
    first_comment: Paragraph | None = None
    """Fixed text posted under each text post."""
    translate: Translation | None = None
    """Translate the copy. This is how scripts reach another language."""
    images: Images | None = None
    """Where photos come from, in place of all of the automation's `images`."""
    look: LookOverride | None = None
    """The keys of `look` that differ. The others stay as the automation has them."""

    @model_validator(mode="after")
    def _one_subject(self) -> Self:
        if self.topic and self.topics:
            refuse([(("topics",), "stands beside 'topic'; keep only one")])
        return self

    def unfit_for(self, content: Content) -> Iterator[tuple[str, str]]:
        """The keys that would change nothing in a post from this source."""
        for name, value in self:
            if value is None or name not in Content.model_fields:
                continue
            if content.scripts and name == "language":
                yield name, "does not translate scripts; write translate: {target: DE}, with the language's code"
            elif content.scripts:
                yield name, "applies only where a model writes; scripts are posted as they are"
            elif name in ("topic", "topics") and (content.themes or content.feeds):
                yield name, f"cannot take the place of {'themes' if content.themes else 'feeds'}; remove it"

    @property
    def settings(self) -> dict[str, Any]:
        """What it sets, by the path of the automation's setting."""
        given = {name: value for name, value in self if value is not None}
        if self.topic or self.topics:
            given = {"topic": None, "topics": []} | given
        found = {f"look.{name}": value for name, value in given.pop("look", ()) if value is not None}
        return found | {_path(name): value for name, value in given.items()}


def _path(name: str) -> str:
    return "schedule.timezone" if name == "timezone" else f"content.{name}" if name in Content.model_fields else name


def key_of(path: str) -> str:
    """A setting's path, as an override spells it."""
    return path.removeprefix("content.").removeprefix("schedule.")


def not_among(key: str, accounts: Sequence[str]) -> str:
    likely = closest(key, accounts)
    return "is not one of the automation's accounts; " + (f"did you mean '{likely}'?" if likely else "add it there")


def keys_by_account(overrides: Mapping[str, Override], members: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """For each account, in lower case, the keys that apply to it. Its own comes last, since it wins."""
    found: dict[str, list[str]] = {}
    for key in sorted(overrides, key=is_group, reverse=True):
        for account in members.get(key, ()) if is_group(key) else [key]:
            found.setdefault(account.lower(), []).append(key)
    return found


def merged(overrides: Sequence[Override]) -> dict[str, Any]:
    """The settings of all, the later winning."""
    found = {path: value for each in overrides for path, value in each.settings.items()}
    return {"translate": None} | found if "content.language" in found else found


def disagreements(overrides: Mapping[str, Override], account: str, keys: Sequence[str]) -> Iterator[Fault]:
    """Where two of the account's groups differ, and the account does not settle it."""
    settled = {path for key in keys if not is_group(key) for path in overrides[key].settings}
    for one, other in combinations(filter(is_group, keys), 2):
        first, second = overrides[one].settings, overrides[other].settings
        for path, value in second.items():
            if value not in (None, []) and first.get(path, value) != value and path not in settled:
                yield (
                    (other, *key_of(path).split(".")),
                    f"differs from that of {one}, and {account} is in both groups; "
                    f"take it out of one, or set {key_of(path)} for the account itself",
                )
