"""fastText's format: a text on each line, with its labels among the words as `__label__billing`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bayeskeep.datasets.files import File
from bayeskeep.datasets.source import Progress, Share
from bayeskeep.datasets.tables import Row, Table

_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")
# A label that a tab or another separator parts from the text is a cell of a table.
START = re.compile(rb"\s*+(?:__label__[^\s,;|]+(?: |\xc2\xa0)|[^\t\r\n]*?[^\s,;|] __label__)")


@dataclass(frozen=True, kw_only=True)
class FastText(Table):
    lists_labels: bool = True

    encoding: str

    def rows(self, share: Share, progress: Progress) -> Iterator[tuple[int, Row]]:
        for number, line in share.stride(enumerate(self.file.lines(self.encoding, progress), 1)):
            if not line.isspace():
                parts = _LABEL.split(line)
                labels = parts[1::2]
                yield (
                    number,
                    {"label": labels if labels[1:] else "".join(labels), "text": "".join(parts[::2]).strip()},
                )


def open_fasttext(file: File, encoding: str | None) -> Table:
    return FastText(file=file, columns=["label", "text"], encoding=file.encoding(encoding))
