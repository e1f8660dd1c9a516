"""How many items a hook promises, as "7 things" does and "7 minutes" does not.

Counts are known in digits, and in English, German and Japanese words. Saving refuses such a hook if an account takes
too few pictures, and warns of a script with fewer slides than its hook promises. A model's own hook must agree with its
slides.
"""

import re
import unicodedata

MOST = 33  # with a hook and a call to action, the longest slideshow
_SPELT = (
    "two three four five six seven eight nine ten eleven twelve",
    "zwei drei vier fünf sechs sieben acht neun zehn elf zwölf",
    "二 三 四 五 六 七 八 九 十",
)
_WORDS = {word: number for words in _SPELT for number, word in enumerate(words.split(), 2)}
_NUMBER = rf"(?<![\w.,:$€£#/-])(\d{{1,2}}|{'|'.join(_WORDS)})"
_MEASURES = (
    r"[ap]\.?m|o['’]clock|sec(?:ond)?s?|min(?:ute)?s?|h(?:ou)?rs?|days?|nights?|mornings?|weeks?|months?|years?|times"
    r"|percent|per|out|in|of|to|and|or|is|was|x|k|kg|kilos?|lbs?|pounds?|km|miles?|degrees?|dollars?|euros?|bucks"
    r"|hundred|thousand|million|billion|stars?|kids|children|people|cups?|glasses|coffees|lit(?:er|re)s?|\d+"
    r"|uhr|sekunden|minuten|stunden|tagen?|nächte|wochen|monaten?|jahren?|prozent|von|mal|grad"
    r"|minut[oi]s?|horas|heures|ore|d[ií]as|jours|giorni|semanas|semaines|meses|mois|a[ñn]os|ans|anni|de|sur"
    r"|دقائق|دقيقة|ساعات|ساعة|أيام|يوم|أسابيع|أشهر|سنوات|من"
)
_LISTS = (
    r"things|tips|ways|habits|reasons|signs|mistakes|rules|lessons|hacks|tricks|ideas|steps|secrets|myths|facts|swaps"
    r"|apps|tools|books|questions|dinge|tipps|wege|gewohnheiten|gründe|fehler|regeln|schritte"
)
_NO_MEASURE = rf"(?!(?:{_MEASURES})\b)"
_PROMISES = [
    re.compile(rf"^\W*(?:(?:the|my|these|top|die|meine|diese) )*{_NUMBER} {_NO_MEASURE}[^\W\d]"),
    re.compile(rf"{_NUMBER} (?:{_NO_MEASURE}[\w-]+ ){{0,2}}(?:{_LISTS})\b"),
    re.compile(
        r"(?<![\d第十])(\d{1,2}|[二三四五六七八九十]) ?(?:つ(?!目)|選|[个個](?![月目]|小[时時]|星期)|[かヶ]条|가지)"
    ),
]


def promised(hook: str) -> int | None:
    """None if it counts nothing, or more than a slideshow could list."""
    text = " ".join(unicodedata.normalize("NFKC", hook).lower().split())
    found = next((found[1] for pattern in _PROMISES if (found := pattern.search(text))), "0")
    count = _WORDS.get(found) or int(found)
    return count if 2 <= count <= MOST else None
