"""A route that shows a mail message as the server reads it."""

from fastapi import Request, Response
from pydantic import BaseModel, Field

from bayeskeep.api.context import context, read_body
from bayeskeep.api.responses import Json
from bayeskeep.api.route import needs, new_router
from bayeskeep.features.mail import reading

router = new_router("Data")
_TYPES = ("message/rfc822", "application/octet-stream")
_MESSAGE = {"required": True, "content": {type_: {"schema": {"type": "string"}} for type_ in _TYPES}}


class Message(BaseModel):
    subject: str
    text: str = Field(description="What a mail program shows: decoded, and without markup or hidden text.")


@router.post(
    "/read_message", response_model=Message, openapi_extra=needs("read", "own") | {"requestBody": _MESSAGE}
)
async def read_message(request: Request) -> Response:
    """A message's subject and text. Nothing is kept."""
    raw = await read_body(request)

    def work() -> Response:
        reading.require_one_message(raw)
        message = reading.read(raw)
        return Json({"subject": message.subject, "text": message.text})

    return await context(request).async_service.in_thread(work)
