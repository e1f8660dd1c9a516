"""Which encoding a person's file is in."""

import re

import chardet

# What editors and spreadsheets save in. Among all encodings, a short file is too often taken for an exotic one.
USUAL = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
OTHER_SCRIPTS = ["cp1251", "cp932", "gb18030", "cp949"]  # only these have whole words outside ASCII


def encoding_of(data: bytes) -> str:
    possible = USUAL + OTHER_SCRIPTS if re.search(rb"[\x80-\xff]{4}", data) else USUAL
    return chardet.detect(data, include_encodings=possible, max_bytes=len(data) or 1)["encoding"] or "utf-8"
