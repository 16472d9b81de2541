"""Giving data files to a route.

A server is sent them, and the API in this process reads them where they are.
"""

import os
import shutil
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bayeskeep.cli import connecting, terminal

if TYPE_CHECKING:
    from bayeskeep.client import Client

Paths = tuple[Path, ...]


@contextmanager
def connected(
    url: str | None, paths: Paths, flags: dict[str, Any], *needed: str
) -> Iterator[tuple["Client", Path]]:
    """A client, and the file to give it. `flags` lose the mailboxes, and gain the files' name."""
    ham, spam = flags.pop("ham"), flags.pop("spam")
    if (ham or spam) and (paths or flags.get("input") not in (None, "mail")):
        raise click.UsageError("--ham and --spam are for mail, and take the place of other paths")
    names = ("standard input" if str(path) == "-" else path.absolute().name for path in (*paths, *ham, *spam))
    flags["filename"] = terminal.printable(", ".join(names))[:200] or "nothing"
    if url is None:
        from bayeskeep.service.versions.files import DataFiles

        with connecting.connect(None, *needed, files=DataFiles(paths, ham, spam)) as client:
            yield client, Path(os.devnull)
        return
    with connecting.connect(url) as client, tempfile.TemporaryDirectory(prefix="bayeskeep-") as folder:
        yield client, _one_file(paths, ham, spam, Path(folder, "data"))


def _one_file(paths: Paths, ham: Paths, spam: Paths, copy: Path) -> Path:
    """A folder goes as an archive, and so do mailboxes. A pipe is copied, so that a retry can read it."""
    if ham or spam:
        with tarfile.open(copy, "w:gz", dereference=True) as archive:
            for label, boxes in (("ham", ham), ("spam", spam)):
                for number, box in enumerate(boxes):
                    archive.add(box, f"{label}/{number}/{box.absolute().name}")
        return copy
    if len(paths) != 1:
        raise click.UsageError("--url sends one file or one folder: join the files, or send one at a time")
    path, piped = paths[0], str(paths[0]) == "-"
    if not piped and path.is_file():
        return path
    if not piped and path.is_dir():
        return Path(shutil.make_archive(str(copy), "gztar", path))
    with sys.stdin.buffer if piped else path.open("rb") as pipe, copy.open("wb") as kept:
        shutil.copyfileobj(pipe, kept)
    return copy
