"""The environment, also read from `.env` in the working folder, and what it needs on hosts without a lasting disk."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from dotenv import dotenv_values
from platformdirs import user_data_path
from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, ValidationError, field_validator, model_validator

from slotcast.support import secrets
from slotcast.support.errors import InputError, Problem

POSTFAST_KEY = "POSTFAST_API_KEY"
MODEL_KEY = "OPENROUTER_API_KEY"
DEEPL_KEY = "DEEPL_KEY"
RENDI_KEY = "RENDI_API_KEY"
PEXELS_KEY = "PEXELS_API_KEY"
BOT_TOKEN = "TELEGRAM_BOT_TOKEN"
CHAT_ID = "TELEGRAM_CHAT_ID"
WEBHOOK_SECRET = "TELEGRAM_WEBHOOK_SECRET"
KEYS = (POSTFAST_KEY, MODEL_KEY, DEEPL_KEY, RENDI_KEY, PEXELS_KEY, BOT_TOKEN, WEBHOOK_SECRET)
# What each owner has of their own, read through `Context.key`. Networks add their `APP_KEYS`.
ALERT_KEYS = (BOT_TOKEN, CHAT_ID, "SMTP_URL", "ALERT_EMAIL_TO", "ALERT_EMAIL_FROM")
OWNER_KEYS = tuple(dict.fromkeys([*KEYS, *ALERT_KEYS]))
SERVICES = ("postfast", "openrouter", "deepl", "rendi", "pexels", "telegram")
TELEGRAM = (BOT_TOKEN, CHAT_ID)
# The names that AWS's tools accept for one setting. The later one wins.
SPELLINGS = {
    **dict.fromkeys(("aws_default_region", "aws_region"), "aws_region"),
    **dict.fromkeys(("aws_endpoint", "aws_endpoint_url", "aws_endpoint_url_s3"), "aws_endpoint_url"),
}
THROWAWAY = {
    "VERCEL": "Vercel",
    "AWS_LAMBDA_FUNCTION_NAME": "AWS Lambda",
    "K_SERVICE": "Cloud Run",
    "CLOUD_RUN_JOB": "Cloud Run",
    "RAILWAY_ENVIRONMENT_ID": "Railway",
    "DYNO": "Heroku",
}
REQUEST_SECONDS = {"Vercel": 300, "Cloud Run": 300}  # by default, these end a request after that long


def checked_key(key: str) -> str:
    secrets.register(key)
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise ValueError("holds a space or a character that no key has; copy it again")
    return key


def is_secret(name: str) -> bool:
    return name in KEYS or name.endswith("_SECRET")


def hide(name: str, value: str) -> None:
    """Keep what is secret in an owner's credential out of logs. Addresses and chat ids stay readable."""
    if is_secret(name):
        secrets.register(value)
    elif name == "SMTP_URL":
        secrets.register(unquote(value.rpartition("@")[0].partition("://")[2].partition(":")[2]))


class Settings(BaseModel):
    """A plain model: importing pydantic-settings would add a tenth to every idle cron call."""

    model_config = ConfigDict(str_strip_whitespace=True)

    slotcast_home: Path = Field(default_factory=lambda: user_data_path("slotcast"))
    """The folder of the SQLite file, the media and the local keyring. The default is the user's data folder."""
    database_url: str | None = None
    """A PostgreSQL database, as `postgres://` or `postgresql://`, in place of SQLite. Its tables are created and
    migrated on first use."""
    slotcast_heartbeat_url: str | None = None
    """An outside monitor's address. It is fetched when the scheduler or the worker runs, at most every 30 seconds."""
    slotcast_public_url: str | None = None
    """The dashboard's address, if it is reached by a name other than `localhost`. Alerts and sign-in links use it, and
    Instagram and Threads fetch media from it."""
    slotcast_media_url: str | None = None
    """Where media is kept: `s3://bucket/prefix`, or `file:///folder` for a shared disk. The default is `media` in the
    home. The bucket must exist. Slotcast needs to get, put, list and delete under its prefix, and makes nothing
    public."""
    slotcast_allow_private_urls: bool = False
    """`1` allows private addresses for feeds, imported media, link cards, webhooks, a network's own server, and an
    `SMTP_URL` that was stored with `keys set` or the dashboard."""
    slotcast_keyring: str | None = None
    """The keys that encrypt stored keys, separated by commas, as `v2:...,v1:...`. The first encrypts new values."""
    slotcast_owner: str | None = None
    """The owner that commands act as, unless `--owner` is given. The default is `default`."""
    cron_secret: str | None = None
    """The bearer secret of `/cron/scheduler`, `/cron/worker` and `/metrics`. Without it, they answer 403."""

    aws_access_key_id: str | None = None
    """The bucket's key, which an endpoint requires. On AWS itself, leave it out to use the machine's role."""
    aws_secret_access_key: str | None = None
    """The secret of that key."""
    aws_session_token: str | None = None
    """The token that comes with temporary credentials."""
    aws_region: str | None = None
    """The bucket's region, also read from `AWS_DEFAULT_REGION`. The default is `us-east-1`."""
    aws_endpoint_url: str | None = None
    """The address of any S3-compatible server, also read from `AWS_ENDPOINT_URL_S3`."""

    postfast_api_key: str | None = None
    """Needed to post, except straight to a network. Storing it refreshes the accounts, and names any scheduled post
    that it cannot reach."""
    openrouter_api_key: str | None = None
    """Needed for model-written copy and photo matching."""
    deepl_key: str | None = None
    """Needed for translation."""
    rendi_api_key: str | None = None
    """Needed for video made by Rendi."""
    pexels_api_key: str | None = None
    """Needed to add stock photos to collections."""
    telegram_bot_token: str | None = None
    """The bot that sends alerts and reviews. Set it together with `TELEGRAM_CHAT_ID`."""
    telegram_chat_id: str | None = None
    """The chat that the bot writes to."""
    telegram_webhook_secret: str | None = None
    """Needed to take button presses by webhook."""
    smtp_url: str | None = None
    """The mail server that sends alerts."""
    alert_email_to: str | None = None
    """Who gets alerts by e-mail."""
    alert_email_from: str | None = None
    """The sender of those e-mails."""

    postfast_api_url: str | None = None
    """Replaces PostFast's address for every owner."""
    openrouter_api_url: str | None = None
    """A model server of your own, for every owner. The owner `default` then needs no model key. Other owners always
    need one, and reach that server only if it refuses a wrong key."""
    deepl_api_url: str | None = None
    """Replaces DeepL's address for every owner."""
    rendi_api_url: str | None = None
    """Replaces Rendi's address for every owner."""
    pexels_api_url: str | None = None
    """Replaces Pexels's address for every owner."""
    telegram_api_url: str | None = None
    """Replaces Telegram's address for every owner."""

    _given: dict[str, str] = PrivateAttr(default_factory=dict)

    @classmethod
    def only(cls, variables: Mapping[str, str], **fields: Any) -> "Settings":
        """From these alone, unchecked, so that no real key or database can get in from the environment."""
        given: dict[str, Any] = _by_field(variables)
        settings = cls.model_construct(None, **given | fields)
        settings._given = given
        return settings

    def variable(self, name: str) -> str | None:
        """One that has no field here, such as those that each network declares."""
        return self._given.get(name.lower(), "").strip() or None

    @model_validator(mode="wrap")
    @classmethod
    def _keep_given(cls, given: Any, build: Callable[[Any], Self]) -> Self:
        """However it is built, so that a network's address is never the real one for want of its variable."""
        settings = build(given)
        if isinstance(given, dict):
            settings._given = given
        return settings

    def __repr_args__(self) -> list[tuple[str, Any]]:
        return []  # most of these are secrets

    @field_validator("slotcast_home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @field_validator("cron_secret", "aws_secret_access_key", "aws_session_token", *(name.lower() for name in KEYS))
    @classmethod
    def _secret(cls, key: str | None) -> str | None:
        return key and checked_key(key)

    @field_validator(
        "slotcast_heartbeat_url",
        "slotcast_public_url",
        "aws_endpoint_url",
        *(f"{service}_api_url" for service in SERVICES),
    )
    @classmethod
    def _web_address(cls, url: str | None) -> str | None:
        if url and ((parts := urlsplit(url)).scheme not in {"http", "https"} or not parts.hostname or parts.port == 0):
            raise ValueError("must be a full address that starts with https:// or http://")
        return url


def _by_field(source: Mapping[str, str | None]) -> dict[str, str]:
    given = {name.lower(): text for name, text in source.items() if text}
    return given | {field: given[name] for name, field in SPELLINGS.items() if name in given}


def load_settings() -> Settings:
    try:
        in_file = dotenv_values(".env", encoding="utf-8-sig")
        settings = Settings.model_validate(_by_field(in_file) | _by_field(os.environ))
    except ValidationError as error:
        faults = [
            (str(fault["loc"][0]).upper(), fault["msg"].removeprefix("Value error, ")) for fault in error.errors()
        ]
        raise InputError(Problem(*fault) for fault in faults) from None
    except (OSError, UnicodeError) as error:
        raise InputError([Problem("", f"is not readable; save it as UTF-8 ({type(error).__name__})", ".env")]) from None
    if bool(settings.telegram_bot_token) != bool(settings.telegram_chat_id):
        given, missing = TELEGRAM if settings.telegram_bot_token else reversed(TELEGRAM)
        raise InputError([Problem(missing, f"is not set, but {given} is. Set both for alerts, or neither.")])
    hide("SMTP_URL", settings.smtp_url or "")
    require_lasting_storage(settings.slotcast_home, settings.database_url, settings.slotcast_media_url)
    return settings


def current() -> str | None:
    return next((name for variable, name in THROWAWAY.items() if os.environ.get(variable)), None)


def require_lasting_storage(home: Path, database_url: str | None, media_url: str | None) -> None:
    host, volume = current(), os.environ.get("RAILWAY_VOLUME_MOUNT_PATH")
    if not host or (volume and home.is_relative_to(volume)):
        return
    needs = [
        ("DATABASE_URL", database_url, "a PostgreSQL database"),
        ("SLOTCAST_MEDIA_URL", media_url, "s3://bucket/prefix"),
    ]
    other_way = ", or put SLOTCAST_HOME on a volume" if host == "Railway" else ""
    problems = [
        Problem(name, f"is not set, and {host} throws its disk away. Set it to {what}{other_way}.")
        for name, value, what in needs
        if not value
    ]
    if problems:
        raise InputError(problems)
