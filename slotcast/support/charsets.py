"""Which encoding a person's file is in."""

import chardet

# What editors and spreadsheets save in, on Windows and on a Mac.
SAVED_IN = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac_roman"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("cp874", "cp932", "gb18030", "cp949", "big5"),
)


def encodings_of(data: bytes) -> list[str]:
    """chardet's best guess, then those that are at least half as likely and give other text. One means it is sure."""
    guesses = chardet.detect_all(data, ignore_threshold=True, include_encodings=SAVED_IN, max_bytes=len(data) or 1)
    likely = [each["encoding"] or "utf-8" for each in guesses if each["confidence"] >= guesses[0]["confidence"] / 2]
    by_text: dict[int, str] = {}
    for encoding in likely:
        by_text.setdefault(hash(data.decode(encoding, "replace")), encoding)
    return list(by_text.values())
