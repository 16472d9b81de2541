"""The class of every route. It checks the caller's key, and parses a JSON body in one step.

FastAPI's own handler decodes JSON, resolves dependencies and validates in three passes, which takes
longer than a prediction. An endpoint with a `body` takes only that, `request` and its path's strings.
"""

import inspect
from collections.abc import Callable
from typing import Any

from fastapi import APIRouter, Request
from fastapi.routing import APIRoute
from pydantic import ValidationError
from starlette.types import Receive, Scope, Send

from bayeskeep.api.answers import Error
from bayeskeep.api.context import header, read_body
from bayeskeep.config import Role
from bayeskeep.errors import Invalid
from bayeskeep.spec import faults_in_words

_BOM = b"\xef\xbb\xbf"


def needs(role: Role | None) -> dict[str, Any]:
    """A route's `openapi_extra`: the key that it needs, or None for none. Without it, a route needs admin."""
    return {"x-role": role, "security": [{"key": []}] if role else []}


def carries_message(request: Request) -> bool:
    return header(request, b"content-type").lower().startswith("message/rfc822")


class Route(APIRoute):
    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        options["openapi_extra"] = needs("admin") | (options.get("openapi_extra") or {})
        options["operation_id"] = options.get("operation_id") or endpoint.__name__
        super().__init__(path, endpoint, **options)
        self.role: Role | None = options["openapi_extra"]["x-role"]
        body = inspect.signature(endpoint).parameters.get("body")
        self.body_type: Any = body and body.annotation
        self._usual, self.app = self.app, self._serve

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self.role:
            peer = (scope.get("client") or ("",))[0]
            scope["bayeskeep.role"] = scope["bayeskeep"].access.require(
                self.role, scope["bayeskeep.headers"], peer
            )
        if self.body_type is None:
            await self._usual(scope, receive, send)
            return
        request = Request(scope, receive)
        raw = scope["bayeskeep.body"] = await read_body(request)
        response = await self.endpoint(
            body=self._parse(request, raw), request=request, **scope["path_params"]
        )
        await response(scope, receive, send)

    def _parse(self, request: Request, raw: bytes) -> Any:
        """Any other content type is read as JSON, since `curl -d` calls its body a form."""
        try:
            if carries_message(request):
                return self.body_type.from_message(raw, request)
            if request.scope["query_string"]:
                self._refuse_fields_in_query(request)
            return self.body_type.model_validate_json(raw.removeprefix(_BOM) or b"{}")
        except ValidationError as error:
            faults = error.errors(include_url=False, include_input=False)
            raise Invalid(
                faults_in_words(faults), "invalid_json" if faults[0]["type"] == "json_invalid" else None
            ) from None

    def _refuse_fields_in_query(self, request: Request) -> None:
        """Passing over `?model=` would teach the default model in place of the one that was meant."""
        if misplaced := request.query_params.keys() & self.body_type.model_fields.keys():
            raise Invalid(f"{min(misplaced)}: with a JSON body, put this in the body and not in the query")


def new_router(tag: str) -> APIRouter:
    refusal = {"model": Error, "description": "A refusal. Nothing was changed."}
    outage = {"model": Error, "description": "Try again after `Retry-After` seconds."}
    return APIRouter(route_class=Route, tags=[tag], responses={"4XX": refusal, 503: outage})
