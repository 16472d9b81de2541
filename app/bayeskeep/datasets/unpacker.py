"""What runs in the process that `confinement` starts. It imports little, so that it starts quickly."""

import gzip
import os
import resource
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice
from multiprocessing.connection import Connection
from typing import Any
from uuid import UUID

BATCH_ROWS, BATCH_CELLS = 1024, 100_000
_NO_MEMORY = ("PyObject pointer is null", "Cell limit exceeded")  # as the Rust libraries say it

Lines = list[tuple[int, list[Any]]]


class Unreadable(Exception):
    """The library's own errors may not survive the way to the parent."""


def serve(
    read: Callable[..., Any], path: str, gzipped: bool, memory: int, arguments: Any, parent: Connection
) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # Rust says there why it stops
    with suppress(ValueError, OSError):  # a lower limit may be set
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    try:
        with (gzip.open if gzipped else open)(path, "rb") as stream:
            for item in read(stream, *arguments):
                parent.send(item)
    except BaseException as error:  # a panic in Rust is not an Exception
        lacking = isinstance(error, MemoryError) or any(words in str(error) for words in _NO_MEMORY)
        raise MemoryError if lacking else Unreadable(str(error)[:300]) from None
    parent.send(None)


def sheets(stream: Any) -> Iterator[tuple[str, bool, Lines]]:
    """Each sheet's name, whether it is visible, and enough of it to tell whether it holds the data."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(stream)
    for sheet in (each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet):
        visible = sheet.visible == SheetVisibleEnum.Visible
        lines = islice(_lines(book.get_sheet_by_name(sheet.name)), 50) if visible else ()
        yield sheet.name, visible, [(n, [str(cell)[:300] for cell in cells[:100]]) for n, cells in lines]


def sheet_lines(stream: Any, name: str) -> Iterator[tuple[int, Lines]]:
    """In batches, each with the column, from 0, that its lines begin with."""
    from python_calamine import CalamineWorkbook

    sheet = CalamineWorkbook.from_filelike(stream).get_sheet_by_name(name)
    lines = _lines(sheet)
    while sheet.start and (batch := [*islice(lines, min(BATCH_ROWS, BATCH_CELLS // sheet.width + 1))]):
        yield sheet.start[1], batch


def _lines(sheet: Any) -> Iterator[tuple[int, list[Any]]]:
    """Those that are not blank. Each cell of a merged range has its value, unless it is a title."""
    if sheet.start is None:
        return
    starting, spreading = defaultdict(list), list[tuple[int, range, Any]]()
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if places := range(max(left - sheet.start[1], 0), min(right - sheet.start[1] + 1, sheet.width)):
            starting[top].append((bottom, places))
    for index, cells in enumerate(sheet.iter_rows()):
        spreading = [each for each in spreading if each[0] >= index]
        if (filled := len(cells) - cells.count("")) > 1:
            spreading += [(bottom, places, cells[places[0]]) for bottom, places in starting.get(index, ())]
        for _, places, value in spreading if filled else ():
            cells[places.start : places.stop] = [value] * len(places)
        if any(cell.strip() if type(cell) is str else True for cell in cells):
            yield index + 1, cells


def number_formats(stream: Any, name: str) -> Iterator[Mapping[int, str]]:
    """Of an .xlsx sheet: how each column, from 0, mostly shows the numbers in its first rows."""
    sys.modules["numpy"] = None  # type: ignore[assignment]  # openpyxl would import it, for nothing
    from openpyxl.reader.excel import ExcelReader

    seen: defaultdict[int, Counter[str]] = defaultdict(Counter)
    with suppress(Exception):  # it reads fewer workbooks than calamine does
        reader: Any = ExcelReader(stream, read_only=True, data_only=True, keep_links=False)
        reader.shared_strings, reader.read_strings = defaultdict(str), lambda: None  # they take most time
        reader.read()
        reader.wb[name].reset_dimensions()
        for cell in islice(chain.from_iterable(reader.wb[name].iter_rows(max_row=1000)), 200_000):
            if type(cell.value) in (int, float):
                seen[cell.column - 1][cell.number_format] += 1
    yield {place: formats.most_common(1)[0][0] for place, formats in seen.items()}


def parquet_rows(stream: Any) -> Iterator[list[dict[str, Any]]]:
    from arro3.io import read_parquet

    for batch in read_parquet(stream, batch_size=BATCH_ROWS):
        columns = {}
        for name in (name for name in batch.schema.names if not name.startswith("__index_level_")):
            is_uuid = batch.field(name).metadata_str.get("ARROW:extension:name") == "arrow.uuid"
            columns[name] = [_decoded(v, is_uuid) if type(v) is bytes else v for v in batch[name].to_pylist()]
        yield [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _decoded(value: bytes, is_uuid: bool) -> str | bytes:
    """Impala, Hive and others store text as bytes."""
    try:
        return str(UUID(bytes=value)) if is_uuid else value.decode()
    except UnicodeDecodeError:
        return value
