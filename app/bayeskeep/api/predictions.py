"""Routes that score inputs."""

from collections.abc import Callable
from functools import partial
from itertools import repeat
from typing import Any

import orjson
from fastapi import Request, Response
from pydantic import Field

from bayeskeep import answers, limits
from bayeskeep.api.bodies import (
    Body,
    Inputs,
    ModelName,
    Revision,
    TargetAccuracy,
    Tenant,
    VersionName,
    as_batch,
    examples,
)
from bayeskeep.api.context import Context, caller, context
from bayeskeep.api.responses import SLICE, Json, Streamed, in_pieces
from bayeskeep.api.route import needs, new_router
from bayeskeep.errors import TooLarge
from bayeskeep.model.explain import explain
from bayeskeep.model.scores import Scores
from bayeskeep.service.predicting.prediction import Prediction
from bayeskeep.service.predicting.prediction import predict as predicted
from bayeskeep.service.service import Target

router = new_router("Predict")
_READ = needs("read", "body") | {
    "requestBody": {"content": {"message/rfc822": {"schema": {"type": "string"}}}}
}
_EXPLAINING = 16  # times the work of a prediction

Answer = dict[str, Any]
# The fields that can have a number for each input and class. Each takes the scores, and `raw`.
Tables = dict[str, Callable[[Scores, bool], Any]]


class Question(Body):
    model_config = examples(
        {"model": "spam", "inputs": ["Claim your free prize now!", "Lunch at noon?"]},
        {"model": "iris", "inputs": [[5.1, 3.5, 1.4, 0.2]], "top_k": 2},
    )

    model: ModelName = None
    inputs: Inputs
    version: VersionName | None = None
    min_revision: Revision | None = Field(None, description="Wait for this revision, or answer 503.")
    top_k: int | None = Field(None, ge=1, description="Also list the likeliest classes, in `top`.")
    min_confidence: float | None = Field(None, ge=0, le=1, description="Below it, the prediction is `null`.")
    target_accuracy: TargetAccuracy = None
    tenant: Tenant = None
    raw: bool = Field(False, description="Give probabilities without calibration.")


class WhyQuestion(Question):
    top: int = Field(10, ge=1, le=1000, description="How many features to show for, and how many against.")


@router.post("/predict", response_model=answers.Predictions, openapi_extra=_READ)
async def predict(body: Question, request: Request) -> Response:
    """The likeliest class of each input."""
    return await _ask(body, request, TABLES[predict])


@router.post("/predict_proba", response_model=answers.Probabilities, openapi_extra=_READ)
async def predict_proba(body: Question, request: Request) -> Response:
    """The probability of every class."""
    return await _ask(body, request, TABLES[predict_proba])


@router.post("/predict_log_proba", response_model=answers.LogProbabilities, openapi_extra=_READ)
async def predict_log_proba(body: Question, request: Request) -> Response:
    """The natural logarithm of every class's probability."""
    return await _ask(body, request, TABLES[predict_log_proba])


TABLES: dict[Callable[..., Any], Tables] = {
    predict: {},
    predict_proba: {"probabilities": Scores.probabilities},
    predict_log_proba: {"log_probabilities": Scores.log_probabilities},
}


@router.post("/explain", operation_id="explain", response_model=answers.Explanations, openapi_extra=_READ)
async def explain_inputs(body: WhyQuestion, request: Request) -> Response:
    """The words or columns that most favour the winner over the runner-up, and those against it."""
    shared = context(request)
    target, inputs = await _find(body, shared)
    if len(inputs) > limits.EXPLAINED:
        raise TooLarge(f"a request can explain {limits.EXPLAINED:,} inputs")

    def packed(explanation: Answer) -> orjson.Fragment:
        if near := explanation.get("neighbours"):
            explanation["neighbours"] = shared.service.neighbours(target, near, caller(request).has("teach"))
        return orjson.Fragment(orjson.dumps(explanation))

    def work() -> Response:
        scores, found = explain(target.model, inputs, body.top, packed)
        return respond(shared, body, {}, predicted(target, inputs, scores), explanations=found)

    size = _EXPLAINING * len(request.scope["bayeskeep.body"])
    return await shared.async_service.compute(target, len(inputs), size, work)


async def _ask(body: Question, request: Request, tables: Tables) -> Response:
    shared, size = context(request), len(request.scope["bayeskeep.body"])
    target, inputs = await _find(body, shared)
    return await shared.async_service.predict(target, inputs, size, partial(respond, shared, body, tables))


async def _find(body: Question, shared: Context) -> tuple[Target, list[Any]]:
    target = await shared.async_service.target(body.model or "", body.version, body.min_revision, body.tenant)
    return target, as_batch(body.inputs, target.model.spec.input)


def respond(shared: Context, body: Question, tables: Tables, prediction: Prediction, **more: Any) -> Response:
    answer, scores = _answer(body, prediction) | more, prediction.scores
    shared.metrics.note(prediction, answer.get("doubts", ()))
    if tables:
        answer["classes"] = scores.info.classes
    if body.top_k:
        tables = {"top": partial(_top, body.top_k), **tables}
    if tables and scores.likelihoods.size > SLICE:
        sliced = {name: map(table, scores.slices(SLICE), repeat(body.raw)) for name, table in tables.items()}
        return Streamed(in_pieces(answer | sliced))
    for name, table in tables.items():
        answer[name] = table(scores, body.raw)
    return Json(answer)


def _top(count: int, scores: Scores, raw: bool) -> list[list[Answer]]:
    return [
        [{"label": label, "probability": probability} for label, probability in ranked]
        for ranked in scores.top(count, raw)
    ]


def _answer(body: Question, prediction: Prediction) -> Answer:
    target, scores, labels, judgement, _, _ = prediction
    answer: Answer = {
        "model": target.name,
        "version": target.version,
        "revision": scores.info.revision,
        "predictions": prediction.confident(body.min_confidence, body.raw) if body.min_confidence else labels,
    }
    if (doubts := prediction.doubts(body.target_accuracy)) is not None:
        answer["sure"], answer["doubts"] = [doubt is None for doubt in doubts], doubts
    if judgement:
        answer.update(verdicts=judgement.verdicts, spam_scores=judgement.spam_scores)
    if warnings := prediction.warnings:
        answer["warnings"] = warnings
    return answer
