"""Routes for versions, aliases, activation and model files."""

from typing import Annotated, Any

from fastapi import Query, Request, Response
from pydantic import BaseModel, Field

from bayeskeep import limits
from bayeskeep.api.answers import Json
from bayeskeep.api.bodies import Body, Revision, VersionName, examples
from bayeskeep.api.context import context, read_body
from bayeskeep.api.models import ModelInfo, described
from bayeskeep.api.route import needs, new_router
from bayeskeep.model import file
from bayeskeep.service.records import NOTE_CHARACTERS, Carry, Version

router = new_router("Versions")
_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


class Freezing(Body):
    model_config = examples({"note": "before the autumn campaign"})

    note: str | None = Field(None, max_length=NOTE_CHARACTERS)


class Pointing(Body):
    model_config = examples({"version": "latest"})

    version: VersionName


class Carrying(Body):
    keep_lessons: bool = Field(False, description="Carry over every lesson, correction and relabelling.")
    keep_lessons_after: Revision | None = Field(
        None, description="Carry over the ids that were learned or unlearned after this revision; 0 for all."
    )

    @property
    def carry(self) -> Carry | None:
        return Carry.asked(self.keep_lessons, self.keep_lessons_after)


class Activating(Pointing, Carrying):
    lessons_from: VersionName | None = Field(
        None, description="Also carry over this version's lessons, to get back what an activation set aside."
    )


class VersionInfo(Version):
    report: dict[str, Any] | None = Field(description="What the job that made it reported, if one did.")


class Activation(BaseModel):
    version: int
    activated: bool
    previous_version: int | None = Field(description="What was live before. Activate it to undo this.")
    lessons_set_aside: int
    lessons_kept: int = Field(description="How many examples, and unlearnings, were carried over.")


class Activated(ModelInfo, Activation):
    pass


class VersionList(BaseModel):
    versions: list[Version]
    aliases: dict[str, int]


@router.get("/models/{name}/versions", response_model=VersionList, openapi_extra=needs("read"))
async def list_versions(name: str, request: Request) -> Response:
    shared = context(request)
    live = await shared.async_service.call(shared.service.live, name)
    return Json(
        {"versions": [version.model_dump() for version in live.versions.values()], "aliases": live.aliases}
    )


@router.post("/models/{name}/versions", status_code=201, response_model=Version)
async def freeze(name: str, body: Freezing, request: Request) -> Response:
    """Keep the live model as it is now, as a new version."""
    shared = context(request)
    version = await shared.async_service.call(shared.service.versions.freeze, name, body.note or "")
    return Json(version.model_dump(), 201)


@router.get("/models/{name}/versions/{version}", response_model=VersionInfo, openapi_extra=needs("read"))
async def show_version(name: str, version: str, request: Request) -> Response:
    shared = context(request)
    return Json(await shared.async_service.call(shared.service.versions.describe, name, version))


@router.delete("/models/{name}/versions/{version}", status_code=204)
async def delete_version(name: str, version: str, request: Request) -> Response:
    """Refused while an alias names it."""
    shared = context(request)
    await shared.async_service.call(shared.service.versions.delete, name, version)
    return Response(status_code=204)


@router.put("/models/{name}/aliases/{alias}", response_model=ModelInfo)
async def set_alias(name: str, alias: str, body: Pointing, request: Request) -> Response:
    shared = context(request)
    await shared.async_service.call(shared.service.versions.alias, name, alias, body.version)
    return await described(request, name)


@router.delete("/models/{name}/aliases/{alias}", status_code=204)
async def delete_alias(name: str, alias: str, request: Request) -> Response:
    shared = context(request)
    await shared.async_service.call(shared.service.versions.alias, name, alias, None)
    return Response(status_code=204)


@router.post("/models/{name}/activate", response_model=Activated)
async def activate(name: str, body: Activating, request: Request) -> Response:
    """Make a version the live model. What was live is frozen first, unless it is a version already."""
    shared = context(request)
    done = await shared.async_service.call(
        shared.service.versions.activate, name, body.version, body.carry, body.lessons_from
    )
    return await described(request, name, **done._asdict())


@router.get("/models/{name}/file", response_class=Response, responses={200: {"content": _FILE}})
async def download(name: str, request: Request, version: str | None = None) -> Response:
    """The live model, or a version, as a model file."""
    shared = context(request)
    target = await shared.async_service.call(shared.service.live, name)
    number = None if version in (None, "live") else target.number(str(version))
    data = await shared.async_service.call(shared.service.versions.export, name, number)
    disposition = f'attachment; filename="{file.name_for(name, number)}"'
    return Response(data, media_type="application/octet-stream", headers={"Content-Disposition": disposition})


@router.put(
    "/models/{name}/file",
    status_code=201,
    response_model=Activation,
    openapi_extra={"requestBody": {"required": True, "content": _FILE}},
)
async def upload(
    name: str,
    request: Request,
    activate: bool = True,
    note: Annotated[str, Query(max_length=NOTE_CHARACTERS)] = "",
) -> Response:
    """Add a model file as a new version, creating the model if need be."""
    shared, data = context(request), await read_body(request, limits.UPLOAD_BYTES)
    model = await shared.async_service.crunch(lambda: file.load(data))
    done = await shared.async_service.call(
        shared.service.versions.upload, name, model, note or "Uploaded", activate
    )
    return Json({"model": name, **done._asdict()}, 201)
