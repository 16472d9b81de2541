"""CSV, TSV and plain lines.

Of the dialects, the one is taken that reveals a header, or else gives most lines the same width.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate, chain
from typing import Any, NamedTuple

from bayeskeep.datasets.files import (
    MAX_EXAMPLE_BYTES,
    MAX_LINE_VALUES,
    File,
    line_ends,
    oversized,
    too_many_values,
)
from bayeskeep.datasets.grid import Line, find_table
from bayeskeep.datasets.source import Progress, ReadOptions
from bayeskeep.datasets.tables import Table
from bayeskeep.errors import Invalid
from bayeskeep.features.cell_values import readings_of
from bayeskeep.spec import column_key

SEPARATORS = "\t;|,"  # a tie goes to the earlier one, which is the rarer inside a field
ONE_COLUMN = "\x1f"  # the unit separator, which no typed text holds
QUOTES = {"double": '"', "single": "'", "none": None}
SPELLED = {"tab": "\t", "\\t": "\t", "space": " ", "none": ONE_COLUMN}
FORMULA = r"(?:[\t\r]|\s*+[=+\-@＝＋－＠])"  # how a cell starts that a spreadsheet would run

# Exports keep a spreadsheet from running or rounding a cell by writing '=1+1, or ="007".
_GUARDED = re.compile(rf"'(?='*{FORMULA})(.*)|=\"([^\"]*)\"", re.DOTALL)
_ANY_GUARD = re.compile(rf"'{FORMULA}")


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


def open_delimited(file: File, options: ReadOptions) -> Table:
    encoding = file.encoding(options.encoding)
    start = next((block.lines[:1000] for block in file.blocks(encoding, None)), [])
    separator = _given_separator(options.separator) if options.separator else _separator(start, options)
    dialect = _dialect(start, separator, options.quote)
    if not options.quote and separator in ("\t", ONE_COLUMN) and not _uses_quotes(file, encoding, dialect):
        dialect = Dialect(separator, None)
    table = find_table(file, partial(_lines, file, encoding, dialect), options)
    guess = [] if options.encoding or encoding.startswith("utf") else [f"{file.name}: read as {encoding}"]
    # Semicolons come from countries with decimal commas.
    return replace(table, point=separator != ";", notes=[*guess, *table.notes])


def _lines(
    file: File, encoding: str, dialect: Dialect, progress: Progress, lenient: bool = True
) -> Iterator[list[Line]]:
    """Each record that is not blank, with the line on which it starts."""
    records: list[list[str]] = []  # those that have been read since the line `number`
    number, base, lines, guarded = 1, 1, [""], False
    size = fields = 0  # read since the last record, which quotes can draw out over any number of blocks

    def blocks() -> Iterator[list[str]]:
        nonlocal base, lines, guarded, size, fields
        for base, block, lines in file.blocks(encoding, progress):  # noqa: B007
            fields += block.count(dialect.separator) if size else 0
            if (size := size + len(block)) > 2 * MAX_EXAMPLE_BYTES or fields > MAX_LINE_VALUES:
                where = f"{file.name} line {_starts(records, number)[-1]}"
                raise (too_many_values if fields > MAX_LINE_VALUES else oversized)(where)
            guarded = guarded or ("=" in block and '="' in block)
            guarded = guarded or ("'" in block and bool(_ANY_GUARD.search(block)))
            yield lines

    def mended(error: csv.Error) -> list[str]:
        """Something follows a closing quote. Within one line that cannot swallow a row, so it is text."""
        alone = reader.line_num == (start := _starts(records, number)[-1]) and lenient
        if len(found := dialect.records([lines[start - base], "end"]) if alone else []) == 2:
            return found[0]
        raise Invalid(
            f"{file.name} line {start} has a quote that does not close at the end of its field ({error}): "
            'put the whole field in quotes, and write each quote inside it as ""'
        )

    reader, batch, ended = dialect.reader(chain.from_iterable(blocks())), list[Line](), False
    while not ended:
        try:
            for record in reader:
                records.append(record)
                if size:  # a new block has begun
                    break
            else:
                ended = True
        except csv.Error as error:
            records.append(mended(error))
        after = reader.line_num + 1
        starts = range(number, after) if after - number == len(records) else _starts(records, number)
        found = zip(starts, ([*map(_unguarded, x)] for x in records) if guarded else records, strict=False)
        batch += [line for line in found if line[1] and (line[1][0].strip() or "".join(line[1]).strip())]
        if batch and (size or ended):
            yield batch
            batch = []
        records, number, size, fields = [], after, 0, 0


def _starts(records: list[list[str]], first: int) -> list[int]:
    """The line on which each record starts, and then the next one."""
    return [*accumulate((1 + line_ends(",".join(record)) for record in records), initial=first)]


def _unguarded(cell: str) -> str:
    return found[found.lastindex or 0] if cell[:1] in "'=" and (found := _GUARDED.fullmatch(cell)) else cell


def _given_separator(text: str) -> str:
    separator = SPELLED.get(text.lower(), text)
    if len(separator) != 1 or separator in '"\r\n':
        raise Invalid(f'the separator "{text:.20}" cannot be used: give one character, or tab, space or none')
    return separator


def _separator(lines: list[str], options: ReadOptions) -> str:
    expected = options.expected_names

    def merit(separator: str) -> tuple[int, float]:
        bare = separator == "\t" and '"\t' not in lines[0]
        records = Dialect(separator, None if bare else '"').records(lines)
        if not (wide := [record for record in records if len(record) > 1]):
            return 0, 0
        names = [sum(expected.get(column_key(cell[:200]), 0) for cell in record) for record in wide[:200]]
        # Further down, one familiar word beside a comma is just prose.
        named = max(names) if max(names) > 1 or (names[0] and wide[0] is records[0]) else 0
        return named, _evenness(wide) / len(records)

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


def _evenness(records: list[list[str]]) -> int:
    """How many have the commonest width."""
    return max(Counter(map(len, records)).values(), default=0)


def _is_spaced(lines: list[str], rival: float) -> bool:
    """Whether spaces part the lines into columns. `rival` is how evenly the best other separator does."""
    records = Dialect(" ").records(lines)
    count = _evenness([record for record in records if len(record) > 1])
    # Texts of equal length can line up too, so against a separator only columns of numbers count.
    cells = [cell for record in records[-20:] for cell in record]
    numbers = sum(readings_of(cell) is not None and cell[-1] != "," for cell in cells)
    tabbed = rival == 1 and "\t" in lines[-1]
    beats = not rival or (2 * numbers > len(cells) and count >= rival * len(records) and not tabbed)
    return count >= 0.75 * len(records) > 0 and beats


def _dialect(lines: list[str], separator: str, quote: str | None) -> Dialect:
    """An apostrophe or a backslash is text, unless it evens the rows out or most rows are quoted with it."""
    usual, text = Dialect(separator), "".join(lines)
    single = Dialect(separator, "'", "\\" if "\\'" in text else None)
    if quote:
        return single if quote == "single" else Dialect(separator, QUOTES[quote])
    if separator in ("\t", ONE_COLUMN):
        return usual
    escaped = Dialect(separator, escape="\\")
    if '\\"' in text and len(escaped.records(lines, strict=True)) > len(usual.records(lines, strict=True)):
        return escaped
    mark = re.escape(separator)
    field = re.compile(rf"(?:^|{mark}) ?'(?:[^'\\]|\\.|'')*+'(?:{mark}|\s*$)")
    if not (quoted := sum(bool(field.search(line)) for line in lines if "'" in line)):
        return usual
    plain, records = usual.records(lines), single.records(lines, strict=True)
    gain = _evenness(records) - _evenness(plain)
    return single if len(records) == len(plain) and (gain or 2 * quoted - len(plain)) > 0 else usual


def _uses_quotes(file: File, encoding: str, dialect: Dialect) -> bool:
    """Spreadsheets quote TSV fields and scripts do not, so that a quote may be plain text."""
    separator = dialect.separator
    if not any('"' in block.text for block in file.blocks(encoding, None)):
        return False
    try:
        for _, record in chain.from_iterable(_lines(file, encoding, dialect, None, lenient=False)):
            # Two bare quotes that swallow the rows between them leave every line as wide as the rest.
            lines = separator.join(record).split("\n")
            if lines[1:] and record[1:] and all(x.count(separator) == len(record) - 1 for x in lines):
                return False
    except Invalid:
        return False
    return True
