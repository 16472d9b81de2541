"""The routes of rspamd that mail servers and `rspamc` call. They reach the mail model."""

import logging
from contextlib import suppress
from functools import partial
from typing import Any, Literal

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel, Field

from bayeskeep import networks
from bayeskeep.answers import Error
from bayeskeep.api.context import Context, budget_of, caller, context, header, read_body
from bayeskeep.api.responses import Json
from bayeskeep.api.route import needs, new_router
from bayeskeep.errors import Conflict, Forbidden, Invalid, NotFound, Unauthorized
from bayeskeep.features.mail import message_id
from bayeskeep.mailserver.filter import MailFilter
from bayeskeep.mailserver.inflating import inflate
from bayeskeep.mailserver.reports import reasons
from bayeskeep.mailserver.ruling import CEILING, REQUIRED, Ruling
from bayeskeep.mailserver.users import recipients
from bayeskeep.model.verdicts import HAM, SPAM
from bayeskeep.service.keys import Caller

log = logging.getLogger(__name__)
router = new_router("rspamd")

REJECT = 15.0  # to rspamd's clients the "required" score is the one that rejects, and no message reaches it
_MESSAGE = {
    "parameters": [
        {"name": "Compression", "in": "header", "schema": {"type": "string", "enum": ["zstd"]}},
        *(
            {
                "name": name,
                "in": "header",
                "description": "With `serve --per-user`, whose filter to use.",
                "schema": {"type": "string"},
            }
            for name in ("Deliver-To", "Rcpt", "User")
        ),
    ],
    "requestBody": {
        "description": "The raw message, whatever the content type.",
        "content": {
            type_: {"schema": {"type": "string"}} for type_ in ("message/rfc822", "application/octet-stream")
        },
    },
}
_KEY_UNLESS_TRUSTED: dict[str, Any] = needs(None) | {"security": [{"key": []}, {}]}
_learning = partial(
    router.post,
    responses={208: {"model": Error, "description": "The model holds the message already."}},
    openapi_extra=needs("teach", "own") | _MESSAGE,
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


class StatFile(BaseModel):
    symbol: str
    type: str
    revision: int = Field(description="Messages of this class that the model holds.")
    users: int


class Statistics(BaseModel):
    scanned: int = Field(description="Messages checked for mail clients since the server started.")
    spam_count: int = Field(description="Those of them that were judged spam.")
    ham_count: int = Field(description="The others, the unsure among them.")
    actions: dict[str, int]
    learned: int = Field(description="Messages that the model holds.")
    total_learns: int = Field(description="The same.")
    statfiles: list[StatFile]


@router.post("/checkv2", response_model=Checked, openapi_extra=_KEY_UNLESS_TRUSTED | _MESSAGE)
async def check_message(request: Request) -> Response:
    """A verdict on a message. Until the model can judge, every message passes.

    It needs the read key, except from the networks in BAYESKEEP_SCAN_FROM.
    """
    await _admit(request)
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


@router.get("/stat", response_model=Statistics, openapi_extra=needs("read", "own"))
async def mail_statistics(request: Request) -> Response:
    """How much mail has been checked and learned."""
    shared = context(request)
    caller(request).require(shared.config.mail_model)
    if caller(request).tenant is not None:
        raise Forbidden("this route is closed to a tenant's key", "out_of_scope")
    return Json(await shared.async_service.call(_statistics, shared))


@router.get("/ping", response_class=PlainTextResponse, openapi_extra=needs(None))
async def ping() -> str:
    """rspamd's health check."""
    return "pong\r\n"


async def _admit(request: Request) -> None:
    """rspamd scans for anyone who can reach it, so most of its clients have no way to send a key."""
    shared, peer = context(request), request.client.host if request.client else ""
    # A browser on a trusted machine sends `Origin`, and speaks for some web page.
    has_key = "bk_" in header(request, b"authorization") + header(request, b"password")
    if networks.include(shared.config.scan_from, peer) and not (header(request, b"origin") or has_key):
        request.scope["bayeskeep.caller"] = Caller("read")
        return
    try:
        request.scope["bayeskeep.caller"] = await shared.access.require(
            "read", request.scope["bayeskeep.headers"], peer
        )
    except Unauthorized as error:
        remedy = "for a mail server that cannot send one, add its address to BAYESKEEP_SCAN_FROM"
        # Such clients pass the mail unmarked and show no error, so the log is the only place to say it.
        log.warning("mail was not checked for want of a key: %s", remedy, extra={"peer": peer})
        raise Unauthorized(f"{error}; {remedy}") from None


def _filter(request: Request) -> MailFilter:
    """A key with a tenant has that tenant's, whichever user the headers name."""
    shared, who = context(request), caller(request)
    who.require(shared.config.mail_model)
    if who.tenant is not None:
        return MailFilter(shared.async_service, shared.metrics, who.tenant)
    users = recipients(request.headers.items())
    return MailFilter(shared.async_service, shared.metrics).for_user(*users)


async def _message(request: Request) -> bytes:
    shared, body = context(request), await read_body(request)
    method = (header(request, b"compression") or header(request, b"content-encoding")).lower()
    if method in ("", "identity"):
        return body
    if method != "zstd":
        raise Invalid("the only compression is zstd: use it, or send the message as it is")
    message = await shared.async_service.in_thread(partial(inflate, body, "zstd"))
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
    result = await _filter(request).learn(await _message(request), label)
    if result.erased_ids:
        raise Conflict("this message was erased from the model, and cannot be learned again", "erased")
    if not result.learned:
        return Json(
            {"error": f"this message has been already learned as {label}", "code": "already_learned"}, 208
        )
    verdict = result.verdicts[0] if result.verdicts else None
    return Json({"success": True, "verdict": verdict, "warnings": result.warnings or []})


def _statistics(shared: Context) -> dict[str, Any]:
    """The checks come from the metrics, which add up every worker's count."""
    name, held = shared.config.mail_model, dict[Any, int]()
    with suppress(NotFound):
        if (model := shared.service.live(name).model).spec.input == "mail":
            with model.lock:
                held = model.counts.class_examples()
    samples = (sample for family in shared.metrics.counted() for sample in family.samples)
    counts = {sample.name: int(sample.value) for sample in samples if sample.labels == {"model": name}}
    spam, ham = (counts.get(f"bayeskeep_mail_{what}_total", 0) for what in ("flagged", "passed"))
    return {
        "scanned": spam + ham,
        "spam_count": spam,
        "ham_count": ham,
        "actions": {"add header": spam, "no action": ham},
        "learned": sum(held.values()),
        "total_learns": sum(held.values()),
        "statfiles": [
            {"symbol": f"BAYES_{label.upper()}", "type": "bayeskeep", "revision": held[label], "users": 1}
            for label in (SPAM, HAM)
            if label in held
        ],
    }
