"""The environment, also read from `.env` in the working folder."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from slotcast import secrets
from slotcast.errors import InputError, Problem

KEYS = (
    "POSTFAST_API_KEY",
    "OPENROUTER_API_KEY",
    "DEEPL_KEY",
    "RENDI_API_KEY",
    "TELEGRAM_BOT_TOKEN",
    "TELEGRAM_WEBHOOK_SECRET",
    "LINKEDIN_CLIENT_SECRET",
)
# What each owner has of their own, read through `Context.key`.
OWNER_KEYS = (*KEYS, "TELEGRAM_CHAT_ID", "LINKEDIN_CLIENT_ID", "SMTP_URL", "ALERT_EMAIL_TO", "ALERT_EMAIL_FROM")
SERVICES = ("postfast", "openrouter", "deepl", "rendi", "telegram", "linkedin")
TELEGRAM = ("TELEGRAM_BOT_TOKEN", "TELEGRAM_CHAT_ID")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_file=".env", env_file_encoding="utf-8-sig", env_ignore_empty=True, extra="ignore", str_strip_whitespace=True
    )

    slotcast_home: Path = Field(default_factory=lambda: user_data_path("slotcast"))
    database_url: str | None = None
    slotcast_heartbeat_url: str | None = None
    slotcast_public_url: str | None = None  # where people reach the dashboard, if not on loopback
    slotcast_media_url: str | None = None
    slotcast_allow_private_urls: bool = False
    cron_secret: str | None = None

    postfast_api_key: str | None = None
    openrouter_api_key: str | None = None
    deepl_key: str | None = None
    rendi_api_key: str | None = None
    telegram_bot_token: str | None = None
    telegram_chat_id: str | None = None
    telegram_webhook_secret: str | None = None
    linkedin_client_id: str | None = None
    linkedin_client_secret: str | None = None
    smtp_url: str | None = None
    alert_email_to: str | None = None
    alert_email_from: str | None = None

    postfast_api_url: str | None = None
    openrouter_api_url: str | None = None
    deepl_api_url: str | None = None
    rendi_api_url: str | None = None
    telegram_api_url: str | None = None
    linkedin_api_url: str | None = None

    def __repr_args__(self) -> list[tuple[str, Any]]:
        return []  # most of these are secrets

    @field_validator("slotcast_home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @field_validator("cron_secret", *(name.lower() for name in KEYS))
    @classmethod
    def _secret(cls, key: str | None) -> str | None:
        if key:
            secrets.register(key)
            if not (key.isascii() and key.isprintable()) or " " in key:
                raise ValueError("holds a space or a character that no key has; copy it again")
        return key

    @field_validator(
        "slotcast_heartbeat_url",
        "slotcast_public_url",
        *(f"{service}_api_url" for service in SERVICES),
    )
    @classmethod
    def _web_address(cls, url: str | None) -> str | None:
        if url and ((parts := urlsplit(url)).scheme not in {"http", "https"} or not parts.hostname or parts.port == 0):
            raise ValueError("must be a full address that starts with https:// or http://")
        return url


def load_settings() -> Settings:
    try:
        settings = Settings()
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
    return settings
