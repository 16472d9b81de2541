"""Routes that take data sets: to preview them, train on them, or evaluate with them."""

from dataclasses import asdict, replace
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import Query, Request, Response
from pydantic import BaseModel, Field

from bayeskeep import limits
from bayeskeep.api.answers import Json
from bayeskeep.api.bodies import Ids, Inputs, Labels, Revision, VersionName, as_batch, examples, for_inputs
from bayeskeep.api.context import context
from bayeskeep.api.jobs import Job, start
from bayeskeep.api.route import needs, new_router
from bayeskeep.api.uploads import FILE_BODY, Reading
from bayeskeep.api.versions import Carrying
from bayeskeep.datasets import Example, ReadOptions, open_source
from bayeskeep.errors import Invalid
from bayeskeep.model.labels import check_labels, taught_as
from bayeskeep.service import adding
from bayeskeep.service.evaluating import compare
from bayeskeep.service.records import NAME, NOTE_CHARACTERS, Carry, check_name
from bayeskeep.service.service import Target
from bayeskeep.service.training import Publishing, reading_for
from bayeskeep.service.uploaded import Upload
from bayeskeep.spec import Kind, Label
from bayeskeep.training.preview import preview
from bayeskeep.training.reading import options_for
from bayeskeep.training.recipe import Recipe

router = new_router("Data")
_VERSIONS = "Numbers, aliases or `live`, to compare side by side."


class Training(Reading):
    mode: Literal["retrain", "add"] = Field(
        description="`retrain` makes a new version from this file alone. `add` teaches it to the live model."
    )
    only_new: bool = Field(
        False, description="With `add`, pass over the rows that the model has, so that a file counts once."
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


class Previewing(Reading):
    model: str | None = Field(None, pattern=NAME, description="Read the file as this model would.")
    afresh: bool = Field(False, description="With `model`, read it as `mode=retrain` would.")
    labelled: bool = Field(True, description="False for a file of inputs that have no labels yet.")


class Comparing(Reading):
    versions: list[str] = Field(["live"], min_length=1, max_length=limits.COMPARED, description=_VERSIONS)
    keep_lessons: bool = Field(False, description="Score each version as it would go live with the lessons.")
    keep_lessons_after: Revision | None = None


class Evaluating(Carrying):
    model_config = examples(
        {"inputs": ["Refund me", "Log me in"], "labels": ["billing", "login"], "versions": ["live", "latest"]}
    )

    inputs: Inputs
    labels: Labels
    ids: Ids | None = Field(None, description="They come back with the mistakes.")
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
    micro_f1: float
    calibration_error: float
    per_class: dict[str, dict[str, float]] = Field(description="`precision`, `recall`, `f1` and `support`.")
    confusion: list[dict[str, Any]]
    reliability: list[dict[str, float]]
    mistakes: list[dict[str, Any]] = Field(description="The most confident ones.")


class Comparison(Report):
    model: str
    results: list[Report] = Field(description="One for each version. The first is repeated beside this list.")
    warnings: list[str]
    notes: list[str] | None = Field(None, description="How a file was read.")


class Preview(BaseModel):
    columns: list[str]
    rows: list[list[str]]
    input: str | None
    text_column: str | None
    label_column: str | None
    uses: dict[str, str] = Field(
        description="Each column that is read, as `label`, `id`, `text`, `number`, `numbers` or `category`."
    )
    sheets: list[str] = Field(description="A workbook's.")
    notes: list[str]
    warnings: list[str] = Field(description="About the labels of its first rows.")
    problem: str | None = Field(
        description="What must be chosen or mended before the file can be trained on."
    )


class Rehearsal(BaseModel):
    model: str
    new: int = Field(description="How many rows would be learned.")
    known: int = Field(description="How many the model has already.")
    disputed: int = Field(description="How many of those it has under another label, which they would keep.")
    new_classes: list[Label]
    warnings: list[str]


class WaitingFile(BaseModel):
    model: str
    revision: int
    waiting: int = Field(description="How many examples now wait for a label.")
    unchanged: int = Field(description="How many rows were passed over, since the model has learned them.")
    notes: list[str] = Field(description="How the file was read.")


@router.post("/preview", response_model=Preview, openapi_extra=needs("read") | FILE_BODY)
async def preview_file(request: Request, asked: Annotated[Previewing, Query()]) -> Response:
    """How a data file would be read. Nothing is kept."""
    shared, options = context(request), replace(asked.options(), labelled=asked.labelled)
    if asked.model is not None and asked.afresh:
        options = await shared.async_service.call(reading_for, shared.service, asked.model, Recipe(), options)
    elif asked.model is not None:
        options = await _options(request, asked.model, asked, asked.labelled)
    file = await asked.receive(request)
    return await shared.async_service.crunch(lambda: Json(preview(file, options)))


@router.post("/models/{name}/preview_add", response_model=Rehearsal, openapi_extra=FILE_BODY)
async def preview_add(name: str, request: Request, asked: Annotated[Reading, Query()]) -> Response:
    """What training with `mode=add` and `only_new` would change. Nothing is learned."""
    shared, options = context(request), await _options(request, name, asked)
    file = await asked.receive(request)
    return await shared.async_service.crunch(
        lambda: Json(adding.rehearse(shared.service, name, open_source([file], options)))
    )


@router.post(
    "/models/{name}/examples_file", response_model=WaitingFile, openapi_extra=needs("teach") | FILE_BODY
)
async def add_unlabelled_file(name: str, request: Request, asked: Annotated[Reading, Query()]) -> Response:
    """Keep a file's inputs until they are labelled. Those that the model has are passed over."""
    shared, options = context(request), await _options(request, name, asked, labelled=False)
    file = await asked.receive(request)
    return await shared.async_service.crunch(
        lambda: Json(adding.add_unlabelled(shared.service, name, open_source([file], options)))
    )


@router.get("/models/{name}/read_options", response_model=dict[str, Any], openapi_extra=needs("read"))
async def read_options(name: str, request: Request, version: str | None = None) -> Response:
    """How to read a file as the model's training files were read, for a caller that sends its rows."""
    target, unset = await context(request).async_service.target(name, version), asdict(ReadOptions())
    options = asdict(options_for(target.model, ReadOptions()))
    return Json({option: value for option, value in options.items() if value != unset[option]})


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
        options = await _options(request, name, asked)
    else:
        options = await shared.async_service.call(reading_for, shared.service, name, recipe, options)
    upload = Upload(name, await asked.receive(request), options)
    work = (
        partial(upload.add, only_new=asked.only_new)
        if asked.mode == "add"
        else partial(upload.retrain, recipe=recipe, how=how)
    )
    return await start(request, name, asked.mode, work)


@router.post("/models/{name}/evaluate", response_model=Comparison, openapi_extra=needs("read"))
async def evaluate(name: str, body: Evaluating, request: Request) -> Response:
    """Score labelled examples against the live model and any versions, without learning them."""
    targets = await _targets(request, name, body.versions, body.carry)
    inputs = as_batch(body.inputs, targets[0].model.spec.input)
    spec = targets[0].model.spec
    labels = taught_as(spec, for_inputs(body.labels, len(inputs), spec))
    if len(inputs) != len(labels):
        raise Invalid(f"there are {len(inputs)} inputs but {len(labels)} labels: send one for each input")
    if body.ids is not None and len(body.ids) != len(inputs):
        raise Invalid(f"there are {len(inputs)} inputs but {len(body.ids)} ids: send one for each input")
    check_labels(labels, targets[0].model.counts.labels)
    rows = (
        Example(input, label, body.ids[i] if body.ids else None, f"inputs[{i}]")
        for i, (input, label) in enumerate(zip(inputs, labels, strict=True))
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
        return Json(compare(targets, source.examples()) | {"notes": source.notes})

    return await context(request).async_service.crunch(work)


async def _options(request: Request, name: str, reading: Reading, labelled: bool = True) -> ReadOptions:
    model = (await context(request).async_service.target(name)).model
    return replace(options_for(model, reading.options()), labelled=labelled)


async def _targets(request: Request, name: str, versions: list[Any], carry: Carry | None) -> list[Target]:
    shared = context(request)
    await shared.async_service.target(name)
    return [await shared.async_service.call(shared.service.candidate, name, each, carry) for each in versions]
