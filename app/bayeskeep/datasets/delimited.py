"""CSV, TSV and plain lines."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

from bayeskeep.datasets import cell_types
from bayeskeep.datasets.files import MAX_EXAMPLE_BYTES, MAX_LINE_VALUES, MIB, File, oversized, too_many_values
from bayeskeep.datasets.footer import MAX_FOOTER_ROWS, Line, footer_of
from bayeskeep.datasets.header import MAX_TITLE_ROWS, Header, expected_names, find_header
from bayeskeep.datasets.source import Progress, ReadOptions, Share
from bayeskeep.datasets.tables import Row, Table, first, first_lines, line_size
from bayeskeep.errors import Invalid
from bayeskeep.spec import column_key

SEPARATORS = "\t;|,"  # a tie goes to the earlier one, which is the rarer inside a field
ONE_COLUMN = "\x1f"  # the unit separator, which no typed text holds
QUOTES = {"double": '"', "single": "'", "none": None}
SPELLED = {"tab": "\t", "\\t": "\t", "space": " ", "none": ONE_COLUMN}


class Dialect(NamedTuple):
    separator: str  # a space stands for any run of spaces and tabs
    quote: str | None = '"'
    escape: str | None = None

    def reader(self, lines: Iterable[str], strict: bool = True) -> Any:
        csv.field_size_limit(MAX_EXAMPLE_BYTES)
        if self.separator == " ":
            lines = (line.replace("\t", " ").rstrip(" \r\n") + "\n" for line in lines)
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape,
            skipinitialspace=True,
            strict=strict,
        )

    def records(self, lines: Iterable[str], strict: bool = False) -> list[list[str]]:
        """Those before any fault, which is reported with its line when the file is read."""
        records: list[list[str]] = []
        with suppress(csv.Error):
            records += self.reader(lines, strict)
        return [record for record in records if any(map(str.strip, record))]


@dataclass(frozen=True, kw_only=True)
class Delimited(Table):
    encoding: str
    dialect: Dialect
    header: Header

    def rows(self, share: Share, progress: Progress) -> Iterator[tuple[int, Row]]:
        lines = _split(self.file.lines(self.encoding, progress), self.dialect, self.file.name)
        hint = " (--quote single if they are single quotes)" * (self.dialect.quote == '"')
        return self.header.rows(share.stride(lines), f"{self.file.name} line", hint)


def open_delimited(file: File, options: ReadOptions) -> Table:
    encoding = file.encoding(options.encoding)
    start = first(file.lines(encoding), 200, len)
    if sum(line.count("\0") for line in start) > len(start) + sum(map(len, start)) // 500:
        raise Invalid(
            f"{file.name} is not text: give CSV, TSV, JSON, JSON Lines, Excel, Parquet or a folder, "
            "or --encoding utf-16-le if it is UTF-16 without a byte-order mark"
        )
    separator = _given_separator(options.separator) if options.separator else _separator(start, options)
    dialect = _dialect(file, encoding, start, separator, options.quote)
    lines = _split(file.lines(encoding), dialect, file.name)
    sample = first_lines(lines)
    tail = deque(sample, MAX_FOOTER_ROWS + 1)
    if following := next(lines, None):
        # Parsing a whole file is slow, so a look at its last lines decides whether that is needed.
        ending = enumerate(file.last_lines(encoding)[-2 * MAX_FOOTER_ROWS :], sample[-1][0] + 1)
        glimpse = [(number, record) for number, line in ending for record in dialect.records([line])]
        if footer_of(sample, glimpse):
            tail.extend(line for line in chain([following], lines) if line_size(line) <= MIB)
        else:
            tail.clear()
    header = find_header(sample, list(tail), file.name, options)
    guessed = not options.encoding and not encoding.startswith("utf")
    return Delimited(
        file=file,
        columns=header.names,
        unnamed=header.unnamed,
        decimal=None if separator == ";" else ".",  # semicolons come from locales with decimal commas
        notes=[f"{file.name}: read as {encoding} (--encoding if that is wrong)"] * guessed + header.notes,
        encoding=encoding,
        dialect=dialect,
        header=header,
    )


def _split(lines: Iterable[str], dialect: Dialect, name: str) -> Iterator[Line]:
    """Each record that is not blank, with the line on which it starts."""
    size = fields = 0  # of the record in hand, which quotes can draw out over any number of lines

    def measured() -> Iterator[str]:
        nonlocal size, fields
        for line in lines:
            size, fields = size + len(line), fields + line.count(dialect.separator)
            if size > 2 * MAX_EXAMPLE_BYTES or fields > MAX_LINE_VALUES:
                raise (too_many_values if fields > MAX_LINE_VALUES else oversized)(f"{name} line {number}")
            yield line

    reader = dialect.reader(measured())
    number = 1
    try:
        for record in reader:
            if any(map(str.strip, record)):
                yield number, record
            number, size, fields = reader.line_num + 1, 0, 0
    except csv.Error as error:
        raise Invalid(
            f"{name} line {number} has a quote that does not close at the end of its field ({error}): "
            'put the whole field in quotes, and write each quote inside it as ""'
        ) from None


def _given_separator(text: str) -> str:
    separator = SPELLED.get(text.lower(), text)
    if len(separator) != 1 or separator in '"\r\n':
        raise Invalid(f'--separator "{text}" cannot be used: give one character, or tab, space or none')
    return separator


def _separator(lines: list[str], options: ReadOptions) -> str:
    """The separator that reveals a header, or else the one that gives most lines the same width."""
    expected = expected_names(options)

    def merit(separator: str) -> tuple[int, float]:
        records = Dialect(separator, None if separator == "\t" and '"\t' not in lines[0] else '"').records(
            lines
        )
        wide = [record for record in records if len(record) > 1]
        if not wide:
            return 0, 0
        names = [
            sum(column_key(cell[:200]) in expected for cell in record) for record in wide[:MAX_TITLE_ROWS]
        ]
        # Further down, one familiar word beside a comma is just prose.
        named = max(names) if max(names) > 1 or (names[0] and wide[0] is records[0]) else 0
        return named, max(Counter(map(len, wide)).values()) / len(records)

    if not lines:
        return ONE_COLUMN
    merits = {separator: merit(separator) for separator in SEPARATORS}
    best = max(merits, key=merits.__getitem__)
    named, even = merits[best]
    if named:
        return best
    if column_key(lines[0]) in expected and not options.labelled:
        return ONE_COLUMN
    if (options.labelled or options.input in ("numbers", "table")) and _is_spaced(lines, even):
        return " "
    if options.labelled:  # a label and an input need two columns
        return best if even else ONE_COLUMN
    prose = best != "\t" and options.input in ("text", None) and f"{best} " in lines[0]
    return ONE_COLUMN if prose or even <= 0.5 else best


def _is_spaced(lines: list[str], rival: float) -> bool:
    """Whether spaces part the lines into columns. `rival` is how evenly the best other separator does."""
    records = Dialect(" ").records(lines)
    width, count = max(Counter(map(len, records)).items(), key=lambda item: item[1], default=(0, 0))
    if width < 2 or count < 0.75 * len(records):
        return False
    # Texts of equal length can line up too, so against a separator only columns of numbers count.
    cells = [cell for record in records[-20:] for cell in record]
    numbers = sum(cell_types.is_number(cell) and cell[-1] != "," for cell in cells)
    tabbed = rival == 1 and "\t" in lines[-1]
    return not rival or (2 * numbers > len(cells) and count >= rival * len(records) and not tabbed)


def _dialect(file: File, encoding: str, start: list[str], separator: str, quote: str | None) -> Dialect:
    single = Dialect(separator, "'", "\\" if any("\\'" in line for line in start) else None)
    if quote:
        return single if quote == "single" else Dialect(separator, QUOTES[quote])
    if separator in ("\t", ONE_COLUMN):
        return Dialect(separator, '"' if _uses_quotes(file, encoding, separator) else None)
    # An apostrophe is text, unless quoting with it evens the rows out or most rows have such a field.
    mark = re.escape(separator)
    field = re.compile(rf"(?:^|{mark}) ?'(?:[^'\\]|\\.|'')*+'(?:{mark}|\s*$)")
    quoted = sum(bool(field.search(line)) for line in start)
    plain, records = Dialect(separator).records(start), single.records(start, strict=True)
    fewer = len(set(map(len, records))) - len(set(map(len, plain)))
    whole = len(records) == len(plain)
    return (
        single
        if quoted and whole and (fewer < 0 or (fewer == 0 and 2 * quoted > len(plain)))
        else Dialect(separator)
    )


def _uses_quotes(file: File, encoding: str, separator: str) -> bool:
    """Spreadsheets quote TSV fields and scripts do not, so that a quote may be plain text."""
    try:
        for _, record in _split(file.lines(encoding), Dialect(separator), file.name):
            if any(separator in cell and "\n" in cell for cell in record):
                # Two bare quotes that swallow the rows between them leave every line as wide as the rest.
                lines = separator.join(record).split("\n")
                if all(line.count(separator) == len(record) - 1 for line in lines):
                    return False
    except Invalid:
        return False
    return True
