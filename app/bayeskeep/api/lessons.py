"""Routes that teach, and take lessons back."""

from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import Path, Request, Response
from pydantic import BeforeValidator, Field, model_validator

from bayeskeep import answers, limits
from bayeskeep.api.bodies import (
    EXAMPLE_MODEL,
    Body,
    Ids,
    Inputs,
    Labels,
    ModelName,
    Revision,
    Tenant,
    Weights,
    as_batch,
    examples,
    for_inputs,
    listed,
)
from bayeskeep.api.context import caller, context, header
from bayeskeep.api.responses import Json
from bayeskeep.api.route import carries_message, needs, new_router
from bayeskeep.errors import Invalid
from bayeskeep.model.labels import convert
from bayeskeep.model.model import Model
from bayeskeep.service.lessons import requests
from bayeskeep.store.receipts import IdempotencyKey

router = new_router("Teach")
_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "schema": {"type": "string", "maxLength": limits.NAME_CHARACTERS},
    "description": "For 24 hours, the same request with this key gets the first answer and changes nothing.",
}
_RETRIED = needs("teach", "path") | {"parameters": [_KEY]}
_TEACH = (
    _RETRIED
    | needs("teach", "body")
    | {"requestBody": {"content": {"message/rfc822": {"schema": {"type": "string"}}}}}
)
_CORRECT = "The answer was wrong: learn each example as many times over as its own answer needs."
_Lesson = Annotated[int, Path(ge=1, lt=2**63)]
_AHEAD = 24 * 3600  # seconds by which a caller's clock may be fast


class ForTenant(Body):
    tenant: Tenant = None


class Adding(ForTenant):
    skip_erased: bool = Field(False, description="Pass over inputs that were erased, as a file's rows are.")


class Changing(ForTenant):
    revisions: Annotated[list[Revision], Field(fail_fast=True), BeforeValidator(listed)] | None = Field(
        None, description="Each id's `revision` as you saw it. If one has changed since, this is refused."
    )


class Teaching(Adding):
    model_config = examples(
        {
            "model": EXAMPLE_MODEL,
            "inputs": ["Charged twice", "I want a refund", "I cannot log in", "Where is my card?"],
            "labels": ["billing", "access", "access", "obsolete"],
            "ids": ["c-17", "c-18", "c-19", "c-20"],
        }
    )

    model: ModelName = None
    inputs: Inputs
    labels: Labels
    classes: Labels | None = Field(
        None, description="Declares classes before they have examples. Never required."
    )
    weights: Weights | None = None
    ids: Ids | None = Field(None, description="An id counts once. Taught with other content, it is replaced.")
    correct: bool = Field(False, description=_CORRECT)
    times: Annotated[list[str], Field(fail_fast=True), BeforeValidator(listed)] | None = Field(
        None, description="When each example happened, in ISO 8601; UTC if it names no zone. By default, now."
    )


class Unlearning(Changing):
    model_config = examples({"model": EXAMPLE_MODEL, "ids": ["c-17"]})

    model: ModelName = None
    ids: Ids | None = None
    inputs: Inputs = None
    labels: Labels | None = None
    weights: Weights | None = None

    @model_validator(mode="after")
    def _one_way(self) -> "Unlearning":
        if (self.ids is None) == (self.inputs is None) or (
            self.ids is not None and (self.labels or self.weights)
        ):
            raise ValueError("send either `ids`, or `inputs` with `labels`")
        return self


class Relabelling(Changing):
    model_config = examples({"ids": ["c-18"], "label": "billing"})

    ids: Ids
    label: answers.ShownLabel
    tags: Literal["set", "add", "remove"] = Field("set", description="What to do with the tags in `label`.")
    correct: bool = Field(False, description=_CORRECT)


class Unlabelled(Adding):
    model_config = examples({"inputs": ["Is the office open on Friday?"], "tenant": "acme"})

    inputs: Inputs
    ids: Ids | None = None


class Erasing(ForTenant):
    model_config = examples({"ids": ["c-21"]})

    ids: Ids
    delete_versions: bool = Field(
        False, description="Delete the versions that hold them, in place of subtracting them."
    )


@router.post("/partial_fit", response_model=answers.Learned, openapi_extra=_TEACH)
async def partial_fit(body: Teaching, request: Request) -> Response:
    """Learn examples. The answer comes once they are on disk."""
    name, model = await _model(body.model, request)
    inputs = as_batch(body.inputs, model.spec.input)
    labels = _labels(body.labels, len(inputs), model, request)
    times = None if body.times is None else _seconds(body.times)
    return await _teach(
        request,
        body,
        requests.Lesson(
            name, inputs, labels, body.weights, body.ids, None, body.classes or (), body.correct, times
        ),
    )


@router.post("/unlearn", response_model=answers.Unlearned, openapi_extra=_TEACH)
async def unlearn(body: Unlearning, request: Request) -> Response:
    """Leave the model as if it had never seen these examples."""
    name, model = await _model(body.model, request)
    inputs = as_batch(body.inputs, model.spec.input) if body.ids is None else []
    labels = [] if body.labels is None else _labels(body.labels, len(inputs), model, request)
    return await _teach(request, body, requests.Unlearning(name, inputs, labels, body.weights, body.ids))


@router.post("/models/{name}/relabel", response_model=answers.Relabelled, openapi_extra=_RETRIED)
async def relabel(name: str, body: Relabelling, request: Request) -> Response:
    """Give examples another label. Those that were waiting for one are learned."""
    await _model(name, request)
    return await _teach(
        request,
        body,
        requests.Relabelling(name, (), [body.label], ids=body.ids, correct=body.correct, tags=body.tags),
    )


@router.post("/models/{name}/examples", response_model=answers.Waiting, openapi_extra=_RETRIED)
async def add_unlabelled(name: str, body: Unlabelled, request: Request) -> Response:
    """Keep inputs that have no label yet. They are not learned; `order=unsure` lists them."""
    _, model = await _model(name, request)
    return await _teach(
        request, body, requests.Unlabelled(name, as_batch(body.inputs, model.spec.input), ids=body.ids)
    )


@router.get(
    "/models/{name}/lessons/{revision}",
    response_model=answers.HeldLesson,
    openapi_extra=needs("teach", "path"),
)
async def show_lesson(name: str, revision: _Lesson, request: Request, tenant: Tenant = None) -> Response:
    """What is left of the lesson that was answered with this revision."""
    return Json({"model": name, "examples": len(await _keys_of(name, revision, tenant, request))})


@router.delete(
    "/models/{name}/lessons/{revision}",
    response_model=answers.Unlearned,
    openapi_extra=needs("teach", "path"),
)
async def undo_lesson(name: str, revision: _Lesson, request: Request, tenant: Tenant = None) -> Response:
    """Take back what is left of that lesson, such as an added file, and put back what it replaced."""
    asked = requests.Undoing(name, keys=await _keys_of(name, revision, tenant, request), tenant=tenant)
    return Json((await context(request).async_service.teach(asked, 0)).as_dict())


@router.post("/models/{name}/erase", response_model=answers.Erased, openapi_extra=needs("admin", "path"))
async def erase(name: str, body: Erasing, request: Request) -> Response:
    """Remove every trace of these examples from the store, and refuse them from now on."""
    shared = context(request)
    work = partial(shared.service.erase, name, body.ids, body.delete_versions, body.tenant)
    return Json(await shared.async_service.change(name, work))


async def _model(name: str | None, request: Request) -> tuple[str, Model]:
    return name or "", (await context(request).async_service.target(name or "")).model


async def _keys_of(name: str, revision: int, tenant: str | None, request: Request) -> list[int]:
    shared = context(request)
    return await shared.async_service.in_thread(
        partial(shared.service.examples.keys_of_lesson, name, revision, tenant), lane=name
    )


def _labels(labels: list[Any], inputs: int, model: Model, request: Request) -> list[Any]:
    """In a query, all is text."""
    return (
        [convert(label, model.counts.labels) for label in labels]
        if carries_message(request)
        else for_inputs(labels, inputs, model.spec)
    )


def _seconds(times: list[str]) -> list[int]:
    latest, seconds = datetime.now(UTC).timestamp() + _AHEAD, []
    for place, text in enumerate(times):
        try:
            time = datetime.fromisoformat(text)
        except ValueError:
            raise Invalid(
                f"times[{place}]: {text!r:.60} is not ISO 8601, such as 2026-03-01T09:30:00Z"
            ) from None
        seconds.append(int(time.replace(tzinfo=time.tzinfo or UTC).timestamp()))
        if not 0 <= seconds[-1] <= latest:
            raise Invalid(f"times[{place}]: {text!r:.60} must be after 1970, and not in the future")
    return seconds


async def _teach(request: Request, body: ForTenant, asked: requests.Request) -> Response:
    asked.tenant, asked.skip_erased = body.tenant, isinstance(body, Adding) and body.skip_erased
    asked.revisions = body.revisions if isinstance(body, Changing) else None
    shared, asked.idempotency = context(request), _idempotency(request)
    result = await shared.async_service.teach(asked, len(request.scope["bayeskeep.body"]))
    if not isinstance(asked, requests.Unlabelled):
        shared.metrics.count("lessons", asked.model)
    return Json(result.as_dict())


def _idempotency(request: Request) -> IdempotencyKey | None:
    key, scope = header(request, b"idempotency-key"), request.scope
    if not key:
        return None
    if len(key) > limits.NAME_CHARACTERS:
        raise Invalid(f"an Idempotency-Key can be {limits.NAME_CHARACTERS} characters long")
    route = scope["route"].path.format(**scope["path_params"]).encode()
    implied = [] if caller(request).tenant is None else [b"as the key's tenant"]
    return IdempotencyKey.of(
        key, b"\n".join([route, scope["query_string"], scope["bayeskeep.body"], *implied])
    )
