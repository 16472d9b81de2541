"""Routes that create, list and revoke keys. They take an admin key with no scope."""

from datetime import datetime
from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import BeforeValidator, Field

from bayeskeep import answers, limits
from bayeskeep.api.bodies import EXAMPLE_MODEL, Body, Cursor, examples, listed
from bayeskeep.api.context import context
from bayeskeep.api.responses import Json
from bayeskeep.api.route import new_router
from bayeskeep.service.records import NOTE_CHARACTERS

router = new_router("Keys")


class NewKey(Body):
    model_config = examples({"role": "read", "models": [EXAMPLE_MODEL], "note": "an example"})
    role: answers.Role
    models: Annotated[list[str], BeforeValidator(listed)] = Field(
        description="Names, or prefixes such as `acme-*`. `*` is every model.", fail_fast=True
    )
    tenant: str | None = Field(None, description="The key then always acts as this tenant.")
    expires: datetime | None = Field(None, description="In ISO 8601; UTC if it names no zone.")
    note: str = Field("", max_length=NOTE_CHARACTERS)


@router.post("/keys", status_code=201, response_model=answers.NewKey)
async def create_key(body: NewKey, request: Request) -> Response:
    """Create a key. Once a store has had one, every request needs a key."""
    shared = context(request)
    return Json(await shared.async_service.call(shared.service.keys.create, **dict(body)), 201)


@router.get("/keys", response_model=answers.KeyPage)
async def list_keys(
    request: Request, limit: Annotated[int, Query(ge=1, le=limits.PAGE)] = limits.PAGE, cursor: Cursor = None
) -> Response:
    """The store's keys, without their secrets."""
    shared = context(request)
    return Json(await shared.async_service.call(shared.service.keys.page, limit, cursor))


@router.delete("/keys/{id}", status_code=204)
async def revoke_key(id: str, request: Request) -> Response:
    """Revoke a key. It stops working on every replica within two seconds."""
    shared = context(request)
    await shared.async_service.call(shared.service.keys.revoke, id)
    return Response(status_code=204)
