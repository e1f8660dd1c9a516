"""The kinds of failure. Each message is written for a person: what happened, then what to do."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

from slotcast.support.advice import Note
from slotcast.support.reasons import Code, Reason


class SlotcastError(Exception):
    """A failure with a message fit to show. Anything else that is raised is a bug."""

    code = Code.ERROR
    target: str | None = None

    def about(self, code: Code, target: str | None = None) -> Self:
        self.code, self.target = code, target
        self.args = (self.reason.note,)
        return self

    @property
    def reason(self) -> Reason:
        return Reason(self.code, str(self), self.target)


class PermanentError(SlotcastError):
    """Trying again cannot help until a person acts, so the job is dead at once."""


class TransientError(SlotcastError):
    """The next try may work. It costs the job an attempt."""


class WaitError(SlotcastError):
    """Nothing is wrong with the job (a rate limit, a provider that is down), so it waits and keeps its attempt."""

    def __init__(self, message: str, seconds: float | None = None) -> None:
        super().__init__(message)
        self.seconds = seconds

    @staticmethod
    def because(error: SlotcastError, seconds: float | None = None) -> "WaitError":
        return WaitError(str(error), seconds).about(error.code, error.target)


class NotFoundError(PermanentError):
    """The owner has nothing by that name."""


class ForbiddenError(PermanentError):
    """The actor's role or accounts do not allow it."""


class ConflictError(PermanentError):
    """The request does not fit the state that the thing is in now."""


@dataclass(frozen=True)
class Problem:
    """One fault in what a person wrote: `field` is a path such as `schedule.posting_times[0].time`."""

    field: str
    message: str
    source: str = ""

    @property
    def root(self) -> str:
        """The first key of its path."""
        return self.field.partition(".")[0].partition("[")[0]

    def __str__(self) -> str:
        return Note(self.source, self.field, self.message, sep=": ")


class InputError(PermanentError):
    """Everything that is wrong with an input, reported together."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = list(problems)
        super().__init__(Note(*self.problems, sep="\n"))


@contextmanager
def gathering(found: list[Problem]) -> Iterator[None]:
    """Note what a step refuses and go on, so that a person sees every problem at once."""
    try:
        yield
    except InputError as error:
        found += error.problems


class NothingImported(InputError):
    """Shown in full, where other errors stop at the first hundred problems."""

    heading = "Nothing was imported."
