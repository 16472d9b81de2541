"""Which of a workbook's sheets hold examples, and which only tell of them."""

import re

from bayeskeep.datasets import cell_types
from bayeskeep.datasets.footer import Line
from bayeskeep.datasets.header import expected_names
from bayeskeep.datasets.source import ReadOptions
from bayeskeep.spec import column_key

_ABOUT = re.compile(
    r"\W*(?:read[ _-]?me|about|notes?|info(?:rmation)?|instructions?|cover|contents|legend|key|help"
    r"|licen[cs]e|code ?book|(?:data )?dictionary|meta ?data|description|hinweise|说明|說明|説明)\b"
)


def data_sheets(starts: dict[str, list[Line]], options: ReadOptions) -> list[str]:
    """From each sheet's first lines. More than one means that the user must choose."""
    expected = expected_names(options)

    def is_about(name: str) -> bool:
        rows = [[cell for cell in line if not cell_types.is_blank(cell)] for _, line in starts[name]]
        if any(len(expected & {column_key(str(cell)) for cell in row}) > 1 for row in rows):
            return False
        narrow = sum(len(row) > 1 for row in rows) < 2  # a label and an input need two columns
        return bool(_ABOUT.match(column_key(name))) or (options.labelled and narrow)

    return [name for name in starts if not is_about(name)] or list(starts)
