"""The routes of rspamd that mail servers and `rspamc` call. They reach the mail model."""

from functools import partial
from typing import Literal

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel, Field

from bayeskeep.api.answers import Error, Json
from bayeskeep.api.context import Context, budget_of, context, header, read_body
from bayeskeep.api.route import needs, new_router
from bayeskeep.errors import Conflict, Invalid, NotFound
from bayeskeep.features.mail import message_id
from bayeskeep.mailserver.filter import MailFilter
from bayeskeep.mailserver.inflating import inflate
from bayeskeep.mailserver.reports import reasons
from bayeskeep.mailserver.ruling import CEILING, REQUIRED, Ruling
from bayeskeep.model.verdicts import HAM, SPAM

router = new_router("rspamd")

REJECT = 15.0  # to rspamd's clients the "required" score is the one that rejects, and no message reaches it
_MESSAGE = {
    "parameters": [{"name": "Compression", "in": "header", "schema": {"type": "string", "enum": ["zstd"]}}],
    "requestBody": {
        "description": "The raw message, whatever the content type.",
        "content": {
            type_: {"schema": {"type": "string"}} for type_ in ("message/rfc822", "application/octet-stream")
        },
    },
}
_learning = partial(
    router.post,
    responses={208: {"model": Error, "description": "The model holds the message already."}},
    openapi_extra=needs("teach") | _MESSAGE,
)


class Symbol(BaseModel):
    name: str
    score: float
    metric_score: float
    options: list[str] = Field(
        description="The probability of spam and the evidence, or what the model lacks."
    )


class Checked(BaseModel):
    is_skipped: bool
    score: float = Field(description=f"Spam is above {REQUIRED}, and below {CEILING}.")
    required_score: float
    thresholds: dict[str, float]
    action: Literal["no action", "add header"]
    symbols: dict[str, Symbol]
    message_id: str = Field(alias="message-id")


class Taught(BaseModel):
    success: bool
    verdict: str | None = Field(description="The message's verdict after the lesson.")
    warnings: list[str]


class Statistics(BaseModel):
    scanned: int = Field(description="Messages checked since the server started.")
    learned: int = Field(description="Messages that the model holds.")


@router.post("/checkv2", response_model=Checked, openapi_extra=needs("read") | _MESSAGE)
async def check_message(request: Request) -> Response:
    """A verdict on a message. Until the model can judge, every message passes."""
    message = await _message(request)
    return await _filter(request).check(message, partial(_checked, message))


@_learning("/learnspam", response_model=Taught)
async def learn_spam(request: Request) -> Response:
    """Learn a message as spam, in place of any earlier lesson on it."""
    return await _learn(request, SPAM)


@_learning("/learnham", response_model=Taught)
async def learn_ham(request: Request) -> Response:
    """Learn a message as good mail, in place of any earlier lesson on it."""
    return await _learn(request, HAM)


@router.get("/stat", response_model=Statistics, openapi_extra=needs("read"))
async def mail_statistics(request: Request) -> Response:
    """How much mail has been checked and learned."""
    shared = context(request)
    try:
        model = (await _filter(request).target()).model
    except (NotFound, Conflict):
        return Json({"scanned": 0, "learned": 0})
    return Json(
        {"scanned": await shared.async_service.call(_scanned, shared), "learned": model.counts.total_examples}
    )


@router.get("/ping", response_class=PlainTextResponse, openapi_extra=needs(None))
async def ping() -> str:
    """rspamd's health check."""
    return "pong\r\n"


def _filter(request: Request) -> MailFilter:
    shared = context(request)
    return MailFilter(shared.async_service, shared.metrics)


async def _message(request: Request) -> bytes:
    shared, body = context(request), await read_body(request)
    method = (header(request, b"compression") or header(request, b"content-encoding")).lower()
    if method in ("", "identity"):
        return body
    if method != "zstd":
        raise Invalid("the only compression is zstd: use it, or send the message as it is")
    message = await shared.async_service.crunch(partial(inflate, body, "zstd"))
    budget_of(request).buffer(len(message))
    return message


def _checked(message: bytes, ruling: Ruling) -> Response:
    score, chance = round(ruling.points, 2), [] if ruling.lacking else [f"{ruling.probability:.2%}"]
    symbol = {
        "name": ruling.symbol,
        "score": score,
        "metric_score": CEILING,
        "options": chance + reasons(ruling),
    }
    return Json({
        "is_skipped": False, "score": score, "required_score": REJECT,
        "thresholds": {"add header": REQUIRED, "reject": REJECT}, "action": ruling.action,
        "symbols": {ruling.symbol: symbol}, "message-id": message_id(message),
    })  # fmt: skip


async def _learn(request: Request, label: str) -> Response:
    answer = await _filter(request).learn(await _message(request), label)
    if answer.get("erased_ids"):
        raise Conflict("this message was erased from the model, and cannot be learned again", "erased")
    if not answer["learned"]:
        return Json(
            {"error": f"this message has been already learned as {label}", "code": "already_learned"}, 208
        )
    (verdict,) = answer.get("verdicts", [None])
    return Json({"success": True, "verdict": verdict, "warnings": answer.get("warnings", [])})


def _scanned(shared: Context) -> int:
    """From the metrics, which add up every worker's count."""
    samples = (sample for family in shared.metrics.collect() for sample in family.samples)
    wanted = "bayeskeep_predictions_total", {"model": shared.config.mail_model}
    return int(sum(sample.value for sample in samples if (sample.name, sample.labels) == wanted))
