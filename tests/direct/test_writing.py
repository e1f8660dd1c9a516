"""Threads, wordings and pictures as a person writes them, and what saving says about them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slotcast.content.threads import split
from slotcast.schemas.text_length import x_length
from tests.direct.support import THREAD, THREADED, Founder, on
from tests.posts.support import picture
from tests.support import automation

AT = ("--at", "2027-03-01T11:00:00Z")
TEXTS = [option for text in THREAD for option in ("--text", text)]
AT_POSTFAST = "threads:@acme"


def add(founder, *options, **how):
    return founder.app("post", "add", "--account", founder.name, *AT, *options, **how)


def the_post(app):
    (post,) = app.json("post", "list")
    return post


def go_out(founder):
    founder.gets_ready()
    founder.wait()


def alts(founder):
    return [[each.alt for each in post.media] for post in founder.stand_in.published()]


@on(*THREADED)
def test_a_one_off_thread_has_pictures_and_alt_text_on_any_post(founder, public):
    media = "--media-for", f"3={picture('b.jpg', (500, 400))}", "--media", picture("a.jpg")
    add(founder, *TEXTS, *media, "--alt", "A desk", "--alt", "A chart", "--first-comment", "The link")
    go_out(founder)
    assert founder.chains == [[*THREAD, "The link"]] and alts(founder) == [["A desk"], [], ["A chart"], []]


@on("bluesky")
def test_editing_changes_only_what_is_given(founder, app):
    add(founder, *TEXTS, "--media-for", f"2={picture('a.jpg')}", "--alt", "Old", "--text-for", "bluesky=Short")
    id_ = the_post(app)["id"]
    app("post", "edit", id_, "--alt", "New")
    assert (the_post(app)["replies"], the_post(app)["text_for"]) == (THREAD[1:], {"bluesky": ["Short"]})
    app("post", "edit", id_, "--text-for", "bluesky=", "--text", "A", "--text", "B")
    assert "post 2 has media" in app("post", "edit", id_, "--text", "Alone", fails=True)
    go_out(founder)
    assert founder.chains == [["A", "B"]] and alts(founder) == [[], ["New"]]


@on("x")
def test_each_platform_gets_its_own_wording_and_the_pictures(founder, app):
    linkedin = Founder(app, "linkedin")
    both = "--account", linkedin.name, *TEXTS, "--media-for", f"2={picture('a.jpg')}"
    add(founder, *both, "--text-for", "LinkedIn=" + "All in one. " * 40)
    go_out(founder)
    assert founder.chains == [THREAD] and linkedin.chains == [[("All in one. " * 40).strip()]]
    assert [len(each) for each in alts(linkedin)] == [1]


@on("bluesky")
@pytest.mark.parametrize(
    ("options", "field"),
    [
        (("--text", "A", "--text", "b" * 301), "replies[0]"),
        (("--text", "A", "--text", ""), "replies[0]"),
        (("--text", "A", "--text-for", "bluesky=" + "b" * 301), "text_for.bluesky"),
        (("--text", "A", "--text-for", "x=B"), "text_for"),
        (("--text", "A", "--text-for", "blusky=B"), "text_for"),
        (("--text", "A", "--text-for", "B"), "--text-for"),
        (("--text", "A", "--alt", "Of nothing"), "alts"),
        (("--idea", "A", "--text-for", "bluesky=B"), "idea"),
    ],
)
def test_a_fault_names_its_field_and_nothing_is_saved(founder, app, options, field):
    assert f"{field}:" in add(founder, *options, fails=True)
    assert app.json("post", "list") == []


@on("bluesky")
def test_a_thread_with_an_account_at_postfast_stays_a_draft_and_says_so(founder, app):
    assert "PostFast cannot post a thread" in add(founder, *TEXTS, "--account", AT_POSTFAST)
    go_out(founder)
    assert the_post(app)["draft"] and not founder.chains and not app.posts
    for accounts, said in (([AT_POSTFAST], True), ([founder.name], False)):
        written = automation(accounts=accounts, content={"scripts": [{"posts": THREAD}]})
        assert ("stay drafts" in app.apply(written)) == said


@on("mastodon")
def test_a_first_comment_goes_where_it_can(founder, app):
    app.sandbox.postfast.add_account("LINKEDIN", "acme")
    nowhere = "--account", "linkedin:@acme", "--text", "Hello", "--first-comment", "The link"
    assert "first_comment:" in app("post", "add", *nowhere, fails=True)
    said = add(founder, *nowhere)
    go_out(founder)
    assert "left out for linkedin:@acme" in said and founder.chains == [["Hello", "The link"]]
    assert [post.first_comment for post in app.posts] == [None]


@on("mastodon")
def test_a_link_counts_as_the_accounts_server_counts_it(founder):
    add(founder, "--text", text := f"{'a' * 470} https://example.com/{'b' * 100}")
    go_out(founder)
    assert founder.chains == [[text]]


@on("bluesky")
def test_a_script_puts_pictures_on_its_posts_and_review_moves_them_with_their_post(founder, app):
    app("collection", "add", "app", picture("chart.jpg"))
    script = {"posts": THREAD, "pictures": [{"post": 3, "image": "app/chart.jpg", "alt": "A chart"}]}
    founder.writes(content={"scripts": [script]}, posting_mode="review")
    founder.tick("10:40")
    id_ = app.runs()[0]["id"]
    app("runs", "edit", id_, "--post", THREAD[0], "--post", "", "--post", THREAD[2], "--post", "More")
    app("runs", "approve", id_)
    go_out(founder)
    assert founder.chains == [[THREAD[0], THREAD[2], "More"]] and alts(founder) == [[], ["A chart"], []]


@on("x", "mastodon")
def test_more_slides_than_a_network_takes_go_as_a_thread_of_pictures(founder, app):
    slides = [f"Slide {number}" for number in range(9)]
    content = {"scripts": [{"slides": slides, "caption": "My slides"}]}
    refusal = app.apply(automation(kind="slideshow", accounts=[founder.name], content=content), fails=True)
    assert "picture_thread: true" in refusal and "video: {}" in refusal
    founder.shows(*slides, picture_thread=True)
    go_out(founder)
    assert founder.chains == [["My slides", "", ""]] and alts(founder) == [slides[:4], slides[4:8], slides[8:]]


@on("x")
def test_more_slides_than_a_network_takes_go_as_a_video(founder):
    founder.shows(*"ABCDE", video={"seconds_per_slide": 1})
    go_out(founder)
    assert alts(founder) == [["A B C D E"]]


@on("instagram", "threads")
def test_media_with_no_public_address_names_the_fix(founder, app):
    assert "SLOTCAST_PUBLIC_URL" in add(founder, "--text", "A", "--media", picture("a.jpg"))
    content = {"scripts": [{"slides": ["A", "B"]}]}
    assert "SLOTCAST_PUBLIC_URL" in app.apply(automation(kind="slideshow", accounts=[founder.name], content=content))


@on("x")
def test_x_is_estimated_and_not_held_to_postfasts_six_a_day(founder, app):
    assert "$0.215 for this" in add(founder, "--text", "Read example.com", "--text", "Or not")
    times = [f"{hour}:00" for hour in range(12, 20)]
    written = automation(*times, accounts=[founder.name], content={"scripts": [{"posts": ["See example.com"]}]})
    assert "$48.00 a month" in app.apply(written)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["word", " ", ". ", "\n\n", "語。", "👩‍👩‍👧", " example.com/a ", "a" * 70]), max_size=40)
)
def test_a_split_fits_and_loses_nothing(pieces):
    posts = split(text := "".join(pieces), x_length, 60)
    assert all(0 < x_length(post) <= 60 for post in posts) and "".join("".join(posts).split()) == "".join(text.split())
    assert sum(post.count("👩‍👩‍👧") for post in posts) == text.count("👩‍👩‍👧")


def test_a_split_prefers_the_end_of_a_sentence():
    assert split("One two three. Four five six seven.", len, 26) == ["One two three.", "Four five six seven."]


@on("bluesky")
def test_a_thread_that_the_model_writes_goes_out(founder):
    founder.writes(content={"topic": "Sleep", "thread_posts": 3})
    go_out(founder)
    assert [len(chain) for chain in founder.chains] == [3]
