"""Every failure in one shape: a message, and the fields at fault."""

import logging
from collections.abc import Iterable, Mapping

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from slotcast.actions.automations import StaleError
from slotcast.errors import ConflictError, InputError, NotFoundError, PermanentError, Problem, SlotcastError
from slotcast.schemas.problems import field_path
from slotcast.secrets import redact
from slotcast.store.database import DatabaseUnavailable

MOST_PROBLEMS = 100
STATUSES = {InputError: 422, NotFoundError: 404, StaleError: 412, ConflictError: 409, PermanentError: 409}

log = logging.getLogger(__name__)


class FieldProblem(BaseModel):
    field: str
    message: str
    source: str


class Failure(BaseModel):
    message: str
    problems: list[FieldProblem]


def handle_errors(app: FastAPI) -> None:
    for kind in (SlotcastError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, answer)


def answer(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = InputError(Problem(field_path(tuple(each["loc"][1:])), each["msg"]) for each in error.errors())
    if isinstance(error, HTTPException):
        page = request.method == "GET" and "text/html" in request.headers.get("accept", "")
        if error.status_code == 401 and page and not request.url.path.startswith(("/api/", "/media/", "/metrics")):
            return RedirectResponse("/login", 303)
        return _failure(error.status_code, str(error.detail), headers=error.headers)
    if isinstance(error, DatabaseUnavailable):  # its own text names the server, and the caller may be anyone
        log.error("%s", error)
        return _failure(503, "The database is not available. Try again shortly.", headers={"Retry-After": "5"})
    if isinstance(error, InputError):
        problems = error.problems[:MOST_PROBLEMS]
        return _failure(422, "\n".join(map(str, problems)), problems)
    if isinstance(error, SlotcastError):
        return _failure(next((code for kind, code in STATUSES.items() if isinstance(error, kind)), 503), str(error))
    return _failure(500, "Something went wrong in Slotcast. Its log has the details.")


def _failure(
    status: int, message: str, problems: Iterable[Problem] = (), headers: Mapping[str, str] | None = None
) -> Response:
    def shown(text: str) -> str:
        return redact(text).encode(errors="replace").decode()

    listed = [{name: shown(text) for name, text in problem._asdict().items()} for problem in problems]
    return JSONResponse({"message": shown(message), "problems": listed}, status, headers)
