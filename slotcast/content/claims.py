"""Which of a model's claims a person has to check."""

import re
from collections.abc import Iterable, Iterator

from slotcast.content.checks import split_links
from slotcast.content.likeness import plain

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


def _figures(text: str) -> Iterator[tuple[str, str, str]]:
    """Each figure as it is written, its number in one spelling, and its unit."""
    for found in _FIGURE.finditer(text):
        digits = re.sub(r"\d", lambda digit: str(int(digit[0])), found["number"])
        number = re.sub(r"[.,](?=\d{3}(?!\d))", "", digits).replace(",", ".")
        marks = (mark.strip().lower() for mark in (found["before"], found["after"]) if mark)
        yield found[0], number, "".join(_UNITS.get(mark, mark) for mark in marks)


def unsupported(texts: Iterable[str], given: Iterable[str], counts: Iterable[int] = ()) -> list[str]:
    """A reason for review each for the figures, the claims and the links that nothing `given` by the user holds."""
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
