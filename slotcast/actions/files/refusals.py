"""What is wrong with a file as a whole."""

from slotcast.errors import InputError, Problem


def refusal(source: str, message: str) -> InputError:
    return InputError([Problem("", message, source)])
