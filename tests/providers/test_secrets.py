import logging
import sys

import pytest

from slotcast.support.secrets import RedactingFormatter, redact, register


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("POST /bot987654321:AAH-abcdefghijklmnopqrstuvwxyz_0123/getMe", "POST /bot[hidden]/getMe"),
        ("987654321%3AAAH-abcdefghijklmnopqrstuvwxyz_0123", "[hidden]"),
        ("postgresql://me:p@ss:word@db.example:5432/app", "postgresql://me:[hidden]@db.example:5432/app"),
        (
            "postgresql://db.example/app?password=abc&sslmode=on",
            "postgresql://db.example/app?password=[hidden]&sslmode=on",
        ),
        ("PUT 'https://s.example/a.jpg?X-Amz-Date=1&X-Amz-Signature=ab'", "PUT 'https://s.example/a.jpg?[hidden]'"),
    ],
)
def test_secrets_are_known_by_their_shape(text, shown):
    assert redact(text) == redact(shown) == shown


@pytest.mark.parametrize(
    "text",
    [
        "auto:sleep-tips:2026-07-20T03:00:00.000Z",
        "auto:20260720:" + "ab12" * 16,
        "https://example.com:8443/@acme?page=2",
        "Is ollama running? Reconnect tiktok:@acme.",
    ],
)
def test_ordinary_text_is_left_alone(text):
    register("ollama")
    assert redact(text) == text


def test_registered_secrets_are_hidden_in_every_spelling():
    register("abc/def+ghi=")
    register("abc/def+ghi=longer\n")
    assert redact("abc/def+ghi= abc%2Fdef%2Bghi%3D abc/def%2Bghi%3D abc/def+ghi=longer") == " ".join(["[hidden]"] * 4)


def test_the_formatter_covers_arguments_and_tracebacks():
    secret = "s3cr3t" * 3
    register(secret)
    try:
        raise ValueError(secret)
    except ValueError:
        record = logging.LogRecord("any", logging.ERROR, "", 0, "key %s", (secret,), sys.exc_info())
    line = RedactingFormatter().format(record)
    assert line.startswith("key [hidden]\nTraceback")
    assert line.endswith("ValueError: [hidden]")
