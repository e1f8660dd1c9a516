"""Every client sorts failures the same way, tries once, and keeps its key to itself."""

import logging
import socket
import traceback
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pytest

from slotcast.providers import service
from slotcast.providers.deepl import DeepL
from slotcast.providers.errors import BadKey, ProviderDown, RateLimited
from slotcast.providers.openrouter import OpenRouter
from slotcast.providers.postfast import PostFast
from slotcast.providers.rendi import Rendi
from slotcast.providers.telegram import Telegram
from slotcast.sandbox import Drop, RateLimit, Status
from slotcast.support.errors import PermanentError, SlotcastError, TransientError
from tests.providers.support import ask, postfast


class Case(NamedTuple):
    name: str
    client: type
    key_variable: str
    use: object

    def call(self, sandbox, key=None, url=None):
        key = sandbox.env[self.key_variable] if key is None else key
        return self.use(self.client(key, url or sandbox.env[f"{self.name.upper()}_API_URL"]))


CASES = [
    Case("postfast", PostFast, "POSTFAST_API_KEY", lambda client: client.accounts()),
    Case("telegram", Telegram, "TELEGRAM_BOT_TOKEN", lambda client: client.me()),
    Case("openrouter", OpenRouter, "OPENROUTER_API_KEY", ask),
    Case("deepl", DeepL, "DEEPL_KEY", lambda client: client.translate(["Hi"], "de")),
    Case("rendi", Rendi, "RENDI_API_KEY", lambda client: client.poll("some-id")),
]
every_client = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


@every_client
@pytest.mark.parametrize(
    ("fault", "kind", "seconds"),
    [
        (RateLimit(7), RateLimited, 7),
        (Status(429), RateLimited, 60),
        (Status(500), ProviderDown, None),
        (Status(502, body=b"<html>Bad gateway</html>"), ProviderDown, None),
        (Status(408), ProviderDown, None),
        (Drop(), ProviderDown, None),
        (Status(200, body=b"<html>Sign in to the Wi-Fi</html>"), TransientError, None),
        (Status(200, body={"result": {}}), TransientError, None),
        (Status(200, body=[7]), TransientError, None),
        (Status(400), PermanentError, None),
        (Status(422, body=["odd"]), PermanentError, None),
        (Status(301), PermanentError, None),
        (Status(401), BadKey, None),
    ],
    ids=str,
)
def test_failures_are_sorted_and_never_retried(sandbox, case, fault, kind, seconds):
    sandbox.fail(f"{case.name}.*", fault)
    with pytest.raises(SlotcastError) as caught:
        case.call(sandbox)
    assert type(caught.value) is kind
    assert getattr(caught.value, "seconds", None) == seconds
    assert len(sandbox.calls()) == 1


@every_client
@pytest.mark.parametrize("key", ["not-the-right-key", "", "two\nlines", "“quoted”"])
def test_a_bad_key_names_its_variable(sandbox, case, key):
    with pytest.raises(BadKey, match=case.key_variable):
        case.call(sandbox, key=key)


@every_client
@pytest.mark.parametrize("url", ["127.0.0.1", "http://", "http://127.0.0.1:port", "http://127.0.0.1:99999"])
def test_a_bad_address_names_its_variable(sandbox, case, url):
    with pytest.raises(PermanentError, match=f"{case.name.upper()}_API_URL"):
        case.call(sandbox, url=url)


@every_client
def test_a_refused_connection_is_an_outage(sandbox, case):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ProviderDown):
            case.call(sandbox, url=f"http://127.0.0.1:{deaf.getsockname()[1]}")


@every_client
def test_the_key_reaches_no_log_error_or_traceback(sandbox, case, caplog):
    """Plain logging at DEBUG, with no RedactingFormatter, and a server that quotes the key back."""
    caplog.set_level(logging.DEBUG)
    key = sandbox.env[case.key_variable]
    echo = {"description": f"bad {key}", "message": f"bad {key}", "error": {"message": f"bad {key}"}}
    faults = [Drop(), Status(200, body=f"no page /bot{key}/".encode())]
    shown = []
    for fault in faults + [Status(code, body=echo) for code in (400, 401, 403, 404, 409, 429, 500)]:
        sandbox.fail(f"{case.name}.*", fault)
        with pytest.raises(SlotcastError) as caught:
            case.call(sandbox)
        error = caught.value
        while error:  # also the links that a traceback leaves out
            shown += traceback.format_exception(error)
            error = error.__cause__ or error.__context__
    assert " to 127.0.0.1: " in caplog.text
    assert key not in caplog.text + "".join(shown)


def test_clients_share_connections(sandbox):
    for _ in range(5):
        postfast(sandbox).accounts()
    assert len(sandbox._server.connections) == 1


def test_many_threads_at_once(sandbox):
    with ThreadPoolExecutor(16) as pool:
        assert all(pool.map(lambda number: CASES[number % 4].call(sandbox), range(64)))


def test_an_endless_answer_is_given_up(sandbox, monkeypatch):
    monkeypatch.setattr(service, "LARGEST_ANSWER", 100)
    with pytest.raises(ProviderDown, match="answer is over"):
        postfast(sandbox).accounts()
