"""Routes for work in the background: rebuilding, and following or cancelling any job."""

from functools import partial
from typing import Annotated, Any

from fastapi import Query, Request, Response
from pydantic import Field

from bayeskeep import answers, limits
from bayeskeep.api.bodies import examples
from bayeskeep.api.context import caller, context
from bayeskeep.api.models import SpecParts
from bayeskeep.api.remedies import with_remedy
from bayeskeep.api.responses import Json
from bayeskeep.api.route import needs, new_router
from bayeskeep.service.jobs.runner import Work, no_such_job
from bayeskeep.service.keys import Caller
from bayeskeep.service.records import NAME, NOTE_CHARACTERS
from bayeskeep.service.versions import rebuilding

router = new_router("Jobs")


class Rebuilding(SpecParts):
    model_config = examples({"activate": False})
    activate: bool = True
    note: str = Field("", max_length=NOTE_CHARACTERS)


@router.post(
    "/models/{name}/rebuild",
    status_code=202,
    response_model=answers.Job,
    openapi_extra=needs("admin", "path"),
)
async def rebuild(name: str, body: Rebuilding, request: Request) -> Response:
    """Tune and count again from the kept examples, as a new version. No lesson is lost meanwhile."""
    shared, changes = context(request), body.named()
    await shared.async_service.call(rebuilding.check, shared.service, name, changes)
    work = partial(rebuilding.rebuild, name=name, changes=changes, note=body.note, activate=body.activate)
    return await start(request, name, "rebuild", work)


@router.get("/jobs", response_model=answers.Jobs, openapi_extra=needs("read", "own"))
async def list_jobs(
    request: Request,
    model: Annotated[str | None, Query(pattern=NAME)] = None,
    limit: Annotated[int, Query(ge=1, le=limits.PAGE)] = 50,
) -> Response:
    """The jobs of the last 24 hours, the newest first. A job's report also stays with its version."""
    shared, who = context(request), caller(request)
    if model is not None:
        who.require(model)
    found = await shared.async_service.call(shared.service.jobs.listed, model, limit, who.models)
    return Json({"jobs": [_shown(each, who) for each in found if _is_for(each, who)]})


@router.get("/jobs/{id}", response_model=answers.Job, openapi_extra=needs("read", "own"))
async def show_job(id: str, request: Request) -> Response:
    """Its progress, and then its result or its error."""
    return Json(_shown(await _status(id, request), caller(request)))


@router.delete("/jobs/{id}", response_model=answers.Job, openapi_extra=needs("admin", "own"))
async def cancel_job(
    id: str,
    request: Request,
    dismiss: Annotated[bool, Query(description="Also delete its record, even if it has ended.")] = False,
) -> Response:
    """Stop a job, on whichever replica it runs. It then changes nothing."""
    shared = context(request)
    await _status(id, request)
    step = shared.service.jobs.dismiss if dismiss else shared.service.jobs.cancel
    return Json(_shown(await shared.async_service.call(step, id), caller(request)))


async def start(request: Request, name: str, mode: str, work: Work, tenant: str | None = None) -> Response:
    shared = context(request)
    status = await shared.async_service.call(shared.service.jobs.start, name, mode, work, tenant)
    return Json(shown := _shown(status, caller(request)), 202, {"Location": shown["status_url"]})


async def _status(id: str, request: Request) -> dict[str, Any]:
    shared = context(request)
    status = await shared.async_service.call(shared.service.jobs.status, id)
    if not _is_for(status, caller(request)):
        raise no_such_job()
    return status


def _is_for(status: dict[str, Any], who: Caller) -> bool:
    return who.reaches(status["model"]) and who.tenant in (None, status.get("tenant"))


def _shown(status: dict[str, Any], who: Caller) -> dict[str, Any]:
    shown = {name: value for name, value in status.items() if name not in ("updated", "committed")}
    if not who.has("teach"):
        shown = {name: value for name, value in shown.items() if name not in ("tenant", "fields")}
    if "error" in shown and not who.has("teach"):
        shown["error"] = "this job failed, and only a teach or admin key is shown why"
    elif "error" in shown:
        shown["message"] = shown["error"]
        shown["error"] = with_remedy(shown["error"], shown["code"], shown.get("fields", {}))
    return shown | {"status_url": f"/jobs/{status['job']}"}
