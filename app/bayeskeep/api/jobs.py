"""Routes for work in the background: rebuilding, and following any job."""

from functools import partial
from typing import Annotated, Any, Literal

from fastapi import Query, Request, Response
from pydantic import BaseModel, Field

from bayeskeep import limits
from bayeskeep.api.answers import Json
from bayeskeep.api.bodies import examples
from bayeskeep.api.context import context
from bayeskeep.api.models import SpecParts
from bayeskeep.api.route import needs, new_router
from bayeskeep.service import rebuilding
from bayeskeep.service.jobs import Work
from bayeskeep.service.records import NAME, NOTE_CHARACTERS

router = new_router("Jobs")


class Rebuilding(SpecParts):
    model_config = examples({"activate": False})

    activate: bool = True
    note: str = Field("", max_length=NOTE_CHARACTERS)


class Job(BaseModel):
    job: str
    status_url: str
    model: str
    mode: str
    created: str | None = None
    state: Literal["queued", "running", "done", "failed"]
    stage: str | None
    progress: float = Field(description="Of the stage, from 0 to 1.")
    result: dict[str, Any] | None = Field(None, description="What `bayeskeep train --json` prints.")
    error: str | None = None
    code: str | None = None


class JobList(BaseModel):
    jobs: list[Job]


@router.post("/models/{name}/rebuild", status_code=202, response_model=Job)
async def rebuild(name: str, body: Rebuilding, request: Request) -> Response:
    """Tune and count again from the kept examples, as a new version. No lesson is lost meanwhile."""
    shared, changes = context(request), body.named()
    await shared.async_service.call(rebuilding.check, shared.service, name, changes)
    work = partial(rebuilding.rebuild, name=name, changes=changes, note=body.note, activate=body.activate)
    return await start(request, name, "rebuild", work)


@router.get("/jobs", response_model=JobList, openapi_extra=needs("read"))
async def list_jobs(
    request: Request,
    model: Annotated[str | None, Query(pattern=NAME)] = None,
    limit: Annotated[int, Query(ge=1, le=limits.PAGE)] = 50,
) -> Response:
    """The jobs of the last 24 hours, the newest first. A job's report also stays with its version."""
    shared = context(request)
    found = await shared.async_service.call(shared.service.jobs.listed, model, limit)
    return Json({"jobs": [*map(_located, found)]})


@router.get("/jobs/{id}", response_model=Job, openapi_extra=needs("read"))
async def show_job(id: str, request: Request) -> Response:
    shared = context(request)
    return Json(_located(await shared.async_service.call(shared.service.jobs.status, id)))


async def start(request: Request, name: str, mode: str, work: Work) -> Response:
    shared = context(request)
    status = _located(await shared.async_service.call(shared.service.jobs.start, name, mode, work))
    return Json(status, 202, {"Location": status["status_url"]})


def _located(status: dict[str, Any]) -> dict[str, Any]:
    return status | {"status_url": f"/jobs/{status['job']}"}
