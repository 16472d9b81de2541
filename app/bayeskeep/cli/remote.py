"""Sending a data file to a server, for `train` and `evaluate`. Beside the store they read it where it is."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from bayeskeep.cli import terminal


@contextmanager
def as_file(paths: tuple[Path, ...]) -> Iterator[tuple[Path, str]]:
    """A file to send, and its name. A folder goes as an archive. A pipe is copied, so a retry can read it."""
    if len(paths) != 1:
        raise click.UsageError("--url sends one file or one folder: join the files, or send one at a time")
    path, piped = paths[0], str(paths[0]) == "-"
    name = "standard input" if piped else terminal.printable(path.absolute().name)
    with tempfile.TemporaryDirectory(prefix="bayeskeep-") as folder:
        copy = Path(folder, "data")
        if not piped and path.is_file():
            yield path, name
        elif not piped and path.is_dir():
            yield Path(shutil.make_archive(str(copy), "gztar", path)), name
        else:
            with sys.stdin.buffer if piped else path.open("rb") as pipe, copy.open("wb") as kept:
                shutil.copyfileobj(pipe, kept)
            yield copy, name
