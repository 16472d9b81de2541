"""What must hold before a tally is added, so that adding it cannot fail."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayeskeep import limits
from bayeskeep.arrays.bags import FIELD
from bayeskeep.arrays.compiled import I64
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.moments import NO_MOMENTS, Moments
from bayeskeep.bayes.tally import UNIT, Tally, overflow
from bayeskeep.bayes.vectors import VectorRows
from bayeskeep.errors import Conflict, TooLarge
from bayeskeep.spec import Label

_NO_SLOT = limits.CLASSES + 1


def headroom(counts: Counts) -> float:
    """How much can be added to any one feature, without a look at the features."""
    return limits.COUNT - float(counts.cells.totals().sum())


def size_of(tally: Tally) -> float:
    """The most that a tally can add to one feature."""
    return float(tally.amounts.sum(dtype=np.float64)) / UNIT


def check_classes(counts: Counts, labels: Sequence[Label]) -> None:
    if len(counts.slots) + sum(label not in counts.slots for label in labels) > limits.CLASSES:
        raise TooLarge(
            f"a model can have {limits.CLASSES:,} classes: check that the labels are not ids or free text",
            "too_many_classes",
        )


def check_addition(counts: Counts, tally: Tally) -> None:
    """For a tally with no negative amount."""
    check_classes(counts, tally.labels)
    if counts.cells.vocabulary.bytes_used + int(tally.features.lengths.sum()) > limits.FEATURE_BYTES:
        raise TooLarge(f"a model's features can fill {limits.FEATURE_BYTES:,} bytes: lower max_features")
    if tally.vectors and counts.vectors:
        most = limits.VECTOR_BYTES // tally.vectors.values.shape[1]
        if counts.vectors.size + len(tally.vectors.copies) > most:
            raise TooLarge(
                f"a model with this encoder can hold {most:,} examples: forget old ones, or rebuild it "
                "without the encoder"
            )
    if size_of(tally) > headroom(counts):
        net = tally.netted()
        added = np.bincount(net.rows, net.amounts, net.features.size) / UNIT
        held = counts.cells.row_totals(counts.cells.vocabulary.find(net.features))
        if (held + added > limits.COUNT).any():
            raise overflow()


def check_removal(counts: Counts, tally: Tally) -> None:
    """Refuse to subtract what was never added."""
    tally = tally.netted()
    for label, examples, weight in zip(tally.labels, tally.examples, tally.weights, strict=True):
        slot = counts.slots.get(label)
        left = (
            (counts.examples[slot] - examples, counts.weights[slot] - weight)
            if slot is not None
            else (-1, -1)
        )
        if min(left) < 0 or bool(left[0]) != bool(left[1]):
            raise never_taught(f"class {label!r} does not hold that many examples, or that weight")
    short = np.flatnonzero(_held(counts, tally) < tally.amounts)
    if len(short):
        feature = tally.features.take(tally.rows[short[:1]]).texts()[0].replace(FIELD, "=")
        label = tally.labels[tally.classes[short[0]]]
        raise never_taught(f"the count of {feature!r:.80} in class {label!r} would go below zero")
    for (name, owner), sums in tally.moments.items():
        if not _moments(counts, tally, name, owner).plus(sums, -1).possible:
            raise never_taught(f"column {name!r} of class {tally.labels[owner]!r} never held those values")
    if any(count > counts.column_examples.get(column, 0) for column, count in tally.columns.items()):
        raise never_taught("the model has not seen these columns that often")
    if tally.vectors and (_copies(counts, tally, tally.vectors) < tally.vectors.copies).any():
        raise never_taught("the model has no vector of that very input, with that label and weight")
    if _leftovers(counts, tally):
        raise never_taught("a class would be left with counts but no examples")


def removable(counts: Counts, tally: Tally) -> Tally:
    """As much of a tally as can be subtracted, and all that is left of any class that it empties.

    That is the tally itself, unless features were evicted or unlearning by example took its counts.
    """
    tally = tally.netted()
    part = replace(
        tally,
        amounts=np.minimum(tally.amounts, _held(counts, tally)),
        moments={
            key: sums
            for key, sums in tally.moments.items()
            if _moments(counts, tally, *key).plus(sums, -1).possible
        },
        columns={key: min(count, counts.column_examples.get(key, 0)) for key, count in tally.columns.items()},
    )
    if rows := tally.vectors:
        copies = np.minimum(rows.copies, _copies(counts, tally, rows))
        part = replace(part, vectors=rows._replace(copies=copies).take(copies != 0))
    emptied = _leftovers(counts, part)
    part = _classes(part, [label in counts.slots and label not in emptied for label in part.labels])
    if not emptied:
        return part
    whole = counts.tally()
    rest = _classes(whole, [label in emptied for label in whole.labels])
    if sum(part.examples) + sum(rest.examples) == sum(counts.examples):
        return whole
    return Tally.join([part, replace(rest, columns={})])


def whole_class(counts: Counts, label: Label) -> Tally:
    """All of one class. Which columns its examples had is not known, unless it is the only class."""
    whole = counts.tally()
    if whole.labels == [label]:
        return whole
    return replace(_classes(whole, [each == label for each in whole.labels]), columns={})


def rarest(counts: Counts, how_many: int) -> Tally:
    """The cells of the features with the lowest counts; of equal ones, the oldest."""
    rows = counts.cells.live_rows()
    return counts.tally(np.sort(rows[counts.cells.row_totals(rows).argsort(kind="stable")[:how_many]]))


def _leftovers(counts: Counts, tally: Tally) -> set[Label]:
    """The classes that subtracting the tally would leave with no examples, and yet not exactly empty."""
    found = set()
    for owner, label in enumerate(tally.labels):
        slot = counts.slots.get(label)
        if slot is None:
            continue
        left = counts.examples[slot] - tally.examples[owner], counts.weights[slot] - tally.weights[owner]
        if min(left) <= 0 and (
            any(left)
            or counts.cells.units_in(slot) != sum(tally.amounts[tally.classes == owner].tolist())
            or any(col.get(slot) != tally.moments.get((name, owner)) for name, col in counts.moments.items())
            or _examples_in(counts.vectors.rows if counts.vectors else None, slot)
            != _examples_in(tally.vectors, owner)
        ):
            found.add(label)
    return found


def _classes(tally: Tally, wanted: list[bool]) -> Tally:
    """Just some classes, with their cells that are not zero."""
    kept = [place for place, want in enumerate(wanted) if want]
    index = np.cumsum(wanted, dtype=np.int64) - 1
    part = tally.only(np.array(wanted, bool)[tally.classes] & (tally.amounts != 0))
    return replace(
        part,
        labels=[tally.labels[place] for place in kept],
        examples=[tally.examples[place] for place in kept],
        weights=[tally.weights[place] for place in kept],
        classes=index[part.classes].astype(np.uint16),
        moments={(name, int(index[at])): sums for (name, at), sums in tally.moments.items() if wanted[at]},
        vectors=part.vectors
        and part.vectors.take(np.array(wanted, bool)[part.vectors.classes]).in_classes(index),
    )


def _copies(counts: Counts, tally: Tally, rows: VectorRows) -> I64:
    slots = np.array([counts.slots.get(label, _NO_SLOT) for label in tally.labels], np.uint16)
    return counts.vectors.copies_of(rows.in_classes(slots)) if counts.vectors else 0 * rows.copies


def _examples_in(rows: VectorRows | None, owner: int) -> int:
    return int(rows.copies[rows.classes == owner].sum()) if rows else 0


def _held(counts: Counts, tally: Tally) -> I64:
    slots = np.array([counts.slots.get(label, _NO_SLOT) for label in tally.labels], np.uint16)
    return counts.cells.count_of(
        counts.cells.vocabulary.find(tally.features)[tally.rows], slots[tally.classes]
    )


def _moments(counts: Counts, tally: Tally, name: str, owner: int) -> Moments:
    return counts.moments.get(name, {}).get(counts.slots.get(tally.labels[owner], _NO_SLOT), NO_MOMENTS)


def never_taught(why: str) -> Conflict:
    return Conflict(
        f"nothing was unlearned: {why}. Send the examples, labels and weights as they were taught",
        "never_taught",
    )
