"""Routes that teach, and take lessons back."""

from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import Path, Request, Response
from pydantic import BaseModel, BeforeValidator, Field, model_validator

from bayeskeep import limits
from bayeskeep.api.answers import Json
from bayeskeep.api.bodies import (
    EXAMPLE_MODEL,
    Body,
    Ids,
    Inputs,
    Labels,
    ModelName,
    ShownLabel,
    Tenant,
    Weights,
    as_batch,
    examples,
    for_inputs,
    listed,
)
from bayeskeep.api.context import context, header
from bayeskeep.api.route import carries_message, needs, new_router
from bayeskeep.errors import Invalid
from bayeskeep.model.labels import convert
from bayeskeep.model.model import Model
from bayeskeep.service.writing import lessons
from bayeskeep.spec import Label
from bayeskeep.store.receipts import IdempotencyKey

router = new_router("Teach")
_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "schema": {"type": "string", "maxLength": limits.NAME_CHARACTERS},
    "description": "For 24 hours, the same request with this key gets the first answer and changes nothing.",
}
_RETRIED = needs("teach") | {"parameters": [_KEY]}
_TEACH = _RETRIED | {"requestBody": {"content": {"message/rfc822": {"schema": {"type": "string"}}}}}
_CORRECT = "The answer was wrong: learn each example as many times over as its own answer needs."
_Lesson = Annotated[int, Path(ge=1, lt=2**63)]
_AHEAD = 24 * 3600  # seconds by which a caller's clock may be fast


class ForTenant(Body):
    tenant: Tenant = None


class Teaching(ForTenant):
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


class Unlearning(ForTenant):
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


class Relabelling(ForTenant):
    model_config = examples({"ids": ["c-18"], "label": "billing"})

    ids: Ids
    label: ShownLabel
    correct: bool = Field(False, description=_CORRECT)


class Unlabelled(ForTenant):
    model_config = examples({"inputs": ["Is the office open on Friday?"]})

    inputs: Inputs
    ids: Ids | None = None


class Waiting(BaseModel):
    model: str
    revision: int
    ids: list[str]
    waiting: int = Field(description="How many examples now wait for a label.")
    unchanged: int | None = Field(None, description="How many ids were passed over, since they have a label.")
    erased_ids: list[str] | None = None


class Learned(BaseModel):
    model: str
    revision: int
    learned: int
    new_classes: list[Label]
    replaced: int | None = Field(None, description="With ids: how many of those learned replaced an example.")
    unchanged: int | None = Field(None, description="With ids: how many the model held already.")
    erased_ids: list[str] | None = Field(None, description="Ids that were erased, and so were passed over.")
    ids: list[str | None] | None = Field(
        None, description="For mail and kept examples: each one's id, or `null` for one of weight 0."
    )
    predictions: list[ShownLabel | None] | None = Field(None, description="With `correct`: the answers now.")
    amounts: list[int] | None = Field(
        None, description="With `correct`: how many times over each was learned."
    )
    verdicts: list[str] | None = Field(None, description="For mail: each message's verdict after the lesson.")
    warnings: list[str] | None = None


class Relabelled(Learned):
    unknown_ids: list[str]


class Unlearned(BaseModel):
    model: str
    revision: int
    unlearned: int
    unknown_ids: list[str]
    waiting: int | None = Field(
        None, description="If some of the ids were waiting for a label: how many still are."
    )


class HeldLesson(BaseModel):
    model: str
    examples: int = Field(description="How many of the lesson's examples are still as it taught them.")


class Erasing(ForTenant):
    model_config = examples({"ids": ["c-21"]})

    ids: Ids
    delete_versions: bool = Field(False, description="Also delete the versions that hold erased examples.")


class Erased(BaseModel):
    model: str
    revision: int
    erased: int
    unknown_ids: list[str]
    versions_holding: Annotated[
        list[int], Field(description="They still hold the examples, and cannot go live.")
    ]
    versions_deleted: list[int]
    remaining: list[str] = Field(description="Anything else of these examples that may be left, and why.")


@router.post("/partial_fit", response_model=Learned, openapi_extra=_TEACH)
async def partial_fit(body: Teaching, request: Request) -> Response:
    """Learn examples. The answer comes once they are on disk."""
    name, model = await _model(body.model, request)
    inputs = as_batch(body.inputs, model.spec.input)
    labels = _labels(body.labels, len(inputs), model, request)
    times = None if body.times is None else _seconds(body.times)
    return await _teach(
        request,
        body,
        lessons.Lesson(
            name, inputs, labels, body.weights, body.ids, None, body.classes or (), body.correct, times
        ),
    )


@router.post("/unlearn", response_model=Unlearned, openapi_extra=_TEACH)
async def unlearn(body: Unlearning, request: Request) -> Response:
    """Leave the model as if it had never seen these examples."""
    name, model = await _model(body.model, request)
    inputs = as_batch(body.inputs, model.spec.input) if body.ids is None else []
    labels = [] if body.labels is None else _labels(body.labels, len(inputs), model, request)
    return await _teach(request, body, lessons.Unlearning(name, inputs, labels, body.weights, body.ids))


@router.post("/models/{name}/relabel", response_model=Relabelled, openapi_extra=_RETRIED)
async def relabel(name: str, body: Relabelling, request: Request) -> Response:
    """Give examples another label. Those that were waiting for one are learned."""
    await _model(name, request)
    return await _teach(
        request, body, lessons.Relabelling(name, (), [body.label], ids=body.ids, correct=body.correct)
    )


@router.post("/models/{name}/examples", response_model=Waiting, openapi_extra=_RETRIED)
async def add_unlabelled(name: str, body: Unlabelled, request: Request) -> Response:
    """Keep inputs that have no label yet. They are not learned; `order=unsure` lists them."""
    _, model = await _model(name, request)
    return await _teach(
        request, body, lessons.Unlabelled(name, as_batch(body.inputs, model.spec.input), ids=body.ids)
    )


@router.get("/models/{name}/lessons/{revision}", response_model=HeldLesson, openapi_extra=needs("teach"))
async def show_lesson(name: str, revision: _Lesson, request: Request) -> Response:
    """What is left of the lesson that was answered with this revision."""
    return Json({"model": name, "examples": len(await _ids_of(name, revision, request))})


@router.delete("/models/{name}/lessons/{revision}", response_model=Unlearned, openapi_extra=needs("teach"))
async def unlearn_lesson(name: str, revision: _Lesson, request: Request) -> Response:
    """Unlearn what is left of that lesson, such as an added file. Its examples must have ids, or be kept."""
    asked = lessons.Unlearning(name, ids=await _ids_of(name, revision, request))
    shared = context(request)
    return Json((await shared.async_service.call(shared.service.teach, asked)).as_dict())


@router.post("/models/{name}/erase", response_model=Erased)
async def erase(name: str, body: Erasing, request: Request) -> Response:
    """Unlearn ids, remove every trace of their examples from the store, and refuse the ids from now on."""
    shared = context(request)
    return Json(
        await shared.async_service.call(
            shared.service.erase, name, body.ids, body.delete_versions, body.tenant
        )
    )


async def _model(name: str | None, request: Request) -> tuple[str, Model]:
    shared = context(request)
    name = shared.config.default_model if name is None else name
    return name, (await shared.async_service.target(name)).model


async def _ids_of(name: str, revision: int, request: Request) -> list[str]:
    shared = context(request)
    return await shared.async_service.call(shared.service.examples.ids_of_lesson, name, revision)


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


async def _teach(request: Request, body: ForTenant, asked: lessons.Request) -> Response:
    asked.tenant = body.tenant
    shared, asked.idempotency = context(request), _idempotency(request)
    result = await shared.async_service.teach(asked, len(request.scope["bayeskeep.body"]))
    if not isinstance(asked, lessons.Unlabelled):
        shared.metrics.count("lessons", asked.model)
    return Json(result.as_dict())


def _idempotency(request: Request) -> IdempotencyKey | None:
    key, scope = header(request, b"idempotency-key"), request.scope
    if not key:
        return None
    if len(key) > limits.NAME_CHARACTERS:
        raise Invalid(f"an Idempotency-Key can be {limits.NAME_CHARACTERS} characters long")
    route = scope["route"].path.format(**scope["path_params"]).encode()
    return IdempotencyKey.of(key, b"\n".join([route, scope["query_string"], scope["bayeskeep.body"]]))
