"""The class of every route. It checks the caller's key, and reads a JSON body within the limits.

FastAPI does the rest, except on the hot routes, where its routing and its solving of dependencies take
longer than a prediction. A hot route that asks anything of FastAPI is served by FastAPI like any other.
"""

import inspect
from collections.abc import Callable, Coroutine, Iterable
from functools import partial
from typing import Any, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from starlette.datastructures import Headers, QueryParams
from starlette.types import Receive, Scope, Send

from bayeskeep import budget, limits
from bayeskeep.answers import Error
from bayeskeep.api import parsing
from bayeskeep.api.context import caller, context, read_body
from bayeskeep.config import Role
from bayeskeep.errors import Forbidden, Invalid
from bayeskeep.service.keys import Caller

HOT = ("/predict", "/predict_proba", "/predict_log_proba", "/partial_fit")
_LESSON_BYTES = 16  # of memory for each byte of a lesson, whose features are all held until it is stored


# How a route says which model it touches: by `name` in its path, or by `model` or `name` in its body.
# With "own", it sees to the caller's scope itself, or touches no model.
Reach = Literal["path", "body", "own"]


def needs(role: Role | None, reach: Reach | None = None, tenants: bool = False) -> dict[str, Any]:
    """A route's `openapi_extra`: the key that it needs, or None for none. Without it, a route needs admin.

    A route with no `reach` is closed to scoped keys. One that takes no `tenant` is closed to a tenant's key,
    unless it says that it shows `tenants` nothing that is not theirs.
    """
    return {"x-role": role, "x-reach": reach, "x-tenants": tenants, "security": [{"key": []}] if role else []}


def scoped(body: Any, caller: Caller, default_model: str) -> None:
    """Hold a body that names its model to the caller's scope, and fill in the model that it means."""
    if body.model is None:
        only = len(caller.models) == 1 and not caller.models[0].endswith("*")
        if not only and not caller.reaches(default_model):
            raise Invalid("model: name one of those that this key reaches")
        body.model = caller.models[0] if only else default_model
    if caller.is_scoped:
        caller.require(body.model)
        body.tenant = caller.tenant_for(body.tenant)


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
        self.reach: Reach | None = options["openapi_extra"]["x-reach"]
        self.body_type: Any = self.body_field and self.body_field.field_info.annotation
        if self.body_field and not (
            [field.field_info.annotation for field in self.dependant.body_params] == [self.body_type]
            and isinstance(self.body_type, type)
            and issubclass(self.body_type, BaseModel)
        ):
            raise TypeError(f"{path} must take its JSON as one parameter, whose type is a pydantic model")
        query = {name for field in self.dependant.query_params for name in _names_in(field)}
        self._tenant_in_query = "tenant" in query
        self._tenant_in_body = "tenant" in getattr(self.body_type, "model_fields", ())
        self._takes_tenants = (
            self.reach == "own"
            or options["openapi_extra"]["x-tenants"]
            or self._tenant_in_query
            or self._tenant_in_body
        )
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
            await self._admit(request.scope)
            if not (self._tenant_in_query or self._tenant_in_body) and "tenant" in QueryParams(
                request.scope["query_string"]
            ):
                raise Invalid("tenant: this route acts on the whole model, and takes no tenant")
            if not self.body_type:
                return await usual(Request(request.scope, request.receive))
            return await usual(_Parsed(request, self._in_scope(await self._read(request), request)))

        return handler

    async def serve_hot(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._admit(scope)
        request = Request(scope, receive)
        response = await self.endpoint(self._in_scope(await self._read(request), request), request)
        await response(scope, receive, send)

    async def _admit(self, scope: Scope) -> None:
        if not self.role:
            return
        peer, access = (scope.get("client") or ("",))[0], scope["bayeskeep"].access
        who = scope["bayeskeep.caller"] = await access.require(self.role, scope["bayeskeep.headers"], peer)
        if not who.is_scoped:
            return
        if self.reach is None or (who.tenant is not None and not self._takes_tenants):
            whose = "a tenant's key" if self.reach else "a key that reaches only some models"
            raise Forbidden(f"this route is closed to {whose}", "out_of_scope")
        if self.reach == "path":
            who.require(scope["path_params"]["name"])
        if who.tenant is not None and self._tenant_in_query:
            query = QueryParams(scope["query_string"])
            for asked in query.getlist("tenant"):
                who.tenant_for(asked)
            others = [pair for pair in query.multi_items() if pair[0] != "tenant"]
            scope["query_string"] = urlencode([*others, ("tenant", who.tenant)]).encode()

    def _in_scope(self, body: Any, request: Request) -> Any:
        if self.reach == "body" and hasattr(body, "model"):
            scoped(body, caller(request), context(request).config.default_model)
        elif self.reach == "body":
            caller(request).require(body.name)
        elif self.reach and self._tenant_in_body:
            body.tenant = caller(request).tenant_for(body.tenant)
        return body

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
            await async_service.in_thread(
                partial(budget.reserve, _LESSON_BYTES * len(raw)), lane=("lessons",)
            )
        return body

    def _refuse_fields_in_query(self, request: Request) -> None:
        """Passing over `?model=` would teach the default model in place of the one that was meant."""
        if misplaced := request.query_params.keys() & self.body_type.model_fields.keys():
            raise Invalid(f"{min(misplaced)}: with a JSON body, put this in the body and not in the query")


def _names_in(field: Any) -> Iterable[str]:
    """A query's parameters may be declared one by one, or as the fields of a model."""
    return getattr(field.field_info.annotation, "model_fields", None) or [field.name]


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
