"""Routes that teach, and take lessons back."""

from typing import Annotated, Any

from fastapi import Request, Response
from pydantic import BaseModel, Field, model_validator

from bayeskeep import limits
from bayeskeep.api.answers import Json
from bayeskeep.api.bodies import Body, Ids, Inputs, Labels, ModelName, Weights, as_batch, examples
from bayeskeep.api.context import context, header
from bayeskeep.api.route import carries_message, needs, new_router
from bayeskeep.errors import Invalid
from bayeskeep.model.labels import convert
from bayeskeep.service.writing.planning import Lesson
from bayeskeep.spec import Label
from bayeskeep.store.receipts import IdempotencyKey

router = new_router("Teach")
_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "schema": {"type": "string", "maxLength": limits.NAME_CHARACTERS},
    "description": "For 24 hours, the same request with this key gets the first answer and changes nothing.",
}
_TEACH = needs("teach") | {
    "parameters": [_KEY],
    "requestBody": {"content": {"message/rfc822": {"schema": {"type": "string"}}}},
}


class Teaching(Body):
    model_config = examples(
        {"model": "spam", "inputs": ["Cheap watches, today only"], "labels": ["spam"], "ids": ["c-17"]}
    )

    model: ModelName = None
    inputs: Inputs
    labels: Labels
    classes: Labels | None = Field(
        None, description="Declares classes before they have examples. Never required."
    )
    weights: Weights | None = None
    ids: Ids | None = Field(None, description="An id counts once. Taught with other content, it is replaced.")


class Unlearning(Body):
    model_config = examples({"model": "spam", "ids": ["c-17"]})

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


class Learned(BaseModel):
    model: str
    revision: int
    learned: int
    new_classes: list[Label]
    replaced: int | None = Field(None, description="With ids: how many of those learned replaced an example.")
    unchanged: int | None = Field(None, description="With ids: how many the model held already.")
    erased_ids: list[str] | None = Field(None, description="Ids that were erased, and so were passed over.")
    ids: list[str] | None = Field(None, description="For mail taught without ids: each message's own.")
    verdicts: list[str] | None = Field(None, description="For mail: each message's verdict after the lesson.")
    warnings: list[str] | None = None


class Unlearned(BaseModel):
    model: str
    revision: int
    unlearned: int
    unknown_ids: list[str]


class Erasing(Body):
    model_config = examples({"ids": ["c-17"]})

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


class Example(BaseModel):
    id: str
    label: Label
    weight: float
    revision: int
    features: dict[str, float]
    versions: list[int]


@router.post("/partial_fit", response_model=Learned, openapi_extra=_TEACH)
async def partial_fit(body: Teaching, request: Request) -> Response:
    """Learn examples. The answer comes once they are on disk."""
    return await _teach(body, request, classes=body.classes or ())


@router.post("/unlearn", response_model=Unlearned, openapi_extra=_TEACH)
async def unlearn(body: Unlearning, request: Request) -> Response:
    """Leave the model as if it had never seen these examples."""
    return await _teach(body, request, unlearn=True)


@router.get("/models/{name}/examples/{id:path}", response_model=Example, openapi_extra=needs("teach"))
async def look_up_example(name: str, id: str, request: Request) -> Response:
    """What the live model learned under an id."""
    shared = context(request)
    return Json(await shared.async_service.call(shared.service.models.example, name, id))


@router.post("/models/{name}/erase", response_model=Erased)
async def erase(name: str, body: Erasing, request: Request) -> Response:
    """Unlearn ids, remove every trace of their examples from the store, and refuse the ids from now on."""
    shared = context(request)
    return Json(await shared.async_service.call(shared.service.erase, name, body.ids, body.delete_versions))


async def _teach(body: Teaching | Unlearning, request: Request, **more: Any) -> Response:
    shared = context(request)
    name = shared.config.default_model if body.model is None else body.model
    model = (await shared.async_service.target(name)).model
    inputs = (
        []
        if isinstance(body, Unlearning) and body.ids is not None
        else as_batch(body.inputs, model.spec.input)
    )
    labels = body.labels or []
    if carries_message(request):
        labels = [convert(label, model.counts.labels) for label in labels]  # from a query, where all is text
    answer = await shared.async_service.teach(
        Lesson(name, inputs, labels, body.weights, body.ids, retry=_retry(request), **more)
    )
    shared.metrics.count("lessons", name)
    return Json(answer)


def _retry(request: Request) -> IdempotencyKey | None:
    key, scope = header(request, b"idempotency-key"), request.scope
    if len(key) > limits.NAME_CHARACTERS:
        raise Invalid(f"an Idempotency-Key can be {limits.NAME_CHARACTERS} characters long")
    route = scope["route"].path.encode()
    return (
        IdempotencyKey.of(key, b"\n".join([route, scope["query_string"], scope["bayeskeep.body"]]))
        if key
        else None
    )
