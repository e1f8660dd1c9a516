"""Which encoding a person's file is in."""

import chardet

from slotcast.errors import PermanentError

# What editors and spreadsheets save in, on Windows and on a Mac.
SAVED_IN = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac_roman"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("cp874", "cp932", "gb18030", "cp949", "big5"),
)
TIE = 0.99  # of the best confidence


class UnclearEncoding(PermanentError, UnicodeError):
    """The same bytes are different words in encodings that are equally likely."""


def encoding_of(data: bytes) -> str:
    guesses = chardet.detect_all(data, ignore_threshold=True, include_encodings=SAVED_IN, max_bytes=len(data) or 1)
    tied = [each["encoding"] or "utf-8" for each in guesses if each["confidence"] >= TIE * guesses[0]["confidence"]]
    if len(tied) > 1 and len({data.decode(encoding, "replace") for encoding in tied}) > 1:
        raise UnclearEncoding(f"The text is not UTF-8, and its encoding could be {' or '.join(tied[:3])}.")
    return tied[0]
