"""Finding the table among the lines of a CSV file or a sheet.

The table is the run of lines that agree with each other: in the kinds of their cells, in which cells are
filled, and in values that recur. Its header is the best line of names. What stands above that is a title,
and the lines that do not agree, at either end or without a label, are further headings, totals or notes.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise, repeat
from operator import itemgetter
from statistics import median_low
from typing import Any, Literal

from bayeskeep.datasets.files import File
from bayeskeep.datasets.names import LABEL_NAMES, counted
from bayeskeep.datasets.source import Progress, ReadOptions, Share
from bayeskeep.datasets.tables import Batch, Row, Table, find_column, first, no_examples
from bayeskeep.errors import Invalid
from bayeskeep.features.cell_reading import NO_NUMBER
from bayeskeep.features.cell_values import is_blank, typed
from bayeskeep.features.column_types import kind_of
from bayeskeep.spec import column_key

Line = tuple[int, list[Any]]  # one that is not blank, with its number
Lines = Callable[[Progress], Iterator[list[Line]]]
# How a cell compares with its column: a value that recurs, a number or date among its like, a code or
# sentence among its like, a kind that is rare there, or nothing where the other lines have something.
Sign = Literal["familiar", "measure", "alike", "odd", "gap", ""]

_NUMBER, _CELLS = itemgetter(0), itemgetter(1)  # of a line
MAX_SUBHEADINGS, MAX_FOOTER = 5, 100
_COMPARED = 40  # columns, besides the label's
_MEASURES = ("number", "date")
_TOTAL = re.compile(
    r"(?:grand |sub-? ?|overall )?(?:total[es]?|totaal|totalt|sum|summe|summa|gesamt\w*|mean|average|count"
    r"|all|合计|总计|合計|總計|小计|平均|합계|итого|всего)(?: ?[:(].*| \S+|\.)?",
    re.IGNORECASE,
)
_RULE = re.compile(r"[-=+*_:|─]{3,}")
_NOTE = re.compile(
    r"(?:(?:data )?sources?|(?:foot)?notes?|quelle|fuente|fonte|bron|источник"
    r"|(?:数据|资料)?来源|备?注|出典) ?[:：]"
    r"|(?:generated|exported|printed|downloaded|last updated)(?: on| by| at| from| ?:)|©|copyright ",
    re.IGNORECASE,
)


class Shape:
    """What some lines have in common. `label` is the place of the label's column, if that is known."""

    def __init__(self, lines: Sequence[Line], label: int | None = None) -> None:
        self._label, width = label, max((len(cells) for _, cells in lines), default=0)
        places = sorted({*range(min(width, _COMPARED)), label or 0})
        rows = {tuple(_at(cells, place) for place in places) for _, cells in lines}
        self.values = {place: Counter(row[n] for row in rows) for n, place in enumerate(places)}
        self._kinds = {place: Counter(map(kind_of, each.elements())) for place, each in self.values.items()}
        apart = {below[0] for above, below in pairwise(lines) if _is_apart(above, below)}
        self._apart = apart if len(lines) > 3 and len(apart) <= 1 + len(lines) // 10 else set()

    def signs(self, cells: list[Any]) -> list[Sign]:
        return [self._sign(place, _at(cells, place)) for place in self.values]

    def _sign(self, place: int, text: str) -> Sign:
        kind = kind_of(text)
        others = self._kinds[place] - Counter([kind])
        blanks, _ = others.pop("blank", 0), others.pop("missing", 0)
        usual = next((each for each in others if others[each] >= max(2, 0.6 * others.total())), None)
        if kind in ("blank", "missing"):
            return "gap" if kind == "blank" and others.total() >= max(2, 3 * blanks) else ""
        if kind == usual and kind in _MEASURES:
            return "measure"
        distinct = {kind, usual} & {*_MEASURES, "object"} or usual == "code"
        if distinct and others[kind] < 0.15 * others.total() > 0.15 and {kind, usual} != {"number", "code"}:
            return "odd"
        if self.values[place][text] > 1:
            return "familiar"
        return "alike" if kind == usual and kind != "words" else ""

    def strays(self, lines: Iterable[Line]) -> int:
        """How many of these lines, which run inward from one end, are no part of the table."""
        count = 0
        for depth, line in enumerate(lines, 1):
            if (is_row := self.is_row(line)) is False:
                count = depth
            elif is_row:
                break
        return count

    def is_row(self, line: Line) -> bool | None:
        """None if it could be one, but the lines further in may show that it is not."""
        cells, signs = line[1], self.signs(line[1])
        texts = {place: text for place, cell in enumerate(cells) if (text := typed(cell)) not in NO_NUMBER}
        if self._is_total(texts) or (texts and all(map(_RULE.fullmatch, texts.values()))):
            return False
        label = None if self._label is None else _at(cells, self._label)
        if (label and self.values[self._label or 0][label] > 1) or (label is None and "familiar" in signs):
            return True
        if {"measure", "familiar"}.isdisjoint(signs) and _NOTE.match(next(iter(texts.values()), "")):
            return False
        odd, gaps = signs.count("odd") + (line[0] in self._apart), signs.count("gap")
        support = len(signs) - signs.count("odd") - gaps - signs.count("")
        if label is None:
            agrees = odd + gaps <= support + (not odd)
        elif not label:
            agrees = bool(texts) and odd + gaps < 2  # with nothing else amiss, it only lacks its label
        else:  # the first of a class may have gaps, but hardly in its first cell
            lacking = signs[0] in ("odd", "gap") or (len(texts) == 1 and gaps > 1)
            agrees = odd + (gaps + bool(gaps) if lacking else 0) <= support
        return agrees and (True if "measure" in signs and not odd + gaps else None)

    def _is_total(self, texts: dict[int, str]) -> bool:
        """A word such as "Total" that no other line has, beside amounts alone."""
        recurs = {place: self.values.get(place, Counter())[text] > 1 for place, text in texts.items()}
        totals = {place for place, text in texts.items() if _TOTAL.fullmatch(text) and not recurs[place]}
        amounts = texts.keys() - totals
        only_amounts = all(texts[n].startswith("=") or kind_of(texts[n]) == "number" for n in amounts)
        usual = len(texts) >= len(self.values) and all(map(recurs.get, amounts))
        return bool(totals) and only_amounts and not usual


def _at(cells: list[Any], place: int) -> str:
    return typed(cells[place])[:200] if place < len(cells) else ""


def _is_apart(above: Line, below: Line) -> bool:
    """Whether a blank line stands between them."""
    return below[0] - above[0] > 1 + sum(cell.count("\n") for cell in above[1] if isinstance(cell, str))


def find_table(file: File, lines: Lines, options: ReadOptions, unit: str = "line") -> Table:
    if not (sample := first(chain.from_iterable(lines(None)))):
        raise no_examples(file.name)
    widths = [sum(not is_blank(cell) for cell in cells) for _, cells in sample]
    # The width of the line with the median cell, so that a long title does not outweigh a short table.
    usual = median_low(chain.from_iterable([width] * min(width, 8) ** 2 for width in widths))
    least = 3 if usual > 3 else min(usual, 2)
    wide = [line for line, width in zip(sample, widths, strict=True) if width >= least]
    header = None if options.header is False else _header(wide, usual, options)
    written = [*map(typed, header[1])] if header else [str(n + 1) for n in range(len(wide[0][1]))]
    wanted = (options.label_column, options.memory.label, *LABEL_NAMES) if options.labelled else ()
    label = next((written.index(n) for name in wanted if name and (n := find_column(written, name))), None)
    top = sample.index(header or wide[0])
    shape = Shape([line for line in sample if line is not header], label)
    if top and not _is_apart(*sample[top - 1 : top + 1]) and len(sample[top - 1][1]) == len(written):
        if header and widths[top - 1] >= usual and shape.is_row(sample[top - 1]):
            raise Invalid(
                f"{file.name} {unit} {header[0]} seems to be the header, but the lines above it look like "
                "examples: move it to the top, or put a blank line above it if they are a title"
            )
        top = 0 if not header and shape.is_row(sample[0]) else top  # a first row with gaps is no title
    body = [line for line in sample[top:] if not (header and line[1] == header[1])]
    has_rows = header and len(written) > 1 and len(body) > 3
    extra = Shape(body, label).strays(body[: min(MAX_SUBHEADINGS, len(body) // 2)]) if has_rows else 0
    if not body:
        raise no_examples(file.name)
    written = [text or (_at(body[0][1], place) if extra else "") for place, text in enumerate(written)]
    names, start = _names(written), body[extra][0]
    notes = [] if header else [f"{file.name}: no header, so the columns are numbered from 1"]
    if top:
        notes.append(f"{file.name}: skipped {counted(top, unit)} above {unit} {sample[top][0]}, as a title")
    if extra:
        notes.append(f"{file.name}: skipped {counted(extra, unit)} between the header and {unit} {start}")
    headings = [cells for number, cells in sample if number < start]
    grid = Grid(lines, f"{file.name} {unit}", names, start, headings, label, shape)
    unnamed = frozenset(names) - set(written)
    columns = list(dict.fromkeys(names))
    return Table(file, grid.batches, columns, unit, aside=unnamed, notes=notes, narrowed=grid.narrowed)


def _names(written: list[str]) -> list[str]:
    """A heading that comes again beyond a column without one belongs to another table, at the side."""
    names: list[str] = []
    seen: dict[str, tuple[str, int]] = {}  # each heading's first spelling, and the gaps before it
    gaps = 0
    for place, text in enumerate(written, 1):
        gaps += not text
        spelled, gaps_before = seen.setdefault(column_key(text), (text, gaps))
        names.append(spelled if text and gaps == gaps_before else f"column {place}")
    return names


def _header(wide: list[Line], usual: int, options: ReadOptions) -> Line | None:
    """The line with most names that are expected; or else the widest above the rows that reads as names."""
    shape, best, most, rows_began = Shape(wide), None, (0, 0), False
    for place, line in enumerate(wide):
        texts = {n: text[:300] for n, cell in enumerate(line[1]) if (text := typed(cell))}
        # A heading may stand in two lines, if it is merged over them. What stands in more is a value.
        rare = (text for n, text in texts.items() if shape.values.get(n, Counter())[text] <= 2)
        names = sum(options.expected_names.get(column_key(text), 0) for text in rare)
        if rows_began and not names:
            continue
        signs, kinds = Counter(shape.signs(line[1])), {*map(kind_of, texts.values())}
        wordy = kinds.isdisjoint(_MEASURES)
        if names and 2 * signs["familiar"] < len(texts) and (not place or (wordy and usual > 1)):
            apart = place and _is_apart(wide[place - 1], line)
            fits = not rows_began or (names + signs["odd"] + apart > 1 and len(texts) >= usual)
        elif not place and (options.header or [*texts.values()][:3] == ["0", "1", "2"]):
            fits = options.header or not signs["familiar"]  # a data frame's columns have numbers
        else:
            short = not place and len(texts) > 1 and kinds <= {"words", "code"} and len(wide) > 1
            fits = wordy and not (rows_began or signs["familiar"]) and bool(signs["odd"] or short)
        if fits and (rank := (names, len({*texts.values()}))) > most:
            best, most = line, rank
        rows_began |= line is not best and signs["familiar"] + signs["measure"] > signs["odd"]
    return best


@dataclass(frozen=True)
class Grid:
    """The rows of the table that was found."""

    lines: Lines
    where: str
    names: list[str]
    start: int  # the number of its first row
    headings: list[list[Any]]  # the lines above that, which files joined with `cat` repeat
    label: int | None
    shape: Shape
    only: int | None = None  # the place of the one column that is wanted

    def narrowed(self, name: str) -> Iterator[Batch]:
        place = self.names.index(name) if self.names.count(name) == 1 else None
        return replace(self, only=place).batches(Share(), None)

    def batches(self, share: Share, progress: Progress) -> Iterator[Batch]:
        held: list[list[Line]] = []  # the footer is among the last two batches
        for batch in self.lines(progress):
            held.append(batch if batch[0][0] >= self.start else [x for x in batch if x[0] >= self.start])
            if len(held) > 2:
                yield self._rows(held.pop(0), share)
        last = [*chain(*held)]
        ending = last[: -min(MAX_FOOTER + 1, len(last)) : -1] if len(self.names) > 1 else []
        end = len(last) - Shape(last[-3 * MAX_FOOTER :], self.label).strays(ending)
        yield chain(self._rows(last[:end], share), ((number, None) for number, _ in last[end:]))

    def _rows(self, batch: list[Line], share: Share) -> Batch:
        """A short line has no values in its last columns."""
        lines, strays = share.of_batch(batch), self._strays(batch)
        row: Callable[[Iterable[tuple[str, Any]]], Row] = dict
        row = row if len({*self.names}) == len(self.names) else _gathered
        rows: Iterable[Row] = map(row, map(zip, repeat(self.names), map(_CELLS, lines)))
        if (place := self.only) is not None:
            name = self.names[place]
            rows = ({name: cells[place]} if place < len(cells) else {} for _, cells in lines)
        numbered = zip(map(_NUMBER, lines), rows, strict=True)
        return ((n, None if n in strays else each) for n, each in numbered) if strays else numbered

    def _strays(self, lines: list[Line]) -> set[int]:
        """Repeated headings; and subtotals, page numbers and titles, which have no label and are few."""
        width, place, headings = len(self.names), self.label or 0, self.headings
        strays, unlabelled = set(), []
        for number, cells in [x for x in lines if len(x[1]) != width or not x[1][place] or x[1] in headings]:
            if cells in headings:
                strays.add(number)
            elif not all(map(is_blank, cells[width:])):
                raise Invalid(
                    f"{self.where} {number} has {len(cells)} fields where the table has {width}: "
                    "put double quotes around any field that holds the separator"
                )
            elif self.label is not None and not _at(cells, place):
                unlabelled.append((number, cells))
        few = unlabelled if len(unlabelled) <= MAX_FOOTER else []
        return strays | {line[0] for line in few if self.shape.is_row(line) is False}


def _gathered(cells: Iterable[tuple[str, Any]]) -> Row:
    """A heading that is repeated holds a list, as a path through a list of JSON does."""
    found: dict[str, list[Any]] = {}
    for name, cell in cells:
        if not is_blank(cell) and cell not in found.setdefault(name, []):
            found[name].append(cell)
    return {name: each if len(each) > 1 else each[0] for name, each in found.items()}
