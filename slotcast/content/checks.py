"""What is wrong with a model's words, and which of its claims a person has to check.

An answer is refused for a banned phrase, Markdown, a placeholder such as `[your product]`, a post that breaks off, an
echo of the topic or the instructions, an English refusal or remark, quotes around the whole text, a literal backslash-n
or an HTML entity. Word counts are estimated for Chinese, Japanese and Thai.

Digits are found in any language, but spelt-out figures only in a few English and Chinese forms, such as "nine out of
ten". "#1" and "studies show" count as claims too.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from math import ceil

from slotcast.content.likeness import plain
from slotcast.schemas.fields import Range
from slotcast.schemas.text_length import links_in

_HAN_AND_KANA = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_SOUTHEAST_ASIAN = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
UNSPACED = re.compile(f"[{_HAN_AND_KANA}{_SOUTHEAST_ASIAN}]")
_LETTERS_PER_WORD = {re.compile(f"[{_HAN_AND_KANA}]"): 2, re.compile(f"[{_SOUTHEAST_ASIAN}]"): 5}
_SCAFFOLDING = re.compile(r"\*\*|```|^#+ |\[[^\]\d]{3,}\]|\{[\w\"]|</?\w+>|^(slide|post|tweet) \d+\s*:", re.I | re.M)
# For a model that ignores `answers.ASIDES`, which is the guard in every language.
_CHATTER = re.compile(
    r"\bI(?: cannot| can not| can't| won't| will not|(?:'m| am) (?:unable|not able) to) (?:"
    r"(?:help|assist)(?: you)? with (?:that|this)(?=[.!]|$| request)|(?:fulfil+|comply with) (?:that|this|your) request"
    r"|(?:write|create|generate|provide|produce) (?:(?:that|this|such|the requested) )?content\b"
    r"|(?:write|create|generate|produce) (?:that|this)(?: post)?(?: for you)?\.?\Z)"
    r"|\A(?:I'm |I am )?(?:sorry|I apologi[sz]e),? (?:but )?I(?: cannot| can't|(?:'m| am) (?:unable|not able) to) "
    r"(?:help(?! but| it|\s+\w+ing)|assist|write|create|generate|provide|produce|comply|fulfil+|do that)\b"
    r"|\b(?:as|I am|I'm) (?:an AI|a large|a)(?: language model|(?<=AI)(?: model| assistant)?(?=, I\b|\.))"
    r"|\A(?:(?:sure|certainly|of course|okay)[,.!] )?here(?:'s| is| are) (?:a|an|the|your) (?:[\w-]+ ){0,2}"
    r"(?:post|tweet|caption|thread|slide)s?(?: (?:for you|you asked for|(?:about|on) [^:\n]{1,60}))?:"
    r"|\blet me know if you(?:'d| would)? (?:like|want|need) (?:me to (?:adjust|revise|rewrite|shorten)|"
    r"any (?:changes|edits|revisions)|(?:another|a different) version)"
    r"|(?:[(\[]~?\d+(?:/\d+)? (?:characters|chars|words)[)\]]"
    r"|\b(?:character|word) count: ?\d+\)?)(?=(?:\s+#\w+)*\.?\Z)",
    re.I,
)
_MARKUP = re.compile(
    r"(?<!:)\\n|\\\"|\\u[0-9a-f]{4}|&(?:amp|quot|apos|lt|gt|nbsp|[lr][sd]quo|[mn]dash|hellip|#\d+|#x[0-9a-f]+);"
    r"|(?<![\w*])\*[^\s*](?:[^*\n]*[^\s*])?\*(?![\w*])"
)
_IN_QUOTES = re.compile(r"""(?:["“„«][^"“”„«»]+["”“»]|['‘](?:[^'‘’]|(?<=\w)['’](?=\w))+['’])(?:\s+#\w+)*""")

_POINTER = re.compile(r"\w*://\S*|\bwww\.\S+|@\w+")
_FIGURE = re.compile(
    r"(?P<before>[$€£¥₹] ?)?(?<![A-Za-z\d])(?P<number>\d+(?:[.,:]\d+)*)"
    r"(?P<after> ?(?:%|percent|per cent|[€£円元]|(?:dollars|euros|million|billion|[kmx])\b))?",
    re.I,
)
_UNITS = {"percent": "%", "per cent": "%", "dollars": "$", "euros": "€", "million": "m"}
_NUMBER_WORD = (
    r"(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|hundred|"
    r"(?:twen|thir|for|four|fif|six|seven|eigh|nine)(?:ty|teen))"
)
_SPELT_FIGURE = re.compile(
    rf"\b{_NUMBER_WORD}(?:[- ]{_NUMBER_WORD})? "
    r"(?:percent|per cent|thousand|million|billion|dollars|times (?:more|less|as|faster)|"
    rf"(?:out of|in) {_NUMBER_WORD})\b"
    r"|(?<!first )(?<!second )(?<!other )(?<!last )(?<!top )(?<!bottom )"
    r"\b(?:half|(?:a|one|two|three)[- ](?:third|quarter|fifth)s?) of\b"
    r"(?! (?:an?|it|that|this|my|your|each|what|the(?! (?:people|population|world|country|adults)))\b)"
    r"|\bhalf[- ](?:price|off)\b|\b(?:twice|half) as (?!you\b|an?\b)(?=\w)"
    r"|\b(?:twice|doubles?|triples?|halves?)(?= (?:the|your) (?:effect|results?|risk|chances?|odds|speed|price|"
    r"cost|sales|income|revenue|reach|growth|energy|output|productivity|benefits?|impact|value|rate)\b)"
    r"|\btwice(?= the (?!(?:first|next|same|following|day|night|week)\b))"
    r"|百分之[一二三四五六七八九十百]+",
    re.I,
)
_FIRST_PLACE = re.compile(
    r"(?<!tip )(?<!step )(?<!rule )(?<!myth )(?<!habit )(?<!mistake )(?<!reason )(?<!lesson )(?<!sign )(?<!day )"
    r"(?:(?<!\w)#1(?![\w:)])(?!(?s:.*)#2\b)|\bnumber[- ]one\b(?!:))",
    re.I,
)
_EVIDENCE = re.compile(
    r"\b(?:stud(?:y|ies)|research(?:ers)?|science|scientists|experts|doctors|surveys?) (?:ha(?:s|ve) )?"
    r"(?:show[sn]?|showed|says?|suggests?|prove[sdn]?|finds?|found|agrees?|confirms?)\b"
    r"|\b(?:clinically|scientifically) proven\b|\baccording to (?:a study|studies|research|science|experts)\b",
    re.I,
)
_NOT_A_CLAIM = re.compile(r"[#@]\w+|^\s*\d{1,2}(?:[.):]\s|/\d{0,2}\s)", re.M)  # tags, handles and list numbers


def word_count(text: str) -> int:
    """Where words are not spaced, as in Chinese or Thai, an estimate from their usual length."""
    spaced = sum(any(map(str.isalnum, word)) for word in UNSPACED.sub(" ", text).split())
    return spaced + sum(ceil(len(letter.findall(text)) / size) for letter, size in _LETTERS_PER_WORD.items())


def length_faults(field: str, text: str, words: Range) -> Iterator[str]:
    if not words.min <= (count := word_count(text)) <= words.max:
        yield f"{field} has {count} words; it must have {words.min} to {words.max}"


def wording_faults(field: str, text: str, banned: Iterable[str]) -> Iterator[str]:
    if not text:
        yield f"{field} is empty"
    if any(unicodedata.category(letter) in ("Cc", "Cs") or letter == "\ufffd" for letter in text.replace("\n", "")):
        yield f"{field} holds a broken or control character"
    elif found := _SCAFFOLDING.search(text):
        yield f"{field} holds {found[0]!r}; write plain text with no Markdown, label or placeholder"
    words = f" {plain(text)} "
    for phrase in banned:
        wanted = plain(phrase)
        if not any(map(str.isalnum, phrase)):
            holds = phrase in text
        else:
            holds = (wanted if UNSPACED.search(words) or phrase.startswith("#") else f" {wanted} ") in words
        if holds:
            yield f"{field} holds the banned phrase {phrase!r}"


def chatter_faults(field: str, text: str) -> Iterator[str]:
    """For words that would be posted: a model talking to whoever asked, or markup that no platform draws."""
    if found := _CHATTER.search(text.replace("’", "'")):
        yield f"{field} holds {found[0]!r}; write only what readers should see, with no refusal or remark about it"
    if found := _MARKUP.search(text):
        yield f"{field} holds {found[0][:40]}; write plain text, with no escape, HTML entity or asterisks for emphasis"


def in_quotes(text: str) -> bool:
    return bool(_IN_QUOTES.fullmatch(text))


def split_links(text: str) -> tuple[str, list[str]]:
    links = [text[start:end] for start, end in links_in(text)]
    for link in links:
        text = text.replace(link, " ")
    return unicodedata.normalize("NFKC", text), links


def pointer_faults(field: str, text: str) -> Iterator[str]:
    """For copy made from a stranger's text, which must send readers nowhere but to the article."""
    visible = "".join(letter for letter in unicodedata.normalize("NFKC", text) if unicodedata.category(letter) != "Cf")
    for pointer in [*split_links(visible)[1], *_POINTER.findall(visible)][:1]:
        yield f"{field} holds {pointer[:80]!r}; write no link, web address or @mention"


def _figures(text: str) -> Iterator[tuple[str, str, str]]:
    """Each figure as it is written, its number in one spelling, and its unit."""
    for found in _FIGURE.finditer(text):
        digits = re.sub(r"\d", lambda digit: str(int(digit[0])), found["number"])
        number = re.sub(r"[.,](?=\d{3}(?!\d))", "", digits).replace(",", ".")
        marks = (mark.strip().lower() for mark in (found["before"], found["after"]) if mark)
        yield found[0], number, "".join(_UNITS.get(mark, mark) for mark in marks)


def unsupported(texts: Iterable[str], given: Iterable[str], counts: Iterable[int] = ()) -> list[str]:
    """Reasons for review: the figures, claims and links that are not in what the user has `given`."""
    source, own_links = split_links("\n".join(given))
    known = {(number, mark) for _, number, unit in _figures(source) for mark in (unit, "")}
    text, links = split_links("\n".join(texts))
    boasts = [
        found[0] for kind in (_FIRST_PLACE, _EVIDENCE) if (found := kind.search(text)) and not kind.search(source)
    ]
    text = _NOT_A_CLAIM.sub(" ", text)
    known |= {(str(count), "") for count in counts}
    figures = [written for written, number, unit in _figures(text) if (number, unit) not in known]
    figures += [found[0].strip() for found in _SPELT_FIGURE.finditer(text) if plain(found[0]) not in plain(source)]
    strange = [link for link in links if not any(link in own for own in own_links)]
    return [
        f"The model wrote a {kind} that is not among your facts: {', '.join(dict.fromkeys(items))}."
        for kind, items in {"figure": figures, "claim": boasts, "link": strange}.items()
        if items
    ]
