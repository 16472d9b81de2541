"""A file's bytes and lines, whether it is plain, gzipped or a pipe."""

import codecs
import gzip
import io
import lzma
import math
import shutil
import sys
import tarfile
import tempfile
import weakref
import zipfile
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, AnyStr, cast

from charset_normalizer import from_bytes

from bayeskeep import budget
from bayeskeep.datasets.source import Progress
from bayeskeep.errors import Invalid, TooLarge

MIB = 1 << 20
MAX_EXAMPLE_BYTES = 64 * MIB  # above what any mail server accepts as one message
MAX_DOCUMENT_BYTES = 256 * MIB  # for formats that can only be parsed whole
MAX_LINE_VALUES = 6_000_000  # above the widest row of numbers that a model takes
GZIP_MAGIC = b"\x1f\x8b"

UNICODE = ("ascii", "utf_8", "utf_16", "utf_32")
# Offered every code page, the detector takes "£" for a Central European "Ł", and Chinese for Korean.
USUAL_ENCODINGS = (*UNICODE, "cp1252", "latin_1", "cp1251", "gb18030", "big5", "cp932")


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

    def last_lines(self, encoding: str) -> list[str]:
        """Those in the last 64 KiB or so. The first may be cut."""
        skipped = 0 if self.gzipped else max(self.size - (1 << 16), 0) // 4 * 4
        with self.open() as stream:
            start = stream.read(4)  # it holds the byte order of UTF-16
            if skipped:
                stream.seek(skipped)
            blocks = deque(iter(partial(stream.read, 1 << 16), b""), 2)
        return list(io.StringIO(b"".join((start, *blocks)).decode(encoding, "replace"), newline=""))

    def encoding(self, given: str | None, candidates: Sequence[str] = USUAL_ENCODINGS) -> str:
        sample = self.head(4 * MIB)
        if len(sample) == 4 * MIB and b"\0" not in sample:
            sample = sample[: sample.rfind(b"\n")]  # never half a character
        return encoding_of(sample, self.name, given, candidates)

    def lines(self, encoding: str, progress: Progress = None) -> Iterator[str]:
        number = 0
        with self.open(progress) as stream, io.TextIOWrapper(stream, encoding, newline="") as text:
            try:
                for number, line in enumerate(bounded_lines(text, self.name), 1):
                    yield line.removeprefix("\ufeff") if number == 1 else line
            except UnicodeDecodeError as error:
                number += error.object[: error.start].count(b"\n") + 1
                raise undecodable(f"{self.name} line {number}", encoding) from None
            except UnicodeError:
                raise undecodable(self.name, encoding) from None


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


def bounded_lines(stream: IO[AnyStr], name: str) -> Iterator[AnyStr]:
    long = min(MIB, MAX_EXAMPLE_BYTES)
    for number, line in enumerate(iter(partial(stream.readline, MAX_EXAMPLE_BYTES + 1), stream.read(0)), 1):
        if len(line) > long:
            _check_long_line(line, f"{name} line {number}")
        yield line


def _check_long_line(line: AnyStr, where: str) -> None:
    """Split or parsed, a line of tiny values takes some 30 times its size."""
    budget.check()
    if len(line) > MAX_EXAMPLE_BYTES:
        raise oversized(where)
    counts = {mark: line.count(mark if isinstance(line, str) else mark.encode()) for mark in ",;|\t:[{"}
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


def encoding_of(
    data: bytes, name: str, given: str | None, candidates: Sequence[str] = USUAL_ENCODINGS
) -> str:
    if given:
        try:
            "".encode(given)
        except (LookupError, UnicodeError):
            raise Invalid(f'--encoding "{given}" is unknown: use a name such as cp1252 or gb18030') from None
        return codecs.lookup(given).name
    # Markup and emoji look like noise to the detector, so no amount of noise rules an encoding out.
    matches = from_bytes(data, cp_isolation=list(candidates), threshold=math.inf, preemptive_behaviour=False)
    fitting = [encoding for match in matches for encoding in match.could_be_from_charset]
    if not fitting:
        raise Invalid(f"cannot tell the encoding of {name}: save it as UTF-8, or give --encoding")
    return "utf-8" if {"ascii", "utf_8"} & set(fitting) else codecs.lookup(fitting[0]).name


def undecodable(where: str, encoding: str) -> Invalid:
    return Invalid(f"{where} is not {encoding} text: give the file's encoding, such as --encoding cp1252")
