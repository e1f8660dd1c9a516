"""What every network promises, whatever its way."""

import json
import logging
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

import slotcast
from slotcast.providers.errors import OutcomeUnknown, ProviderDown, RateLimited
from slotcast.providers.networks import NETWORKS
from slotcast.providers.networks.errors import BadCredential, NeedsRefresh, NotReady, Refused, TokenLapsed
from slotcast.providers.networks.seam import Absent, Part, Posted, Unknown
from slotcast.sandbox import Drop, Hold, RateLimit, Status
from slotcast.support import clock
from slotcast.support.errors import InputError, SlotcastError, TransientError
from tests.networks.support import on, where
from tests.providers.support import movie

TEXT = "Café & <tea> (1/2) 👩‍👩‍👧 日本語\n\nhttps://slotcast.test/a?b=1&c=2 #sleep @nobody.test *_~"
LOST_REPLIES = [Drop(after=True), Status(502, after=True), Status(200, after=True, body=b"<html>")]
findable = where(lambda network: network.can_find)
stand_ins = on(*NETWORKS)


def test_the_registry_loads_no_http_or_imaging_code():
    code = "import sys, slotcast.providers.networks; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=Path(slotcast.__file__).parents[1])
    assert "slotcast.providers.networks.bluesky" in loaded
    assert not {"aiohttp", "httpx", "httpcore", "asyncio", "ssl", "PIL", "regex", "emoji"} & set(loaded.split())


def test_connecting_takes_what_was_pasted_and_names_the_account(stage):
    pasted = {name: f' "{value}"\n' for name, value in stage.account.answers.items()}
    credential, profile = stage.client.connect(pasted)
    assert profile.handle.startswith(stage.account.handle) and stage.account.id in profile.id
    assert stage.client.identify(type(credential).model_validate_json(credential.model_dump_json())) == profile
    assert not any(secret in repr(credential) for secret in credential.secrets.values())
    app = stage.network.oauth[:2] if stage.network.oauth else ()
    assert set(stage.stand_in.env) <= {stage.network.url_variable, *stage.network.settings, *app}


def test_missing_and_mangled_fields_are_named_before_any_request(stage):
    before, secret = stage.requests(), next(each.name for each in stage.network.fields if each.secret)
    for value in ("", "two words", "x" * 5000):
        with pytest.raises(InputError) as raised:
            stage.client.connect(stage.account.answers | {secret: value})
        assert [problem.field for problem in raised.value.problems] == [secret]
    assert stage.requests() == before


def test_a_wrong_secret_names_the_fix_and_is_never_shown(stage, caplog):
    caplog.set_level(logging.DEBUG)
    wrong = {each.name: "wrong-secret-1234" for each in stage.network.fields if each.secret}
    with pytest.raises(BadCredential) as raised:
        stage.client.connect(stage.account.answers | wrong)
    assert stage.network.fix in str(raised.value)
    assert caplog.text and "wrong-secret" not in str(raised.value) + caplog.text


@stand_ins
def test_a_revoked_credential_publishes_nothing_and_says_so(stage):
    attempt = stage.attempt(stage.part("Hello"))
    stage.account.revoked = True
    stage.wait(hours=3)
    with pytest.raises(BadCredential):
        try:
            stage.send(attempt)
        except NeedsRefresh:
            stage.client.refresh(stage.credential)
    assert not stage.published()


@stand_ins
def test_a_credential_lasts_or_lapses_as_it_says(stage):
    first = stage.credential
    for _ in range(8):
        stage.wait(days=10)
        if stage.credential.refresh_at:
            stage.credential = stage.client.refresh(stage.credential)
            assert stage.credential.refresh_at > clock.now()
    if first.refresh_at or not first.expires_at:
        assert stage.post("Still here").id
    if first.expires_at:
        for credential in (first, first.model_copy(update={"expires_at": None})):  # known, and told by the network
            with pytest.raises(TokenLapsed, match=stage.network.fix):
                stage.client.identify(credential)


def test_text_arrives_as_written_in_one_request(stage):
    attempt = stage.attempt(stage.part(TEXT))
    assert not stage.published()
    before = stage.requests()
    posted = stage.send(attempt)
    assert stage.requests() == before + 1
    assert [(post.id, post.text) for post in stage.published()] == [(posted.id, TEXT)]
    url, flaw = stage.client.inspect(stage.credential, attempt.prepared, posted)
    assert url.startswith("https://") and posted.id.rpartition("/")[2] in url and not flaw


@pytest.mark.parametrize("filler", ["a", "語", "👍🏽"])
def test_the_text_limit_is_the_networks_own(stage, filler):
    limits, count = stage.network.limits, stage.network.count
    text = filler * (limits.text // count(filler, limits))
    text += "a" * (limits.text - count(text, limits))
    stage.post(text)
    assert [fault.code for fault in stage.network.faults([stage.part(text + "a")])] == ["text"]
    stage.network = replace(stage.network, limits=limits.model_copy(update={"text": 10_000}))
    with pytest.raises(Refused):
        stage.post(text + "a")
    assert len(stage.published()) == 1


@pytest.mark.parametrize("many", [False, True])
def test_pictures_keep_their_order_and_alt_text(stage, many):
    media = stage.pictures(stage.network.limits.pictures if many else 1)
    stage.post(Part("", media))
    (post,) = stage.published()
    assert list(post.media) == [("picture", item.read(), item.alt) for item in media]
    too_many = Part("", stage.pictures(stage.network.limits.pictures + 1))
    assert [fault.code for fault in stage.network.faults([too_many])] == ["pictures"]


def test_a_video_is_waited_for(stage):
    stage.stand_in.processing_seconds, data = 45, movie(5, 720, 1280)
    attempt = stage.attempt(Part("Watch", (stage.media(data, "video/mp4", width=720, height=1280, seconds=5),)))
    try:
        stage.send(attempt)
    except NotReady:
        assert not stage.network.can_find  # which cannot be asked about its media either
        stage.wait(seconds=45)
        stage.send(attempt)
    assert [(each.kind, each.data) for post in stage.published() for each in post.media] == [("video", data)]


@stand_ins
def test_prepared_media_lasts_as_long_as_declared(stage):
    attempt = stage.attempt(Part("Later", stage.pictures(2)))
    assert bool(attempt.prepared.valid_until) == bool(stage.network.media_lasts)
    stage.wait(seconds=((attempt.prepared.valid_until or clock.now()) - clock.now()).total_seconds())
    assert stage.send(attempt).id


@where(lambda network: network.limits.threads)
def test_a_thread_is_one_chain_with_media_on_any_part(stage):
    posted = None
    for part in (Part("One"), Part("Two", stage.pictures(2)), Part("Three")):
        posted = stage.post(part, posted)
        posted = Posted.model_validate_json(posted.model_dump_json())
    assert stage.chains() == [["One", "Two", "Three"]]
    assert [len(post.media) for post in stage.published()] == [0, 2, 0]


def test_a_first_comment_goes_under_its_post(stage):
    stage.post(Part(TEXT, first_comment=True), stage.post("Post"))
    assert stage.chains() == [["Post", TEXT]]
    refused = [fault.code for fault in stage.network.faults([stage.part("One"), stage.part("Two")])]
    assert refused == ([] if stage.network.limits.threads else ["threads"])


@pytest.mark.parametrize("fault", LOST_REPLIES, ids=["dropped", "502", "garbled"])
@pytest.mark.parametrize("pictures", [0, 2])
def test_after_a_lost_reply_the_post_is_found_or_a_person_is_asked(stage, fault, pictures):
    attempt = stage.attempt(Part(TEXT, stage.pictures(pictures)) if pictures else stage.part(TEXT))
    stage.fail("create", fault)
    with pytest.raises(OutcomeUnknown):
        stage.send(attempt)
    found, (post,) = stage.find(attempt), stage.published()
    assert found.id == post.id if stage.network.can_find else found.look_again_in is None


@findable
@pytest.mark.parametrize("fault", [Drop(), Status(503)], ids=["dropped", "503"])
def test_a_lost_request_is_absent_only_once_it_cannot_land(stage, fault):
    stage.post("Something else entirely")
    attempt = stage.attempt(stage.part("Hello"))
    stage.fail("create", fault)
    with pytest.raises(OutcomeUnknown):
        stage.send(attempt)
    assert isinstance(stage.find(attempt), Unknown)
    assert stage.settle(attempt) == Absent()
    stage.send(attempt)
    assert stage.chains() == [["Something else entirely"], ["Hello"]]


@findable
def test_a_request_on_its_way_is_not_absent(stage):
    attempt, seen = stage.attempt(stage.part("Hello")), []
    stage.fail("create", Hold(callback=lambda: seen.append(stage.find(attempt))))
    posted = stage.send(attempt)
    assert isinstance(seen[0], Unknown) and seen[0].look_again_in
    assert stage.find(attempt).id == posted.id


@findable
@pytest.mark.parametrize("fault", [Drop(), Status(500), Status(401), Status(404), RateLimit(9), Status(200, body={})])
def test_a_look_up_that_fails_is_never_absent(stage, fault):
    attempt = stage.attempt(stage.part("Hello"))
    stage.wait(minutes=30)
    stage.fail("find*", fault, times=2)  # a read is tried again when its connection drops
    found = stage.find(attempt)
    assert isinstance(found, Unknown) and isinstance(found.cause, SlotcastError) and found.look_again_in


@findable
def test_another_parts_post_with_the_same_text_is_not_adopted(stage):
    attempt = stage.attempt(stage.part("Good morning"), taken={stage.post("Good morning").id})
    assert stage.settle(attempt) == Absent()


@where(lambda network: network.can_find, real=False)
def test_a_post_is_found_behind_many_later_ones_and_in_a_list_that_lags(stage):
    attempt = stage.attempt(stage.part("The first"))
    stage.stand_in.listing_delay = stage.client.lag
    posted = stage.send(attempt)
    for number in range(120):
        stage.stand_in._record(stage.stand_in._new_id(), stage.account, f"Filler {number}", media_ids=[])
    assert stage.settle(attempt).id == posted.id


PUBLISHER = """
import json, sys
from slotcast.providers.networks import Options, client_for
from slotcast.providers.networks.seam import Credential, Posted, Prepared
platform, env, credential, prepared, key, parent = json.load(sys.stdin)
client_for(platform, Options(env, True)).publish(
    Credential(**credential), Prepared(**prepared), key=key, reply_to=Posted(**parent)
)
"""


@findable
def test_a_chain_resumes_at_the_part_whose_process_was_killed(stage):
    attempt = stage.attempt(stage.reply("Two"), stage.post("One"))
    stored = [each.model_dump(mode="json") for each in (stage.credential, attempt.prepared, attempt.reply_to)]
    given = json.dumps([stage.network.platform, stage.stand_in.env, *stored[:2], attempt.key, stored[2]])
    child = subprocess.Popen(
        [sys.executable, "-c", PUBLISHER], stdin=subprocess.PIPE, cwd=Path(slotcast.__file__).parents[1]
    )
    stage.fail("c*", Hold(after=True, callback=lambda: (child.kill(), child.wait())))
    child.communicate(given.encode())
    assert child.returncode == -signal.SIGKILL
    second = stage.settle(attempt)
    assert isinstance(second, Posted)
    if stage.network.limits.threads:
        stage.post("Three", second)
    assert stage.chains() == [["One", "Two", "Three"][: 3 if stage.network.limits.threads else 2]]


@where(lambda network: network.repeatable)
def test_one_key_makes_one_post_however_often_it_is_sent(stage):
    attempt = stage.attempt(stage.part("Hello"))
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(stage.send, [attempt] * 8))
    stage.wait(minutes=5)
    answers.append(stage.send(replace(attempt, prepared=stage.prepare(Part("Reworded")))))
    assert all(answer == answers[0] for answer in answers) and stage.chains() == [["Hello"]]


@stand_ins
def test_a_network_that_cannot_be_reached_has_certainly_published_nothing(stage, closed_port):
    attempt, nowhere = stage.attempt(stage.part("Hello")), f"http://127.0.0.1:{closed_port}"
    stage.client = stage.client_with(**{stage.network.url_variable: nowhere})
    stage.credential = stage.credential.model_copy(update={"server": nowhere})
    with pytest.raises(ProviderDown) as raised:
        stage.send(attempt)
    assert not isinstance(raised.value, OutcomeUnknown)


@stand_ins
@pytest.mark.parametrize(
    ("fault", "kind"),
    [(RateLimit(90), RateLimited), (Status(503), ProviderDown), (Status(200, body=[]), TransientError)],
)
def test_trouble_while_preparing_is_typed(stage, fault, kind):
    stage.fail("upload", fault)
    with pytest.raises(kind) as raised:
        stage.prepare(Part("Hello", stage.pictures(1)))
    assert type(raised.value) is kind and (kind is not RateLimited or 85 < raised.value.seconds <= 90)


@stand_ins
def test_figures_are_read_and_a_deleted_post_is_left_out(stage):
    posts = [stage.post(f"Post {number}") for number in range(27)]
    first, gone, *_ = stage.published()
    first.likes, first.shares = 7, 2
    stage.post(stage.reply("A reply"), posts[0])
    stage.stand_in.remove(gone)
    stage.wait(minutes=30)
    figures = stage.client.figures(stage.credential, posts)
    assert len(figures) == (26 if stage.network.has_figures else 0)
    if figures:
        assert (figures[first.id].likes, figures[first.id].shares, figures[first.id].comments) == (7, 2, 1)
