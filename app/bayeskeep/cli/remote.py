"""`bayeskeep train --url`: the server does the training."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from bayeskeep.cli import terminal
from bayeskeep.client import Client
from bayeskeep.client.answers import Job
from bayeskeep.errors import Unauthorized

_NOT_SENT = ("add", "like", "jobs", "cluster", "ham", "spam")
_STEPS = 1000  # of the progress bar


def train_there(url: str, name: str, paths: tuple[Path, ...], flags: dict[str, Any]) -> dict[str, Any]:
    if len(paths) != 1:
        raise click.UsageError(
            "--url sends one file or one folder: join the files, or send the others with --add"
        )
    options = {flag: value for flag, value in flags.items() if flag not in _NOT_SENT}
    options["filename"] = terminal.printable(
        "standard input" if str(paths[0]) == "-" else paths[0].absolute().name
    )
    # A server's setting may list several.
    key = os.environ.get("BAYESKEEP_ADMIN_KEY", "").strip().partition(",")[0]
    with (
        Client(url, key) as client,
        _as_file(paths[0]) as file,
        terminal.progress_bar("training", _STEPS) as advance,
    ):
        shown = 0

        def watch(job: Job) -> None:
            nonlocal shown
            advance(round(job["progress"] * _STEPS) - shown)
            shown = round(job["progress"] * _STEPS)

        try:
            return client.train(name, file, mode="add" if flags["add"] else "retrain", watch=watch, **options)
        except Unauthorized:
            raise Unauthorized("the server needs its admin key: set BAYESKEEP_ADMIN_KEY to it") from None


@contextmanager
def _as_file(path: Path) -> Iterator[Path]:
    """A folder goes as an archive. A pipe is copied, since a retry must read it again."""
    with tempfile.TemporaryDirectory(prefix="bayeskeep-") as folder:
        copy = Path(folder, "data")
        if str(path) != "-" and path.is_file():
            yield path
        elif str(path) != "-" and path.is_dir():
            yield Path(shutil.make_archive(str(copy), "gztar", path))
        else:
            with sys.stdin.buffer if str(path) == "-" else path.open("rb") as pipe, copy.open("wb") as kept:
                shutil.copyfileobj(pipe, kept)
            yield copy
