"""Routes that take data sets: to preview them, train on them, or evaluate with them."""

import os
from dataclasses import asdict, replace
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import Query, Request, Response
from pydantic import BaseModel, Field

from bayeskeep import answers, limits
from bayeskeep.api.bodies import (
    Body,
    Ids,
    Inputs,
    KeepLessons,
    Labels,
    Tenant,
    VersionName,
    as_batch,
    examples,
    for_inputs,
)
from bayeskeep.api.context import caller, context
from bayeskeep.api.jobs import start
from bayeskeep.api.responses import Json
from bayeskeep.api.route import needs, new_router
from bayeskeep.api.uploads import FILE_BODY, Reading
from bayeskeep.datasets import Example, ReadOptions
from bayeskeep.errors import Invalid
from bayeskeep.model.labels import check_labels, taught_as
from bayeskeep.service.examples import adding
from bayeskeep.service.records import NAME, NOTE_CHARACTERS, check_name
from bayeskeep.service.service import Service
from bayeskeep.service.versions.evaluating import Candidate, candidate, compare
from bayeskeep.service.versions.files import DataFiles
from bayeskeep.service.versions.training import Publishing, reading_for
from bayeskeep.spec import Kind
from bayeskeep.training.preview import preview
from bayeskeep.training.reading import options_for
from bayeskeep.training.recipe import Recipe

router = new_router("Data")
_VERSIONS = "Numbers, aliases or `live`, to compare side by side."


_LEARNED = "Also score the examples that the model has learned, which flatters it."


class ForTenant(Reading):
    tenant: Tenant = None


class Training(ForTenant):
    mode: Literal["retrain", "add"] = Field(
        description="`retrain` makes a new version from this file. `add` teaches it to the live model."
    )
    only_new: bool = Field(False, description="With `add`, a row never replaces the example that has its id.")
    kind: Kind | None = None
    vectorizer: Literal["classic", "standard"] | None = None
    ngram_range: list[int] = Field([], max_length=2)
    binary: bool | None = None
    stop_words: str | None = Field(None, description="`english`, or words with commas between them.")
    alpha: float | None = None
    fit_prior: bool | None = None
    binarize: float | None = None
    var_smoothing: float | None = None
    test_size: float | None = Field(
        None, gt=0, le=1e12, description="Hold out this share of rows, and report on them."
    )
    seed: int | None = Field(None, ge=0, lt=2**32)
    refit: bool = Field(False, description="After the report, learn the rows that were held out too.")
    encoder: str | None = Field(
        None, max_length=limits.NAME_CHARACTERS, description="One of the store's, or `none`."
    )
    like: str | None = Field(
        None, pattern=NAME, description="Use just that model's spec, so that they can be merged."
    )
    jobs: int = Field(1, ge=1, le=256, description="Count on this many cores, if the server has them.")
    cluster: str | None = Field(None, description="Only for a command that runs beside the store.")
    activate: bool = True
    force: bool = Field(
        False, description="Go live even with under half the classes or rows of the last file."
    )
    keep_lessons: bool = Field(True, description="Whether what was taught is kept.")
    keep_examples: bool | None = None
    note: str = Field("", max_length=NOTE_CHARACTERS)


class Previewing(Reading):
    model: str | None = Field(None, pattern=NAME, description="Read the file as this model would.")
    afresh: bool = Field(False, description="With `model`, read it as `mode=retrain` would.")
    labelled: bool = Field(True, description="False for a file of inputs that have no labels yet.")


class Comparing(ForTenant):
    versions: list[str] = Field(["live"], min_length=1, max_length=limits.COMPARED, description=_VERSIONS)
    keep_lessons: KeepLessons = None
    include_learned: bool = Field(False, description=_LEARNED)


class Evaluating(Body):
    model_config = examples(
        {"inputs": ["Refund me", "Log me in"], "labels": ["billing", "login"], "versions": ["live", "latest"]}
    )

    inputs: Inputs
    labels: Labels
    ids: Ids | None = Field(None, description="They come back with the mistakes.")
    versions: list[VersionName] = Field(
        ["live"], min_length=1, max_length=limits.COMPARED, description=_VERSIONS
    )
    keep_lessons: KeepLessons = None
    include_learned: bool = Field(False, description=_LEARNED)
    tenant: Tenant = None


class ColumnType(BaseModel):
    type: Literal["number", "date", "category", "text"]
    why: str


class Preview(BaseModel):
    columns: list[str]
    rows: list[list[str]]
    input: str | None
    text_column: str | None
    label_column: str | None
    uses: dict[str, str] = Field(
        description="Each column that is read, as `label`, `id`, `text`, `number`, `numbers` or `category`."
    )
    types: dict[str, ColumnType] = Field(description="Of each column of a table's input.")
    possible_types: dict[str, list[str]] = Field(description="What `column_type` can make of each column.")
    label_separator: str | None = Field(description="What is taken to stand between the tags in a label.")
    likely_label_separator: str | None = Field(
        description="A mark that may stand between tags, in labels that are each taken as one class."
    )
    sheets: list[str] = Field(description="A workbook's.")
    notes: list[str]
    warnings: list[str] = Field(description="About the labels of its first rows.")
    problem: str | None = Field(
        description="What must be chosen or mended before the file can be trained on."
    )
    code: str | None = Field(description="The problem's, as an error has it.")
    fields: dict[str, Any] = Field(
        description="The problem's. `options` are the parameters that would mend it."
    )


_ADMIN, _READ = needs("admin", "path") | FILE_BODY, needs("read", "path")


@router.post("/preview", response_model=Preview, openapi_extra=needs("read", "own") | FILE_BODY)
async def preview_file(request: Request, asked: Annotated[Previewing, Query()]) -> Response:
    """How a data file would be read. Nothing is kept."""
    shared, options = context(request), replace(asked.options(), labelled=asked.labelled)
    if asked.model is not None:
        caller(request).require(asked.model)
        if asked.afresh:
            options = await shared.async_service.call(
                reading_for, shared.service, asked.model, Recipe(), options
            )
        else:
            options = await _options(request, asked.model, asked, asked.labelled)
    file = await asked.receive(request)
    return await shared.async_service.in_thread(lambda: Json(preview(file, options)))


@router.post("/models/{name}/preview_add", response_model=answers.Rehearsal, openapi_extra=_ADMIN)
async def preview_add(name: str, request: Request, asked: Annotated[ForTenant, Query()]) -> Response:
    """What training with `mode=add` and `only_new` would change. Nothing is learned."""
    shared, options = context(request), await _options(request, name, asked)
    files = await _received(request, asked)
    return await shared.async_service.in_thread(
        lambda: Json(adding.rehearse(shared.service, name, files.open(options), asked.tenant))
    )


@router.post(
    "/models/{name}/examples_file",
    response_model=answers.Waiting,
    openapi_extra=needs("teach", "path") | FILE_BODY,
)
async def add_unlabelled_file(name: str, request: Request, asked: Annotated[ForTenant, Query()]) -> Response:
    """Keep a file's inputs until they are labelled. Those that the model has had are passed over."""
    shared, options = context(request), await _options(request, name, asked, labelled=False)
    files = await _received(request, asked)
    return await shared.async_service.in_thread(
        lambda: Json(adding.add_unlabelled(shared.service, name, files.open(options), asked.tenant))
    )


@router.get(
    "/models/{name}/read_options",
    response_model=dict[str, Any],
    openapi_extra=needs("read", "path", tenants=True),
)
async def read_options(name: str, request: Request, version: str | None = None) -> Response:
    """How to read a file as the model's training files were read, for a caller that sends its rows."""
    target, unset = await context(request).async_service.target(name, version), asdict(ReadOptions())
    options = asdict(options_for(target.model, ReadOptions()))
    return Json({option: value for option, value in options.items() if value != unset[option]})


@router.post("/models/{name}/train", status_code=202, response_model=answers.Job, openapi_extra=_ADMIN)
async def train(name: str, request: Request, asked: Annotated[Training, Query()]) -> Response:
    """Train on a data file in the background. If it fails or is cancelled, nothing changes."""
    check_name(name)
    if asked.mode == "add":
        options = await _options(request, name, asked)
        files = await _received(request, asked)
        work = partial(files.add, name=name, options=options, only_new=asked.only_new, tenant=asked.tenant)
        return await start(request, name, "add", work, asked.tenant)
    if asked.tenant is not None:
        raise Invalid("a tenant has no versions, so a file can only be added to it", options={"mode": "add"})
    if asked.like is not None:
        caller(request).require(asked.like)
    shared = context(request)
    recipe, options = await shared.async_service.call(_recipe, shared.service, name, asked)
    note, drops = asked.note or f"Trained on {asked.filename}", asked.encoder is not None
    how = Publishing(note, asked.activate, asked.keep_lessons, asked.keep_examples, drops, asked.force)
    files = await _received(request, asked)
    return await start(
        request, name, "retrain", partial(files.retrain, name=name, options=options, recipe=recipe, how=how)
    )


@router.post("/models/{name}/evaluate", response_model=answers.Comparison, openapi_extra=_READ)
async def evaluate(name: str, body: Evaluating, request: Request) -> Response:
    """Score labelled examples against the live model and any versions, each as it would go live."""
    found = await _candidates(request, name, body)
    model, shared = found[0].model, context(request)
    inputs = as_batch(body.inputs, model.spec.input)
    labels = taught_as(model.spec, for_inputs(body.labels, len(inputs), model.spec))
    for what, values in (("labels", labels), ("ids", body.ids)):
        if values is not None and len(values) != len(inputs):
            raise Invalid(f"there are {len(inputs)} inputs but {len(values)} {what}: send one for each input")
    check_labels(labels, model.counts.labels)
    rows = (
        Example(input, label, body.ids[i] if body.ids else None, f"inputs[{i}]")
        for i, (input, label) in enumerate(zip(inputs, labels, strict=True))
    )
    return await shared.async_service.in_thread(
        lambda: Json(compare(shared.service, name, found, rows, body.include_learned))
    )


@router.post(
    "/models/{name}/evaluate_file", response_model=answers.Comparison, openapi_extra=_READ | FILE_BODY
)
async def evaluate_file(name: str, request: Request, asked: Annotated[Comparing, Query()]) -> Response:
    """The same with a labelled data file."""
    shared, found = context(request), await _candidates(request, name, asked)
    files = await _received(request, asked)

    def work() -> Response:
        source = files.open(options_for(found[0].model, asked.options()))
        result = compare(shared.service, name, found, source.examples(), asked.include_learned)
        return Json(result | {"notes": [*source.notes, *result["notes"]]})

    return await shared.async_service.in_thread(work)


async def _received(request: Request, reading: Reading) -> DataFiles:
    """A command beside the store has its files read where they are."""
    return request.scope.get("bayeskeep.files") or DataFiles([await reading.receive(request)])


async def _options(request: Request, name: str, reading: Reading, labelled: bool = True) -> ReadOptions:
    model = (await context(request).async_service.target(name)).model
    return replace(options_for(model, reading.options()), labelled=labelled)


def _recipe(service: Service, name: str, asked: Training) -> tuple[Recipe, ReadOptions]:
    flags = dict(asked)
    if service.serves:
        if asked.cluster is not None:
            raise Invalid("only a command beside the store can count on a cluster")
        flags["jobs"] = min(asked.jobs, os.cpu_count() or 1)
    if asked.like is not None:
        like = service.live(asked.like).model
        return Recipe.from_flags(flags, spec=like.spec), options_for(like, asked.options())
    recipe = Recipe.from_flags(flags, encoder=service.encoders.named(asked.encoder))
    return recipe, reading_for(service, name, recipe, asked.options())


async def _candidates(request: Request, name: str, asked: Comparing | Evaluating) -> list[Candidate]:
    shared = context(request)
    await shared.async_service.target(name)
    return await shared.async_service.in_thread(
        lambda: [
            candidate(shared.service, name, each, asked.keep_lessons, asked.tenant) for each in asked.versions
        ]
    )
