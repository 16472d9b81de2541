"""Routes about the server itself."""

from fastapi import Request, Response
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, Field

from bayeskeep import answers
from bayeskeep.api.context import caller, context
from bayeskeep.api.document import document
from bayeskeep.api.responses import Json
from bayeskeep.api.route import needs, new_router

router = new_router("Server")


class Health(BaseModel):
    status: str


class Readiness(Health):
    models: int
    damaged_models: int
    store: str = Field(description="`up` if lessons can be stored, or `down`. Predictions go on either way.")


@router.get("/healthz", response_model=Health, openapi_extra=needs(None))
async def healthz() -> Response:
    """Any answer means that the process is alive."""
    return Json({"status": "ok"})


@router.get("/readyz", response_model=Readiness, openapi_extra=needs(None))
async def readyz(request: Request) -> Response:
    """Any answer means ready: a model that is not in memory is loaded when it is asked for."""
    service = context(request).service
    return Json(
        {
            "status": "ready",
            "models": service.models_in_store,
            "damaged_models": len(service.registry.damaged),
            "store": "up" if service.health.up else "down",
        }
    )


@router.get("/whoami", response_model=answers.Caller, openapi_extra=needs("read", "own"))
async def whoami(request: Request) -> Response:
    """What the caller's key allows."""
    shared, who = context(request), caller(request)
    names = {"default_model": shared.config.default_model, "mail_model": shared.config.mail_model}
    reached = {setting: name if who.reaches(name) else None for setting, name in names.items()}
    return Json({**who._asdict(), "keys_required": shared.service.keys.required, **reached})


@router.get(
    "/metrics",
    response_class=Response,
    responses={200: {"content": {"text/plain": {}}}},
    openapi_extra=needs("read"),
)
async def metrics(request: Request) -> Response:
    """Prometheus metrics, summed over this server's workers."""
    shared = context(request)
    return Response(
        await shared.async_service.call(shared.metrics.exposition), media_type=CONTENT_TYPE_LATEST
    )


@router.get("/openapi.json", include_in_schema=False, openapi_extra=needs("read", "own"))
async def openapi(request: Request) -> Response:
    shared = context(request)
    mail = [name for name in [shared.config.mail_model] if caller(request).reaches(name)]
    found = await shared.async_service.call(shared.service.catalog, mail)
    return Json(document(request.app, shared.service.keys.required, bool(found["models"])))
