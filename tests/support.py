"""Helpers that many tests share."""

import os

import pytest


def require(found, what):
    """Skip by name when a program is missing, except in CI, where that is a failure."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
