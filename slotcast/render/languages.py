"""The language and the direction of a slide's text.

A slide runs from right to left when at least half of its words are Arabic or Hebrew. Han characters take Japanese forms
on a slide that has kana, Korean forms beside hangul, and otherwise the Chinese forms that the text is written in.
"""

import regex

_NAMES = {
    "bg": "bulgarian български",
    "ca": "catalan català",
    "cs": "czech čeština",
    "da": "danish dansk",
    "de": "german deutsch",
    "el": "greek ελληνικά",
    "es": "spanish español",
    "et": "estonian eesti",
    "fi": "finnish suomi",
    "fr": "french français",
    "hr": "croatian hrvatski",
    "hu": "hungarian magyar",
    "id": "indonesian indonesia",
    "it": "italian italiano",
    "ja": "japanese 日本語",
    "lt": "lithuanian lietuvių",
    "lv": "latvian latviešu",
    "nb": "norwegian norsk no",
    "nl": "dutch nederlands",
    "pl": "polish polski",
    "pt": "portuguese português",
    "ro": "romanian română",
    "ru": "russian русский",
    "sk": "slovak slovenčina",
    "sl": "slovenian slovenščina",
    "sv": "swedish svenska",
    "tr": "turkish türkçe",
    "uk": "ukrainian українська",
}
_CODES = {name: code for code, names in _NAMES.items() for name in (code, *names.split())}
# Scripts that settle the language, whatever was stated.
_SCRIPTS = {"ja": r"[\p{Hiragana}\p{Katakana}]", "ko": r"\p{Hangul}", "th": r"\p{Thai}"}
# Own scripts seldom state their language. These signs tell apart the ones whose words outgrow a line.
_SIGNS = {
    "uk": r"[їієґ]",
    "ru": r"\p{Cyrillic}",
    "el": r"\p{Greek}{3}",
    "hu": r"[őű]",
    "pl": r"[łąę]",
    "cs": r"[řěů]",
    "da": r"[æø]",
    "sv": r"å|\b(och|att|inte)\b",
    "nl": r"\b(het|een|niet|voor|jouw)\b|heid|lijk",
    "de": r"[äöüß]|\b(und|der|das|ist|nicht|dein\w*|mein\w*)\b|(ung|keit|heit|schaft)(s\w+|en)?\b|\w{3}sch\w{3}",
    "pt": r"[ãõ]",
    "es": r"[ñ¿¡]|ción\b",
    "fr": r"[éèêç]",
}
_PATTERNS = {code: regex.compile(pattern) for code, pattern in (_SCRIPTS | _SIGNS).items()}
_WORD, _HAN = regex.compile(r"\w+"), regex.compile(r"\p{Han}")
_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
_ADDRESS = regex.compile(r"[@#]|\w[./]\w")


def language_of(text: str, stated: str) -> str:
    """A code such as `de`. `stated` is a name or a code, and English counts as unstated because it is the default."""
    known = next((_CODES[word] for word in _WORD.findall(stated.lower()) if word in _CODES), None)
    if script := next((code for code in _SCRIPTS if _PATTERNS[code].search(text)), None):
        return script
    if known != "ja" and (han := "".join(_HAN.findall(text))):
        return "zh-tw" if len(han.encode("big5", "ignore")) > len(han.encode("gb2312", "ignore")) else "zh-cn"
    return known or next((code for code in _SIGNS if _PATTERNS[code].search(text.lower())), "en")


def has_right_to_left(text: str) -> bool:
    return bool(_RIGHT_TO_LEFT.search(text))


def right_to_left(text: str) -> bool:
    """Whether at least half of the words are in a script that is written from the right. Addresses do not count."""
    if not has_right_to_left(text):
        return False
    words = [word for word in text.split() if regex.search(r"\p{L}", word)]
    theirs = sum(map(has_right_to_left, words))
    return theirs >= sum(1 for word in words if not has_right_to_left(word) and not _ADDRESS.search(word))
