"""Counting things in words, and splitting them into batches."""

from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")
IN_A_STATEMENT = 5000  # the databases refuse many more values


def batches(items: Sequence[T], size: int = IN_A_STATEMENT) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def some_of(names: Sequence[str], most: int = 10) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")
