"""Routes that create, describe, adjust and delete models."""

from typing import Annotated, Any

from fastapi import Query, Request, Response
from pydantic import BaseModel, Field

from bayeskeep.api.answers import Json
from bayeskeep.api.bodies import Body, Labels, examples
from bayeskeep.api.context import context
from bayeskeep.api.route import needs, new_router
from bayeskeep.model.calibration import Calibration
from bayeskeep.model.top_features import top_features
from bayeskeep.model.verdicts import Thresholds
from bayeskeep.service.records import NAME, Policy
from bayeskeep.spec import Column, Input, Kind, Label, Settings, Vectorizer, resolve

router = new_router("Models")


class NewModel(Body):
    model_config = examples(
        {"name": "tickets", "input": "text"},
        {"name": "counts", "input": "numbers", "kind": "multinomial", "settings": {"alpha": 0.5}},
    )

    name: str = Field(json_schema_extra={"pattern": NAME})
    input: Input
    kind: Kind | None = Field(
        None, description="A named kind is the textbook one. Leave it out for the best default."
    )
    vectorizer: Vectorizer | None = Field(
        None, description='"standard", "classic", or an object with options.'
    )
    settings: Settings | None = None
    columns: dict[str, Column] | None = Field(
        None, description="A table's columns. Others are inferred when taught."
    )
    classes: Labels | None = None


class PolicyChange(Body):
    model_config = examples({"closed_classes": True})

    learning: bool | None = None
    closed_classes: bool | None = None
    max_features: int | None = None
    verdicts: Thresholds | None = None


class Renaming(Body):
    model_config = examples({"old": "spam", "new": "junk"})

    old: Label
    new: Label = Field(description="If this is a class already, the two are merged.")


class Confusion(BaseModel):
    label: Label
    predicted: Label
    count: int


class Record(BaseModel):
    scored: int
    right: int
    accuracy: float | None
    confusion: list[Confusion]


class Quality(BaseModel):
    all_time: Record
    recent: Record
    history: list[dict[str, int]] = Field(
        description="`scored` and `right` for stretches of equal length, oldest first."
    )


class ModelInfo(Policy):
    name: str
    kind: Kind
    input: Input
    vectorizer: Vectorizer | None
    settings: Settings
    calibrated: bool
    calibration: Calibration | None
    columns: dict[str, Column]
    width: int | None = Field(description="How many numbers a row has.")
    classes: list[Label]
    class_examples: list[int]
    examples: int
    features: int
    evicted_features: int = Field(description="Once it is above 0, the counts are no longer exact.")
    bytes: int
    revision: int
    activated_revision: int
    lessons: int = Field(description="How many lessons the live model has had on top of its training.")
    live_version: int | None = Field(description="The version that equals the live model, if one does.")
    versions: list[int]
    aliases: dict[str, int]
    quality: Quality = Field(description="From scoring each example before it was learned.")
    warnings: list[str]


class ModelList(BaseModel):
    models: list[ModelInfo]


class Telling(BaseModel):
    feature: str
    column: str | None
    weight: float


class ClassFeatures(BaseModel):
    label: Label
    features: list[Telling]


class TellingFeatures(BaseModel):
    model: str
    classes: list[ClassFeatures]


async def described(request: Request, name: str, status: int = 200, **more: Any) -> Response:
    shared = context(request)
    return Json(await shared.async_service.call(shared.service.describe, name) | more, status)


@router.get("/models", response_model=ModelList, openapi_extra=needs("read"))
async def list_models(request: Request) -> Response:
    shared = context(request)
    return Json({"models": await shared.async_service.call(shared.service.describe_all)})


@router.post("/models", status_code=201, response_model=ModelInfo)
async def create_model(body: NewModel, request: Request) -> Response:
    """Create an empty model, to be taught with `/partial_fit`."""
    shared, spec = (
        context(request),
        resolve(body.input, body.kind, body.vectorizer, body.settings, body.columns),
    )
    await shared.async_service.call(shared.service.models.create, body.name, spec, body.classes or ())
    return await described(request, body.name, 201)


@router.get("/models/{name}", response_model=ModelInfo, openapi_extra=needs("read"))
async def show_model(name: str, request: Request) -> Response:
    return await described(request, name)


@router.patch("/models/{name}", response_model=ModelInfo)
async def change_policy(name: str, body: PolicyChange, request: Request) -> Response:
    """Switch learning, close the classes, or set the feature limit or the verdicts' thresholds."""
    shared = context(request)
    changes = {key: value for key, value in body.model_dump(exclude_unset=True).items() if value is not None}
    await shared.async_service.call(shared.service.models.set_policy, name, changes)
    return await described(request, name)


@router.delete("/models/{name}", status_code=204)
async def delete_model(name: str, request: Request) -> Response:
    """Delete a model with its versions and its ledger."""
    shared = context(request)
    await shared.async_service.call(shared.service.models.delete, name)
    return Response(status_code=204)


@router.post("/models/{name}/rename_class", response_model=ModelInfo)
async def rename_class(name: str, body: Renaming, request: Request) -> Response:
    """Rename a class of the live model, or merge it into another."""
    shared = context(request)
    await shared.async_service.call(shared.service.models.rename_class, name, body.old, body.new)
    return await described(request, name)


@router.get("/models/{name}/features", response_model=TellingFeatures, openapi_extra=needs("read"))
async def show_features(
    name: str, request: Request, top: Annotated[int, Query(ge=1, le=200)] = 10, version: str | None = None
) -> Response:
    """The features that most set each class apart."""
    async_service = context(request).async_service
    target = await async_service.target(name, version)
    return await async_service.crunch(
        lambda: Json({"model": name, "classes": top_features(target.model, top)})
    )
