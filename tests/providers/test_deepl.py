import pytest

from slotcast.sandbox import Status
from slotcast.support.errors import PermanentError, TransientError
from tests.providers.support import deepl


def test_ignored_tags_and_entities_are_kept(sandbox):
    texts = ["Sleep &amp; rest <x>#sleep</x> now", ""]
    translated = deepl(sandbox).translate(texts, "de", xml_ignore_tag="x", context="Slides")
    assert translated == ["[DE] Sléép &amp; rést <x>#sleep</x> nów", ""]


def test_codes_and_formality_are_sent_in_the_forms_that_always_work(sandbox):
    deepl(sandbox).translate(["Olá"], "en", source="pt-BR", formality="more")
    sent = {"text": ["Olá"], "target_lang": "EN-US", "source_lang": "PT", "formality": "prefer_more"}
    assert sandbox.deepl.requests == [sent]


@pytest.mark.parametrize(("count", "length", "requests"), [(0, 1, 0), (120, 1, 3), (10, 4000, 2)])
def test_large_jobs_are_split_and_keep_their_order(sandbox, count, length, requests):
    texts = [f"{number}{'語' * length}" for number in range(count)]
    assert deepl(sandbox).translate(texts, "fr") == [f"[FR] {text}" for text in texts]
    assert len(sandbox.calls()) == requests


def test_a_missing_translation_is_never_passed_over(sandbox):
    sandbox.fail("deepl.translate", Status(200, body={"translations": [{"text": "Eins"}]}))
    with pytest.raises(TransientError):
        deepl(sandbox).translate(["One", "Two"], "de")


def test_used_up_quota(sandbox):
    client = deepl(sandbox)
    client.check_key()
    sandbox.deepl.character_count = sandbox.deepl.character_limit
    for call in (client.check_key, lambda: client.translate(["Hi"], "de")):
        with pytest.raises(PermanentError, match="quota"):
            call()
