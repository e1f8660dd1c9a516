"""Hosts whose disk is thrown away, known by the variables that they set."""

import os
from pathlib import Path

from slotcast.errors import InputError, Problem

THROWAWAY = {
    "VERCEL": "Vercel",
    "AWS_LAMBDA_FUNCTION_NAME": "AWS Lambda",
    "K_SERVICE": "Cloud Run",
    "CLOUD_RUN_JOB": "Cloud Run",
    "RAILWAY_ENVIRONMENT_ID": "Railway",
    "DYNO": "Heroku",
}
REQUEST_SECONDS = {"Vercel": 300, "Cloud Run": 300}  # by default, these end a request after that long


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
