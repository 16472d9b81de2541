"""Routes that create, describe, adjust and delete models."""

from typing import Annotated, Any

from fastapi import Query, Request, Response
from pydantic import BaseModel, Field

from bayeskeep import limits
from bayeskeep.api.answers import Error, Json
from bayeskeep.api.bodies import EXAMPLE_MODEL, Body, Labels, Revision, ShownLabel, examples
from bayeskeep.api.context import context
from bayeskeep.api.route import needs, new_router
from bayeskeep.model.calibration import Calibration
from bayeskeep.model.top_features import top_features
from bayeskeep.model.verdicts import Expectation, Thresholds
from bayeskeep.service.records import NAME, Policy
from bayeskeep.spec import (
    CellReading,
    Column,
    Encoder,
    Input,
    Kind,
    Label,
    Meaning,
    Mix,
    Settings,
    Tagging,
    TagMeaning,
    Vectorizer,
    resolve,
)
from bayeskeep.spec.reading import Headings

router = new_router("Models")


class SpecParts(Body):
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
    encoder: str | None = Field(
        None, max_length=limits.NAME_CHARACTERS, description="The name given to `bayeskeep encoders add`."
    )

    def named(self) -> dict[str, Any]:
        """Just what the caller gave, as plain data."""
        named = self.model_dump(mode="json", include=set(SpecParts.model_fields), exclude_unset=True)
        if self.vectorizer:
            named["vectorizer"] = {"name": self.vectorizer.family} | named["vectorizer"]
        return named


class NewModel(SpecParts):
    model_config = examples({"name": EXAMPLE_MODEL, "input": "text", "keep_examples": True})

    name: str = Field(json_schema_extra={"pattern": NAME})
    input: Input
    classes: Labels | None = None
    multilabel: bool = Field(False, description="Each example has a list of tags, in place of one label.")
    keep_examples: bool | None = Field(None, description="By default true, except for mail.")


class PolicyChange(Body):
    model_config = examples({"closed_classes": True})

    learning: bool | None = None
    closed_classes: bool | None = None
    max_features: int | None = None
    verdicts: Thresholds | None = None
    keep_examples: bool | None = Field(None, description="Switching it off deletes the inputs that are kept.")
    forget_after_days: float | None = Field(None, description="`null` switches forgetting off.")


class Dropping(Body):
    model_config = examples({"label": "obsolete"})

    label: Label


class Renaming(Body):
    model_config = examples({"old": "access", "new": "login"})

    old: Label
    new: Label = Field(description="If this is a class already, the two are merged.")


class Confusion(BaseModel):
    label: ShownLabel
    predicted: ShownLabel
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
    encoder: Encoder | None = None
    meaning: Meaning | TagMeaning | None = None
    calibrated: bool
    multilabel: bool
    calibration: Calibration | None
    columns: dict[str, Column]
    width: int | None = Field(description="How many numbers a row has.")
    headings: Headings | None = Field(description="The columns of the file that it was trained on.")
    classes: list[Label]
    class_examples: list[int]
    examples: int
    kept_examples: int = Field(description="How many of the examples have their inputs in the store.")
    waiting_examples: int = Field(description="Inputs that wait for a label, and are not learned.")
    tuned_on: int = Field(description="How many examples the model had when it was last tuned.")
    outgrown: bool = Field(description="It has twice as many now, so a rebuild is likely to improve it.")
    features: int
    evicted_features: int = Field(description="Once it is above 0, the counts are no longer exact.")
    bytes: int
    revision: int
    activated_revision: int
    lessons: int = Field(description="How many lessons the live model has had on top of its training.")
    live_version: int | None = Field(description="The version that equals the live model, if one does.")
    based_on_version: int | None = Field(description="The version that last went live, if one has.")
    versions: list[int]
    aliases: dict[str, int]
    threshold: Expectation | None = Field(description="For a model that gives verdicts.")
    quality: Quality = Field(description="From scoring each example before it was learned.")
    warnings: list[str]
    cells: CellReading = "exact"
    main_column: str | None = None
    mix: Mix | None = None
    tagging: Tagging | None = None


class DamagedModel(Error):
    name: str


class ModelList(BaseModel):
    models: list[ModelInfo]
    damaged: list[DamagedModel] | None = Field(None, description="Any models that are out of service.")


class EncoderList(BaseModel):
    encoders: list[Encoder]


class TopFeature(BaseModel):
    feature: str
    column: str | None
    weight: float


class ClassFeatures(BaseModel):
    label: Label
    features: list[TopFeature]


class TopFeatures(BaseModel):
    model: str
    classes: list[ClassFeatures]


async def described(request: Request, name: str, status: int = 200, **more: Any) -> Response:
    shared = context(request)
    return Json(await shared.async_service.call(shared.service.describe, name) | more, status)


@router.get("/models", response_model=ModelList, openapi_extra=needs("read"))
async def list_models(request: Request) -> Response:
    shared = context(request)
    models = await shared.async_service.call(shared.service.describe_all)
    damaged = shared.service.damaged()
    return Json({"models": models} | ({"damaged": damaged} if damaged else {}))


@router.get("/encoders", response_model=EncoderList, openapi_extra=needs("read"))
async def list_encoders(request: Request) -> Response:
    """Those that a new or rebuilt model can name. Only the command line adds one."""
    shared = context(request)
    found = await shared.async_service.call(shared.service.encoders.all)
    return Json({"encoders": [encoder.model_dump() for encoder in found]})


@router.post("/models", status_code=201, response_model=ModelInfo)
async def create_model(body: NewModel, request: Request) -> Response:
    """Create an empty model, to be taught with `/partial_fit`."""
    shared, spec = (
        context(request),
        resolve(
            body.input, body.kind, body.vectorizer, body.settings, body.columns, multilabel=body.multilabel
        ),
    )
    if body.encoder is not None:
        spec = spec.with_encoder(await shared.async_service.call(shared.service.encoders.named, body.encoder))
    await shared.async_service.call(
        shared.service.models.create, body.name, spec, body.classes or (), body.named(), body.keep_examples
    )
    return await described(request, body.name, 201)


@router.get("/models/{name}", response_model=ModelInfo, openapi_extra=needs("read"))
async def show_model(name: str, request: Request) -> Response:
    return await described(request, name)


@router.patch("/models/{name}", response_model=ModelInfo)
async def change_policy(name: str, body: PolicyChange, request: Request) -> Response:
    """Switch learning, close the classes, keep or forget examples, or set limits and thresholds."""
    shared = context(request)
    given = body.model_dump(exclude_unset=True)
    changes = {key: value for key, value in given.items() if value is not None or key == "forget_after_days"}
    await shared.async_service.call(shared.service.models.set_policy, name, changes)
    return await described(request, name)


@router.delete("/models/{name}", status_code=204)
async def delete_model(name: str, request: Request, activated_revision: Revision | None = None) -> Response:
    """Delete a model with its versions and ledger. With `activated_revision`, only if it still has that."""
    shared = context(request)
    await shared.async_service.call(shared.service.models.delete, name, activated_revision)
    return Response(status_code=204)


@router.post("/models/{name}/rename_class", response_model=ModelInfo)
async def rename_class(name: str, body: Renaming, request: Request) -> Response:
    """Rename a class of the live model, or merge it into another."""
    shared = context(request)
    await shared.async_service.call(shared.service.models.rename_class, name, body.old, body.new)
    return await described(request, name)


@router.post("/models/{name}/drop_class", response_model=ModelInfo)
async def drop_class(name: str, body: Dropping, request: Request) -> Response:
    """Remove a class from the live model, with all its examples."""
    shared = context(request)
    await shared.async_service.call(shared.service.models.drop_class, name, body.label)
    return await described(request, name)


@router.get("/models/{name}/features", response_model=TopFeatures, openapi_extra=needs("read"))
async def show_features(
    name: str, request: Request, top: Annotated[int, Query(ge=1, le=200)] = 10, version: str | None = None
) -> Response:
    """The features that most set each class apart."""
    async_service = context(request).async_service
    target = await async_service.target(name, version)
    return await async_service.crunch(
        lambda: Json({"model": name, "classes": top_features(target.model, top)})
    )
