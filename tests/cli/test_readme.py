"""The README's first post, run as it is written."""

import re
import shlex
from pathlib import Path

import pytest

from slotcast.providers.networks import NETWORKS
from tests.notices.support import configure

README = Path(__file__).parents[2] / "README.md"


@pytest.mark.parametrize("platform", ["bluesky", "mastodon"])
def test_the_first_real_post_needs_only_one_secret(app, monkeypatch, platform):
    configure(app, monkeypatch, POSTFAST_API_KEY="", TELEGRAM_BOT_TOKEN="", TELEGRAM_CHAT_ID="", OPENROUTER_API_KEY="")
    stand_in = app.sandbox.networks[platform]
    answers = stand_in.add_account().answers
    (secret,) = (answers[each.name] for each in NETWORKS[platform].fields if each.secret)
    text = README.read_text()
    block = next(each for each in re.findall(r"(?s)```sh\n(.*?)```", text) if "bluesky connect" in each)
    connect, *rest = [
        shlex.split(line, comments=True)[1:] for line in block.splitlines() if line.startswith("slotcast")
    ]
    if platform == "mastodon":
        connect = shlex.split(re.search(r"`slotcast (mastodon connect [^`]*)`", text)[1])

    connect[-1] = answers[connect[-2].removeprefix("--")]  # the reader's own handle or server
    name = re.search(rf"{platform}:@\S+\w", app(*connect, stdin=secret))[0]
    for words in rest:
        app(*(name if word.startswith("bluesky:@") else word for word in words))

    assert stand_in.chains() == [["Hello from Slotcast"]]
    assert not app.sandbox.calls("postfast.accounts")
