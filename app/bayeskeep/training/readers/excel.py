"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice

from python_calamine import CalamineError, CalamineWorkbook

from bayeskeep.errors import Invalid
from bayeskeep.training.readers.files import File
from bayeskeep.training.readers.header import Header, Line, filled, find_header
from bayeskeep.training.readers.names import column_key, quoted
from bayeskeep.training.readers.source import Progress, ReadOptions, Share
from bayeskeep.training.readers.tables import SAMPLE_ROWS, Row, Table, no_examples


@dataclass(frozen=True, kw_only=True)
class Sheet(Table):
    sheet: str
    header: Header

    def rows(self, share: Share, progress: Progress) -> Iterator[tuple[int, Row]]:
        with _workbook(self.file) as book:
            yield from self.header.rows(share.stride(_lines(book, self.sheet)), f"{self.file.name} row")
        if progress:
            progress(self.file.size)


def open_excel(file: File, options: ReadOptions) -> Table:
    with _workbook(file) as book:
        names = book.sheet_names
        if options.sheet is None:
            chosen = [name for name in names if any(_lines(book, name))]
            if not chosen:
                raise no_examples(file.name)
        else:
            chosen = [name for name in names if column_key(name) == column_key(options.sheet)]
        if len(chosen) != 1:
            raise Invalid(f"{file.name} has the sheets {quoted(names)}: choose one of them with --sheet")
        header = find_header(list(islice(_lines(book, chosen[0]), SAMPLE_ROWS)), file.name, options)
    return Sheet(
        file=file,
        columns=header.names,
        unit="row",
        unnamed=header.unnamed,
        notes=header.notes,
        sheet=chosen[0],
        header=header,
    )


@contextmanager
def _workbook(file: File) -> Iterator[CalamineWorkbook]:
    try:
        with file.open() as stream, CalamineWorkbook.from_filelike(stream) as book:
            yield book
    except CalamineError as error:
        raise Invalid(
            f"{file.name} cannot be read as a workbook ({error}): save it again, or as CSV"
        ) from None


def _lines(book: CalamineWorkbook, name: str) -> Iterator[Line]:
    sheet = book.get_sheet_by_name(name)
    if sheet.start is not None:
        yield from ((number, list(row)) for number, row in enumerate(sheet.iter_rows(), 1) if filled(row))
