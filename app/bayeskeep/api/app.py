"""The app factory."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, closing, nullcontext
from importlib.metadata import version
from typing import cast

from fastapi import FastAPI

from bayeskeep.api import (
    console,
    data,
    examples,
    inference,
    jobs,
    keys,
    lessons,
    messages,
    models,
    predictions,
    responses,
    rspamd,
    status,
    tenants,
    versions,
)
from bayeskeep.api.access import Access
from bayeskeep.api.context import Context
from bayeskeep.api.metrics import Metrics
from bayeskeep.api.middleware import RequestMiddleware
from bayeskeep.api.shortcut import Shortcut
from bayeskeep.config import Config
from bayeskeep.service.asynchronous import AsyncService
from bayeskeep.service.service import Service

# Routes are tried in order, so the busiest come first.
ROUTERS = (
    predictions.router,
    lessons.router,
    rspamd.router,
    inference.router,
    models.router,
    versions.router,
    examples.router,
    tenants.router,
    data.router,
    messages.router,
    jobs.router,
    keys.router,
    status.router,
    console.router,
)


def create_app(
    config: Config | None = None,
    beside: Callable[[AsyncService], AbstractAsyncContextManager[object]] = nullcontext,
    opened: Service | None = None,
) -> FastAPI:
    """With no `config`, it comes from the environment. The server must run the app's lifespan.

    `beside` is entered once the models are loaded, to run other transports on the same service.
    `opened` is a command's service, for an app that no socket reaches: it needs no key, and loads only the
    models that are asked for.
    """
    settings = opened.config if opened else config or Config.from_environment()
    running: list[Context] = []

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        _refuse_what_would_be_passed_over(app)
        with opened or Service(settings) as service, closing(AsyncService(service)) as async_service:
            if not opened:
                service.start()
            access = Access(async_service, trusted=bool(opened))
            running[:] = [Context(settings, service, async_service, access, Metrics(service))]
            app.state.metrics = running[0].metrics
            if len(app.user_middleware) == 1:  # any other would be passed over
                app.state.shortcut = Shortcut(running[0], app.routes)
            with running[0].metrics.drift.flushing():
                async with beside(async_service):
                    yield

    app = FastAPI(
        title="Bayeskeep",
        summary="Naive Bayes that learns while it serves, can unlearn, and never loses a lesson.",
        version=version("bayeskeep"),
        lifespan=lifespan,
        redirect_slashes=False,  # or a name of `..` that a browser resolves would reach the route above
        telemetry={"tracing": False, "metrics": False, "logs": False},  # it could export users' text
        openapi_url=None,  # `status` serves it, behind the read key
    )
    for router in ROUTERS:
        app.router.routes.extend(router.routes)
    for error in responses.HANDLED:
        app.add_exception_handler(error, responses.handle)
    app.add_middleware(RequestMiddleware, context=lambda: running[0], routes=app.routes)
    return app


def _refuse_what_would_be_passed_over(app: FastAPI) -> None:
    if app.router.dependencies:
        raise RuntimeError("the app's dependencies would not reach its routes: give them to the routers")
    if cast(object, app.user_middleware[-1].cls) is not RequestMiddleware:
        raise RuntimeError("the hot routes would skip a middleware: add it after RequestMiddleware")
