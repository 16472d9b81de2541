"""zipfile and tarfile, kept from making in memory whatever size an archive names."""

import io
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, Self, cast

from bayeskeep.errors import BayeskeepError, TooLarge

MAX_DIRECTORY_BYTES = 64 << 20  # a zip's list of its files: about 600,000 of them
_TAR_HEADER_BYTES = 1 << 16  # a long name, or a file's attributes
_SIP = 64  # compressed bytes, which bzip2 can make into 90 MB


class Zip(zipfile.ZipFile):
    def __init__(self, stream: IO[bytes], name: str) -> None:
        with _as_damage():
            super().__init__(cast(Any, _ShortReads(stream, name)))

    def stream(self, member: zipfile.ZipInfo | str) -> IO[bytes]:
        info = self.getinfo(member) if isinstance(member, str) else member
        with _as_damage():
            opened = self.open(info)
        if info.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            return opened
        return io.BufferedReader(_Sipped(opened))


@contextmanager
def _as_damage() -> Iterator[None]:
    """zipfile has other errors for an unknown version or way of packing, a bad name and a bad offset."""
    try:
        yield
    except BayeskeepError:
        raise
    except (RuntimeError, ValueError, OverflowError) as error:
        raise zipfile.BadZipFile(error) from None


class _ShortReads:
    def __init__(self, stream: IO[bytes], name: str) -> None:
        self._stream, self.name = stream, name
        self.seek, self.tell, self.seekable = stream.seek, stream.tell, stream.seekable

    def read(self, size: int = -1) -> bytes:
        if size > MAX_DIRECTORY_BYTES:
            raise TooLarge(f"{self.name} holds too many files for a zip: unpack it, or use tar")
        return self._stream.read(size)


class _Sipped(io.RawIOBase):
    """With bzip2 and LZMA, zipfile unpacks all that it has read, however little was asked for."""

    def __init__(self, member: Any) -> None:
        self._member = member
        member.MIN_READ_SIZE = _SIP

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._member.read1(min(len(buffer), _SIP))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._member.close()
        super().close()


class _TarMember(tarfile.TarInfo):
    @classmethod
    def fromtarfile(cls, archive: Any) -> Self:
        archive.pax_headers.clear()  # those for the whole archive, which would pile up
        return super().fromtarfile(archive)

    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        """tarfile's place for a subclass to look at a header before what follows it is read."""
        if self.type in b"LKxgX" and not 0 <= self.size <= _TAR_HEADER_BYTES:
            raise tarfile.ReadError("a file's header is too long")
        return super()._proc_member(archive)  # type: ignore[misc]


def tar_files(stream: IO[bytes]) -> Iterator[tuple[tarfile.TarFile, tarfile.TarInfo]]:
    try:
        with tarfile.open(fileobj=stream, mode="r|", tarinfo=_TarMember) as archive:
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]  # it would keep them all
                if member.isfile():
                    yield archive, member
    except RecursionError:
        raise tarfile.ReadError("a file has too many headers") from None
