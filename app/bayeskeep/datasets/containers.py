"""Folders, tar files and zip files, each as a series of named files."""

import os
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple, Protocol, cast

from bayeskeep.datasets.archives import Zip, tar_files
from bayeskeep.datasets.files import File, encoding_of, reading
from bayeskeep.datasets.source import Progress, Share
from bayeskeep.errors import Invalid, TooLarge

MAX_DEPTH = 100
_CLUTTER = ("__MACOSX", "Thumbs.db", "desktop.ini", "maildirfolder", "subscriptions")
_MAIL_CLUTTER = (
    "msgFilterRules.dat",
    "popstate.dat",
    "filterlog.html",
    "junklog.html",
    "table_of_contents",
    "maildirsize",
)


class Member(NamedTuple):
    parts: tuple[str, ...]
    open: Callable[[], AbstractContextManager[IO[bytes]]]  # valid until the next entry is taken


class Container(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def size(self) -> int: ...

    def entries(self, share: Share, progress: Progress) -> Iterator[Member]: ...


def _is_clutter(parts: tuple[str, ...]) -> bool:
    """What desktops and mail programs keep beside people's files."""
    return (
        not parts
        or any(part.startswith(".") or part in _CLUTTER for part in parts)
        or parts[-1].startswith(("dovecot-", "dovecot.", "courierimap"))
        or parts[-1].endswith(".msf")
        or parts[-1] in _MAIL_CLUTTER
    )


@dataclass(frozen=True)
class Folder:
    path: Path
    name: str
    size: int

    @classmethod
    def at(cls, path: Path) -> "Folder":
        with reading(str(path)):
            return cls(path.absolute(), str(path), sum(file.stat().st_size for file in _walk(path)))

    def entries(self, share: Share, progress: Progress) -> Iterator[Member]:
        with reading(self.name):
            for path in share.stride(_walk(self.path)):
                parts = path.parts[len(self.path.parts) :]
                yield Member(parts, partial(File(path, "/".join((self.name, *parts))).open, progress))


def _walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    real = folder.resolve()
    if real in above:  # a link back up the tree
        return
    with os.scandir(folder) as listing:
        entries = {entry.name: entry for entry in listing if not _is_clutter((entry.name,))}
    if all(name in entries and entries[name].is_dir() for name in ("cur", "new")):
        entries = {name: entries[name] for name in ("cur", "new")}  # a Maildir: "tmp" is half-written mail
    for name, entry in sorted(entries.items()):
        if entry.is_dir():
            yield from _walk(folder / name, above | {real})
        elif (folder / name).is_file():  # asked anew: a mail server renames a message when it is read
            yield folder / name


@dataclass(frozen=True)
class Archive:
    file: File
    zipped: bool
    names: str = "utf-8"  # the encoding of those names in a zip file that do not state theirs

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def size(self) -> int:
        return self.file.size

    def entries(self, share: Share, progress: Progress) -> Iterator[Member]:
        with self.file.open(progress) as stream:
            members = self._zip(stream) if self.zipped else self._tar(stream)
            yield from share.stride(entry for entry in members if not _is_clutter(entry.parts))

    def _zip(self, stream: IO[bytes]) -> Iterator[Member]:
        with Zip(stream, self.name) as archive:
            for member in archive.infolist():
                if member.flag_bits & 1:
                    raise Invalid(f"{self.name} is locked with a password: unpack it first")
                if not member.is_dir():
                    raw = _unstated(member)
                    name = member.filename if raw is None else raw.decode(self.names, "replace")
                    yield Member(self._parts(name), partial(archive.stream, member))

    def _tar(self, stream: IO[bytes]) -> Iterator[Member]:
        for archive, member in tar_files(stream):
            content = cast(Callable[[], IO[bytes]], partial(archive.extractfile, member))
            yield Member(self._parts(member.name), content)

    def _parts(self, path: str) -> tuple[str, ...]:
        if len(parts := PurePosixPath(path).parts) > MAX_DEPTH:
            raise TooLarge(f"{self.name} has folders over {MAX_DEPTH} deep: keep a folder for each class")
        return parts


def _unstated(member: zipfile.ZipInfo) -> bytes | None:
    """The bytes of a name that is not marked as Unicode, which `zipfile` takes for code page 437."""
    stated = member.flag_bits & 0x800 or member.filename != member.orig_filename
    return None if stated else member.filename.encode("cp437", "replace")


def names_encoding(archive: zipfile.ZipFile, given: str | None) -> str:
    """Windows writes names in its code page and does not say which. Folders decide, as they are classes."""
    raw = b"/".join({(_unstated(member) or b"").rpartition(b"/")[0]: 0 for member in archive.infolist()})
    return encoding_of(raw, "a folder's name", given)
