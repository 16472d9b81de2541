"""Routes for versions, aliases, activation and model files."""

from functools import partial
from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import Field

from bayeskeep import answers, limits
from bayeskeep.api.bodies import Body, KeepLessons, VersionName, examples
from bayeskeep.api.context import context, read_body
from bayeskeep.api.models import described
from bayeskeep.api.responses import Json
from bayeskeep.api.route import needs, new_router
from bayeskeep.model import file
from bayeskeep.service.records import NOTE_CHARACTERS
from bayeskeep.service.versions import exchange

router = new_router("Versions")
_ADMIN = needs("admin", "path")
_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


class Freezing(Body):
    model_config = examples({"note": "before the autumn campaign"})

    note: str | None = Field(None, max_length=NOTE_CHARACTERS)


class Pointing(Body):
    model_config = examples({"version": "latest"})

    version: VersionName


class Activating(Pointing):
    keep_lessons: KeepLessons = None
    lessons_from: VersionName | None = Field(
        None, description="Also keep what this version was taught, to get back what an activation set aside."
    )


@router.get("/models/{name}/versions", response_model=answers.Versions, openapi_extra=needs("read", "path"))
async def list_versions(name: str, request: Request) -> Response:
    """A model's versions and aliases."""
    shared = context(request)
    live = await shared.async_service.call(shared.service.live, name)
    versions = [
        version.model_dump() | {"has_report": bool(live.catalog.rows[number].report)}
        for number, version in live.versions.items()
    ]
    return Json({"versions": versions, "aliases": live.aliases})


@router.post("/models/{name}/versions", status_code=201, response_model=answers.Version, openapi_extra=_ADMIN)
async def freeze(name: str, body: Freezing, request: Request) -> Response:
    """Keep the live model as it is now, as a new version."""
    shared = context(request)
    version = await shared.async_service.change(
        name, partial(shared.service.versions.freeze, name, body.note or "")
    )
    return Json(version.model_dump(), 201)


@router.get(
    "/models/{name}/versions/{version}", response_model=answers.Version, openapi_extra=needs("read", "path")
)
async def show_version(name: str, version: str, request: Request) -> Response:
    """A version, with the report of the job that made it."""
    shared = context(request)
    return Json(await shared.async_service.call(shared.service.versions.describe, name, version))


@router.delete("/models/{name}/versions/{version}", status_code=204, openapi_extra=_ADMIN)
async def delete_version(name: str, version: str, request: Request) -> Response:
    """Delete a version, unless an alias names it."""
    shared = context(request)
    await shared.async_service.change(name, partial(shared.service.versions.delete, name, version))
    return Response(status_code=204)


@router.put("/models/{name}/aliases/{alias}", response_model=answers.ModelInfo, openapi_extra=_ADMIN)
async def set_alias(name: str, alias: str, body: Pointing, request: Request) -> Response:
    """Point an alias at a version."""
    shared = context(request)
    await shared.async_service.call(shared.service.versions.alias, name, alias, body.version)
    return await described(request, name)


@router.delete("/models/{name}/aliases/{alias}", status_code=204, openapi_extra=_ADMIN)
async def delete_alias(name: str, alias: str, request: Request) -> Response:
    """Remove an alias."""
    shared = context(request)
    await shared.async_service.call(shared.service.versions.alias, name, alias, None)
    return Response(status_code=204)


@router.post("/models/{name}/activate", response_model=answers.Activated, openapi_extra=_ADMIN)
async def activate(name: str, body: Activating, request: Request) -> Response:
    """Make a version the live model. What was live is frozen first, unless it is a version already."""
    shared = context(request)
    work = partial(shared.service.versions.activate, name, body.version, body.keep_lessons, body.lessons_from)
    return await described(request, name, **(await shared.async_service.change(name, work))._asdict())


@router.get(
    "/models/{name}/file", response_class=Response, responses={200: {"content": _FILE}}, openapi_extra=_ADMIN
)
async def download(
    name: str,
    request: Request,
    version: str | None = None,
    examples: Annotated[
        bool, Query(description="Include them, so that another store can rebuild it.")
    ] = False,
) -> Response:
    """The live model, or a version, as a model file."""
    shared = context(request)
    live = await shared.async_service.call(shared.service.live, name)
    number = None if version in (None, "live") else live.number(str(version))
    data = await shared.async_service.change(
        name, partial(exchange.export, shared.service, name, number, examples)
    )
    disposition = f'attachment; filename="{file.name_for(name, number)}"'
    return Response(data, media_type="application/octet-stream", headers={"Content-Disposition": disposition})


@router.put(
    "/models/{name}/file",
    status_code=201,
    response_model=answers.Activation,
    openapi_extra=_ADMIN | {"requestBody": {"required": True, "content": _FILE}},
)
async def upload(
    name: str,
    request: Request,
    activate: bool = True,
    keep_lessons: KeepLessons = None,
    note: Annotated[str, Query(max_length=NOTE_CHARACTERS)] = "",
) -> Response:
    """Add a model file as a new version, creating the model if need be. The route above gives one."""
    shared, data = context(request), await read_body(request, limits.UPLOAD_BYTES)
    work = partial(exchange.upload, shared.service, name, data, note or "Uploaded", activate, keep_lessons)
    return Json({"model": name, **(await shared.async_service.change(name, work))._asdict()}, 201)
