"""A stand-in for DeepL. Its translation is there to be seen: `Sleep first` becomes `[DE] Sléép fírst`."""

import re
import threading
from collections.abc import Callable
from typing import Any
from xml.etree import ElementTree

from slotcast.sandbox.wire import Refusal, Reply, Request, Route, fields, require, retry_header

ACCENTS = str.maketrans("aeiouAEIOU", "áéíóúÁÉÍÓÚ")
SOURCES = "AR|BG|CS|DA|DE|EL|EN|ES|ET|FI|FR|HE|HI|HU|ID|IT|JA|KO|LT|LV|MS|NB|NL|PL|PT|RO|RU|SK|SL|SV|TH|TL|TR|UK|VI|ZH"
TARGETS = f"(?!EN$|PT$)({SOURCES}|EN-US|EN-GB|PT-BR|PT-PT|ZH-HANS|ZH-HANT|ES-419)"
OPTIONS = {"source_lang": str, "context": str, "formality": str, "tag_handling": str, "ignore_tags": list}


class DeepLSandbox:
    """Read `requests` and `character_count`, and set `respond(text, target)` and `character_limit`.

    The routes under `deepl.` are `translate` and `usage`.
    """

    def __init__(self, root: str) -> None:
        self.url = f"{root}/deepl"
        self.key = "00000000-sandbox-deepl-key:fx"
        self.requests: list[dict[str, Any]] = []  # the bodies that were accepted
        self.respond: Callable[[str, str], str] | None = None  # (text, target language) -> translation
        self.character_count = 0
        self.character_limit = 500_000
        self._lock = threading.Lock()

    def routes(self) -> list[Route]:
        return [
            Route("deepl.translate", "POST", "/deepl/v2/translate", self._translate),
            Route("deepl.usage", "GET", "/deepl/v2/usage", self._usage),
        ]

    def error(self, status: int, message: str, retry_after: int | None = None) -> Reply:
        return Reply({"message": message}, status, retry_header(retry_after))

    def _authorize(self, request: Request) -> None:
        require(request.headers.get("authorization") == f"DeepL-Auth-Key {self.key}", "Authorization failed", 403)

    def _usage(self, request: Request) -> Reply:
        self._authorize(request)
        return Reply({"character_count": self.character_count, "character_limit": self.character_limit})

    def _translate(self, request: Request) -> Reply:
        self._authorize(request)
        require(len(request.body) <= 128 * 1024, "Request too large", 413)
        body = fields(request.json, {"text": list, "target_lang": str}, OPTIONS)
        texts, target, source = body["text"], body["target_lang"].upper(), body.get("source_lang", "EN").upper()
        require(1 <= len(texts) <= 50 and all(isinstance(text, str) for text in texts), "text takes 1-50 strings")
        require(re.fullmatch(TARGETS, target), "Value for 'target_lang' not supported")
        require(re.fullmatch(SOURCES, source), "Value for 'source_lang' not supported")
        require(body.get("formality", "default") in ("default", "prefer_more", "prefer_less"), "bad formality")
        xml = body.get("tag_handling") == "xml"
        require(xml or not body.keys() & {"tag_handling", "ignore_tags"}, "ignore_tags needs tag_handling xml")
        accented = [
            _accent_xml(text, body.get("ignore_tags", [])) if xml else text.translate(ACCENTS) for text in texts
        ]
        with self._lock:
            require(self.character_count < self.character_limit, "Quota exceeded", 456)
            self.character_count += sum(map(len, texts))
            self.requests.append(body)
        if self.respond:
            results = [self.respond(text, target) for text in texts]
        else:
            results = [text and f"[{target}] {text}" for text in accented]
        return Reply({"translations": [{"detected_source_language": source, "text": text} for text in results]})


def _accent_xml(text: str, ignored: list[str]) -> str:
    try:
        ElementTree.fromstring(f"<text>{text}</text>")
    except (ElementTree.ParseError, UnicodeError):
        raise Refusal("Tag handling parsing failed: escape &, < and >") from None
    kept = [f"<{re.escape(tag)}(?: [^>]*)?(?<!/)>.*?</{re.escape(tag)}>" for tag in ignored]
    pieces = re.split(f"({'|'.join([*kept, '<[^>]*>', '&[^;]*;'])})", text, flags=re.DOTALL)
    return "".join(piece if index % 2 else piece.translate(ACCENTS) for index, piece in enumerate(pieces))
