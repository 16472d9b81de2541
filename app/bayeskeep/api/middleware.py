"""What every request passes through: an id, a budget, a log line and the metrics.

A hot route is called from here, past FastAPI's router, which takes longer than a prediction.
"""

import asyncio
import gc
import logging
import time
from collections.abc import Awaitable, Callable, Iterable

from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bayeskeep import budget
from bayeskeep.api.context import Context, watch_for_hang_up
from bayeskeep.api.responses import Json, error_response
from bayeskeep.api.route import Route
from bayeskeep.errors import BayeskeepError

log = logging.getLogger(__name__)


def _give_memory_back() -> None:
    gc.collect()  # an error from a thread is in a cycle with its frames, and so with all that they made
    budget.return_free_memory()


class RequestMiddleware:
    def __init__(self, app: ASGIApp, context: Callable[[], Context], routes: Iterable[BaseRoute]) -> None:
        self._app, self._context = app, context
        self._hot = {route.path: route for route in routes if isinstance(route, Route) and route.is_hot}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status = time.perf_counter(), 0
        shared = scope["bayeskeep"] = self._context()
        headers = scope["bayeskeep.headers"] = dict(scope["headers"])
        mine = scope["bayeskeep.budget"] = budget.Budget(shared.async_service.memory)
        outer = budget.current.set(mine)
        id = shared.request_id(headers)

        def stamped(message: Message) -> Awaitable[None]:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", id)]
            return send(message)

        try:
            if scope["method"] == "POST" and (hot := self._hot.get(scope["path"])):
                scope["route"], scope["path_params"] = hot, {}
                await hot.serve_hot(scope, receive, stamped)
            else:
                if scope["method"] == "GET":  # others are watched once their body has been read
                    watch_for_hang_up(mine, receive)
                await self._app(scope, receive, stamped)
        except BayeskeepError as error:
            if not status:
                await error_response(error)(scope, receive, stamped)
        except asyncio.CancelledError:  # the server is stopping, and has waited long enough
            if status:
                raise
            await error_response(budget.Abandoned())(scope, receive, stamped)
        except Exception:
            log.exception("request failed", extra={"request_id": id.decode()})
            if not status:
                fault = f"the server failed: please report this, with the log lines of request {id.decode()}"
                await Json({"error": fault, "code": "internal_error"}, 500)(scope, receive, stamped)
        finally:
            budget.current.reset(outer)
            if mine.is_large:
                asyncio.get_running_loop().call_soon(_give_memory_back)
            mine.close()
            scope.pop("bayeskeep.body", None)  # an idle connection keeps its last scope
            seconds, route = time.perf_counter() - started, scope.get("route")
            path = getattr(route, "path", "other")  # the template: a real path may hold an id
            shared.metrics.observe(path, status, seconds)
            # Predictions and lessons come by the thousand, and the metrics count them.
            level = (
                logging.INFO if status >= 400 or getattr(route, "role", None) == "admin" else logging.DEBUG
            )
            if log.isEnabledFor(level):
                facts = {
                    "method": scope["method"],
                    "route": path,
                    "status": status,
                    "ms": round(seconds * 1000, 2),
                }
                log.log(level, "request", extra={"request_id": id.decode(), **facts})
