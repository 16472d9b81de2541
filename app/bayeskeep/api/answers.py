"""Answers and errors as HTTP responses."""

from collections.abc import Mapping
from typing import Any

import orjson
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from bayeskeep import errors
from bayeskeep.spec import faults_in_words

_STATUS = {
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.Unavailable: 503,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


class Json(Response):
    """It takes NumPy arrays, and writes minus infinity as `null`."""

    media_type = "application/json"
    background = None

    def __init__(self, content: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> None:
        self.status_code, self.body = status, orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)
        self.raw_headers = [
            (b"content-length", b"%d" % len(self.body)),
            (b"content-type", b"application/json"),
        ]
        if headers:
            self.headers.update(headers)


class Error(BaseModel):
    error: str = Field(description="What is wrong, where, and what to do.")
    code: str = Field(examples=["model_not_found"])


def error_response(error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = errors.Invalid(
            faults_in_words([{**fault, "loc": fault["loc"][1:]} for fault in error.errors()])
        )
    if isinstance(error, HTTPException):
        code = {404: "no_such_route", 405: "method_not_allowed"}.get(error.status_code, "bad_request")
        return Json(
            {"error": f"{error.detail}: /docs lists the routes", "code": code},
            error.status_code,
            error.headers,
        )
    assert isinstance(error, errors.BayeskeepError)
    status = 413 if error.code == errors.TooLarge.code else _STATUS.get(type(error), 422)
    message = str(error).encode("utf-8", "replace").decode()
    return Json({"error": message, "code": error.code}, status, _HEADERS.get(status))


async def handle(request: Request, error: Exception) -> Response:
    return error_response(error)


HANDLED = (errors.BayeskeepError, RequestValidationError, HTTPException)
