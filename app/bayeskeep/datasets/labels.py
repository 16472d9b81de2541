"""What the cells of a label's column stand for. That is decided from all of them together."""

import ast
import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from warnings import catch_warnings

from bayeskeep import tags
from bayeskeep.datasets.files import MIB
from bayeskeep.datasets.names import counted, quoted
from bayeskeep.datasets.source import ReadOptions
from bayeskeep.datasets.tables import Places, Table
from bayeskeep.errors import Invalid, TooLarge
from bayeskeep.features.cell_reading import MISSING, category
from bayeskeep.features.cell_values import NAMING_KEYS, is_blank, typed
from bayeskeep.spec import Label, column_key

_MAX_BYTES = 256 * MIB  # of the cells that differ
_LONGEST_LIST = 100_000  # characters
_JOINERS = "#;|,"  # doccano's first
_JOINED_SHARE = 0.05  # of the rows. With fewer, the odd pair is a class and callers still get one label
_PLACEHOLDERS = {
    *map(category, MISSING), "-", "--", "---", "–", "—", "??", "???", "(blank)", "(none)", "(empty)", "tbd",
    "unlabeled", "unlabelled", "#value!", "#ref!", "#name?", "#div/0!", "#num!", "#null!", "#nv",
}  # fmt: skip
_LOOKS = (re.compile(r"[A-Z]{2}|EMEA|APAC"), re.compile(r"\W+"))  # NA beside EU, and - beside +, are meant


def key_of(cell: Any) -> Hashable:
    """It keeps 1, 1.0 and true apart, and stands for a list."""
    return cell if type(cell) is str else (repr(cell),)


@dataclass
class LabelColumn:
    """The cells that differ in one file's column, by their keys."""

    table: Table
    name: str
    cells: dict[Hashable, Any] = field(default_factory=dict)
    places: dict[Hashable, Places] = field(default_factory=dict)
    labels: dict[Hashable, Label | None] = field(default_factory=dict)  # a row with None is skipped
    skipped: Places = field(default_factory=Places)
    size: int = 0

    def add(self, numbers: list[int], cells: list[Any]) -> None:
        keys, found = cells if {*map(type, cells)} == {str} else map(key_of, cells), defaultdict(list)
        for place, key in enumerate(keys):
            found[key].append(place)
        for key, places in found.items():
            if key not in self.cells:
                self.cells[key], self.places[key] = cells[places[0]], Places()
                self.size += len(repr(key)) + 500
            self.places[key].add([numbers[place] for place in places[:20]], len(places))
        if self.size > _MAX_BYTES:
            raise self.table.undecided(f"has too many labels in {quoted([self.name])}", "label_column")

    def parts(self, key: Hashable, separator: str | None) -> list[Label]:
        """The labels in a cell, as they are written."""
        cell = self.cells[key]
        cell = _named([*map(str.strip, cell.split(separator))] if type(cell) is str and separator else cell)
        parts = [part for part in map(_named, cell if isinstance(cell, list) else [cell]) if typed(part)]
        for part in parts:
            whole = isinstance(part, str | int) or (isinstance(part, float) and part.is_integer())
            if isinstance(part, list | dict) or (self.table.typed and not whole):
                raise self.fault(key, f"has the label {quoted([part])}: give one string, integer or boolean")
        return [*map(_as_stored if self.table.typed else typed, parts)]

    def fault(self, key: Hashable, fault: str) -> Invalid:
        return Invalid(f"{self.table.where(self.places[key].numbers[0])} {fault}")

    def decide(self, parts: dict[Hashable, list[Label | None]], tagged: bool, skip_empty: bool) -> None:
        """An empty cell has no tags, or else may be an oversight. `N/A` says that there is no label."""
        for key, listed in parts.items():
            named = [label for label in listed if label is not None]
            if not tagged and len({*named}) > 1:
                fault = f"has several labels, {quoted(named)}, and this model learns one for each example"
                raise self.fault(key, f"{fault}: to learn tags, train a new model")
            try:
                is_set = tagged and (named or not (listed or (skip_empty and is_blank(self.cells[key]))))
                self.labels[key] = tags.pack(named) if is_set else next(iter(named), None)
            except (Invalid, TooLarge) as error:
                raise self.fault(key, f"cannot be read: {error}") from None
        empty, name = Places(), self.table.file.name
        for key in (key for key, label in self.labels.items() if label is None):
            (self.skipped if parts[key] or skip_empty else empty).add(**vars(self.places[key]))
        if empty.count:
            fault = f"has no label in {quoted([self.name])} in {empty.shown(self.table.unit)}"
            remedy = "fill in what is missing, or leave those rows out"
            raise Invalid(f"{name} {fault}: {remedy}", options={"skip_unlabelled": True})
        if {*self.labels.values()} <= {None}:
            raise Invalid(f"{name} holds no examples: no row has a label in {quoted([self.name])}")


def decide_labels(columns: Sequence[LabelColumn], options: ReadOptions) -> tuple[str | None, list[str]]:
    """Fill in each column's `labels`. Gives the separator of tags, and notes."""
    classes, exact = options.memory.classes, options.given_or_remembered("exact_labels")
    if options.label_separator and options.multilabel is False:
        raise Invalid("this model learns one label for each example, so a label has no separator")
    separator = options.label_separator or (options.memory.label_separator if options.multilabel else None)
    # Unless tags are expected, [1, 2] names a range, and ranges all have two ends.
    lists = [x for each in columns for x in each.cells.values() if type(x) is str and x.startswith("[")]
    numbers = bool(options.multilabel or separator) or any(cell.count(",") != 1 for cell in lists)
    for column in columns:
        column.cells = {key: _parsed(cell, numbers) for key, cell in column.cells.items()}
    may_be_tags = options.multilabel or (options.multilabel is None and not (classes or options.kind))
    if columns and may_be_tags and not (separator or exact):
        rows = [(cell, each.places[key].count) for each in columns for key, cell in each.cells.items()]
        marks = _JOINERS + " " if column_key(columns[0].name) == "tags" else _JOINERS  # as Zendesk has them
        mark = _joiner([*classes, *(cell for cell, _ in rows)], 0.5, marks)
        joined = sum(count for cell, count in rows if mark and type(cell) is str and mark in cell)
        common = options.multilabel or joined >= _JOINED_SHARE * sum(count for _, count in rows)
        separator = mark if common else None
    written = [{key: column.parts(key, separator) for key in column.cells} for column in columns]
    counts = Counter[Label]()
    for column, parts in zip(columns, written, strict=True):
        for key, labels in parts.items():
            counts.update(dict.fromkeys(labels, column.places[key].count))
    meant = {} if exact else _meanings(counts, classes)
    found = [{key: [meant.get(x, x) for x in labels] for key, labels in each.items()} for each in written]
    several = any(len({*labels} - {None}) > 1 for each in found for labels in each.values())
    tagged = (several or bool(separator)) if options.multilabel is None else options.multilabel
    for column, labelled in zip(columns, found, strict=True):
        column.decide(labelled, tagged, options.given_or_remembered("skip_unlabelled"))
    notes = [f"label: tags, with {quoted([separator])} between them"] if separator else []
    if merged := sum(label is not None for label in meant.values()):
        notes.append(
            f"label: merged {counted(merged, 'spelling')} with others, by case, spaces or a full stop"
        )
    kept = {meant.get(label, label) for label in counts} - {None, *classes}
    if doubtful := sum(category(str(label)) in _PLACEHOLDERS for label in kept if not exact):
        notes.append(f"label: took {counted(doubtful, 'placeholder')}, such as NA or -, for a real class")
    return separator, notes


def _parsed(cell: Any, numbers: bool) -> Any:
    """A list or an object, as JSON or pandas writes it into a cell."""
    starts = ("['", '["', "[{", '{"', "{'", "[" if numbers else "[]")
    for parse in (json.loads, ast.literal_eval) if type(cell) is str and cell.startswith(starts) else ():
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            with catch_warnings(action="ignore"):
                found = parse(cell[:_LONGEST_LIST])
            return found if isinstance(found, list | dict) else cell
    return cell


def _named(cell: Any) -> Any:
    return next((cell[key] for key in NAMING_KEYS if key in cell), cell) if isinstance(cell, dict) else cell


def _as_stored(part: Any) -> Label:
    if isinstance(part, str):
        return unicodedata.normalize("NFC", part)
    return part if isinstance(part, int) else int(part)


def _meanings(counts: Counter[Label], classes: Sequence[Label]) -> dict[Label, Label | None]:
    """What some labels stand for: a class that is spelled otherwise, or none. A model's classes stay."""
    texts = [label for label, _ in counts.most_common() if isinstance(label, str)]
    usual = {_spelling(label): label for label in reversed([*classes, *texts]) if isinstance(label, str)}
    real = [label.strip() for label in usual.values() if category(label) not in _PLACEHOLDERS]
    looks = [look for look in _LOOKS if any(map(look.fullmatch, real))]
    enough = len(real) + len({*counts, *classes}) - len({*texts, *usual.values()}) > 1
    found: dict[Label, Label | None] = {text: usual[_spelling(text)] for text in {*texts} - {*classes}}
    for text in (text for text in texts if category(text) in _PLACEHOLDERS and enough):
        if usual[_spelling(text)] not in classes and not any(look.fullmatch(text.strip()) for look in looks):
            found[text] = None
    return {text: label for text, label in found.items() if label != text}


def _spelling(label: str) -> str:
    """A single letter may be a class in each case. pandas writes 1.0 for 1 if some label is missing."""
    label = re.sub(r"(?<=.)\.$|^(-?\d+)\.0$", r"\1", label.strip())
    return label if len(label) == 1 else category(label).replace(" ", "")


def _joiner(labels: Collection[Any], share: float, marks: str = _JOINERS) -> str | None:
    """The mark that joins tags. In a path such as `Travel|Air`, a later part mostly has just one parent."""
    texts = {category(label) for label in labels if isinstance(label, str) and not tags.is_packed(label)}
    for mark in marks:
        cells = [[*map(str.strip, text.split(mark))] for text in texts]
        joined, firsts = [each for each in cells if each[1:] and all(each)], {each[0] for each in cells}
        followers = Counter(later for later, _ in {(parts[-1], parts[0]) for parts in joined})
        free = sum(
            not firsts.isdisjoint(parts[1:]) or (parts[0] in texts and followers[parts[-1]] > 1)
            for parts in joined
        )
        by_doccano = mark == "#" and any(parts[0] in texts and not parts[1].isdigit() for parts in joined)
        by_forms = all(not each[-1] for each in cells) and any(each[2:] for each in cells)  # as in a;b;
        if by_doccano or by_forms or (free and free >= share * len(joined)):
            return mark
    return None


def likely_separator(labels: Iterable[Label]) -> str | None:
    """The mark between tags, if some classes look like lists of the others."""
    classes = [*labels]
    return _joiner(classes, 0.1) or next((mark for mark in _JOINERS if _is_crossed(classes, mark)), None)


def _is_crossed(labels: Collection[Label], mark: str) -> bool:
    """Whether all have the mark, and most later parts follow several first ones, as no path's would."""
    cells = [label.split(mark) for label in labels if isinstance(label, str) and not tags.is_packed(label)]
    firsts = defaultdict(set)
    for first, *later in cells:
        for part in later:
            firsts[part.strip()].add(first.strip())
    return all(each[1:] for each in cells) and 2 * sum(len(each) > 1 for each in firsts.values()) > len(
        firsts
    )


def joined_tags(labels: Iterable[Label]) -> list[str]:
    mark = likely_separator(labels)
    return [f'labels with "{mark}" in them look like several tags, and each is one class'] if mark else []


def label_warnings(labels: Iterable[Label]) -> list[str]:
    spellings = defaultdict(list)
    for label in dict.fromkeys(labels):
        if isinstance(label, str):
            spellings[category(label).replace(" ", "").rstrip(".")].append(label)
    return [
        f"the labels {quoted(sorted(group))} differ only in case, spaces or a full stop, and are counted "
        "apart: spell them alike if they mean the same"
        for group in spellings.values()
        if len(group) > 1
    ]
