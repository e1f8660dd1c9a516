"""What the API's subjects share: paging, notes and times."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, date
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Body, Depends, Query, Response, UploadFile
from pydantic import AfterValidator, AwareDatetime, BaseModel, BeforeValidator, ConfigDict, PlainValidator

from slotcast.actions import automations
from slotcast.schemas.automation import Automation, parse_automation
from slotcast.schemas.views import Advised, FieldProblem, Sentence
from slotcast.support import clock
from slotcast.web.deps import Owner

T = TypeVar("T")


def _in_range(day: date) -> date:
    if day.year not in clock.YEARS:
        raise ValueError(clock.OUT_OF_YEARS)
    return day


def _midnight(given: object) -> object:
    return f"{given}T00:00:00Z" if isinstance(given, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", given) else given


Date = Annotated[date, AfterValidator(_in_range)]
Moment = Annotated[AwareDatetime, AfterValidator(_in_range), AfterValidator(lambda moment: moment.astimezone(UTC))]
DayOrMoment = Annotated[Moment, BeforeValidator(_midnight)]


# Described to OpenAPI as an automation, and read by the same code as a file, with the same messages.
_Document = Annotated[Any, PlainValidator(lambda data: data, Automation), Body()]


def _parsed(ctx: Owner, given: _Document) -> Automation:
    return automations.with_members(ctx, [automations.as_meant(ctx, parse_automation(given))])[0]


def _to_save(ctx: Owner, given: _Document) -> Automation:
    return automations.read(ctx, given)


GivenAutomation = Annotated[Automation, Depends(_parsed)]
AutomationToSave = Annotated[Automation, Depends(_to_save)]


def read_upload(upload: UploadFile) -> tuple[str, bytes]:
    return "".join(filter(str.isprintable, upload.filename or "")) or "upload", upload.file.read()


class Given(BaseModel):
    """A request's body. A misspelt key is refused rather than ignored."""

    model_config = ConfigDict(extra="forbid")


class Page(BaseModel, Generic[T]):
    items: Sequence[T]
    next_offset: int | None


@dataclass(frozen=True)
class Paging:
    limit: Annotated[int, Query(ge=1, le=1000)] = 50
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0

    def of(self, fetch: Callable[[int, int], Sequence[T]]) -> Page[T]:
        """`fetch` takes a limit and an offset. One row more than the page tells whether another follows."""
        rows = fetch(self.limit + 1, self.offset)
        return Page(items=rows[: self.limit], next_offset=self.offset + self.limit if rows[self.limit :] else None)

    def cut(self, rows: Sequence[T]) -> Page[T]:
        return self.of(lambda limit, offset: rows[offset : offset + limit])


Paged = Annotated[Paging, Depends()]


class Failure(Advised):
    message: Sentence
    problems: list[FieldProblem]


def download(data: bytes, name: str, media_type: str) -> Response:
    return Response(data, headers={"Content-Disposition": f'attachment; filename="{name}"'}, media_type=media_type)
