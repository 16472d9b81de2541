"""Excel and OpenDocument workbooks."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from decimal import Decimal
from functools import partial

from bayeskeep.datasets import unpacker
from bayeskeep.datasets.confinement import confined
from bayeskeep.datasets.files import File
from bayeskeep.datasets.grid import Line, find_table
from bayeskeep.datasets.names import quoted
from bayeskeep.datasets.source import Progress, ReadOptions
from bayeskeep.datasets.tables import Table, no_examples
from bayeskeep.errors import Invalid
from bayeskeep.spec import column_key

_ABOUT = re.compile(
    r"\W*(?:read[ _-]?me|about|notes?|info(?:rmation)?|instructions?|cover|contents|legend|key|help"
    r"|licen[cs]e|code ?book|(?:data )?dictionary|meta ?data|description|hinweise|说明|說明|説明)\b"
)
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')  # in a format. A % among these is only shown, and scales nothing


def open_workbook(file: File, options: ReadOptions) -> Table:
    sheets = [*confined(file, "a workbook", unpacker.sheets)]
    names, starts = [name for name, _, _ in sheets], {name: start for name, _, start in sheets if start}
    if options.sheet is not None:
        chosen = [name for name in names if column_key(name) == column_key(options.sheet)]
    elif not starts:
        raise no_examples(file.name)
    else:
        chosen = [name for name in starts if name == options.memory.sheet] or _data_sheets(starts, options)
    if len(chosen) != 1:
        fault = f"{file.name} has the sheets {quoted(names)}: choose one of them"
        raise Invalid(fault, options={"sheet": None}, sheets=names)
    sheet, passed = chosen[0], [name for name in starts if name not in chosen]
    notes = [f"{file.name}: read the sheet {quoted(chosen)}, and not {quoted(passed)}"] if passed else []
    (formats,), shown = confined(file, "a workbook", unpacker.number_formats, sheet), {}
    for place, code in formats.items() if options.input != "numbers" else ():
        if "%" in _LITERAL.sub("", code) and not options.kind:
            shown[place] = "%"
        elif re.fullmatch("00+", code):
            shown[place] = code
    table = find_table(file, partial(_lines, file, sheet, shown), options, "row")
    return replace(table, sheets=sorted(names, key=sheet.__ne__), notes=[*notes, *table.notes])


def _data_sheets(starts: dict[str, list[Line]], options: ReadOptions) -> list[str]:
    """Those that hold examples, and do not only tell of them. Among several, the user must choose."""

    def merit(name: str) -> tuple[bool, bool]:
        rows = [{column_key(cell) for cell in cells} - {""} for _, cells in starts[name]]
        names = max(sum(options.expected_names.get(key, 0) for key in row) for row in rows)
        narrow = options.labelled and sum(len(row) > 1 for row in rows) < 2  # a label needs an input
        has_label = any(column_key(options.label_column or "") in row for row in rows)
        return has_label, names > 1 or not (_ABOUT.match(column_key(name)) or narrow)

    merits = {name: merit(name) for name in starts}
    return [name for name in starts if merits[name] == max(merits.values())]


def _lines(file: File, sheet: str, shown: Mapping[int, str], progress: Progress) -> Iterator[list[Line]]:
    """A sheet stores what it shows as 5% as 0.05, and 00501 as 501. They are given as a CSV file has them."""
    for first, lines in confined(file, "a workbook", unpacker.sheet_lines, sheet):
        for column, code in shown.items():
            for _, cells in lines if 0 <= (place := column - first) < len(lines[0][1]) else ():
                if type(cell := cells[place]) in (int, float) and code == "%":
                    cells[place] = f"{Decimal(f'{cell * 100:.15g}'):f}%"
                elif type(cell) in (int, float) and cell % 1 == 0:
                    cells[place] = f"{cell:0{len(code)}.0f}"
        yield lines
    if progress:
        progress(file.size)
