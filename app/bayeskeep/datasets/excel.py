"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain, islice

from bayeskeep.datasets.archives import Zip
from bayeskeep.datasets.confinement import Ask, confined
from bayeskeep.datasets.files import MIB, File
from bayeskeep.datasets.footer import MAX_FOOTER_ROWS, Line
from bayeskeep.datasets.header import Header, filled, find_header
from bayeskeep.datasets.names import quoted
from bayeskeep.datasets.percentages import percentages
from bayeskeep.datasets.sheets import data_sheets
from bayeskeep.datasets.source import Progress, ReadOptions, Share
from bayeskeep.datasets.tables import Row, Table, first_lines, no_examples
from bayeskeep.errors import Invalid, TooLarge
from bayeskeep.spec import column_key

MAX_CELLS = 50_000_000
_CELL = re.compile(rb"""\sr=["']([A-Z]{1,3})(\d{1,10})["']""")


@dataclass(frozen=True, kw_only=True)
class Sheet(Table):
    sheet: str
    header: Header
    percentages: Mapping[int, range]  # the rows that have them, by column from 0

    def rows(self, share: Share, progress: Progress) -> Iterator[tuple[int, Row]]:
        with confined(self.file, "workbook") as book:
            lines = _lines(book, self.sheet, self.percentages)
            yield from self.header.rows(share.stride(lines), f"{self.file.name} row")
        if progress:
            progress(self.file.size)


def open_excel(file: File, options: ReadOptions) -> Table:
    _check_extent(file)
    with confined(file, "workbook") as book:
        names, notes = book("names"), []
        if options.sheet is None:
            starts = {name: start for name in names if (start := _start(book, name))}
            if not starts:
                raise no_examples(file.name)
            chosen = data_sheets(starts, options)
            if passed := [name for name in starts if name not in chosen]:
                notes.append(
                    f"{file.name}: read the sheet {quoted(chosen)}, and not {quoted(passed)} (--sheet)"
                )
        else:
            chosen = [name for name in names if column_key(name) == column_key(options.sheet)]
        if len(chosen) != 1:
            raise Invalid(f"{file.name} has the sheets {quoted(names)}: choose one of them with --sheet")
        lines = _lines(book, chosen[0], {})
        sample = first_lines(lines)
        header = find_header(
            sample, list(deque(chain(sample, lines), MAX_FOOTER_ROWS + 1)), file.name, options
        )
    return Sheet(
        file=file,
        columns=header.names,
        unit="row",
        unnamed=header.unnamed,
        notes=notes + header.notes,
        sheet=chosen[0],
        header=header,
        percentages={} if options.plain or options.input == "numbers" else _percentages(file, chosen[0]),
    )


def _percentages(file: File, sheet: str) -> dict[int, range]:
    with file.open() as stream:
        if not zipfile.is_zipfile(stream):
            return {}
        with Zip(stream, file.name) as book:
            return {_column_number(letters) - 1: rows for letters, rows in percentages(book, sheet).items()}


def _check_extent(file: File) -> None:
    """A sheet is loaded as a full rectangle, which one stray cell makes huge. This can say how huge."""
    with file.open() as stream:
        if not zipfile.is_zipfile(stream):
            return
        with Zip(stream, file.name) as archive:
            for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
                width, height, block = 0, 0, b""
                with archive.stream(name) as sheet:
                    while more := sheet.read(MIB):
                        block = block[-32:] + more
                        places = _CELL.findall(block)
                        width = max([width, *map(_column_number, {letters for letters, _ in places})])
                        height = max([height, *(int(row) for _, row in places)])
                if width * height > MAX_CELLS:
                    raise TooLarge(
                        f"{file.name} has a sheet of {height:,} rows by {width:,} columns, over the limit of "
                        f"{MAX_CELLS:,} cells: delete the cells outside the table, or save it as CSV"
                    )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _lines(book: Ask, name: str, percentages: Mapping[int, range]) -> Iterator[Line]:
    first = book("start", name)
    while lines := book("more"):
        for number, cells in lines if percentages else ():
            for place, cell in enumerate(cells):
                if type(cell) in (int, float) and number in percentages.get(first + place, ()):
                    cells[place] = f"{Decimal(f'{cell * 100:.15g}'):f}%"
        yield from (line for line in lines if filled(line[1]))


def _start(book: Ask, name: str) -> list[Line]:
    """Enough of a sheet to tell whether it holds the data."""
    lines = islice(_lines(book, name, {}), 50)
    return [(number, [cell[:1000] if type(cell) is str else cell for cell in row]) for number, row in lines]
