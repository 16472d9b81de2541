"""Routes that list and erase a model's tenants."""

from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import BaseModel, Field

from bayeskeep import limits
from bayeskeep.api.answers import Json
from bayeskeep.api.context import context
from bayeskeep.api.route import needs, new_router

router = new_router("Tenants")


class TenantInfo(BaseModel):
    tenant: str
    examples: int


class TenantPage(BaseModel):
    model: str
    tenants: list[TenantInfo]
    next: str | None
    total: int


class ErasedTenant(BaseModel):
    model: str
    revision: int
    tenant: str
    remaining: list[str] = Field(description="Anything of it that is still on the disk, and why.")


@router.get("/models/{name}/tenants", response_model=TenantPage, openapi_extra=needs("teach"))
async def list_tenants(
    name: str,
    request: Request,
    limit: Annotated[int, Query(ge=1, le=limits.PAGE)] = 100,
    cursor: Annotated[str | None, Query(description="The `next` of the page before.")] = None,
) -> Response:
    """The tenants that hold examples, in the order of their names."""
    shared = context(request)
    return Json(await shared.async_service.call(shared.service.tenants.page, name, limit, cursor))


@router.delete("/models/{name}/tenants/{tenant:path}", response_model=ErasedTenant)
async def erase_tenant(name: str, tenant: str, request: Request) -> Response:
    """Remove a tenant and every trace of its examples."""
    shared = context(request)
    return Json(await shared.async_service.call(shared.service.tenants.erase, name, tenant))
