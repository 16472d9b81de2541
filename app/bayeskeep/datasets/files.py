"""A file's bytes and lines, whether it is plain, gzipped or a pipe."""

import codecs
import gzip
import io
import lzma
import shutil
import sys
import tarfile
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

import chardet

from bayeskeep import budget
from bayeskeep.datasets.source import Progress
from bayeskeep.errors import Invalid, TooLarge

MIB = 1 << 20
MAX_EXAMPLE_BYTES = 64 * MIB  # above what any mail server accepts as one message
MAX_DOCUMENT_BYTES = 256 * MIB  # for formats that can only be parsed whole
MAX_LINE_VALUES = 6_000_000  # above the widest row of numbers that a model takes
GZIP_MAGIC = b"\x1f\x8b"
_NOT_TEXT = {"image": "a picture", "audio": "a recording", "video": "a video", "font": "a font"}
BLOCK = 1 << 18  # characters that are read at a time


class Block(NamedTuple):
    number: int  # of its first line
    text: str
    lines: list[str]


@dataclass(frozen=True)
class File:
    path: Path
    name: str  # as the user knows it

    @classmethod
    def at(cls, path: Path) -> "File":
        if str(path) == "-":
            return cls.copy_of(sys.stdin.buffer, "standard input")
        if path.is_file():
            return cls(path.absolute(), str(path))
        with reading(str(path)), path.open("rb") as pipe:
            return cls.copy_of(pipe, str(path))

    @classmethod
    def copy_of(cls, stream: IO[bytes], name: str) -> "File":
        """Keep a stream on disk for as long as the `File` lives, because a source is read more than once."""
        with tempfile.NamedTemporaryFile(prefix="bayeskeep-", delete=False) as copy:
            file = cls(Path(copy.name), name)
            weakref.finalize(file, file.path.unlink, missing_ok=True)
            shutil.copyfileobj(stream, copy)
        return file

    @property
    def size(self) -> int:
        with reading(self.name):
            return self.path.stat().st_size

    @property
    def memory_limit(self) -> int:
        """For a format that is loaded whole. A real workbook takes some 20 times its size."""
        return budget.at_most(512 * MIB + 100 * self.size)

    @property
    def ending(self) -> str:
        return Path(self.name.lower().removesuffix(".gz")).suffix

    @property
    def gzipped(self) -> bool:
        with reading(self.name), self.path.open("rb") as stream:
            return stream.read(2) == GZIP_MAGIC

    @contextmanager
    def open(self, progress: Progress = None) -> Iterator[IO[bytes]]:
        with reading(self.name), io.BufferedReader(_Metered(self.path, progress), 1 << 16) as stream:
            if stream.peek(2).startswith(GZIP_MAGIC):
                with io.BufferedReader(cast(Any, _Unpacked(fileobj=stream)), 1 << 16) as unpacked:
                    yield unpacked
            else:
                yield stream

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def encoding(self, given: str | None) -> str:
        return encoding_of(self.head(4 * MIB), self.name, given)

    def blocks(self, encoding: str, progress: Progress, longest: int | None = None) -> Iterator[Block]:
        """The text in pieces of whole lines."""
        number = 1
        with self.open(progress) as raw, io.TextIOWrapper(raw, encoding, "surrogateescape", "") as text:
            try:
                while block := text.read(BLOCK):
                    rest = text.readline((longest or MAX_EXAMPLE_BYTES) + 1)
                    if len(rest) > MIB and not longest:
                        _check_long_line(rest, f"{self.name} line {number + line_ends(block)}")
                    block, rest = block + rest, ""
                    if not block.isascii():
                        block.encode()  # it fails where a byte could not be decoded
                    block = block.removeprefix("\ufeff") if number == 1 else block
                    yield Block(number, block, lines := _split(block))
                    number += len(lines)
            except UnicodeEncodeError as error:
                number += line_ends(block[: error.start])
                raise undecodable(f"{self.name} line {number}", encoding) from None
            except UnicodeError:
                raise undecodable(self.name, encoding) from None


def _split(text: str) -> list[str]:
    """`splitlines` is quick, but also splits at marks that end no line of a file."""
    if any(mark in text for mark in "\v\f\x1c\x1d\x1e\x85\u2028\u2029"):
        return io.StringIO(text, newline="").readlines()
    return text.splitlines(keepends=True)


def line_ends(text: str) -> int:
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


class _Unpacked(gzip.GzipFile):
    def readinto(self, buffer: Any) -> int:
        budget.check()  # one read of the file itself can unpack to 60 MB
        return super().readinto(buffer)


class _Metered(io.FileIO):
    def __init__(self, path: Path, progress: Progress) -> None:
        super().__init__(path)
        self._progress = progress

    def readinto(self, buffer: Any) -> int | None:
        budget.check()
        count = super().readinto(buffer)
        if count and self._progress:
            self._progress(count)
        return count


_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, tarfile.TarError, zipfile.BadZipFile)


@contextmanager
def reading(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise Invalid(f"{name} is damaged or cut short ({error}): copy or download it again") from None
    except OSError as error:
        raise Invalid(f"cannot read {name}: {error.strerror or error}; check the path") from None


def bounded_lines(stream: IO[bytes], name: str) -> Iterator[bytes]:
    for number, line in enumerate(iter(partial(stream.readline, MAX_EXAMPLE_BYTES + 1), b""), 1):
        if len(line) > MAX_EXAMPLE_BYTES:
            raise oversized(f"{name} line {number}")
        yield line


def _check_long_line(line: str, where: str) -> None:
    """Split or parsed, a line of tiny values takes some 30 times its size."""
    budget.check()
    if len(line) > MAX_EXAMPLE_BYTES:
        raise oversized(where)
    counts = {mark: line.count(mark) for mark in ",;|\t:[{"}
    if sum(counts.values()) + 3 * (counts["["] + counts["{"]) > MAX_LINE_VALUES:
        raise too_many_values(where)


def too_many_values(where: str) -> TooLarge:
    return TooLarge(f"{where} has over {MAX_LINE_VALUES:,} values: put each example on a line of its own")


def bounded_read(stream: IO[bytes], name: str) -> bytes:
    content = bytearray()
    while block := stream.read(1 << 16):
        content += block
        if len(content) > MAX_EXAMPLE_BYTES:
            raise oversized(name)
    return bytes(content)


def oversized(where: str) -> TooLarge:
    return TooLarge(f"{where} is over the {MAX_EXAMPLE_BYTES // MIB} MiB limit for one example: leave it out")


def encoding_of(data: bytes, name: str, given: str | None) -> str:
    if given:
        try:
            "".encode(given)
        except (LookupError, ValueError):
            raise Invalid(f'the encoding "{given:.40}" is unknown: use a name such as cp1252') from None
        return codecs.lookup(given).name
    found = chardet.detect(data, max_bytes=4 * MIB, compat_names=False)
    if found["encoding"] is None:
        what = _NOT_TEXT.get(str(found["mime_type"]).partition("/")[0], f"not text ({found['mime_type']})")
        raise Invalid(f"{name} is {what}: give CSV, JSON, JSON Lines, Excel, Parquet or a folder of texts")
    return "utf-8" if found["encoding"] == "ascii" else codecs.lookup(found["encoding"]).name


def undecodable(where: str, encoding: str) -> Invalid:
    return Invalid(f"{where} is not {encoding} text: name the file's encoding", options={"encoding": None})
