"""Writing a file for a user."""

import gzip
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from bayeskeep.errors import Invalid


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """The file appears whole or not at all, so it may even be the input."""
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with gzip.open(draft, "wb") if path.suffix.lower() == ".gz" else draft.open("wb") as stream:
            yield cast(IO[bytes], stream)
        draft.replace(path)
    except OSError as error:
        raise Invalid(f"cannot write {path}: {error.strerror}; choose another place") from None
    finally:
        if draft.exists():
            draft.unlink()
