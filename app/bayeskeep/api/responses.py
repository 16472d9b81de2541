"""Answers and errors as HTTP responses."""

import json
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import orjson
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from bayeskeep import errors
from bayeskeep.api.remedies import with_remedy
from bayeskeep.spec import faults_in_words

SLICE = 100_000  # numbers in one piece of a large answer

_STATUS = {
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.Unavailable: 503,
    errors.Damaged: 503,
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


class Streamed(Response):
    """A large answer. Each piece is made on a thread, once the client has taken those before it."""

    background = None

    def __init__(
        self,
        pieces: Iterator[bytes],
        media_type: str = Json.media_type,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self.status_code, self.media_type, self._pieces = 200, media_type, pieces
        self.init_headers(headers)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        in_thread = scope["bayeskeep"].async_service.in_thread
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        while (piece := await in_thread(partial(next, self._pieces, None))) is not None:
            await send({"type": "http.response.body", "body": piece, "more_body": True})
        await send({"type": "http.response.body"})


def in_pieces(value: Any) -> Iterator[bytes]:
    """JSON. An iterator stands for one list, and yields it in slices; a tuple, for a list that holds such."""
    if isinstance(value, dict):
        for place, (name, each) in enumerate(value.items()):
            yield b"%s%s:" % (b"," if place else b"{", orjson.dumps(name))
            yield from in_pieces(each)
        yield b"}" if value else b"{}"
    elif isinstance(value, tuple):
        for place, each in enumerate(value):
            yield b"," if place else b"["
            yield from in_pieces(each)
        yield b"]" if value else b"[]"
    elif isinstance(value, Iterator):
        yield b"["
        for place, part in enumerate(value):
            yield b"," * bool(place) + orjson.dumps(part, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
        yield b"]"
    else:
        yield orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)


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
    usual = next((status for kind, status in _STATUS.items() if isinstance(error, kind)), 422)
    status = 413 if error.code == errors.TooLarge.code else usual
    message = str(error).encode("utf-8", "replace").decode()
    said = {"error": with_remedy(message, error.code, error.fields), "code": error.code, "message": message}
    fields = json.loads(json.dumps(error.fields, ensure_ascii=False).encode("utf-8", "replace"))
    return Json(said | {"fields": fields} if fields else said, status, _HEADERS.get(status))


async def handle(request: Request, error: Exception) -> Response:
    return error_response(error)


HANDLED = (errors.BayeskeepError, RequestValidationError, HTTPException)
