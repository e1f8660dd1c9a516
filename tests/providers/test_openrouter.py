import json

import pytest

from slotcast.providers.errors import ProviderDown, RateLimited
from slotcast.providers.openrouter import OpenRouter, image_part
from slotcast.sandbox import Completion, Status, Trickle
from slotcast.support.errors import PermanentError, SlotcastError, TransientError
from tests.providers.support import ask, openrouter, picture


def test_an_answer_comes_with_its_cost(sandbox):
    parts = [{"type": "text", "text": "Title this."}, image_part(picture())]
    answer = ask(openrouter(sandbox), [{"role": "user", "content": parts}])
    assert json.loads(answer.text)["hook"]
    assert (answer.finish_reason, answer.model) == ("stop", "acme/model")
    assert answer.prompt_tokens > answer.completion_tokens > 0
    assert answer.cost == sandbox.openrouter.spent > 0
    assert sandbox.openrouter.requests[0]["provider"] == {"require_parameters": True}


@pytest.mark.parametrize("ending", ["", "/", "/v1", "/v1/"])
def test_a_local_server_needs_no_key_and_gets_no_routing_fields(sandbox, ending):
    client = OpenRouter("", sandbox.openrouter.local_url + ending)
    client.check_key()
    assert ask(client, fallbacks=["acme/other"]).cost == 0
    assert not {"provider", "models"} & set(sandbox.openrouter.requests[0])


def test_a_keyless_server_may_live_under_api(sandbox):
    sandbox.fail("openrouter.complete", Status(200, body={"choices": [{"message": {"content": "{}"}}]}))
    assert ask(OpenRouter("", sandbox.openrouter.url)).text == "{}"


def test_cut_off_and_empty_answers_are_returned_with_their_cost(sandbox):
    cut = ask(openrouter(sandbox), max_tokens=3)
    sandbox.openrouter.answers.append(Completion(None))
    empty = ask(openrouter(sandbox))
    assert (cut.finish_reason, len(cut.text), empty.text) == ("length", 12, "")
    assert cut.cost > empty.cost > 0


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ({"error": {"code": 429, "message": "busy"}}, RateLimited),
        ({"error": {"code": 502, "message": "upstream"}}, ProviderDown),
        ({"error": {"code": 402}}, PermanentError),
        ({"error": {"code": "server_error"}}, TransientError),
        ({"error": "model crashed"}, TransientError),
        ({"error": {"http_status": 404, "availability": {"retryable": True}}}, ProviderDown),
        ({"error": {"http_status": 503, "availability": {"retryable": False}}}, PermanentError),
        ({"choices": [{"error": {"code": 500}, "message": {"content": "{}"}}]}, ProviderDown),
        ({"choices": [{"finish_reason": "error", "message": {"content": "{}"}}]}, TransientError),
        ({"choices": []}, TransientError),
        (b"\n\n", TransientError),
    ],
    ids=str,
)
def test_errors_inside_a_200(sandbox, body, kind):
    sandbox.fail("openrouter.complete", Status(200, body=body))
    with pytest.raises(SlotcastError) as caught:
        ask(openrouter(sandbox))
    assert type(caught.value) is kind


def test_keep_alive_lines_are_skipped_but_do_not_extend_the_deadline(sandbox):
    sandbox.fail("openrouter.complete", Trickle(0.1))
    assert ask(openrouter(sandbox)).text
    sandbox.fail("openrouter.complete", Trickle(60))
    with pytest.raises(ProviderDown, match="no answer within"):
        ask(openrouter(sandbox), deadline_seconds=0.3)


def test_used_up_credit(sandbox):
    client = openrouter(sandbox)
    client.check_key()
    sandbox.openrouter.credit = 0
    for call in (client.check_key, lambda: ask(client)):
        with pytest.raises(PermanentError, match="Add credit"):
            call()


def test_credit_that_other_calls_have_reserved_is_waited_for(sandbox):
    sandbox.openrouter.credit = sandbox.openrouter.reserved = 5
    with pytest.raises(RateLimited) as caught:
        ask(openrouter(sandbox))
    assert 120 <= caught.value.seconds <= 180
    sandbox.openrouter.reserved = 0
    assert ask(openrouter(sandbox)).text


def test_the_providers_own_bill_counts_with_the_users_provider_key(sandbox):
    sandbox.openrouter.own_provider_key, sandbox.openrouter.prices = True, (1e6, 0)
    answer = ask(openrouter(sandbox))
    assert answer.cost == pytest.approx(answer.prompt_tokens + sandbox.openrouter.spent)


def test_openais_own_server_gets_the_limit_under_its_name(sandbox):
    assert ask(OpenRouter("sk-own", sandbox.openrouter.openai_url), max_tokens=3).finish_reason == "length"
    assert sandbox.openrouter.requests[0]["max_completion_tokens"] == 3


def test_openais_429_for_no_credit_is_not_waited_out(sandbox):
    sandbox.fail("openrouter.complete", Status(429, body={"error": {"code": "insufficient_quota"}}))
    with pytest.raises(PermanentError):
        ask(OpenRouter("sk-own", sandbox.openrouter.openai_url))


@pytest.mark.parametrize(
    ("model", "lacks"),
    [("OpenAI/GPT-6-Luna:nitro", False), ("@preset/mine", False), ("openai/gpt-6-luna:free", True), ("acme/x", True)],
)
def test_only_openrouters_catalogue_can_lack_a_model(sandbox, model, lacks):
    assert openrouter(sandbox).catalogue().lacks(model) is lacks
    assert not OpenRouter("", sandbox.openrouter.local_url).catalogue().lacks(model)
