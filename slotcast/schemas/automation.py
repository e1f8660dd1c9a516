"""An automation: what to post, where and when."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PrivateAttr,
    StringConstraints,
    ValidationInfo,
    field_serializer,
    field_validator,
    model_validator,
)

from slotcast.schemas.base import Fault, Location, Model, refuse
from slotcast.schemas.content import NOT_FOR_A_QUEUE, Content, Script, Translation
from slotcast.schemas.fields import AnyCase, Tidy, form, listed
from slotcast.schemas.look import Images, Look, Video
from slotcast.schemas.options import PlatformOptions, usual_options
from slotcast.schemas.overrides import Override, disagreements, key_of, keys_by_account, merged, not_among
from slotcast.schemas.platforms import is_group, read_account_or_group, with_members
from slotcast.schemas.problems import parsed
from slotcast.schemas.schedule import Schedule
from slotcast.support.errors import InputError, Problem

Kind = Literal["slideshow", "text"]
Status = Literal["live", "paused"]
PostingMode = Literal["auto", "review", "manual"]

ID_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_-]*$"
DEFAULT_LEAD_MINUTES = 30  # time to make the post, and to find it at PostFast if a reply is lost

Account = Annotated[
    str,
    StringConstraints(max_length=200),
    AfterValidator(read_account_or_group),
    Field(json_schema_extra=form(widget="account")),
]
_NOT_OF_A_QUEUE = ("overrides", "per_account", "recycle_after_days", "translate", "images", "video")


class Automation(Model):
    """A schedule, the accounts to post to, and what to post."""

    key_advice: ClassVar[dict[str, str]] = {
        **dict.fromkeys(("timezone", "posting_times", "jitter_minutes", "cron"), "it belongs under 'schedule'"),
        **dict.fromkeys(
            ("scripts", "topic", "topics", "themes", "feeds", "queue", "hooks", "hashtags"),
            "it belongs under 'content'",
        ),
        **dict.fromkeys(("paused", "enabled", "live"), "write status: live or status: paused"),
        "collection": "it belongs under 'images'",
        "mode": "did you mean 'posting_mode'?",
        "type": "did you mean 'kind'?",
    }

    id: str = Field(
        title="ID", pattern=ID_PATTERN, max_length=64, examples=["sleep-tips"], json_schema_extra=form(group="Basics")
    )
    """The name that commands use: letters, digits, hyphens and underscores."""
    name: Annotated[str, StringConstraints(max_length=200), Tidy] = Field(
        default="", examples=["Sleep tips"], json_schema_extra=form(group="Basics")
    )
    """A name for people to read."""
    kind: Annotated[Kind, AnyCase] = Field(default="slideshow", json_schema_extra=form(group="Basics"))
    """Slides with a caption, or text for X, Threads, LinkedIn, Bluesky and Mastodon."""
    status: Annotated[Status, AnyCase] = Field(default="paused", json_schema_extra=form(group="Basics"))
    """Only a live automation posts."""
    posting_mode: Annotated[PostingMode, AnyCase] = Field(default="review", json_schema_extra=form(group="Posting"))
    """`auto` posts unaided, `review` waits for your approval, and `manual` leaves the posting to you."""
    accounts: Annotated[list[Account], Field(max_length=1_000), BeforeValidator(listed)] = Field(
        default=[], validate_default=True, examples=[["tiktok:@acme"]], json_schema_extra=form(group="Posting")
    )
    """Each as platform:@name or its id at PostFast, or group:NAME for whichever accounts are in that group. `auto`
    needs at least one."""
    per_account: bool = Field(default=False, json_schema_extra=form(group="Posting"))
    """Give each account its own copy, images and jitter."""
    schedule: Schedule = Field(json_schema_extra=form(group="Schedule"))
    """When to post."""
    generation_lead_minutes: int | None = Field(
        default=None, ge=0, le=10_080, examples=[30, 60, 120, 240, 720], json_schema_extra=form(group="Schedule")
    )
    """How long before its slot a post is made, and so the time to review it. Left out, it is 30."""
    max_late_minutes: int = Field(default=60, ge=0, le=10_080, json_schema_extra=form(group="Schedule"))
    """A post that is later than this waits for you instead of going out."""
    content: Content = Field(json_schema_extra=form(group="Content"))
    """What to say."""
    recycle_after_days: int | None = Field(default=None, ge=0, le=3_650, json_schema_extra=form(group="Content"))
    """Days until a script, a hook or a model's post may be used again. Left out, each is used once."""
    translate: Translation | None = Field(default=None, json_schema_extra=form(group="Content"))
    """Translate the copy before it is posted."""
    images: Images | None = Field(default=None, json_schema_extra=form(group="Look"))
    """Where photos come from. Left out, slides get plain backgrounds."""
    look: Look = Field(default_factory=Look, json_schema_extra=form(group="Look"))
    """How slides look."""
    video: Video | None = Field(default=None, json_schema_extra=form(group="Look"))
    """Post the slides as a video. Left out, they are a carousel."""
    picture_thread: bool = Field(default=False, title="Thread of pictures", json_schema_extra=form(group="Look"))
    """Slides that do not fit in one post follow as replies with no text, on directly connected accounts that take
    threads."""
    options: PlatformOptions = Field(
        default_factory=usual_options, title="Platform options", json_schema_extra=form(group="Platforms")
    )
    """Settings for single platforms."""
    overrides: dict[Account, Override] = Field(
        default={},
        title="Accounts and groups",
        max_length=1_000,
        examples=[{"group:de": {"timezone": "Europe/Berlin", "language": "German"}}],
        json_schema_extra=form(group="Overrides", widget="overrides"),
    )
    """What an account or a `group:NAME` does differently. An account wins over its groups. Sets `per_account`."""

    _members: Mapping[str, list[str]] | None = PrivateAttr(default=None)
    _groups_of: Mapping[str, list[str]] | None = PrivateAttr(default=None)  # by member, in lower case
    _written: list[str] | None = PrivateAttr(default=None)  # `accounts`, before members took their groups' places

    @property
    def groups(self) -> list[str]:
        """Those that it names, each as `group:NAME`."""
        return list(filter(is_group, dict.fromkeys([*(self._written or self.accounts), *self.overrides])))

    @property
    def members(self) -> Mapping[str, list[str]]:
        return self._members or {}

    def with_members(self, members: Mapping[str, list[str]]) -> Self:
        """A copy whose `accounts` holds no group. It is still saved and shown as it was written."""
        if not members:
            return self
        written = self._written or self.accounts
        copy = self.model_copy(update={"accounts": with_members(written, members)})
        groups_of: dict[str, list[str]] = {}
        for group, names in members.items():
            for name in names:
                groups_of.setdefault(name.lower(), []).append(group)
        copy._members, copy._groups_of, copy._written = members, groups_of, written
        return copy

    @field_serializer("accounts")
    def _as_written(self, accounts: list[str]) -> list[str]:
        return self._written or accounts

    @property
    def lead_minutes(self) -> int:
        if self.generation_lead_minutes is None:
            return DEFAULT_LEAD_MINUTES
        return self.generation_lead_minutes

    @property
    def language(self) -> str:
        """The name or code of the language that it posts in."""
        return self.translate.target if self.translate else self.content.language

    @property
    def writes_anew(self) -> bool:
        """Whether a model words its slots, so that another install would have other words for the same slot."""
        return bool(self.translate or not self.content.scripts)

    @property
    def is_queue(self) -> bool:
        return self.content.queue is not None

    @property
    def run_accounts(self) -> list[str] | None:
        """The accounts that get a run each, or None if they share one."""
        return self.accounts if self.per_account and self.accounts else None

    def accounts_of(self, run_account: str) -> list[str]:
        """Where a run posts: to its own account, or to all of them if it has none."""
        return [run_account] if run_account else self.accounts

    def run_accounts_named(self, account: str) -> list[str]:
        """The account of each run in a slot, which is empty for a shared run; or only this one, if it is given."""
        found = [each for each in self.run_accounts or [""] if account.lower() in ("", each.lower())]
        if not found:
            why = not_among(account, self.accounts) if self.per_account else "applies only with per_account: true"
            raise InputError([Problem("account", why)])
        return found

    def for_account(self, account: str) -> Self:
        """The automation as this account sees it: with its overrides applied, and none left."""
        if not self.overrides:
            return self
        name = account.lower()  # only its own groups are listed, since the others can hold a thousand accounts
        groups = dict.fromkeys((self._groups_of or {}).get(name, ()), (name,))
        return self._with(keys_by_account(self.overrides, groups).get(name, []))

    def override_keys(self) -> dict[str, list[str]]:
        """For each account that has overrides, in lower case, their keys in the order that they apply."""
        return keys_by_account(self.overrides, self.members)

    def variants(self) -> list[Self]:
        """What its accounts see, once for all that have the same overrides. Each names only its own accounts."""
        if not (self.overrides and self.accounts):
            return [self.for_account("")]
        keys, lots = self.override_keys(), dict[tuple[str, ...], list[str]]()
        for account in self.accounts:
            lots.setdefault(tuple(keys.get(account.lower(), ())), []).append(account)
        return [self._with(own).model_copy(update={"accounts": accounts}) for own, accounts in lots.items()]

    def _with(self, keys: Sequence[str]) -> Self:
        changes: dict[str, Any] = {"overrides": {}}
        for path, value in merged([self.overrides[key] for key in keys]).items():
            part, _, name = path.partition(".")
            changes[part] = changes.get(part, getattr(self, part)).model_copy(update={name: value}) if name else value
        return self.model_copy(update=changes)

    def where_set(self, account: str, path: str) -> Location | None:
        """The place in `overrides` that gives the account this setting, if one does."""
        keys = reversed(self.override_keys().get(account.lower(), []))
        key = next((key for key in keys if path in self.overrides[key].settings), None)
        return ("overrides", key, *key_of(path).split(".")) if key else None

    def override_faults(self) -> Iterator[Fault]:
        """What is wrong with any account's settings. Those of a group are known only once it has its members."""
        keys = self.override_keys()
        for variant in self.variants():
            if own := keys.get(account := "".join(variant.accounts[:1]).lower()):
                yield from ((("overrides", *at), text) for at, text in disagreements(self.overrides, account, own))
                for at, text in variant.content.faults():
                    place = at and self.where_set(account, f"content.{at[0]}")
                    named = f"content.{at[0]}" if at else "the content then"
                    yield ((*place, *at[1:]), text) if place else (("overrides", own[-1]), f"{named} {text}")

    @model_validator(mode="before")
    @classmethod
    def _canonical_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        data = {key: value for key, value in data.items() if key != "$schema"}
        if isinstance(content := data.get("content"), dict) and "recycle_after_days" in content:
            data["content"] = dict(content)
            inner, outer = data["content"].pop("recycle_after_days"), data.get("recycle_after_days")
            if inner is not None and outer is not None and inner != outer:
                refuse([(("content", "recycle_after_days"), "differs from the one on the automation; keep only one")])
            data["recycle_after_days"] = outer if inner is None else inner
        if isinstance(content, dict) and content.get("queue") is not None:
            data = {"kind": "text", "posting_mode": "auto"} | data
        elif data.get("overrides"):
            data = {"per_account": True} | data
        return data

    @model_validator(mode="after")
    def _queue_only_has_slots(self) -> Self:
        if self.is_queue:
            unused = [name for name in _NOT_OF_A_QUEUE if getattr(self, name)]
            refuse(((name,), NOT_FOR_A_QUEUE) for name in unused + ["posting_mode"] * (self.posting_mode != "auto"))
        return self

    @model_validator(mode="after")
    def _overrides_fit(self) -> Self:
        if self.overrides and not self.is_queue:
            refuse(list(self._unfit_overrides()) or self.override_faults())
        return self

    def _unfit_overrides(self) -> Iterator[Fault]:
        if not self.per_account:
            yield ("per_account",), "is off, but overrides give each account a post of its own; switch it on"
        named, seen = set(map(str.lower, self.accounts)), set[str]()
        for key, override in self.overrides.items():
            if key.lower() in seen:
                yield ("overrides", key), "is listed twice; put its settings in one place"
            elif not (key.lower() in named or is_group(key) or any(map(is_group, named))):
                yield ("overrides", key), not_among(key, self.accounts)
            seen.add(key.lower())
            yield from ((("overrides", key, name), text) for name, text in override.unfit_for(self.content))

    @field_validator("accounts")
    @classmethod
    def _distinct_accounts(cls, accounts: list[str], info: ValidationInfo) -> list[str]:
        if not accounts and info.data.get("posting_mode") == "auto":
            raise ValueError("auto mode needs an account, such as tiktok:@acme; add one, or use posting_mode: manual")
        first: dict[str, int] = {}
        refuse(
            ((index,), f"{account} is listed twice; remove one")
            for index, account in enumerate(accounts)
            if first.setdefault(account.casefold(), index) != index
        )
        return accounts

    @field_validator("content")
    @classmethod
    def _scripts_fit_kind(cls, content: Content, info: ValidationInfo) -> Content:
        if kind := info.data.get("kind"):
            refuse(
                (("scripts", index, *at), message)
                for index, script in enumerate(content.scripts)
                for at, message in _kind_faults(script, kind)
            )
        return content

    @field_validator("video")
    @classmethod
    def _video_of_slides(cls, video: Video | None, info: ValidationInfo) -> Video | None:
        if video is not None and info.data.get("kind") == "text":
            raise ValueError("only a slideshow can be a video; remove it, or use kind: slideshow")
        return video


def _kind_faults(script: Script, kind: Kind) -> Iterator[Fault]:
    other, needed, foreign = {
        "slideshow": ("text", "slides", ("posts", "pictures", "first_comment")),
        "text": ("slideshow", "posts", ("slides", "caption", "title")),
    }[kind]
    if misplaced := [name for name in foreign if getattr(script, name)]:
        for name in misplaced:
            yield (name,), f"belongs to kind: {other}, but this is kind: {kind}, whose scripts have '{needed}'"
    elif not getattr(script, needed):
        yield (needed,), f"a {kind} script needs at least one; add it or remove the script"


def parse_automation(data: object, source: str = "") -> Automation:
    return parsed(Automation, data, source)
