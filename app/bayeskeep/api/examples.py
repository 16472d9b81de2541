"""Routes that show and export the examples which a model keeps."""

from datetime import UTC, datetime
from functools import partial
from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from bayeskeep import answers, limits
from bayeskeep.api.bodies import EXAMPLE_MODEL, Body, Cursor, Inputs, ModelName, Tenant, as_batch, examples
from bayeskeep.api.context import context
from bayeskeep.api.responses import Json, Streamed
from bayeskeep.api.route import needs, new_router
from bayeskeep.datasets.exporting import Format, exported
from bayeskeep.features.inputs import width_of
from bayeskeep.service.examples import listing

router = new_router("Examples")
_MEDIA = {"jsonl": "application/x-ndjson", "csv": "text/csv"}


class Listing(BaseModel):
    model_config = ConfigDict(extra="forbid")

    label: str | None = Field(None, description="With `order=unsure`, the class that the model predicts.")
    q: str = Field(
        "",
        max_length=limits.QUERY_CHARACTERS,
        description="Words, or parts of words, that the input must all have.",
    )
    order: listing.Order = Field(
        "newest",
        description="`suspect` puts the likeliest wrong labels first. `unsure` lists the examples that wait "
        "for a label, the most useful first.",
    )
    predicted: str | None = Field(
        None,
        description="Only examples for which the model, without them, answers this. It implies `suspect`.",
    )
    state: listing.State = Field(
        "learned",
        description="`unlearned` lists the inputs that the store has only for versions or for undoing.",
    )
    answered: str | None = Field(
        None, description="Only examples for which the model answered this just before it learned them."
    )
    before: datetime | None = Field(None, description="Only examples from before this time.")
    unkept: bool = Field(False, description="By age, also list the ids whose inputs are not kept.")
    tenant: Tenant = None
    limit: int = Field(100, ge=1, le=limits.PAGE)
    cursor: Cursor = None


class Exporting(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Format = "jsonl"
    label: str | None = None
    q: str = Field(
        "",
        max_length=limits.QUERY_CHARACTERS,
        description="Words, or parts of words, that the input must all have.",
    )
    tenant: Tenant = None


class Likeness(Body):
    model_config = examples({"model": EXAMPLE_MODEL, "inputs": ["My card has not arrived"], "top": 5})

    model: ModelName = None
    inputs: Inputs
    tenant: Tenant = None
    top: int = Field(10, ge=1, le=limits.PAGE)


class Claiming(Body):
    model_config = examples({"holder": "the first tab", "limit": 20})
    holder: str = Field(
        min_length=1, max_length=limits.NAME_CHARACTERS, description="Any name for who labels."
    )
    limit: int = Field(20, ge=0, le=limits.PAGE, description="With 0, the holder gives back what it has.")
    ids: list[str] | None = Field(None, max_length=limits.PAGE, description="Claim only from among these.")
    tenant: Tenant = None


_TEACH = needs("teach", "path")


@router.get("/models/{name}/examples", response_model=answers.ExamplePage, openapi_extra=_TEACH)
async def list_examples(name: str, request: Request, asked: Annotated[Listing, Query()]) -> Response:
    """A page of the kept examples."""
    shared, before = (
        context(request),
        asked.before and asked.before.replace(tzinfo=asked.before.tzinfo or UTC),
    )
    query = listing.Query(
        words=asked.q,
        before=int(before.timestamp()) if before else None,
        **asked.model_dump(exclude={"q", "before", "limit", "cursor"}),
    )
    await shared.async_service.target(name)
    page = partial(shared.service.examples.page, name, query, asked.limit, asked.cursor)
    run = shared.async_service.call if query.is_quick else shared.async_service.in_thread
    return await run(lambda: Json(page()))


@router.post("/models/{name}/claim", response_model=answers.ExamplePage, openapi_extra=_TEACH)
async def claim_examples(name: str, body: Claiming, request: Request) -> Response:
    """The inputs that are most useful to label. For five minutes, no other holder is handed the same."""
    shared = context(request)
    await shared.async_service.target(name)
    claim = partial(shared.service.examples.claim, name, body.holder, body.limit, body.tenant, body.ids)
    return await shared.async_service.in_thread(lambda: Json(claim()))


@router.get(
    "/models/{name}/examples/{id:path}",
    operation_id="look_up_example_by_path",
    response_model=answers.Example,
    openapi_extra=_TEACH,
)
@router.get("/models/{name}/example", response_model=answers.Example, openapi_extra=_TEACH)
async def look_up_example(name: str, id: str, request: Request, tenant: Tenant = None) -> Response:
    """What the live model learned under an id. In the query any id is safe, even `..`."""
    shared = context(request)
    return Json(await shared.async_service.call(shared.service.examples.one, name, id, tenant))


@router.get(
    "/models/{name}/export",
    response_class=Response,
    responses={200: {"content": {media: {} for media in _MEDIA.values()}}},
    openapi_extra=needs("admin", "path"),
)
async def export_examples(name: str, request: Request, asked: Annotated[Exporting, Query()]) -> Response:
    """The kept examples, the oldest first, as a file to train on."""
    shared = context(request)

    def start() -> Response:
        live = shared.service.live(name, asked.tenant)
        examples, model = shared.service.examples.each(live, asked.label, asked.q), live.model
        with model.lock:
            columns, width = list(model.counts.columns), width_of(model.counts.columns) or 0
        if model.spec.input == "numbers":
            columns = [f"x{place}" for place in range(1, width + 1)]
        return Streamed(
            exported(examples, model.spec, columns, asked.format),
            _MEDIA[asked.format],
            {"Content-Disposition": f'attachment; filename="{name}-examples.{asked.format}"'},
        )

    return await shared.async_service.in_thread(start, lane=name)


@router.post("/similar", response_model=answers.Similar, openapi_extra=needs("teach", "body"))
async def similar(body: Likeness, request: Request) -> Response:
    """For each input, the kept examples that are most like it."""
    shared = context(request)
    target = await shared.async_service.target(body.model or "")
    inputs = as_batch(body.inputs, target.model.spec.input)
    return await shared.async_service.in_thread(
        lambda: Json(shared.service.similar(target.name, inputs, body.top, body.tenant))
    )
