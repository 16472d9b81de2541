"""Routes that list and erase a model's tenants."""

from typing import Annotated

from fastapi import Query, Request, Response

from bayeskeep import answers, limits
from bayeskeep.api.bodies import Cursor
from bayeskeep.api.context import context
from bayeskeep.api.responses import Json
from bayeskeep.api.route import needs, new_router
from bayeskeep.service.models import tenants

router = new_router("Tenants")


@router.get("/models/{name}/tenants", response_model=answers.TenantPage, openapi_extra=needs("teach", "path"))
async def list_tenants(
    name: str,
    request: Request,
    limit: Annotated[int, Query(ge=1, le=limits.PAGE)] = 100,
    cursor: Cursor = None,
) -> Response:
    """The tenants that hold examples, in the order of their names."""
    shared = context(request)
    return Json(await shared.async_service.call(tenants.page, shared.service.registry, name, limit, cursor))


_ERASE = {"response_model": answers.ErasedTenant, "openapi_extra": needs("admin", "path")}


@router.delete("/models/{name}/tenants/{tenant:path}", operation_id="erase_tenant_by_path", **_ERASE)  # type: ignore[arg-type]
@router.delete("/models/{name}/tenants", **_ERASE)  # type: ignore[arg-type]
async def erase_tenant(name: str, tenant: str, request: Request) -> Response:
    """Remove a tenant and every trace of its examples. In the query any name is safe, even `..`."""
    shared = context(request)
    return Json(await shared.async_service.call(tenants.erase, shared.service.registry, name, tenant))
