"""CSV, TSV and plain lines."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from bayeskeep.datasets.files import MAX_EXAMPLE_BYTES, File
from bayeskeep.datasets.header import MAX_TITLE_ROWS, Header, Line, expected_names, find_header
from bayeskeep.datasets.source import Progress, ReadOptions, Share
from bayeskeep.datasets.tables import SAMPLE_ROWS, Row, Table
from bayeskeep.errors import Invalid
from bayeskeep.spec import column_key

SEPARATORS = "\t;|,"  # a tie goes to the earlier one, which is the rarer inside a field
ONE_COLUMN = "\x1f"  # the unit separator, which no typed text holds
SPELLED = {"tab": "\t", "\\t": "\t", "space": " ", "none": ONE_COLUMN}


@dataclass(frozen=True, kw_only=True)
class Delimited(Table):
    encoding: str
    separator: str
    quotes: bool
    header: Header

    def rows(self, share: Share, progress: Progress) -> Iterator[tuple[int, Row]]:
        lines = _split(self.file.lines(self.encoding, progress), self.separator, self.quotes, self.file.name)
        return self.header.rows(share.stride(lines), f"{self.file.name} line")


def open_delimited(file: File, options: ReadOptions) -> Table:
    encoding = file.encoding(options.encoding)
    start = list(islice(file.lines(encoding), 200))
    if sum(line.count("\0") for line in start) > len(start) + sum(map(len, start)) // 500:
        raise Invalid(
            f"{file.name} is not text: give CSV, TSV, JSON, JSON Lines, Excel, Parquet or a folder, "
            "or --encoding utf-16-le if it is UTF-16 without a byte-order mark"
        )
    separator = _given_separator(options.separator) if options.separator else _separator(start, options)
    quotes = separator not in ("\t", ONE_COLUMN) or _uses_quotes(file, encoding, separator)
    sample = list(islice(_split(file.lines(encoding), separator, quotes, file.name), SAMPLE_ROWS))
    header = find_header(sample, file.name, options)
    guessed = not options.encoding and not encoding.startswith("utf")
    return Delimited(
        file=file,
        columns=header.names,
        unnamed=header.unnamed,
        decimal=None if separator == ";" else ".",  # semicolons come from locales with decimal commas
        notes=[f"{file.name}: read as {encoding} (--encoding if that is wrong)"] * guessed + header.notes,
        encoding=encoding,
        separator=separator,
        quotes=quotes,
        header=header,
    )


def _split(lines: Iterable[str], separator: str, quotes: bool, name: str) -> Iterator[Line]:
    """Each record that is not blank, with the line on which it starts."""
    csv.field_size_limit(MAX_EXAMPLE_BYTES)
    quoting = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    reader = csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)  # type: ignore[arg-type, unused-ignore]
    number = 1
    try:
        for record in reader:
            if any(map(str.strip, record)):
                yield number, record
            number = reader.line_num + 1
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
    csv.field_size_limit(MAX_EXAMPLE_BYTES)

    def merit(separator: str) -> tuple[int, float]:
        records: list[list[str]] = []
        with suppress(csv.Error):  # reported with its line when the file is read
            quoting = csv.QUOTE_NONE if separator == "\t" and '"\t' not in lines[0] else csv.QUOTE_MINIMAL
            records += csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=True)  # type: ignore[arg-type, unused-ignore]
        records = [record for record in records if any(map(str.strip, record))]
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
    if options.labelled:  # a label and an input need two columns
        return best if even else ONE_COLUMN
    prose = best != "\t" and options.input in ("text", None) and f"{best} " in lines[0]
    return ONE_COLUMN if prose or even <= 0.5 or column_key(lines[0]) in expected else best


def _uses_quotes(file: File, encoding: str, separator: str) -> bool:
    """Spreadsheets quote TSV fields and scripts do not, so that a quote may be plain text."""
    try:
        for _, record in _split(file.lines(encoding), separator, True, file.name):
            if any(separator in cell and "\n" in cell for cell in record):
                # Two bare quotes that swallow the rows between them leave every line as wide as the rest.
                lines = separator.join(record).split("\n")
                if all(line.count(separator) == len(record) - 1 for line in lines):
                    return False
    except Invalid:
        return False
    return True
