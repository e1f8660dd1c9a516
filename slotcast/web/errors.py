"""Every failure in one shape: a message, and the fields at fault."""

import logging
from collections.abc import Iterable, Mapping

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from slotcast.actions.automations import StaleError
from slotcast.actions.idempotency import KeyUsedError
from slotcast.schemas.problems import field_path
from slotcast.schemas.views import FieldProblem
from slotcast.store.database import DatabaseUnavailable
from slotcast.support.advice import Note, advice_in
from slotcast.support.errors import (
    ConflictError,
    ForbiddenError,
    InputError,
    NotFoundError,
    NothingImported,
    PermanentError,
    Problem,
    SlotcastError,
)
from slotcast.support.secrets import redact
from slotcast.web.api.shapes import Failure
from slotcast.web.login import send_to_sign_in
from slotcast.web.pages.shell import render

MOST_PROBLEMS = 100
STATUSES = {
    InputError: 422,
    ForbiddenError: 403,
    NotFoundError: 404,
    StaleError: 412,
    ConflictError: 409,
    PermanentError: 409,
}

log = logging.getLogger(__name__)


def handle_errors(app: FastAPI) -> None:
    for kind in (SlotcastError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, answer)


def answer(request: Request, error: Exception) -> Response:
    status, message, problems, headers = _described(error)
    page = request.method == "GET" and "text/html" in request.headers.get("accept", "")
    if page and not request.url.path.startswith(("/api/", "/media/", "/metrics")):
        if status == 401:
            return send_to_sign_in(request)
        return render("error.html", status, message=_shown(message))
    listed = [FieldProblem(**{name: _shown(text) for name, text in vars(each).items()}) for each in problems]
    return JSONResponse(Failure(message=_shown(message), problems=listed).model_dump(mode="json"), status, headers)


def _described(error: Exception) -> tuple[int, str, Iterable[Problem], Mapping[str, str] | None]:
    if isinstance(error, RequestValidationError):
        error = InputError(
            Problem(field_path(tuple(each["loc"][1:])), each["msg"].removeprefix("Value error, "))
            for each in error.errors()
        )
    if isinstance(error, HTTPException):
        return error.status_code, str(error.detail), (), error.headers
    if isinstance(error, DatabaseUnavailable):  # its own text names the server, and the caller may be anyone
        log.error("%s", error)
        return 503, "The database is not available. Try again shortly.", (), {"Retry-After": "5"}
    if isinstance(error, KeyUsedError):
        return 409, str(error), (), {"Saved-Id": error.made, "Saved-Version": error.version}
    if isinstance(error, NothingImported):
        return 422, error.heading, error.problems, None
    if isinstance(error, InputError):
        problems = error.problems[:MOST_PROBLEMS]
        return 422, str(InputError(problems)), problems, None
    if isinstance(error, SlotcastError):
        return next((code for kind, code in STATUSES.items() if isinstance(error, kind)), 503), str(error), (), None
    return 500, "Something went wrong in Slotcast. Its log has the details.", (), None


def _shown(text: str) -> str:
    return Note(redact(text).encode(errors="replace").decode(), *advice_in(text))
