"""Translation through DeepL. Its own package is not used, because that retries by itself and has no deadline."""

import json
from collections.abc import Iterator, Sequence

import httpx

from slotcast.providers.service import Service, expect, json_request
from slotcast.support.settings import DEEPL_KEY

SERVICE = Service("DeepL", DEEPL_KEY, "DEEPL_API_URL", key_statuses=(401, 403))
TIMEOUT = 30.0
TEXTS_PER_REQUEST = 50
BYTES_PER_REQUEST = 127 * 1024
DEFAULT_VARIANTS = {"EN": "EN-US", "PT": "PT-BR"}  # the bare codes are deprecated as targets
ALWAYS_ACCEPTED = {"more": "prefer_more", "less": "prefer_less"}  # the plain forms fail in many languages
QUOTA_USED = "The DeepL quota for DEEPL_KEY is used up. Raise the plan or its cost cap."


class DeepL:
    def __init__(self, key: str, url: str | None = None) -> None:
        key = SERVICE.checked_key(key)
        host = "https://api-free.deepl.com" if key.endswith(":fx") else "https://api.deepl.com"
        self._url = SERVICE.checked_url(url or host).removesuffix("/v2")
        self._headers = {"Authorization": f"DeepL-Auth-Key {key}"}

    def translate(
        self,
        texts: Sequence[str],
        target: str,
        *,
        source: str | None = None,
        formality: str | None = None,
        context: str | None = None,
        xml_ignore_tag: str | None = None,
    ) -> list[str]:
        """The translations, in order. With `xml_ignore_tag`, texts go in and come out as escaped XML."""
        given = {
            "target_lang": DEFAULT_VARIANTS.get(target.upper(), target.upper()),
            "source_lang": source and source.upper().partition("-")[0],
            "formality": formality and ALWAYS_ACCEPTED.get(formality, formality),
            "context": context,
            "tag_handling": xml_ignore_tag and "xml",
            "ignore_tags": xml_ignore_tag and [xml_ignore_tag],
        }
        options = {name: value for name, value in given.items() if value}
        translations = []
        for batch in _requests(texts, BYTES_PER_REQUEST - len(json.dumps(options))):
            response = self._call("POST", "/translate", {"text": batch, **options})
            with SERVICE.reading():
                for text, row in zip(batch, response.json()["translations"], strict=True):
                    translations.append(expect(str, row["text"]) if text.strip() else text)
        return translations

    def check_key(self) -> None:
        """Raises unless the key works and has quota left. Costs nothing."""
        response = self._call("GET", "/usage")
        with SERVICE.reading():
            usage = response.json()
            if 0 < (usage.get("character_limit") or 0) <= usage["character_count"]:
                raise SERVICE.no_credit(QUOTA_USED)

    def _call(self, method: str, path: str, body: object = None) -> httpx.Response:
        response = SERVICE.send(json_request(method, f"{self._url}/v2{path}", self._headers, body), TIMEOUT)
        if response.is_success:
            return response
        raise SERVICE.no_credit(QUOTA_USED) if response.status_code == 456 else SERVICE.refusal(response)


def _requests(texts: Sequence[str], room: int) -> Iterator[list[str]]:
    batch: list[str] = []
    used = 0
    for text in texts:
        size = len(json.dumps(text)) + 2
        if batch and (len(batch) == TEXTS_PER_REQUEST or used + size > room):
            yield batch
            batch, used = [], 0
        batch.append(text)
        used += size
    if batch:
        yield batch
