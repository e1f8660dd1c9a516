"""Which encoding a person's file is in."""

import chardet

# What editors and spreadsheets save in, on Windows and on a Mac.
SAVED_IN = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac_roman"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("cp874", "cp932", "gb18030", "cp949", "big5"),
)
# By far the most common of the legacy ones, and a few short rows fit its neighbours about as well.
HEAD_START: dict[str | None, float] = {"Windows-1252": 1.25}


def encoding_of(data: bytes) -> str:
    guesses = chardet.detect_all(data, ignore_threshold=True, include_encodings=SAVED_IN, max_bytes=len(data) or 1)
    best = max(guesses, key=lambda each: each["confidence"] * HEAD_START.get(each["encoding"], 1))
    return best["encoding"] or "utf-8"
