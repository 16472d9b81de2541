"""Routes that show and export the examples which a model keeps."""

from functools import partial
from typing import Annotated, Any

from fastapi import Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from bayeskeep import limits
from bayeskeep.api.answers import Json, Streamed
from bayeskeep.api.bodies import (
    EXAMPLE_MODEL,
    Body,
    Inputs,
    ModelName,
    ShownLabel,
    Tenant,
    as_batch,
    examples,
)
from bayeskeep.api.context import context
from bayeskeep.api.route import needs, new_router
from bayeskeep.datasets.exporting import Format, exported
from bayeskeep.features.inputs import width_of
from bayeskeep.service import examples as kept

router = new_router("Examples")
_MEDIA = {"jsonl": "application/x-ndjson", "csv": "text/csv"}


class Listing(BaseModel):
    model_config = ConfigDict(extra="forbid")

    label: str | None = Field(None, description="With `order=unsure`, the class that the model predicts.")
    q: str = Field("", max_length=limits.QUERY_CHARACTERS, description="Words that the input must all have.")
    order: kept.Order = Field(
        "newest",
        description="`suspect` puts the likeliest wrong labels first. `unsure` lists the examples that wait "
        "for a label, the most useful first.",
    )
    predicted: str | None = Field(
        None,
        description="Only examples for which the model, without them, answers this. It implies `suspect`.",
    )
    unkept: bool = Field(False, description="By age, also list the ids whose inputs are not kept.")
    tenant: Tenant = None
    limit: int = Field(100, ge=1, le=limits.PAGE)
    cursor: str | None = Field(None, description="The `next` of the page before.")


class Exporting(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Format = "jsonl"
    label: str | None = None
    q: str = Field("", max_length=limits.QUERY_CHARACTERS, description="Words that the input must all have.")
    tenant: Tenant = None


class Likeness(Body):
    model_config = examples({"model": EXAMPLE_MODEL, "inputs": ["My card has not arrived"], "top": 5})

    model: ModelName = None
    inputs: Inputs
    tenant: Tenant = None
    top: int = Field(10, ge=1, le=limits.PAGE)


class Example(BaseModel):
    id: str
    generated_id: bool = Field(
        description="Whether Bayeskeep made the id, for an example that came without one."
    )
    input: Any = Field(description="`null` if it is not kept.")
    label: ShownLabel | None = Field(description="`null` while it waits for one.")
    weight: float
    amount: int = Field(description="How many times over it was learned.")
    correction: bool
    time: str
    revision: int = Field(description="Of the lesson; 0 for a row of a training file.")


class ListedExample(Example):
    predicted: ShownLabel | None = Field(
        None, description="With `suspect`, the answer of the model without it."
    )
    confidence: float | None = None


class ExamplePage(BaseModel):
    model: str
    revision: int
    examples: list[ListedExample]
    next: str | None
    total: int
    warnings: list[str] | None = None


class LearnedExample(Example):
    features: dict[str, float]
    versions: list[int]


class SimilarExample(Example):
    similarity: float = Field(description="Above 0, and up to 1.")


class Similar(BaseModel):
    model: str
    revision: int
    similar: list[list[SimilarExample]]


@router.get("/models/{name}/examples", response_model=ExamplePage, openapi_extra=needs("teach"))
async def list_examples(name: str, request: Request, asked: Annotated[Listing, Query()]) -> Response:
    """A page of the live model's kept examples."""
    shared, query = (
        context(request),
        kept.Query(asked.label, asked.q, asked.order, asked.predicted, asked.unkept, asked.tenant),
    )
    await shared.async_service.target(name)
    page = partial(shared.service.examples.page, name, query, asked.limit, asked.cursor)
    if query.is_ranked:
        return await shared.async_service.crunch(lambda: Json(page()))
    return await shared.async_service.call(lambda: Json(page()))


@router.get("/models/{name}/examples/{id:path}", response_model=LearnedExample, openapi_extra=needs("teach"))
async def look_up_example(name: str, id: str, request: Request, tenant: Tenant = None) -> Response:
    """What the live model learned under an id."""
    shared = context(request)
    return Json(await shared.async_service.call(shared.service.examples.one, name, id, tenant))


@router.get(
    "/models/{name}/export",
    response_class=Response,
    responses={200: {"content": {media: {} for media in _MEDIA.values()}}},
)
async def export_examples(name: str, request: Request, asked: Annotated[Exporting, Query()]) -> Response:
    """The kept examples, the oldest first, as a file to train on."""
    shared = context(request)

    def start() -> Response:
        examples, model = (
            shared.service.examples.each(name, asked.label, asked.q, asked.tenant),
            shared.service.target(name, None, asked.tenant).model,
        )
        with model.lock:
            columns, width = list(model.counts.columns), width_of(model.counts.columns) or 0
        if model.spec.input == "numbers":
            columns = [f"x{place}" for place in range(1, width + 1)]
        return Streamed(
            exported(examples, model.spec.input, columns, asked.format),
            _MEDIA[asked.format],
            {"Content-Disposition": f'attachment; filename="{name}-examples.{asked.format}"'},
        )

    return await shared.async_service.call(start)


@router.post("/similar", response_model=Similar, openapi_extra=needs("teach"))
async def similar(body: Likeness, request: Request) -> Response:
    """For each input, the kept examples that are most like it."""
    shared = context(request)
    target = await shared.async_service.target(
        shared.config.default_model if body.model is None else body.model
    )
    inputs = as_batch(body.inputs, target.model.spec.input)
    return await shared.async_service.crunch(
        lambda: Json(shared.service.examples.similar(target.name, inputs, body.top, body.tenant))
    )
