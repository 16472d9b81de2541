"""Small predictions, answered from the socket's own callback with no task and no ASGI.

Those layers take as long as all the rest of a small request. This takes only what will plainly succeed.
Anything else, and any fault, falls back to ASGI, which gives every error. Both ways share each step.
"""

import logging
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Protocol

from starlette.routing import BaseRoute

from bayeskeep.api import predictions
from bayeskeep.api.bodies import as_batch
from bayeskeep.api.context import Context
from bayeskeep.api.middleware import log
from bayeskeep.api.route import Route, is_message, scoped
from bayeskeep.model.scores import Scores
from bayeskeep.service.asynchronous import QUICK_TEXT_BYTES
from bayeskeep.service.predicting.prediction import predict

Headers = dict[bytes, bytes]


class Connection(Protocol):
    def answer(self, fields: list[tuple[bytes, bytes]], body: bytes | memoryview) -> None: ...

    def fall_back(self) -> None: ...


Taker = Callable[[bytes, Connection], None]


class Shortcut:
    def __init__(self, shared: Context, routes: Iterable[BaseRoute]) -> None:
        self._shared = shared
        self._routes = {
            route.path: route
            for route in routes
            if isinstance(route, Route) and route.is_hot and route.endpoint in predictions.TABLES
        }

    def taker(self, scope: Any) -> Taker | None:
        """What to call with this request's body, once it is whole; or None if it falls back to ASGI."""
        route = self._routes.get(scope["path"])
        if route is None or scope["method"] != "POST" or scope["query_string"]:
            return None
        headers = dict(scope["headers"])
        length = headers.get(b"content-length", b"")
        if not (len(length) < 9 and length.isdigit() and int(length) <= QUICK_TEXT_BYTES):
            return None
        if is_message(headers) or log.isEnabledFor(logging.DEBUG):
            return None
        return partial(self._take, route, headers, (scope["client"] or ("",))[0])

    def _take(self, route: Route, headers: Headers, peer: str, raw: bytes, connection: Connection) -> None:
        shared, started = self._shared, time.perf_counter()

        def answer(scores: Scores | None) -> None:
            try:
                assert scores and target
                tables, prediction = predictions.TABLES[route.endpoint], predict(target, inputs, scores)
                response = predictions.respond(shared, question, tables, prediction)
            except Exception:
                connection.fall_back()
                return
            connection.answer(
                [*response.raw_headers, (b"x-request-id", shared.request_id(headers))], response.body
            )
            shared.metrics.observe(route.path, 200, time.perf_counter() - started)

        try:
            caller = shared.access.cached(route.role or "read", headers, peer)
            assert caller
            question = predictions.Question.model_validate_json(raw)
            scoped(question, caller, shared.config.default_model)
            target = shared.async_service.cached_target(
                question.model or "", question.version, question.min_revision, question.tenant
            )
            inputs = as_batch(question.inputs, target.model.spec.input) if target else []
            if target and shared.async_service.score_soon(target.model, inputs, len(raw), answer):
                return
        except Exception:
            pass
        connection.fall_back()
