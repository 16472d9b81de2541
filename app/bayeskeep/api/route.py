"""The class of every route. It checks the caller's key, and reads a JSON body within the limits.

FastAPI does the rest, except on the hot routes, where its routing and its solving of dependencies take
longer than a prediction. A hot route that asks anything of FastAPI is served by FastAPI like any other.
"""

import inspect
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from bayeskeep import budget, limits
from bayeskeep.api import parsing
from bayeskeep.api.answers import Error
from bayeskeep.api.context import context, read_body
from bayeskeep.config import Role
from bayeskeep.errors import Invalid

HOT = ("/predict", "/predict_proba", "/predict_log_proba", "/partial_fit")
_LESSON_BYTES = 16  # of memory for each byte of a lesson, whose features are all held until it is stored


def needs(role: Role | None) -> dict[str, Any]:
    """A route's `openapi_extra`: the key that it needs, or None for none. Without it, a route needs admin."""
    return {"x-role": role, "security": [{"key": []}] if role else []}


def carries_message(request: Request) -> bool:
    return is_message(request.scope["bayeskeep.headers"])


def is_message(headers: dict[bytes, bytes]) -> bool:
    return headers.get(b"content-type", b"").lower().startswith(b"message/rfc822")


class Route(APIRoute):
    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        options["openapi_extra"] = needs("admin") | (options.get("openapi_extra") or {})
        options["operation_id"] = options.get("operation_id") or endpoint.__name__
        super().__init__(path, endpoint, **options)
        self.role: Role | None = options["openapi_extra"]["x-role"]
        self.body_type: Any = self.body_field and self.body_field.field_info.annotation
        if self.body_field and not (
            [field.field_info.annotation for field in self.dependant.body_params] == [self.body_type]
            and isinstance(self.body_type, type)
            and issubclass(self.body_type, BaseModel)
        ):
            raise TypeError(f"{path} must take its JSON as one parameter, whose type is a pydantic model")
        self.is_hot = (
            path in HOT
            and self.methods == {"POST"}
            and not self.dependant.dependencies
            and options.get("max_body_size") is None
            and inspect.iscoroutinefunction(endpoint)
            and list(inspect.signature(endpoint).parameters) == ["body", "request"]
        )

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        usual = super().get_route_handler()

        async def handler(request: Request) -> Response:
            self._admit(request.scope)
            return await usual(_Parsed(request, await self._read(request)) if self.body_type else request)

        return handler

    async def serve_hot(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._admit(scope)
        request = Request(scope, receive)
        response = await self.endpoint(await self._read(request), request)
        await response(scope, receive, send)

    def _admit(self, scope: Scope) -> None:
        if self.role:
            peer = (scope.get("client") or ("",))[0]
            scope["bayeskeep.role"] = scope["bayeskeep"].access.require(
                self.role, scope["bayeskeep.headers"], peer
            )

    async def _read(self, request: Request) -> Any:
        """Any other content type is read as JSON, since `curl -d` calls its body a form."""
        raw = request.scope["bayeskeep.body"] = await read_body(request)
        if carries_message(request):
            try:
                return self.body_type.from_message(raw, request)
            except ValidationError as error:
                raise parsing.refusal(error) from None
        if request.scope["query_string"]:
            self._refuse_fields_in_query(request)
        if len(raw) <= parsing.PIECE:
            return parsing.parse(self.body_type, raw)
        async_service, work = context(request).async_service, partial(parsing.parse, self.body_type, raw)
        body = await parsing.off_the_loop(async_service, len(raw), work)
        if self.role == "teach" and len(raw) > limits.MiB:
            await async_service.crunch(partial(budget.reserve, _LESSON_BYTES * len(raw)), lane=("lessons",))
        return body

    def _refuse_fields_in_query(self, request: Request) -> None:
        """Passing over `?model=` would teach the default model in place of the one that was meant."""
        if misplaced := request.query_params.keys() & self.body_type.model_fields.keys():
            raise Invalid(f"{min(misplaced)}: with a JSON body, put this in the body and not in the query")


class _Parsed(Request):
    """A request whose body has been read, for FastAPI to take as it is."""

    def __init__(self, request: Request, parsed: BaseModel) -> None:
        super().__init__(request.scope, request.receive)
        self._parsed, self._as_json = parsed, request.headers.mutablecopy()
        self._as_json["content-type"] = "application/json"

    @property
    def headers(self) -> Headers:
        return self._as_json

    async def body(self) -> bytes:
        return self.scope["bayeskeep.body"] or b"{}"

    async def json(self) -> BaseModel:
        return self._parsed


def new_router(tag: str) -> APIRouter:
    refusal = {"model": Error, "description": "A refusal. Nothing was changed."}
    outage = {"model": Error, "description": "Try again after `Retry-After` seconds."}
    return APIRouter(route_class=Route, tags=[tag], responses={"4XX": refusal, 503: outage})
