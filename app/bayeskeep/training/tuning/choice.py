"""From a recipe and some examples to a resolved spec."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import median
from typing import Any

import numpy as np

from bayeskeep import tags
from bayeskeep.arrays.compiled import I64
from bayeskeep.bayes.counts import Counts
from bayeskeep.datasets.names import quoted
from bayeskeep.datasets.source import Hints
from bayeskeep.errors import Invalid
from bayeskeep.features.table import renamed
from bayeskeep.model.calibration import Calibration, HeldOutScores, default_calibration
from bayeskeep.model.model import Metadata, Model
from bayeskeep.model.online_calibration import YOUNG
from bayeskeep.spec import Encoder, Input, Label, Spec
from bayeskeep.training.recipe import Recipe
from bayeskeep.training.stream import Examples, labels_of, placed
from bayeskeep.training.tuning import sampling, tables, tagging, text
from bayeskeep.training.tuning.folds import Estimate, cross_validate
from bayeskeep.training.tuning.rows import stacked
from bayeskeep.training.tuning.start import as_the_files_were_read, starting_spec, tidied, without_text
from bayeskeep.training.tuning.trial import Trial
from bayeskeep.traits import TRAITS, Traits

FEWEST = 30  # with fewer examples, a search would follow noise
_TOO_FEW = f"tuned nothing, and cannot say what accuracy to expect: that takes {FEWEST} distinct examples"
_UNREAD = "the model does not read"
_LONG_TEXT = 64  # words; fragments help only shorter texts
_TAGGED_CHARACTERS = 8_000_000  # a rare tag needs a larger sample than a class does
_WIDEST = 300  # columns
_EVIDENCE = 30_000_000  # rows · columns · classes


@dataclass
class Choice:
    spec: Spec
    notes: list[str] = field(default_factory=list)  # what was chosen, for the user
    calibration: Calibration | None = None
    expected_accuracy: float | None = None
    counts: Counts | None = None  # of all the examples under `spec`, if tuning has counted them already

    def metadata(self) -> Metadata:
        """What tuning gives a model besides its spec. A build starts from this."""
        return Metadata(calibration=self.calibration)


def choose(
    examples: Examples,
    input: Input,
    numeric: Mapping[str, bool],
    recipe: Recipe,
    known_labels: Sequence[Label],
    count: Callable[[Spec], Counts],
    hints: Hints | None = None,
) -> Choice:
    """`numeric` says which of a table's columns hold numbers. `count` counts every example.

    `hints` come with examples that were read from files, or kept by a model.
    """
    if recipe.spec:
        return Choice(recipe.spec)
    tagged = tags.is_packed(next(examples.examples()).label)
    if recipe.encoder:
        recipe.resolved(input, recipe.kind, {}).with_encoder(recipe.encoder)  # refused before any work
        words = choose(examples, input, numeric, replace(recipe, encoder=None), known_labels, count, hints)
        return _with_meaning(words, recipe.encoder, examples, count)
    if tagged:
        return _for_tags(examples, input, numeric, replace(recipe, multilabel=True), count, hints)
    if input in ("numbers", "table") and (recipe.kind is None or _needs_columns(TRAITS[recipe.kind])):
        return _for_rows(examples, input, numeric, recipe, known_labels, hints)
    texts = {name: each for name, each in hints.columns.items() if each.type == "text"} if hints else {}
    spec = recipe.resolved(input, recipe.kind, {**texts, **recipe.columns})
    if input == "text" and spec.calibrated:
        return _for_text(examples, spec, recipe, count)
    return Choice(as_the_files_were_read(spec, recipe, hints))


def _with_meaning(
    words: Choice, encoder: Encoder, examples: Examples, count: Callable[[Spec], Counts]
) -> Choice:
    from bayeskeep.training.tuning import meaning  # only its users wait for its kernel

    if words.spec.input == "table" and all(each.type != "text" for each in words.spec.columns.values()):
        raise Invalid("an encoder reads text, and no column holds any", options={"text_column": None})
    words.counts = None  # to make room
    counts = count(words.spec.with_encoder(encoder))
    if counts.spec.tagging:
        counts, tuned = meaning.fitted_to_tags(counts, examples.examples(), FEWEST)
        return (
            _tagged(counts, tuned, "cross-validation")
            if tuned
            else Choice(counts.spec, [_TOO_FEW], counts=counts)
        )
    counts, estimate = meaning.fitted(counts, examples.examples(), FEWEST)
    if estimate is None:
        return Choice(counts.spec, [_TOO_FEW], counts=counts)
    weights = counts.spec.meaning
    helps = weights and (weights.neighbours or weights.centres or weights.angles)
    choice = _chosen(counts.spec, f"the encoder {encoder.name}", estimate, "cross-validation", counts)
    choice.notes += [note for note in words.notes if note.startswith(_UNREAD)]
    if words.expected_accuracy is not None:
        choice.notes.append(f"words alone would give about {words.expected_accuracy:.1%}")
    if helps and counts.total_examples <= YOUNG * len(counts.labels):
        choice.calibration = None  # the weights are fitted to the same end, and more numbers follow noise
    if not helps:
        choice.notes.append(
            "the encoder did not help, and has no weight: the model would be faster without it"
        )
    return choice


def _needs_columns(traits: Traits) -> bool:
    """Whether even a named kind has its columns' types or edges worked out."""
    return traits.takes_any_column or traits.pairs_columns


def _for_text(examples: Examples, spec: Spec, recipe: Recipe, count: Callable[[Spec], Counts]) -> Choice:
    assert spec.vectorizer
    sample, copies = sampling.distinct_texts(examples.examples())
    texts = [str(example.input) for example in sample]
    spec = _fragments_if_short(spec, recipe, texts)
    if len(sample) < FEWEST or spec.settings.class_prior:
        return Choice(spec, [_TOO_FEW] * (len(sample) < FEWEST))
    counts = count(spec)
    if len(counts.labels) < 2 or not counts.cells.features:
        return Choice(spec, counts=counts)
    labels, size = labels_of(sample, counts.labels), text.SAMPLE
    left_out = text.LeftOut(counts, texts[:size], labels[:size], copies[:size])
    start = spec.replace(kind="weighted", mix=None)
    weighted = text.search(left_out, start, recipe.settings)
    best = text.against_textbook(left_out, weighted, start, recipe.settings)
    if spec.settings.fit_prior and (mix := text.mixed(counts, texts, labels, copies, weighted.spec, best)):
        counts.spec, estimate = mix.finished()
        return _chosen(counts.spec, "three ways to weigh words", estimate, "leave-one-out", counts)
    counts.spec, settings = best.spec, best.spec.settings
    detail = f", concentration {settings.concentration:.2g}" * (best is weighted)
    estimate = Estimate(
        best.accuracy, len(best.truth), HeldOutScores.of(best.scores, best.truth, left_out.lengths)
    )
    return _chosen(best.spec, f"alpha {settings.alpha:.2g}{detail}", estimate, "leave-one-out", counts)


def _for_tags(
    examples: Examples,
    input: Input,
    numeric: Mapping[str, bool],
    recipe: Recipe,
    count: Callable[[Spec], Counts],
    hints: Hints | None,
) -> Choice:
    spec = recipe.resolved(input, recipe.kind, {})
    sample, copies = sampling.distinct_texts(examples.examples(), characters=_TAGGED_CHARACTERS)
    inputs = [example.input for example in sample]
    if input == "table":
        with placed(sample):
            rows = _rows(inputs, input, hints.main_column if hints else None)
            spec = starting_spec(input, rows, numeric or dict.fromkeys(rows[0], True), recipe, hints)
            spec = spec.replace(columns=tables.with_edges(spec.columns, tidied(spec, rows)))
    else:
        spec = _fragments_if_short(spec, recipe, [*map(str, inputs)])
    if len(sample) < FEWEST:
        return Choice(spec, [_TOO_FEW])
    counts = count(spec)
    if not counts.labels:
        return Choice(spec, counts=counts)
    tuned = tagging.tune(counts, inputs, labels_of(sample, counts.labels), copies)
    return _tagged(counts, tuned, "leave-one-out")


def _tagged(counts: Counts, tuned: tagging.Tuned, method: str) -> Choice:
    counts.spec = spec = tuned.spec
    assert spec.tagging is not None
    kind = spec.kind + (f" with the encoder {spec.encoder.name}" if spec.encoder else "")
    notes = [
        f"chose {kind}, which gives each tag from a probability of {spec.tagging.threshold:g}",
        f"expect a micro F1 of about {tuned.micro_f1:.2f}, and every tag right in {tuned.accuracy:.1%} of "
        f"inputs, by {method} on {tuned.examples:,} examples",
    ]
    return Choice(tuned.spec, notes, None, tuned.accuracy, counts)


def _fragments_if_short(spec: Spec, recipe: Recipe, texts: Sequence[str]) -> Spec:
    assert spec.vectorizer
    free = not recipe.features_from and "fragments" not in (recipe.vectorizer or {})
    if free and texts and median(len(each.split()) for each in texts) > _LONG_TEXT:
        return spec.replace(vectorizer=spec.vectorizer.replace(fragments=False))
    return spec


def _for_rows(
    examples: Examples,
    input: Input,
    numeric: Mapping[str, bool],
    recipe: Recipe,
    known_labels: Sequence[Label],
    hints: Hints | None,
) -> Choice:
    first: Any = next(examples.examples()).input
    width = len(numeric) or len(first)
    sample = sampling.within_characters(sampling.reservoir(examples.examples(), width))
    kept, inputs = recipe.features_from, [example.input for example in sample]
    with placed(sample):
        rows = _rows(inputs, input, hints.main_column if hints else None)
        if (
            input == "numbers"
            and recipe.kind != "aode"
            and (recipe.kind or kept or width > _WIDEST or len(sample) < FEWEST)
        ):
            kind = recipe.kind or (kept.kind if kept else None)
            spec, searched = recipe.resolved(input, kind, kept.columns if kept else recipe.columns), False
        else:
            spec = starting_spec(input, rows, numeric or dict.fromkeys(rows[0], True), recipe, hints)
            searched = spec.traits.takes_any_column and width <= _WIDEST
        if recipe.kind or spec.settings.class_prior or not width:
            return Choice(spec)
        Model(spec).score(inputs)  # names any bad cell by its place
    rows = tidied(spec, rows)
    labels = labels_of(sample, known_labels)
    keep = np.random.default_rng(0).permutation(tables.without_copies(rows, labels))
    keep = keep[: _EVIDENCE // (width * len(set(labels)) * (3 if spec.traits.mixes else 1))]
    classes = sorted({labels[i] for i in keep})
    if len(keep) < FEWEST or len(classes) < 2:
        return Choice(spec, [_TOO_FEW] * (len(keep) < FEWEST))
    slots = {label: slot for slot, label in enumerate(classes)}
    rows, truth = [rows[i] for i in keep], np.array([slots[labels[i]] for i in keep])
    if searched and spec.traits.mixes:
        mix = stacked(spec, rows, truth, classes, recipe)
        plain = without_text(spec, rows, recipe, hints)
        trial = Trial(mix.spec, mix.scores, truth)
        if plain is None or not tables.search(plain, tidied(plain, rows), truth, recipe).clearly_beats(trial):
            return _mixed(*mix.finished())
        spec, rows = plain, tidied(plain, rows)

    def search(among: I64) -> Spec:
        return tables.search(spec, [rows[i] for i in among], truth[among], recipe).spec if searched else spec

    best = search(np.arange(len(keep)))
    how = "a weight for each column" if best.traits.takes_any_column else f"alpha {best.settings.alpha:g}"
    if binned := sum(column.edges is not None for column in best.columns.values()):
        how += f", and bins for {binned} of the columns"
    estimate = cross_validate([inputs[i] for i in keep], truth, search)
    return _chosen(best, how if searched else "its default settings", estimate, "cross-validation")


def _mixed(spec: Spec, estimate: Estimate) -> Choice:
    choice = _chosen(spec, "a weight for each column", estimate, "leave-one-out")
    if unread := sorted(spec.unread_columns):
        choice.notes.insert(1, f"{_UNREAD} {quoted(unread)}, which did not help")
    return choice


def _chosen(spec: Spec, how: str, estimate: Estimate, method: str, counts: Counts | None = None) -> Choice:
    accuracy, examples, evidence = estimate
    calibration = default_calibration(spec).fitted(evidence) if len(evidence.lengths) else None
    notes = [
        f"chose {spec.kind} with {how}",
        f"expect about {accuracy:.1%} accuracy, by {method} on {examples:,} examples",
    ]
    return Choice(spec, notes, calibration, accuracy, counts)


def _rows(inputs: list[Any], input: Input, main: str | None) -> list[tables.Row]:
    if input == "numbers":
        return [{str(place): value for place, value in enumerate(row)} for row in inputs]
    return renamed([{main: row} if main and isinstance(row, str) else row for row in inputs], {})
