"""Routes about the server itself."""

from fastapi import Request, Response
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, Field

from bayeskeep.api.answers import Json
from bayeskeep.api.context import context
from bayeskeep.api.document import document
from bayeskeep.api.route import needs, new_router
from bayeskeep.config import Role

router = new_router("Server")


class Health(BaseModel):
    status: str


class Readiness(Health):
    models: int
    damaged_models: int
    store: str = Field(description="`up` if lessons can be stored, or `down`. Predictions go on either way.")


class Caller(BaseModel):
    role: Role
    keys_required: bool
    default_model: str
    mail_model: str


@router.get("/healthz", response_model=Health, openapi_extra=needs(None))
async def healthz() -> Response:
    return Json({"status": "ok"})


@router.get("/readyz", response_model=Readiness, openapi_extra=needs(None))
async def readyz(request: Request) -> Response:
    """A worker takes requests only once its models are loaded, so any answer means ready."""
    service = context(request).service
    return Json(
        {
            "status": "ready",
            "models": len(service.cache.models),
            "damaged_models": len(service.cache.damaged),
            "store": "up" if service.health.up else "down",
        }
    )


@router.get("/whoami", response_model=Caller, openapi_extra=needs("read"))
async def whoami(request: Request) -> Response:
    """What the caller's key allows."""
    config = context(request).config
    return Json({
        "role": request.scope["bayeskeep.role"],
        "keys_required": bool(config.keys),
        "default_model": config.default_model,
        "mail_model": config.mail_model,
    })  # fmt: skip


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


@router.get("/openapi.json", include_in_schema=False, openapi_extra=needs("read"))
async def openapi(request: Request) -> Response:
    return Json(document(request.app))
