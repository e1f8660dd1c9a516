"""What is peculiar to one network."""

import io
import random
from dataclasses import replace
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, PdfParser

from slotcast.providers.errors import OutcomeUnknown, ProviderDown, RateLimited
from slotcast.providers.networks import NETWORKS
from slotcast.providers.networks.errors import (
    AccountBlocked,
    BadCredential,
    Duplicate,
    MissingScope,
    NeedsRefresh,
    NoCredit,
    NotReady,
    PrepareAgain,
    Refused,
)
from slotcast.providers.networks.linkedin import escaped
from slotcast.providers.networks.pictures import fitted
from slotcast.providers.networks.seam import Absent, Media, Part, Posted, Unknown
from slotcast.providers.networks.text import all_links
from slotcast.sandbox import Drop, Status
from slotcast.sandbox.networks.linkedin import _shown
from slotcast.support import clock
from slotcast.support.errors import InputError, PermanentError, TransientError
from tests.networks.support import REAL, on, where
from tests.providers.support import movie, picture

bluesky = on("bluesky", REAL)
containers = where(lambda network: network.public_media)


def lose_reply(stage, attempt):
    stage.fail("create", Drop(after=True))
    with pytest.raises(OutcomeUnknown):
        stage.send(attempt)


@bluesky
def test_bluesky_links_mentions_and_tags_by_their_bytes(stage):
    handle = stage.account.handle
    text = f"👩‍👩‍👧 é (https://a.test/x_(y)#z), example.com. @{handle}, @nobody.test a@b.test #日本語。 C#x #1 #sleep!"
    stage.post(Part(text, language="pt-BR"))
    record = stage.published()[0].details["record"]
    spans = [(each["index"], each["features"][0]) for each in record["facets"]]
    shown = {
        text.encode()[span["byteStart"] : span["byteEnd"]].decode(): to.get("uri") or to.get("did") or to["tag"]
        for span, to in spans
    }
    assert record["langs"] == ["pt-BR"] and shown == {
        "https://a.test/x_(y)#z": "https://a.test/x_(y)#z",
        "example.com": "https://example.com",
        f"@{handle}": stage.account.id,
        "#日本語": "日本語",
        "#sleep": "sleep",
    }


@bluesky
def test_bluesky_gets_a_link_card_where_the_page_gives_one(stage, site):
    stage.client = stage.client_with(BLUESKY_LINK_CARDS="1")
    site.put(picture(2400, 1260), "image/jpeg", "/card.jpg")
    head = '<meta charset="utf-8"><title>Plain</title><meta property="og:title" content="Café &amp; sleep">'
    head += '<meta name="description" content="Five\n habits"><meta property="og:image" content="card.jpg">'
    link = site.put(head.encode(), "text/html")
    stage.post(f"Read {link}.")
    stage.post(f"Gone: {site.url}/gone")
    with_card, without = (post.details["record"] for post in stage.published())
    card = with_card["embed"]["external"]
    assert (card["uri"], card["title"], card["description"]) == (link, "Café & sleep", "Five habits")
    assert card["thumb"]["mimeType"] == "image/jpeg" and "embed" not in without and without["facets"]


@on("bluesky")
def test_a_link_card_is_not_fetched_from_a_private_address(stage, site):
    stage.client = stage.client_with(False, BLUESKY_LINK_CARDS="1")
    stage.post(site.put(b"<title>Inside</title>", "text/html"))
    assert not site.asked and "embed" not in stage.published()[0].details["record"]


@bluesky
def test_a_large_photo_is_shrunk_turned_upright_and_loses_its_metadata(stage):
    photo, exif = Image.frombytes("RGB", (2000, 1500), random.Random(1).randbytes(9_000_000)), Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "A camera"
    photo.save(out := io.BytesIO(), "JPEG", quality=98, exif=exif)
    stage.post(Part("", (stage.media(out.getvalue()),)))
    sent = stage.published()[0].media[0].data
    with Image.open(io.BytesIO(sent)) as shown:
        assert len(sent) <= 2_000_000 < out.tell() and shown.height > shown.width and not shown.getexif()
    with pytest.raises(Refused):
        stage.prepare(Part("", (stage.media(b"no picture"),)))


@bluesky
def test_a_bluesky_session_survives_a_lost_refresh_and_a_dead_one_signs_in_again(stage):
    old = stage.credential
    stage.fail("refresh", Drop(after=True))
    with pytest.raises(ProviderDown):
        stage.client.refresh(old)
    stage.credential = stage.client.refresh(old)
    stage.post("One")
    stage.credential = old.model_copy(update={"secrets": old.secrets | {"access": "a.b.c", "refresh": "a.b.c"}})
    with pytest.raises(NeedsRefresh):
        stage.post("Two")
    stage.credential = stage.client.refresh(stage.credential)
    stage.post("Two")
    assert stage.chains() == [["One"], ["Two"]]


@on(REAL)
def test_a_revoked_app_password_ends_refreshing(stage):
    credential = stage.credential
    stage.stand_in.as_owner(stage.account, "server.revokeAppPassword", name="slotcast")
    with pytest.raises(BadCredential):
        stage.client.refresh(credential)


@bluesky
def test_media_that_bluesky_does_not_have_is_prepared_again(stage):
    attempt = stage.attempt(Part("Hello", stage.pictures(1)))
    stage.credential = stage.client.connect(stage.stand_in.add_account("grace").answers).credential
    with pytest.raises(PrepareAgain):
        stage.send(attempt)


@on("bluesky")
def test_a_video_that_bluesky_has_already_is_used_again(stage):
    part = Part("", (stage.media(movie(5, 720, 1280), "video/mp4"),))
    assert stage.prepare(part).state == stage.prepare(part).state


@on("bluesky", "x")
def test_a_blocked_account_is_not_a_bad_credential(stage):
    attempt, stage.account.blocked = stage.attempt(stage.part("Hello")), True
    with pytest.raises(AccountBlocked):
        stage.send(attempt)


@on("mastodon")
def test_mastodon_has_each_servers_own_limits(stage):
    stage.stand_in.max_characters, stage.stand_in.max_media = 5000, 6
    profile, part = stage.client.connect(stage.account.answers).profile, Part("a" * 5000, stage.pictures(6))
    assert profile.handle == "ada@mastodon.test" and not stage.network.faults([part], profile.limits)
    assert [fault.code for fault in stage.network.faults([part])] == ["text", "pictures"]
    stage.stand_in.image_bytes = part.media[0].size - 1
    stage.post(Part("Shrunk to fit", part.media[:1]))


@pytest.mark.parametrize(
    ("text", "count"),
    [("https://example.com/" + "a" * 90 + ".", 24), ("http://a.co", 23), ("example.com", 11), ("@ada@example.com", 4)],
)
def test_mastodon_counts_links_and_mentions_short(text, count):
    assert NETWORKS["mastodon"].count(text, NETWORKS["mastodon"].limits) == count


@on("mastodon")
def test_a_mastodon_token_that_could_not_look_a_post_up_is_refused(stage):
    stage.stand_in.scopes = ["profile", "write"]
    with pytest.raises(BadCredential, match=r"lacks read:statuses\)"):
        stage.client.connect(stage.account.answers)


@on("mastodon")
def test_mastodons_key_guards_a_repeat_and_read_back_needs_no_key(stage):
    attempt = stage.attempt(Part("Hello"))
    assert stage.send(attempt) == stage.send(attempt)
    stage.stand_in.repeats = "500"
    with pytest.raises(OutcomeUnknown):
        stage.send(attempt)
    stage.stand_in.repeats = "ignored"
    stage.wait(days=2)
    assert stage.find(attempt).id == stage.published()[0].id and stage.chains() == [["Hello"]]


@on("mastodon")
def test_an_older_mastodon_gives_figures_one_by_one(stage):
    posted = stage.post("Hello")
    stage.fail("figures", 404)
    assert stage.client.figures(stage.credential, [posted])[posted.id].likes == 0


@on("mastodon", "x")
def test_a_post_that_is_nearly_the_same_is_left_to_a_person(stage):
    attempt = stage.attempt(Part("Five habits for better sleep, tested for a month"))
    stage.post("Five habits for better sleep, tested for a mo…")
    found = stage.settle(attempt)
    assert isinstance(found, Unknown) and found.look_again_in is None


@on("x")
@pytest.mark.parametrize("new_names", [False, True])
def test_x_finds_a_reply_through_all_its_rewriting(stage, new_names):
    stage.stand_in.new_names = new_names
    attempt = stage.attempt(
        Part("@bo Q&A <here>: example.com & https://example.org/a?b=1&c=2"), stage.post("Hi @grace")
    )
    lose_reply(stage, attempt)
    assert stage.find(attempt).id == stage.published()[1].id


@on("x")
def test_what_x_costs_is_estimated_and_counted(stage):
    parts = [Part("One", stage.pictures(2)), Part("See example.com")]
    stage.post(parts[1], stage.post(parts[0]))
    assert stage.network.cost(parts) == pytest.approx(0.225) == stage.client.spent - stage.network.prices.profile
    attempt = stage.attempt(Part("Three"))
    lose_reply(stage, attempt)
    stage.find(attempt)
    assert stage.client.spent == pytest.approx(stage.stand_in.spent)


@on("x")
def test_the_refusals_of_x_are_told_apart(stage):
    stage.post("Hello")
    with pytest.raises(Duplicate):
        stage.post("Hello")
    with pytest.raises(Refused):
        stage.post(Part("", (stage.media(movie(200, 720, 1280), "video/mp4"),)))
    attempt = stage.attempt(Part("Old", stage.pictures(1)))
    stage.wait(days=2)
    with pytest.raises(PrepareAgain):
        stage.send(attempt)
    stage.stand_in.read_only = True
    for refused in (lambda: stage.post("Other"), lambda: stage.client.connect(stage.account.answers)):
        with pytest.raises(BadCredential):
            refused()
    stage.stand_in.credit = 0
    with pytest.raises(NoCredit):
        stage.post("Other")
    assert isinstance(stage.find(attempt).cause, NoCredit)


@containers
@pytest.mark.parametrize("code", [(4, 2207051), (-1, 2207085), (100, None), (10, None)])
def test_an_error_from_meta_does_not_prove_that_nothing_went_out(stage, code):
    attempt = stage.attempt(stage.part("Hello"))
    stage.stand_in.status_delay = stage.stand_in.listing_delay = timedelta(minutes=2)
    stage.fail("create", Status(400, after=True, body={"error": {"code": code[0], "error_subcode": code[1]}}))
    with pytest.raises(OutcomeUnknown):
        stage.send(attempt)
    assert stage.settle(attempt).id == stage.published()[0].id


@containers
def test_a_published_container_is_out_even_if_its_post_is_not_listed(stage):
    attempt = stage.attempt(stage.part("Hello"))
    lose_reply(stage, attempt)
    stage.stand_in.listing_delay = timedelta(days=9)
    found = stage.settle(attempt)
    assert isinstance(found, Posted) and found.id is None
    with pytest.raises(Refused):
        stage.post(stage.reply("Two"), found)


@containers
def test_a_container_that_expired_is_absent_and_one_in_error_is_not(stage):
    attempt = stage.attempt(stage.part("Hello"))
    stage.stand_in.containers[attempt.prepared.state["container"]].error = "UNKNOWN"
    assert stage.settle(attempt).look_again_in is None
    stage.wait(days=1)
    assert stage.find(attempt) == Absent(prepare_again=True)


@containers
def test_a_container_that_is_not_ready_after_all_is_published_later(stage):
    attempt = stage.attempt(stage.part("Hello"))
    stage.stand_in.containers[attempt.prepared.state["container"]].ready_at = clock.now() + timedelta(seconds=20)
    with pytest.raises(NotReady):
        stage.send(attempt)
    stage.wait(seconds=20)
    assert stage.send(attempt).id


@containers
def test_meta_needs_media_at_a_public_address(stage, site):
    private = replace(stage.pictures(1)[0], address=None)
    assert [fault.code for fault in stage.network.faults([Part("", (private, private))])] == ["public_media"]
    with pytest.raises(PrepareAgain):
        stage.prepare(Part("", (replace(private, address=lambda: f"{site.url}/gone"),)))
    with pytest.raises(Refused):
        stage.prepare(Part("", (stage.media(movie(5, 4000, 3000), "video/mp4"),)))


@containers
def test_meta_tells_an_accounts_quota_and_what_its_token_lacks(stage):
    stage.stand_in.daily_posts, stage.stand_in.lacking = 50, {"insights"}
    assert stage.client.identify(stage.credential).limits.daily_posts == 50
    with pytest.raises(MissingScope):
        stage.client.figures(stage.credential, [stage.post("Hello")])
    stage.stand_in.lacking = {"publish"}
    with pytest.raises(BadCredential):
        stage.client.connect(stage.account.answers)


@containers
def test_a_slide_that_went_missing_is_reported(stage):
    attempt = stage.attempt(Part("Hello", stage.pictures(3)))
    posted = stage.send(attempt)
    stage.published()[0].media.pop()
    assert "2 of its 3" in stage.client.inspect(stage.credential, attempt.prepared, posted).flaw
    stage.fail("find_status", 500)
    assert stage.client.inspect(stage.credential, attempt.prepared, posted) == (None, None)


@on("threads")
def test_a_threads_reply_never_passes_as_a_post_of_its_own(stage):
    first = stage.post("One")
    with pytest.raises(PrepareAgain):
        stage.send(replace(stage.attempt(Part("Two")), reply_to=first))
    attempt = stage.attempt(Part("Two"), first)
    posted = stage.send(attempt)
    assert not stage.client.inspect(stage.credential, attempt.prepared, posted).flaw
    stage.published()[1].parent = None
    assert stage.client.inspect(stage.credential, attempt.prepared, posted).flaw


@on("linkedin")
def test_linkedin_takes_slides_as_a_pdf(stage):
    part = Part("Swipe", stage.pictures(21), document="Five habits – é")
    stage.post(part)
    ((kind, data, title),) = stage.published()[0].media
    assert (kind, title, len(PdfParser.PdfParser(buf=data).pages)) == ("document", part.document, 21)
    assert "document_pages" in [fault.code for fault in NETWORKS["x"].faults([part])]


@on("linkedin")
def test_linkedin_signs_in_through_the_browser(stage):
    back_to = "http://127.0.0.1/back"
    redirect = httpx.get(stage.client.sign_in_address(back_to, "state"), trust_env=False).headers["location"]
    code = parse_qs(urlsplit(redirect).query)["code"][0]
    credential, profile = stage.client.finish_sign_in(code, back_to)
    assert profile.handle == "ada-lovelace" and credential.expires_at > clock.now() + timedelta(days=59)
    with pytest.raises(BadCredential):
        stage.client.finish_sign_in(code, back_to)


@on("linkedin")
def test_a_pasted_linkedin_tokens_end_is_asked_given_or_guessed(stage):
    token, day = {"token": stage.stand_in.token(days=20)}, (clock.now() + timedelta(days=9)).date()
    told = stage.client.connect(token).credential
    assert (told.expires_at - clock.now()).days == 19 and not told.expiry_guessed
    without_app = stage.client_with(LINKEDIN_CLIENT_ID="")
    assert without_app.connect(token).credential.expiry_guessed
    assert without_app.connect(token | {"expires": str(day)}).credential.expires_at.date() == day
    with pytest.raises(InputError):
        without_app.connect(token | {"expires": "2020-01-01"})


@on("linkedin")
def test_the_refusals_of_linkedin_are_told_apart(stage, site):
    first = stage.post("Hello")
    with pytest.raises(Duplicate) as raised:
        stage.post("Hello")
    assert raised.value.posted.id == first.id
    stage.fail("upload", Status(200, body={"value": {"uploadUrl": site.url, "image": "urn:li:image:1"}}))
    with pytest.raises(TransientError):
        stage.prepare(Part("", stage.pictures(1)))
    assert not site.asked
    stage.stand_in.daily_posts = 0
    with pytest.raises(RateLimited):
        stage.post("Other")
    stage.stand_in.versions = set()
    with pytest.raises(PermanentError, match="LINKEDIN_API_VERSION"):
        stage.post("Other")


@given(st.text(r"ab é1\|{}@[]()<>#*_~/"))
def test_linkedin_cuts_no_text_off(text):
    assert _shown(escaped(text)) == text


@given(st.lists(st.sampled_from(["https://", "a.com", "/", "(", ")", ".", " ", "é", "👍", "#", "@"])).map("".join))
def test_links_never_overlap_or_hold_a_space(text):
    edges = [edge for span in all_links(text) for edge in span]
    assert edges == sorted(edges) and all(" " not in text[start:end] for start, end in all_links(text))


def video(**more):
    return Media(**{"content_type": "video/mp4", "size": 1, "read": None} | more)


@pytest.mark.parametrize(
    ("platform", "part", "code"),
    [
        ("bluesky", Part(" "), "empty"),
        ("bluesky", Part("👨‍👩‍👧‍👦" * 121), "text_bytes"),
        ("bluesky", Part("", (video(), video())), "mixed_media"),
        ("bluesky", Part("", (video(content_type="video/webm"),)), "video_types"),
        ("mastodon", Part("", (video(size=200_000_000),)), "video_bytes"),
        ("x", Part("$AAPL and $MSFT for $5"), "cashtags"),
        ("x", Part("a\ufeffb"), "forbidden"),
        ("x", Part("", (video(seconds=141),)), "video_seconds"),
        ("x", Part("", (video(alt="a" * 1001),)), "alt"),
        ("threads", Part(" ".join(f"www.site{n}.com" for n in range(6))), "links"),
        ("threads", Part("", (Media("image/webp", 1, None, str),)), "picture_types"),
        ("threads", Part("", (Media("image/png", 9_000_000, None, str),)), "picture_bytes"),
        ("threads", Part("", (Media("image/png", 1, None, str, width=1100, height=100),)), "picture_ratios"),
        ("linkedin", Part("a" * 1251, first_comment=True), "first_comment"),
    ],
)
def test_a_broken_limit_is_named_without_reading_media(platform, part, code):
    assert [fault.code for fault in NETWORKS[platform].faults([part])] == [code]


@pytest.mark.parametrize(
    ("mode", "colour", "format", "grey"),
    [("I;16", 32896, "PNG", 128), ("LA", (0, 0), "PNG", 255), ("CMYK", (0, 0, 0, 127), "JPEG", 128)],
)
def test_a_shrunk_picture_keeps_its_tones(mode, colour, format, grey):
    Image.new(mode, (2000, 1000), colour).save(out := io.BytesIO(), format)
    with Image.open(io.BytesIO(fitted(out.getvalue(), 1_000_000, 200).data)) as shrunk:
        assert shrunk.size == (200, 100) and shrunk.getpixel((9, 9)) == pytest.approx((grey,) * 3, abs=2)
