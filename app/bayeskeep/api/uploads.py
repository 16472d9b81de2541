"""A data file as the body of a request, with how to read it in the query."""

import tempfile
import weakref
from pathlib import Path
from typing import Literal

from fastapi import Request
from pydantic import BaseModel, ConfigDict, Field

from bayeskeep import limits
from bayeskeep.api.context import header, receive_body
from bayeskeep.datasets import ReadOptions
from bayeskeep.datasets.files import File
from bayeskeep.errors import Invalid, Unavailable
from bayeskeep.spec import Input

FILE_BODY = {
    "requestBody": {
        "required": True,
        "description": "The file itself, in any format that `bayeskeep train` reads.",
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


class Reading(BaseModel):
    """Each is the flag of `bayeskeep train` with the same name."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    filename: str = Field(
        "upload", min_length=1, max_length=255, description="For messages; its ending is a hint."
    )
    input: Input | None = None
    text_column: list[str] | str | None = None
    label_column: str | None = None
    id_column: str | None = None
    category_columns: list[str] = []
    ignore_columns: list[str] = []
    encoding: str | None = Field(None, pattern=r"^[\w .:-]{1,40}$")
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    header: bool | None = None
    sheet: str | None = None
    quote: Literal["double", "single", "none"] | None = None
    skip_unlabelled: bool | None = None
    label_separator: str | None = Field(None, min_length=1, max_length=8)

    def options(self) -> ReadOptions:
        return ReadOptions(
            **{name: getattr(self, name) for name in Reading.model_fields if name != "filename"}
        )

    async def receive(self, request: Request) -> File:
        """The body on disk, for as long as the `File` lives."""
        if header(request, b"content-type").lower().startswith("multipart/"):
            raise Invalid("send the file itself as the body, not in a form: curl --data-binary @FILE")
        try:
            with tempfile.NamedTemporaryFile(prefix="bayeskeep-", delete=False) as copy:
                file = File(Path(copy.name), self.filename)
                weakref.finalize(file, file.path.unlink, missing_ok=True)
                await receive_body(request, limits.UPLOAD_BYTES, copy.write)
        except OSError as error:
            raise Unavailable(f"the server has no room for the upload ({error.strerror})") from None
        return file
