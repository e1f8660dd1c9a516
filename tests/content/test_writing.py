import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import pytest

from slotcast.actions import keys, owners
from slotcast.actions.owners import set_cap, spending
from slotcast.content import asking, prompting
from slotcast.content.checks import unsupported, word_count, wording_faults
from slotcast.content.generate import generate
from slotcast.content.likeness import repeated
from slotcast.content.model import RunContent
from slotcast.content.work import Work
from slotcast.providers import openrouter
from slotcast.sandbox.faults import Delay, Status, Trickle
from slotcast.sandbox.openrouter import Completion
from slotcast.schemas.platforms import text_length
from slotcast.store.spend import run_spend
from slotcast.support.errors import ConflictError, InputError, PermanentError, TransientError, WaitError
from tests.content.support import LINES, SLOT, Run, automation, write

GOOD = {"posts": [LINES[0]]}
SHOW = {
    "hook": "3 things that keep you awake",
    "body": ["Your phone is within reach", "The bedroom is too warm", "Dinner came far too late"],
    "call_to_action": "Save this for tonight",
    "title": "Why you lie awake",
    "caption": "Start with the phone. #sleep #tips",
    "hashtags": ["sleep tips", "#insomnia"],
}
CHINESE = ["睡前把手机放在厨房充电，第二天早上精神会好很多", "周末也要在同一时间起床，生物钟才不会乱掉"]


def topic(kind="text", **content):
    return automation({"topic": "Better sleep", **content}, kind=kind)


@pytest.fixture
def model(sandbox):
    return sandbox.openrouter


def last_message(model):
    return model.requests[-1]["messages"][-1]["content"]


def test_a_slideshow_is_hook_body_and_call_to_action(ctx, sandbox, model):
    model.answers.append(SHOW)
    made = Run(ctx, topic("slideshow", hashtags=["acme"], hashtag_count=3), platforms=["instagram"]).generate()
    assert made.slides == [SHOW["hook"], *SHOW["body"], SHOW["call_to_action"]]
    assert made.caption == "Start with the phone.\n\n#acme #sleeptips #insomnia"
    assert (made.review_reasons, len(made.slide_files["4:5"])) == ([], 5)


def test_a_listed_hook_that_promises_five_gets_five(ctx, sandbox):
    spec = topic("slideshow", hooks=["5 habits for {year}"], call_to_action="Follow us", slides="3-9")
    made = Run(ctx, spec).generate()
    assert (made.slides[0], len(made.slides), made.slides[-1]) == ("5 habits for 2027", 7, "Follow us")


@pytest.mark.parametrize("wrapping", ["```json\n%s\n```", "<think>{a}</think>Here it is: %s Enjoy!"])
def test_fenced_json_is_used(ctx, sandbox, model, wrapping):
    model.answers.append(wrapping % json.dumps(GOOD))
    assert Run(ctx, topic()).generate().posts == GOOD["posts"]
    assert len(model.requests) == 1


def test_cut_off_and_empty_answers_are_retried_with_more_room(ctx, sandbox, model):
    model.answers.extend([Completion('{"posts": ["Charge the', "length"), Completion(None), GOOD])
    assert Run(ctx, topic()).generate().posts == GOOD["posts"]
    assert model.requests[1]["max_tokens"] > model.requests[0]["max_tokens"]


def test_another_vendor_writes_when_the_default_model_is_gone(ctx, model):
    model.retired.add(asking.DEFAULT_MODEL)
    assert Run(ctx, topic()).generate().posts
    asked = [model.requests[0]["model"], *model.requests[0]["models"]]
    assert len({name.partition("/")[0] for name in asked}) == 3


def test_a_chosen_model_is_never_replaced(ctx, model):
    model.retired.add("acme/old")
    with pytest.raises(PermanentError):
        Run(ctx, topic(model="acme/old")).generate()
    assert not model.requests


def test_a_200_without_choices_is_retried_and_saves_nothing(ctx, sandbox):
    sandbox.fail("openrouter.complete", Status(200, body={"id": "gen-1"}))
    run = Run(ctx, topic())
    with pytest.raises(TransientError):
        run.generate()
    assert not run.content.parts
    assert run.generate().finished


@pytest.mark.parametrize(
    ("bad", "fault"),
    [
        ("Sure! Sleep more.", "not one complete JSON"),
        ('{"posts": ["Charge the', "not one complete JSON"),
        ({"posts": "Sleep"}, "must be a list"),
        ({"posts": [7]}, "must be a string"),
        ({"posts": ["One", "Two"]}, "has 2 entries"),
        ({"posts": ["A tip for better #sleep"]}, "stands inside the text"),
        ({"posts": ["Better sleep."]}, "only repeats the topic"),
        ({"posts": ["#sleep"]}, "nothing of its own"),
        ({"posts": ["A real GAME-changer"]}, "banned phrase"),
        ({"posts": ["Try [your product] tonight"]}, "placeholder"),
        ('{"posts": ["Sleep \\u0000 \\ud83d"]}', "control character"),
        ({"posts": ["睡" * 141]}, "X allows 280"),
        ({"posts": ["The text of one post"]}, "repeats the instructions"),
        ({"posts": ["Take a side, and back it with one concrete detail. Sleep."]}, "repeats the instructions"),
        ({"posts": ["Try these small habits for better sleep,"]}, "middle of a sentence"),
        ({"posts": ["https://example.com/sleep"]}, "nothing of its own"),
    ],
)
def test_faults_are_sent_back_twice_and_then_fail_the_run(ctx, sandbox, model, bad, fault):
    model.answers.extend([bad] * 3)
    run = Run(ctx, topic(banned_phrases=["game changer"]), platforms=["x", "threads"])
    with pytest.raises(TransientError, match=fault):
        run.generate()
    assert fault in last_message(model)
    assert not run.content.parts
    spent = write(ctx, run_spend, run.id)
    assert (spent.calls, spent.cost) == (3, pytest.approx(model.spent))


def test_slides_that_break_a_range_or_cannot_be_drawn_are_rewritten(ctx, sandbox, model):
    model.answers.extend([SHOW | {"hook": "Sleep", "call_to_action": "Save this now \U00013000"}, SHOW])
    assert Run(ctx, topic("slideshow", hashtag_count=2)).generate().slides[0] == SHOW["hook"]
    assert "hook has 1 words" in last_message(model) and "No font has U+13000" in last_message(model)


def test_a_near_duplicate_is_rewritten_and_other_chinese_is_not(ctx, sandbox, model, each_database):
    answers = [CHINESE[0], CHINESE[0].replace("很多", "不少") + "！", CHINESE[1]]
    model.answers.extend({"posts": [text]} for text in answers)
    assert [Run(ctx, topic(), name).generate().text for name in "ab"] == CHINESE
    assert "too close" in last_message(model)
    assert CHINESE[0] in model.requests[1]["messages"][1]["content"]
    assert repeated(CHINESE[1], CHINESE[:1], own_hook=True) is None


def test_the_users_fixed_lines_do_not_make_posts_repeats(ctx, sandbox, model):
    closing = "Follow along for one small, tested sleep habit every weekday morning, written for people on shifts"
    spec = topic(
        hooks=["One thing that I tell every new {job}"], variables={"job": ["nurse", "baker"]}, call_to_action=closing
    )
    model.answers.extend({"posts": [line]} for line in (LINES[0], LINES[2]))
    assert all(Run(ctx, spec, name).generate().finished for name in "ab") and len(model.requests) == 2


def test_an_unlisted_figure_sends_either_kind_to_review(ctx, sandbox, model):
    model.answers.extend([{"posts": ["Adults need 7 hours, and 62% get less"]}, SHOW | {"title": "Sleep 40% more"}])
    reasons = Run(ctx, topic(facts=["Adults need 7 hours"])).generate().review_reasons
    assert reasons == ["The model wrote a figure that is not among your facts: 62%."]
    assert "40%" in Run(ctx, topic("slideshow", hashtag_count=2), "show").generate().review_reasons[0]


@pytest.mark.parametrize(
    ("text", "flagged"),
    [
        ("1200 people, $49, 30 percent, acme.com", False),
        ("1. B2B naps\n2. More #top10", False),
        ("١٢٠٠ sleepers", False),
        ("49% sleep better", True),
        ("Only €49", True),
        ("Nine out of ten agree", True),
        ("睡眠提高了75%", True),
        ("See https://acme.com/made-up", True),
    ],
)
def test_claims_are_compared_with_the_facts(text, flagged):
    assert bool(unsupported([text], ["1,200 customers", "It costs $49 at https://acme.com", "30% off"])) == flagged


def test_words_are_counted_and_banned_in_any_script():
    assert [word_count(text) for text in ("Sleep well — tonight 🔥", "睡前放下手机", "नींद अच्छी है")] == [3, 3, 3]
    assert list(wording_faults("post", "The start of a smart day", ["art"])) == []
    assert list(wording_faults("post", "这是最好的床垫", ["最好"]))
    assert list(wording_faults("post", "Sleep — now", ["—"]))


def test_a_thread_fits_the_strictest_platform_with_its_fixed_parts(ctx, sandbox):
    spec = topic(thread_posts=3, hashtags=["sleep"], call_to_action="More at acme.com", first_comment="Sources below")
    made = Run(ctx, spec, platforms=["threads", "x"]).generate()
    assert len(made.posts) == 3 and all(text_length("x", post) <= 280 for post in made.posts)
    assert made.posts[-1].endswith("More at acme.com\n\n#sleep") and made.first_comment == "Sources below"
    assert made.media_for("x", spec)[0] == []


def test_topics_come_up_by_weight(ctx, sandbox, model):
    spec = automation({"topics": [{"topic": "NAPS", "weight": 5}, {"topic": "BLINDS"}]}, kind="text")
    for number in range(30):
        Run(ctx, spec, str(number)).generate()
    assert 1 <= sum("BLINDS" in request["messages"][1]["content"] for request in model.requests) <= 10


def test_the_deadline_covers_an_answer_that_trickles(ctx, sandbox, monkeypatch):
    monkeypatch.setattr(asking, "DEADLINE_SECONDS", 0.3)
    sandbox.fail("openrouter.complete", Trickle(30))
    with pytest.raises(WaitError, match="no answer within"):
        Run(ctx, topic()).generate()


def test_a_call_is_counted_when_the_run_was_taken_away(ctx, sandbox):
    @contextmanager
    def fenced_out():
        raise ConflictError("taken away")
        yield

    with pytest.raises(ConflictError):
        generate(Work(ctx, "run", topic(), [], SLOT, False, fenced_out, None), RunContent())
    assert write(ctx, run_spend, "run").calls == 1


def test_the_monthly_cap_stops_calls_until_it_is_lifted(ctx, sandbox, model, each_database):
    set_cap(ctx, 0.00001)
    Run(ctx, topic(), "first").generate()
    with pytest.raises(PermanentError, match="slotcast spend --cap"):
        Run(ctx, topic()).generate()
    assert (len(model.requests), spending(ctx).cost) == (1, pytest.approx(model.spent))
    assert spending(ctx.for_owner("other")).calls == 0
    with pytest.raises(InputError):
        set_cap(ctx, float("nan"))
    set_cap(ctx, None)
    assert Run(ctx, topic()).generate().finished


def test_a_local_server_needs_no_key_for_the_default_owner_alone(ctx, sandbox, model):
    local = ctx.settings.model_copy(update={"openrouter_api_key": None, "openrouter_api_url": model.local_url})
    ctx = replace(ctx, settings=local)
    assert Run(ctx, topic()).generate().finished
    with pytest.raises(PermanentError, match="OPENROUTER_API_KEY"):
        Run(ctx.for_owner("other"), topic()).generate()


@pytest.fixture
def guest(ctx, sandbox, model):
    """Another owner, with a model key of their own."""
    guest = ctx.for_owner(owners.add(ctx, "guest"))
    keys.set_key(guest, "OPENROUTER_API_KEY", model.key)
    openrouter._require_refusal.cache_clear()  # an earlier sandbox may have had this port
    return guest


def test_a_server_that_takes_any_key_is_closed_to_other_owners(guest, sandbox, model):
    guest.settings.openrouter_api_url = model.local_url
    with pytest.raises(PermanentError, match="serves the owner default alone"):
        Run(guest, topic()).generate()
    assert not model.requests and model.key not in str(sandbox.calls())


def test_a_server_that_checks_keys_serves_other_owners_and_is_tested_once(guest, sandbox):
    sandbox.fail("openrouter.key", 503)
    with pytest.raises(WaitError):
        Run(guest, topic()).generate()
    sandbox.fail("openrouter.key", Delay(0.2))
    with ThreadPoolExecutor(3) as threads:
        assert all(threads.map(lambda name: Run(guest, topic(), name).generate().finished, "abc"))
    assert [call.status for call in sandbox.calls("openrouter.key")] == [503, 401]


SORRY = "Es tut mir leid, dabei kann ich nicht helfen"


@pytest.mark.parametrize(
    "answer",
    [
        Completion(None, refusal=SORRY),
        Completion(json.dumps({"posts": [SORRY]}), refusal=SORRY),
        {"posts": [SORRY], "declined": True, "remark": SORRY},
        {"posts": [], "declined": "True", "remark": SORRY},
    ],
)
def test_a_refusal_in_any_language_is_the_reason_and_never_the_post(ctx, sandbox, model, answer):
    model.answers.extend([answer] * 3)
    run = Run(ctx, topic(language="German"))
    with pytest.raises(TransientError, match=f"it declined .{SORRY}"):
        run.generate()
    assert not run.content.parts


def test_a_remark_has_a_place_of_its_own_and_is_dropped(ctx, sandbox, model):
    model.answers.append(GOOD | {"declined": False, "remark": "Voici votre post, avec 3 **idées** !"})
    made = Run(ctx, topic()).generate()
    assert (made.posts, made.review_reasons) == (GOOD["posts"], [])
    assert model.requests[0]["response_format"]["json_schema"]["schema"]["required"] == ["posts", "declined", "remark"]
    assert '"declined"' in last_message(model)


def test_prompts_are_overridden_by_a_file_and_by_the_automation(ctx, sandbox, model):
    folder = ctx.settings.slotcast_home / "prompts"
    folder.mkdir()
    (folder / "voice.j2").write_text("You are the café's owner. Write in {{ language }}.", encoding="utf-16")
    (folder / "text.j2").write_text("Unused")
    Run(ctx, topic(topic="{{ 7*7 }}", prompts={"text": "About {{ topic }}"})).generate()
    system, user = (message["content"] for message in model.requests[0]["messages"])
    assert system == "You are the café's owner. Write in English."
    assert user.startswith("About {{ 7*7 }}")


@pytest.mark.parametrize(
    ("prompts", "fault"),
    [
        ({"text": "{{ topik }}"}, "topik"),
        ({"text": "{% if %}"}, "line 1"),
        ({"txt": "Hello"}, "is not a prompt"),
        ({"text": "{{ topic.__class__.__name__ }}"}, "unsafe"),
        ({"text": "{{ topic * 100000 }}"}, "more than 400,000"),
    ],
)
def test_a_broken_prompt_is_named_before_any_call(ctx, sandbox, model, prompts, fault):
    with pytest.raises(PermanentError, match=fault):
        Run(ctx, topic(prompts=prompts)).generate()
    assert not model.requests


def test_an_endless_prompt_is_stopped(ctx, sandbox, monkeypatch):
    monkeypatch.setattr(prompting, "SECONDS", 0.5)
    endless = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
    with pytest.raises(PermanentError, match="too much time"):
        Run(ctx, topic(prompts={"text": endless})).generate()


@pytest.mark.parametrize(
    "bad",
    [
        "I am sorry, but I cannot help with that request.",
        "Sorry, I can’t write about medical topics.",
        "As an AI language model, I do not sleep.",
        "Sure! Here is a short post about sleep: dim the lights.",
        "Dim the lights after dinner. (74 characters)",
        '"Dim the lights after dinner." #sleep',
        "“Dim the lights after dinner.”",
        "'Don't scroll in bed.'",
        "Dim the lights.\\nThen read.",
        "Dim the lights &amp; read.",
        "Dim the lights *before* you are tired.",
    ],
)
def test_chatter_and_markup_are_sent_back(ctx, sandbox, model, bad):
    model.answers.extend([{"posts": [bad]}, GOOD])
    assert Run(ctx, topic()).generate().posts == GOOD["posts"]
    assert "posts[0]" in last_message(model)


@pytest.mark.parametrize(
    "good",
    [
        "I'm sorry, but your mattress is not the problem.",
        "Sorry, I can't help but laugh at sleep gadgets.",
        "As an AI founder, I sleep badly.",
        "Here's the thing: naps count.",
        '"Just one more episode" is how it starts. Say "tomorrow"',
        "Q&A tonight; free delivery* on blinds (*not abroad)",
        "Read for half an hour, twice a day, or a quarter of an hour.",
        "The second half of the night is for dreams. Let me know if you want more.",
        "Mistake #1 is the late coffee.",
    ],
)
def test_ordinary_copy_goes_out_unaided(ctx, sandbox, model, good):
    model.answers.append({"posts": [good]})
    made = Run(ctx, topic()).generate()
    assert (made.posts, made.review_reasons) == ([good], [])


def test_one_slide_may_quote_a_myth(ctx, sandbox, model):
    body = ['"I will catch up on Sunday"', *SHOW["body"][1:]]
    model.answers.extend([SHOW | {"body": [f'"{text}"' for text in SHOW["body"]]}, SHOW | {"body": body}])
    assert Run(ctx, topic("slideshow", hashtag_count=2)).generate().slides[1:-1] == body


@pytest.mark.parametrize(
    "claim",
    ["Half of adults snore", "It has twice the effect", "Twice as likely", "The #1 cause", "Studies show it works"],
)
def test_a_claim_in_words_needs_a_fact(claim):
    assert unsupported([claim], ["We opened 1 shop"])
    assert not unsupported([claim], [claim.lower()])
