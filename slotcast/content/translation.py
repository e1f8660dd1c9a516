"""Translating a run's words through DeepL, with hashtags, handles and links left as they are."""

import html
import re

from slotcast.content.model import LONGEST_ALT, Copy, RunContent
from slotcast.context import Context
from slotcast.providers.deepl import DeepL
from slotcast.schemas.content import Translation
from slotcast.schemas.text_length import hashtags_in, links_in
from slotcast.support.errors import PermanentError
from slotcast.support.settings import DEEPL_KEY

KEEP = "x"
_HANDLE = re.compile(r"[\w.+-]{0,64}@\w+(?:[.-]\w+)*", re.ASCII)  # or an email address
_KEPT = re.compile(rf"<{KEEP}>.*?</{KEEP}>")
_TAG = re.compile(rf"</?{KEEP} ?/?>")


def _fixed_parts(line: str) -> list[str]:
    if re.fullmatch(r"https?://\S+", line):
        return [line]
    return [*(line[start:end] for start, end in links_in(line)), *hashtags_in(line), *_HANDLE.findall(line)]


def _as_xml(line: str) -> str:
    fixed = sorted(set(_fixed_parts(line)), key=len, reverse=True)
    pieces = re.split(f"({'|'.join(map(re.escape, fixed))})", line) if fixed else [line]
    escaped = (html.escape(piece, quote=False) for piece in pieces)
    return "".join(f"<{KEEP}>{piece}</{KEEP}>" if index % 2 else piece for index, piece in enumerate(escaped))


def _from_xml(line: str, xml: str) -> str:
    text = html.unescape(_TAG.sub("", xml)).strip()
    if lost := [part for part in _fixed_parts(line) if part not in text]:
        raise PermanentError(f"DeepL's translation lost {lost[0]}. Put it on a line of its own, which is not sent.")
    return text


def translated(ctx: Context, settings: Translation, content: RunContent, alts: list[str]) -> RunContent:
    """Line by line, so that the layout survives, with the whole post as context. Nothing is sent twice."""
    original = content.original or Copy(**content.words())
    words = [*original.parts, original.title or "", original.caption, original.first_comment or ""]
    texts = alts if content.original else [*words, *alts]
    marked = {line: _as_xml(line) for text in texts for line in text.split("\n")}
    marked = {line: xml for line, xml in marked.items() if any(map(str.isalpha, _KEPT.sub("", xml)))}
    answers = DeepL(ctx.require_key(DEEPL_KEY), ctx.settings.deepl_api_url).translate(
        list(marked.values()),
        settings.target,
        source=settings.source,
        formality=settings.formality,
        context="\n".join(words).strip()[:3_000],
        xml_ignore_tag=KEEP,
    )
    lines = {line: _from_xml(line, xml) for line, xml in zip(marked, answers, strict=True)}

    def translate(text: str) -> str:
        return "\n".join(lines.get(line, line) for line in text.split("\n"))

    content = content.but(translated_alts=content.translated_alts | {alt: translate(alt)[:LONGEST_ALT] for alt in alts})
    if content.original:
        return content
    return content.but(
        original=original,
        slides=[translate(slide) for slide in content.slides],
        posts=[translate(post) for post in content.posts],
        caption=translate(content.caption),
        title=content.title and translate(content.title),
        first_comment=content.first_comment and translate(content.first_comment),
    )
