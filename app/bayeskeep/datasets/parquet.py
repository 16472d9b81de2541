"""Parquet, a batch of rows at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

from bayeskeep.datasets.confinement import confined
from bayeskeep.datasets.files import File
from bayeskeep.datasets.source import Progress, Share
from bayeskeep.datasets.tables import Row, Table


@dataclass(frozen=True, kw_only=True)
class Parquet(Table):
    def rows(self, share: Share, progress: Progress) -> Iterator[tuple[int, Row]]:
        with confined(self.file, "parquet") as ask:
            done = read = 0
            while batch := ask("more", self.columns, share.number, share.of):
                count, mine, place = batch
                for index, row in enumerate(mine):
                    yield done + share.number + index * share.of + 1, row
                if progress and place > read:
                    progress(place - read)
                done, read = done + count, max(read, place)
            if progress:
                progress(self.file.size - read)


def open_parquet(file: File) -> Table:
    with confined(file, "parquet") as ask:
        columns = [name for name in ask("names") if not name.startswith("__index_level_")]
    return Parquet(file=file, columns=columns, unit="row", typed=True)
