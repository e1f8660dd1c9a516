import os
import unicodedata
from pathlib import Path
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from slotcast.content.postable import Outlet
from slotcast.sandbox.platforms import PLATFORMS
from slotcast.schemas.clips import Clip
from slotcast.schemas.parts import Attachment, PostPart
from slotcast.schemas.platforms import LIMITS, Platform, platform_of, ratio_for, text_length, title_faults
from slotcast.schemas.text_length import hashtags_in, x_length

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def post_faults(platform, *, text, title=None, first_comment=None, images=0, video=False):
    media = [Attachment(key="", clip=Clip(10, 1080, 1920))] if video else [Attachment(key="")] * images
    comment = [PostPart(text=first_comment, first_comment=True)] if first_comment else []
    flaws = Outlet(platform).flaws([PostPart(text=text, media=media), *comment])
    return [flaw.message for flaw in flaws] + title_faults(platform, title, text=text, video=video)


@pytest.mark.parametrize(
    ("text", "weight"),
    [
        ("\né—“", 4),
        ("e\u0301", 1),
        ("…•€→", 8),
        ("日本語", 6),
        ("👍🏽👨‍👩‍👧‍👦🇸🇬🫶🏽❤️‍🔥1️⃣", 12),
        ("𝗯𝗼𝗹𝗱", 8),
        ("example.com", 23),
        ("README.md main.py", 47),
        ("Node.js", 7),
        ("a@example.com", 13),
        ("first.name@example.com", 22),
        ("See https://example.com/a_(b)?c=d.", 28),
        ("(example.com/a), ok", 29),
        ("見てexample.comです", 31),
        ("https://example.comです", 27),
        ("https://пример.рф", 23),
        ("example.community", 23),
        ("example.comx", 12),
        ("3.14 e.g. U.S.", 14),
        (f"https://{'a' * 64}.com", 76),
    ],
)
def test_x_weights(text, weight):
    assert x_length(text) == weight


def test_x_conformance():
    """Set TWITTER_TEXT_CONFORMANCE to conformance/validate.yml of github.com/twitter/twitter-text."""
    if not (path := os.environ.get("TWITTER_TEXT_CONFORMANCE")):
        pytest.skip("TWITTER_TEXT_CONFORMANCE is not set")
    sections = YAML(typ="safe").load(Path(path))["tests"]
    cases = sections["WeightedTweetsWithDiscountedEmojiCounterTest"] + sections["UnicodeDirectionalMarkerCounterTest"]
    assert len(cases) == 24
    for case in cases:
        found = (x_length(case["text"]), not post_faults("x", text=case["text"]))
        assert found == (case["expected"]["weightedLength"], case["expected"]["valid"]), case["description"]


def test_length_is_counted_as_each_platform_counts():
    assert "X allows 280" in post_faults("x", text="語" * 141)[0]
    assert post_faults("x", text="語" * 140) == []
    assert [text_length(platform, "a🔥") for platform in ("bluesky", "tiktok", "threads")] == [2, 3, 5]
    assert [text_length("threads", one) for one in ("😀", "❤️", "👍🏽", "🇸🇬", "👨‍👩‍👧‍👦", "’")] == [4, 6, 8, 8, 25, 1]


@pytest.mark.parametrize(
    ("platform", "post", "fits", "over"),
    [
        ("threads", {}, "語" * 500, "語" * 501),
        ("threads", {}, "я" * 492 + "🔥🔥", "a" * 495 + "🔥🔥"),
        ("bluesky", {}, "कि" * 300, "कि" * 301),
        ("bluesky", {}, "🇸🇬" * 300, "🇸🇬" * 301),
        ("bluesky", {}, "👨‍👩‍👧‍👦" * 120, "👨‍👩‍👧‍👦" * 121),
        ("youtube", {"video": True, "title": "語" * 100}, "語" * 1666, "語" * 1667),
        ("telegram", {}, "a" * 4096, "a" * 4097),
        ("telegram", {"images": 1}, "a" * 1024, "a" * 1025),
        ("telegram", {"video": True}, "a" * 1024, "a" * 1025),
        ("pinterest", {"images": 1}, "t" * 100 + "\n" + "a" * 800, "t\n" + "a" * 801),
    ],
    ids=lambda given: str(given)[:9],
)
def test_the_longest_text_of_each_platform(platform, post, fits, over):
    assert post_faults(platform, text=fits, **post) == []
    assert len(post_faults(platform, text=over, **post)) == 1


# A piece of text, and its length on Threads, Bluesky, YouTube and Telegram, worked out from their rules.
PIECES = {
    "a": (1, 1, 1, 1),
    "\n": (1, 1, 1, 1),
    "я": (1, 1, 2, 1),
    "語": (1, 1, 3, 1),
    "कि": (2, 1, 6, 2),
    "e\u0301": (2, 1, 3, 2),
    "𝗯": (2, 1, 4, 2),
    "🔥": (4, 1, 4, 2),
    "❤️": (6, 1, 6, 2),
    "👍🏽": (8, 1, 8, 4),
    "🇸🇬": (8, 1, 8, 4),
    "👨‍👩‍👧‍👦": (25, 1, 25, 11),
}


@seeded
@given(st.lists(st.sampled_from(list(PIECES)), max_size=60))
def test_any_mix_of_scripts_is_counted_by_the_rule_here_and_in_the_sandbox(pieces):
    for column, platform in enumerate(("threads", "bluesky", "youtube", "telegram")):
        expected, text = sum(PIECES[piece][column] for piece in pieces), "".join(pieces)
        assert text_length(platform, text) == PLATFORMS[platform].length(text) == expected


@pytest.mark.parametrize(
    ("platform", "post", "fault"),
    [
        ("tiktok", {"images": 11}, "at most 10 images"),
        ("tiktok", {}, "needs an image"),
        ("tiktok", {"images": 2, "title": "🔥" * 46}, "allows 90"),
        ("tiktok", {"video": True, "text": "a" * 2201}, "allows 2,200"),
        ("instagram", {"images": 1, "text": "#a #b #c #d #e#f"}, "6 hashtags"),
        ("youtube", {"images": 1}, "only video"),
        ("youtube", {"video": True, "text": "a <3"}, "'<'"),
        ("linkedin", {"first_comment": "a"}, "no first comment"),
        ("x", {"first_comment": "a" * 281}, "first comment is 281"),
        ("x", {"text": " "}, "empty"),
        ("threads", {"text": " ".join(f"a{n}.com" for n in range(6))}, "6 links"),
        ("pinterest", {"images": 1, "text": "a" * 101}, "title"),
        ("google_business_profile", {"video": True}, "no video"),
    ],
)
def test_each_fault_names_its_limit(platform, post, fault):
    [found] = post_faults(platform, **{"text": "Hello"} | post)
    assert fault in found


def test_one_image_and_a_long_caption_suit_tiktok():
    assert post_faults("tiktok", text="a" * 4000, images=1) == []


def test_hashtags_in_any_script():
    assert hashtags_in("#1 tip, #नींद #睡眠! a.com/#top &#39; #5am") == ["#नींद", "#睡眠", "#5am"]


def test_platforms_and_ratios():
    assert set(LIMITS) == set(get_args(Platform))
    assert [platform_of(account) for account in ("x:@a", "TIKTOK:@a", "abc", "x")] == ["x", "tiktok", None, None]
    assert [ratio_for("instagram", ratio) for ratio in ("9:16", "3:4", "1:1", "3:2")] == ["4:5", "4:5", "1:1", "3:2"]
    assert ratio_for("tiktok", "9:16") == ratio_for("instagram", "9:16", video=True) == "9:16"


@seeded
@given(
    st.lists(st.sampled_from(["word", "語", "👩‍👩‍👧", "a.com/x", "é", "end.", "https://b.org"]) | st.text(max_size=8))
)
def test_x_length_adds_up_over_words_and_ignores_composition(words):
    text = " ".join(words)
    assert x_length(text) == sum(map(x_length, words)) + max(len(words) - 1, 0)
    assert x_length(unicodedata.normalize("NFD", text)) == x_length(text)


@seeded
@given(st.sampled_from(["x", "threads", "bluesky", "linkedin"]), st.text("aé語🔥’", min_size=1, max_size=30))
def test_the_limit_is_exact(platform, start):
    full = start + "a" * (LIMITS[platform].text - text_length(platform, start))
    assert post_faults(platform, text=full) == []
    assert len(post_faults(platform, text=full + "a")) == 1
