"""Parquet, a batch of rows at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pyarrow
import pyarrow.parquet

from bayeskeep.datasets.files import File
from bayeskeep.datasets.source import Progress, Share
from bayeskeep.datasets.tables import Row, Table
from bayeskeep.errors import Invalid

BATCH_ROWS = 1024


@dataclass(frozen=True, kw_only=True)
class Parquet(Table):
    def rows(self, share: Share, progress: Progress) -> Iterator[tuple[int, Row]]:
        with _reader(self.file) as reader:
            size, total, done = self.file.size, reader.metadata.num_rows, 0
            for batch in reader.iter_batches(BATCH_ROWS, columns=self.columns, use_threads=False):
                mine = batch[share.number :: share.of] if share.of > 1 else batch
                for index, row in enumerate(mine.to_pylist()):
                    yield done + share.number + index * share.of + 1, row
                if progress and total:
                    progress(size * (done + len(batch)) // total - size * done // total)
                done += len(batch)


def open_parquet(file: File) -> Table:
    with _reader(file) as reader:
        columns = [name for name in reader.schema_arrow.names if not name.startswith("__index_level_")]
    return Parquet(file=file, columns=columns, unit="row", typed=True)


@contextmanager
def _reader(file: File) -> Iterator[Any]:
    try:
        with file.open() as stream, pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 20) as reader:
            yield reader
    except (pyarrow.ArrowException, UnicodeError) as error:
        raise Invalid(f"{file.name} cannot be read as Parquet ({error}): export it again") from None
