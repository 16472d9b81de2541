"""Routes that take data sets: to preview them, train on them, or evaluate with them."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import Query, Request, Response
from pydantic import BaseModel, Field

from bayeskeep import limits
from bayeskeep.api.answers import Json
from bayeskeep.api.bodies import Inputs, Labels, Revision, VersionName, as_batch, examples
from bayeskeep.api.context import context
from bayeskeep.api.jobs import Job, start
from bayeskeep.api.route import needs, new_router
from bayeskeep.api.uploads import FILE_BODY, Reading
from bayeskeep.api.versions import Carrying
from bayeskeep.datasets import Example, open_source
from bayeskeep.errors import Invalid
from bayeskeep.model.labels import check_labels
from bayeskeep.service.evaluating import compare
from bayeskeep.service.records import NOTE_CHARACTERS, Carry, check_name
from bayeskeep.service.service import Target
from bayeskeep.service.training import Publishing, reading_for
from bayeskeep.service.uploaded import Upload
from bayeskeep.spec import Kind
from bayeskeep.training.preview import preview
from bayeskeep.training.recipe import Recipe
from bayeskeep.training.stream import options_for

router = new_router("Data")
_VERSIONS = "Numbers, aliases or `live`, to compare side by side."


class Training(Reading):
    mode: Literal["retrain", "add"] = Field(
        description="`retrain` makes a new version from this file alone. `add` teaches it to the live model."
    )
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
    activate: bool = True
    keep_lessons: bool = False
    keep_lessons_after: Revision | None = None
    keep_examples: bool | None = None
    note: str = Field("", max_length=NOTE_CHARACTERS)


class Comparing(Reading):
    versions: list[str] = Field(["live"], min_length=1, max_length=limits.COMPARED, description=_VERSIONS)
    keep_lessons: bool = Field(False, description="Score each version as it would go live with the lessons.")
    keep_lessons_after: Revision | None = None


class Evaluating(Carrying):
    model_config = examples(
        {"inputs": ["Claim your prize", "See you at six"], "labels": ["spam", "ham"], "versions": ["live", 1]}
    )

    inputs: Inputs
    labels: Labels
    versions: list[VersionName] = Field(
        ["live"], min_length=1, max_length=limits.COMPARED, description=_VERSIONS
    )


class Report(BaseModel):
    version: int | None
    revision: int
    accuracy: float
    examples: int
    right: int
    macro_f1: float
    calibration_error: float
    per_class: dict[str, dict[str, float]] = Field(description="`precision`, `recall`, `f1` and `support`.")
    confusion: list[dict[str, Any]]
    reliability: list[dict[str, float]]
    mistakes: list[dict[str, Any]] = Field(description="The most confident ones.")


class Comparison(Report):
    model: str
    results: list[Report] = Field(description="One for each version. The first is repeated beside this list.")
    warnings: list[str]


class Preview(BaseModel):
    columns: list[str]
    rows: list[list[str]]
    input: str | None
    text_column: str | None
    label_column: str | None
    notes: list[str]
    problem: str | None = Field(
        description="What must be chosen or mended before the file can be trained on."
    )


@router.post("/preview", response_model=Preview, openapi_extra=FILE_BODY)
async def preview_file(request: Request, reading: Annotated[Reading, Query()]) -> Response:
    """How a data file would be read. Nothing is kept."""
    file = await reading.receive(request)
    return await context(request).async_service.crunch(lambda: Json(preview(file, reading.options())))


@router.post("/models/{name}/train", status_code=202, response_model=Job, openapi_extra=FILE_BODY)
async def train(name: str, request: Request, asked: Annotated[Training, Query()]) -> Response:
    """Train on a data file in the background. If it fails, nothing changes."""
    check_name(name)
    shared, recipe, options = context(request), Recipe.from_flags(dict(asked)), asked.options()
    carry = Carry.asked(asked.keep_lessons, asked.keep_lessons_after)
    how = Publishing(asked.note or f"Trained on {asked.filename}", asked.activate, carry, asked.keep_examples)
    if asked.mode == "add":
        if replace(recipe, seed=None) != Recipe() or how._replace(note="") != Publishing():
            raise Invalid(
                "mode=add teaches the live model as it is, so it takes no kind, settings or test size"
            )
        options = options_for((await shared.async_service.target(name)).model, options)
    else:
        options = await shared.async_service.call(reading_for, shared.service, name, recipe, options)
    upload = Upload(name, await asked.receive(request), options)
    work = upload.add if asked.mode == "add" else partial(upload.retrain, recipe=recipe, how=how)
    return await start(request, name, asked.mode, work)


@router.post("/models/{name}/evaluate", response_model=Comparison, openapi_extra=needs("read"))
async def evaluate(name: str, body: Evaluating, request: Request) -> Response:
    """Score labelled examples against the live model and any versions, without learning them."""
    targets = await _targets(request, name, body.versions, body.carry)
    inputs = as_batch(body.inputs, targets[0].model.spec.input)
    if len(inputs) != len(body.labels):
        raise Invalid(
            f"there are {len(inputs)} inputs but {len(body.labels)} labels: send one for each input"
        )
    check_labels(body.labels, targets[0].model.counts.labels)
    rows = (
        Example(input, label, None, f"inputs[{i}]")
        for i, (input, label) in enumerate(zip(inputs, body.labels, strict=True))
    )
    return await context(request).async_service.crunch(lambda: Json(compare(targets, rows)))


@router.post(
    "/models/{name}/evaluate_file", response_model=Comparison, openapi_extra=needs("read") | FILE_BODY
)
async def evaluate_file(name: str, request: Request, asked: Annotated[Comparing, Query()]) -> Response:
    """The same with a labelled data file."""
    carry = Carry.asked(asked.keep_lessons, asked.keep_lessons_after)
    targets, file = await _targets(request, name, asked.versions, carry), await asked.receive(request)

    def work() -> Response:
        source = open_source([file], options_for(targets[0].model, asked.options()))
        return Json(compare(targets, source.examples()))

    return await context(request).async_service.crunch(work)


async def _targets(request: Request, name: str, versions: list[Any], carry: Carry | None) -> list[Target]:
    shared = context(request)
    await shared.async_service.target(name)
    return [await shared.async_service.call(shared.service.candidate, name, each, carry) for each in versions]
