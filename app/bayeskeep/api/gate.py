"""What every request passes through: an id, a log line and the metrics."""

import itertools
import logging
import re
import secrets
import time
from collections.abc import Callable

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bayeskeep.api.answers import Json
from bayeskeep.api.context import Context

log = logging.getLogger(__name__)

_USABLE_ID = re.compile(rb"[\w.:=-]{1,128}")


class Gate:
    def __init__(self, app: ASGIApp, context: Callable[[], Context]) -> None:
        self._app, self._context = app, context
        self._worker, self._numbers = secrets.token_hex(6).encode(), itertools.count()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status = time.perf_counter(), 0
        shared = scope["bayeskeep"] = self._context()
        headers = scope["bayeskeep.headers"] = dict(scope["headers"])
        scope["bayeskeep.buffered"] = 0
        id = headers.get(b"x-request-id")
        if id is None or not _USABLE_ID.fullmatch(id):
            id = b"%s-%x" % (self._worker, next(self._numbers))

        def stamped(message: Message) -> object:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", id)]
            return send(message)

        try:
            await self._app(scope, receive, stamped)  # type: ignore[arg-type]
        except Exception:
            log.exception("request failed", extra={"request_id": id.decode()})
            if not status:
                fault = f"the server failed: please report this, with the log lines of request {id.decode()}"
                await Json({"error": fault, "code": "internal_error"}, 500)(scope, receive, stamped)  # type: ignore[arg-type]
        finally:
            shared.buffered -= scope["bayeskeep.buffered"]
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
