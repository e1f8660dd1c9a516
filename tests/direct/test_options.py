"""The options that an account had through PostFast, once it is connected directly."""

import json

import pytest

from slotcast.providers.networks import client_for
from slotcast.providers.networks.client import Options
from slotcast.providers.networks.seam import Media, Part
from slotcast.sandbox import Drop
from tests.direct.support import THREAD, on


@on("instagram")
@pytest.mark.parametrize("reply_lost", [False, True])
def test_a_story_goes_out_once_with_its_address(founder, public, reply_lost):
    founder.shows("One", options={"instagram": {"type": "story", "collaborators": ["grace"]}})
    founder.gets_ready()
    if reply_lost:
        founder.fail("create", Drop(after=True))
    founder.wait()
    (post,) = founder.stand_in.published()
    assert (post.details["media_type"], post.text) == ("STORIES", "")
    assert founder.pub["url"].endswith(post.id) and not founder.alerts


@on("instagram")
def test_a_carousel_names_its_collaborators_and_has_its_label(founder, public):
    founder.shows("One", "Two", options={"instagram": {"collaborators": ["@grace", "alan.t"], "ai_generated": True}})
    founder.gets_ready()
    founder.wait()
    (post,) = founder.stand_in.published()
    assert json.loads(post.details["collaborators"]) == ["grace", "alan.t"]
    assert post.details["is_ai_generated"] == "true"


@pytest.mark.parametrize(
    "options, fields",
    [({"post_to_grid": False}, {"share_to_feed": "false"}), ({"post_to_grid": False, "type": "timeline"}, {})],
)
def test_only_a_reel_is_kept_off_the_grid(options, fields):
    video = Part("", (Media("video/mp4", 1, bytes),), options=options)
    assert client_for("instagram", Options())._options(video) == fields


@on("threads")
def test_a_threads_first_part_has_the_topic(founder):
    founder.writes(*THREAD, options={"threads": {"topic": "Indie hacking"}})
    founder.gets_ready()
    founder.wait()
    assert [post.details.get("topic_tag") for post in founder.stand_in.published()] == ["Indie hacking", None, None]
