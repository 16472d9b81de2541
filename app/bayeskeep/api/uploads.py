"""A data file as the body of a request, with how to read it in the query."""

import tempfile
import weakref
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastapi import Request
from pydantic import BaseModel, ConfigDict, Field, create_model

from bayeskeep import limits
from bayeskeep.api.context import header, receive_body
from bayeskeep.datasets import ReadOptions
from bayeskeep.datasets.files import File
from bayeskeep.datasets.options import FileOptions
from bayeskeep.errors import Invalid, Unavailable

FILE_BODY = {
    "requestBody": {
        "required": True,
        "description": "The file itself, in any format that `bayeskeep train` reads.",
        "content": {
            "text/csv": {"schema": {"type": "string"}},
            "application/octet-stream": {"schema": {"type": "string", "format": "binary"}},
        },
    }
}


def _parameters() -> type[BaseModel]:
    declared: dict[str, Any] = {
        option.name: (list[str], Field([], description=option.metadata["help"]))
        if option.default == ()
        else (option.type, Field(None, description=option.metadata["help"]))
        for option in fields(FileOptions)
    }
    return create_model("FileOptions", **declared)


if TYPE_CHECKING:
    _Parameters = BaseModel
else:
    _Parameters = _parameters()


class Reading(_Parameters):
    """Each is the flag of `bayeskeep train` with the same name."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    filename: str = Field(
        "upload", min_length=1, max_length=255, description="For messages; its ending is a hint."
    )

    def options(self) -> ReadOptions:
        return ReadOptions(**{option.name: getattr(self, option.name) for option in fields(FileOptions)})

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
