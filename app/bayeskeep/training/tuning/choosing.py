"""From a recipe and some examples to a resolved spec."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import median
from typing import Any

import numpy as np

from bayeskeep import tags
from bayeskeep.arrays.compiled import I64
from bayeskeep.bayes.counts import Counts
from bayeskeep.datasets import Example
from bayeskeep.datasets.names import quoted
from bayeskeep.datasets.source import Hints
from bayeskeep.errors import Invalid
from bayeskeep.features.table import renamed
from bayeskeep.model.model import Model
from bayeskeep.model.online_calibration import YOUNG, contents_of
from bayeskeep.spec import Encoder, Input, Label, Mix, Spec, TextWeights
from bayeskeep.training.recipe import Recipe
from bayeskeep.training.stream import Examples, labels_of, placed
from bayeskeep.training.tuning import order, sampling, tables, tagging, text
from bayeskeep.training.tuning.choice import TOO_FEW, Choice
from bayeskeep.training.tuning.estimate import ENOUGH, Estimate, Tuned, searched_again
from bayeskeep.training.tuning.folds import QUARTERS, Fold, HeldOut, folds
from bayeskeep.training.tuning.rows import stacked
from bayeskeep.training.tuning.sampling import CHARACTERS, FEWEST, Group
from bayeskeep.training.tuning.start import as_the_files_were_read, starting_spec, tidied, without_text
from bayeskeep.training.tuning.trial import Trial
from bayeskeep.traits import TRAITS, Traits

_LONG_TEXT = 64  # words; fragments help only shorter texts
_TEXTS, _ROWS, _CELLS = 16_000, 40_000, 600_000  # in a sample
_TAGGED_CHARACTERS = 8_000_000  # a rare tag needs a larger sample than a class does
_WIDEST = 300  # columns
_EVIDENCE = 30_000_000  # rows · columns · classes
_OPENING = 3.0  # the weight of a text's first words, where they decide, as in questions
_WORTH_A_CHANGE = 0.002  # of accuracy
_FAINT = 0.01  # the weight of what does not help: it only breaks ties


def choose(
    examples: Examples,
    input: Input,
    numeric: Mapping[str, bool],
    recipe: Recipe,
    known_labels: Sequence[Label],
    count: Callable[[Spec], Counts],
    hints: Hints | None = None,
) -> Choice:
    """`numeric` says which of a table's columns hold numbers. `count` counts every example, with its weight.

    `hints` come with examples that were read from files, or kept by a model.
    """
    if recipe.spec:
        return Choice(recipe.spec)
    if recipe.encoder:
        recipe.resolved(input, recipe.kind, {}).with_encoder(recipe.encoder)  # refused before any work
    tagged = recipe.multilabel or tags.is_packed(next(examples.examples()).label)
    run = _Run(examples, input, numeric, replace(recipe, multilabel=tagged), known_labels, count, hints)
    words = run.words()
    return run.with_meaning(words, recipe.encoder) if recipe.encoder else words


def choose_for_counts(
    counts: Counts, matrix: Any, labels: Sequence[Label], weights: Sequence[float] | None, recipe: Recipe
) -> Choice:
    """For a sparse matrix, which `counts` has counted. Its rows are too wide to be listed as examples."""
    rows = contents_of(counts.spec, matrix)
    key = sampling.by_nothing if 10 * len(set(rows)) <= len(rows) else lambda place: str(rows[place[0]])
    examples = (
        Example([place], label, None, f"inputs[{place}]", weight=1.0 if weights is None else weights[place])
        for place, label in enumerate(labels)
    )
    sample = sampling.groups(examples, key, text.most_examples(counts))
    if len(sample) < FEWEST or len(counts.labels) < 2:
        return Choice(counts.spec, counts=counts)
    held_out = HeldOut(folds(counts, sample, lambda places: matrix[np.ravel(places)]))
    tuned = text.tune_counts(counts.spec, held_out, recipe.settings)
    return Choice.of(tuned.spec, [_chose(tuned.spec)], Estimate.of(tuned, held_out.folds), counts)


@dataclass
class _Run:
    examples: Examples
    input: Input
    numeric: Mapping[str, bool]
    recipe: Recipe
    known_labels: Sequence[Label]
    count: Callable[[Spec], Counts]
    hints: Hints | None
    # What the search for words has found, which the encoder's goes on from:
    sample: list[Group] = field(default_factory=list)
    names: bool = False  # whether the sample's texts are names, which new inputs repeat
    tuned: Tuned | None = None
    about_columns: list[str] = field(default_factory=list)  # notes

    def words(self) -> Choice:
        input, recipe, hints = self.input, self.recipe, self.hints
        if recipe.multilabel:
            return self._for_tags()
        if input in ("numbers", "table") and (recipe.kind is None or _needs_columns(TRAITS[recipe.kind])):
            return self._for_rows()
        texts = {name: each for name, each in hints.columns.items() if each.type == "text"} if hints else {}
        spec = recipe.resolved(input, recipe.kind, {**texts, **recipe.columns})
        if input == "text" and spec.calibrated:
            return self._for_text(spec)
        return Choice(as_the_files_were_read(spec, recipe, hints))

    def with_meaning(self, words: Choice, encoder: Encoder) -> Choice:
        from bayeskeep.training.tuning import meaning  # only its users wait for its kernel

        if words.spec.input == "table" and all(each.type != "text" for each in words.spec.columns.values()):
            raise Invalid("an encoder reads text, and no column holds any", options={"text_column": None})
        words.counts = None  # to make room
        counts = self.count(words.spec.with_encoder(encoder))
        sample = self.sample[: meaning.most_examples(counts)]
        if len(sample) < FEWEST or len(counts.labels) < (1 if counts.spec.tagging else 2):
            return Choice(counts.spec, [TOO_FEW], counts=counts)
        tuned = meaning.tune(counts, self.tuned or Tuned(words.spec), folds(counts, sample))
        choice = self._choice(tuned, counts, folds(counts, sample))
        weights = tuned.spec.meaning
        if words.expected_accuracy is not None and not tuned.spec.tagging:
            choice.notes.append(f"words alone would give about {words.expected_accuracy:.1%}")
        if weights and not (weights.neighbours or weights.centres or weights.angles):
            choice.notes.append("the encoder did not help, and has no weight: a model with none is faster")
        elif counts.total_examples <= YOUNG * len(counts.labels):
            choice.calibration = None  # the weights are fitted to the same end, and more numbers follow noise
        return choice

    def _choice(self, tuned: Tuned, counts: Counts, some: Sequence[Fold] | Any) -> Choice:
        estimate = Estimate.of(tuned, some)
        if self.names:
            estimate.add_repeats(tuned, counts, self.sample)
        spec = tuned.spec
        if not (spec.tagging or spec.encoder or self.names) and self._should_guess(spec, estimate):
            tuned = Tuned(_guessing(spec, self.recipe))
            estimate = Estimate.of(tuned, folds(counts, self.sample[:ENOUGH]))
            estimate.guesses = True
        self.tuned = tuned
        return Choice.of(tuned.spec, [_chose(tuned.spec), *self.about_columns], estimate, counts)

    def _should_guess(self, spec: Spec, estimate: Estimate) -> bool:
        return spec.settings.fit_prior and estimate.examples > 0 and estimate.is_worse_than_guessing(spec)

    def _texts(self, spec: Spec, characters: int) -> Spec:
        """Samples them. Long texts get no fragments."""
        assert spec.vectorizer
        self.sample = sampling.groups(self.examples.examples(), sampling.by_text, _TEXTS, characters)
        texts = [str(example.input) for example in sampling.firsts(self.sample)]
        self.names = bool(texts) and not sampling.is_prose(texts)
        free = not self.recipe.features_from and "fragments" not in (self.recipe.vectorizer or {})
        if free and texts and median(len(each.split()) for each in texts) > _LONG_TEXT:
            return spec.replace(vectorizer=spec.vectorizer.replace(fragments=False))
        return spec

    def _for_text(self, spec: Spec) -> Choice:
        spec = self._texts(spec, CHARACTERS)
        if len(self.sample) < FEWEST or spec.settings.class_prior:
            return Choice(spec, [TOO_FEW] if len(self.sample) < FEWEST else [])
        assert spec.vectorizer
        choice, tuned = self._for_words(spec), self.tuned
        fixed = self.recipe.features_from or "opening_weight" in (self.recipe.vectorizer or {})
        if fixed or not spec.vectorizer.fragments or not self._openings_tell(choice):
            return choice
        other = self._for_words(spec.replace(vectorizer=spec.vectorizer.replace(opening_weight=_OPENING)))
        if (other.expected_accuracy or 0) >= (choice.expected_accuracy or 0) + _WORTH_A_CHANGE:
            other.notes.insert(1, "the first words of a text count for more, since they tell the most")
            return other
        self.tuned = tuned
        return choice

    def _openings_tell(self, choice: Choice) -> bool:
        """Whether the first word alone gives a good part of what the model gains over guessing."""
        if choice.expected_accuracy is None or choice.baseline_accuracy is None:
            return False
        gain = text.first_word_accuracy(sampling.firsts(self.sample[:ENOUGH])) - choice.baseline_accuracy
        return gain > max((choice.expected_accuracy - choice.baseline_accuracy) / 3, 0.1)

    def _for_words(self, spec: Spec) -> Choice:
        counts = self.count(spec)
        if len(counts.labels) < 2 or not counts.cells.features:
            return Choice(spec, counts=counts)
        held_out = HeldOut(folds(counts, self.sample[: text.most_examples(counts)]))
        tuned = text.tune(counts, self.sample, held_out, self.recipe.settings)
        # An estimate needs more than a search of many classes, or if only some quarters can be scored.
        partly = 0 < len(tuned.without) < QUARTERS or len(held_out.labels) < min(ENOUGH, len(self.sample))
        return self._choice(tuned, counts, self._folds(tuned, counts) if partly else held_out.folds)

    def _folds(self, tuned: Tuned, counts: Counts) -> Any:
        """Of as many examples as an estimate needs, in the quarters that can be scored."""
        most = ENOUGH * QUARTERS // (len(tuned.without) or QUARTERS)
        wanted = [
            group if tuned.for_quarter(at % QUARTERS) else [] for at, group in enumerate(self.sample[:most])
        ]
        return folds(counts, wanted)

    def _for_tags(self) -> Choice:
        spec = self.recipe.resolved(self.input, self.recipe.kind, {})
        if self.input == "table":
            some, rows = self._some_rows()
            with placed(some):
                spec = self._starting_spec(rows)
                rows = tidied(spec, rows)
                clocks = self._clocks(spec, rows, some)
                read = {name: column for name, column in spec.columns.items() if name not in clocks}
                spec = spec.replace(columns=spec.columns | tables.with_edges(read, rows))
            self._sample_rows(spec, rows, _TEXTS, _TAGGED_CHARACTERS)
        else:
            spec = self._texts(spec, _TAGGED_CHARACTERS)
        if len(self.sample) < FEWEST:
            return Choice(spec, [TOO_FEW])
        counts = self.count(spec)
        if not counts.labels:
            return Choice(spec, counts=counts)
        held_out = HeldOut(folds(counts, self.sample[: tagging.most_examples(counts)]))
        return self._choice(tagging.tune(counts, held_out), counts, held_out.folds)

    def _for_rows(self) -> Choice:
        input, recipe, kept = self.input, self.recipe, self.recipe.features_from
        some, rows = self._some_rows()
        width = self._width()
        with placed(some):
            if (
                input == "numbers"
                and recipe.kind != "aode"
                and (recipe.kind or kept or width > _WIDEST or len(some) < FEWEST)
            ):
                kind = recipe.kind or (kept.kind if kept else None)
                spec, searched = recipe.resolved(input, kind, kept.columns if kept else recipe.columns), False
            else:
                spec = self._starting_spec(rows)
                searched = spec.traits.takes_any_column and width <= _WIDEST
            if recipe.kind or spec.settings.class_prior or not width:
                return Choice(spec)
            Model(spec).score([example.input for example in some])  # names any bad cell by its place
        rows = tidied(spec, rows)
        unread = {name: spec.columns[name].replace(weight=0) for name in self._clocks(spec, rows, some)}
        spec = spec.replace(columns=spec.columns | unread)
        most = _EVIDENCE // (width * len({example.label for example in some}))
        if searched and spec.traits.mixes:
            self._sample_rows(spec, rows, min(len(some), most // 3), 2 * CHARACTERS)
            if choice := self._for_rows_with_text(spec, unread):
                return choice
            plain = without_text(spec, rows, recipe, self.hints)
            assert plain is not None
            spec, rows = plain, tidied(plain, rows)
        return self._for_plain_rows(spec, rows, some, most, searched)

    def _for_rows_with_text(self, spec: Spec, clocks: Mapping[str, Any]) -> Choice | None:
        """None if its repeated names are clearly better as categories."""
        # Names are tuned with their repeats, as they will be met. Of other texts, one row stands for all.
        members = [
            (at % QUARTERS, member.example)
            for at, group in enumerate(self.sample)
            for member in (group if self.names else group[:1])
        ][:_ROWS]
        some, quarters = [example for _, example in members], np.array([quarter for quarter, _ in members])
        classes, truth = _truth(labels_of(some, self.known_labels))
        if len(self.sample) < FEWEST or len(classes) < 2:
            return Choice(spec, [*self.about_columns, TOO_FEW] if len(self.sample) < FEWEST else [])
        with placed(some):
            rows = tidied(spec, self._rows(some))
            mix = stacked(spec, rows, truth, classes, quarters, self.recipe)
        plain = without_text(spec, rows, self.recipe, self.hints)
        trial = Trial(mix.spec, mix.scores, truth)
        if plain and tables.search(plain, tidied(plain, rows), truth, self.recipe).clearly_beats(trial):
            return None
        tuned = mix.finished()
        tuned = Tuned(tables.fenced(tuned.spec, rows, self.recipe), tuned.without)
        if unread := sorted(tuned.spec.unread_columns - clocks.keys()):
            self.about_columns.append(f"the model does not read {quoted(unread)}, which did not help")
        counts = self.count(tuned.spec)
        return self._choice(tuned, counts, self._folds(tuned, counts))

    def _for_plain_rows(
        self, spec: Spec, rows: list[tables.Row], some: list[Example], most: int, searched: bool
    ) -> Choice:
        keep = np.random.default_rng(0).permutation(_without_copies(spec, rows))[:most].tolist()
        some, rows = [some[at] for at in keep], [rows[at] for at in keep]
        labels = labels_of(some, self.known_labels)
        classes, truth = _truth(labels)
        if len(keep) < FEWEST or len(classes) < 2:
            return Choice(spec, [*self.about_columns, TOO_FEW] if len(keep) < FEWEST else [])

        def search(among: I64) -> Spec:
            if not searched:
                return spec
            seen = [rows[at] for at in among]
            return tables.fenced(tables.search(spec, seen, truth[among], self.recipe).spec, seen, self.recipe)

        inputs, weights = [example.input for example in some], [example.weight for example in some]
        best, estimate = search(np.arange(len(keep))), searched_again(inputs, labels, weights, search)
        if searched and self._should_guess(best, estimate):
            best = _guessing(best if best.traits.takes_any_column else spec, self.recipe)
            estimate = searched_again(inputs, labels, weights, lambda among: best)
            estimate.guesses = True
        notes = [_chose(best) if searched else f"chose {best.kind} with its default settings"]
        return Choice.of(best, notes + self.about_columns, estimate)

    def _width(self) -> int:
        first: Any = next(self.examples.examples()).input
        return len(self.numeric) or len(first)

    def _some_rows(self) -> tuple[list[Example], list[tables.Row]]:
        most = min(_ROWS, max(_CELLS // max(self._width(), 1), 200))
        some = sampling.in_order(self.examples.examples(), most, 2 * CHARACTERS)
        with placed(some):
            return some, self._rows(some)

    def _rows(self, some: Sequence[Example]) -> list[tables.Row]:
        inputs: list[Any] = [example.input for example in some]
        if self.input == "numbers":
            return [{str(place): value for place, value in enumerate(row)} for row in inputs]
        main = self.hints and self.hints.main_column
        return renamed([{main: row} if main and isinstance(row, str) else row for row in inputs], {})

    def _starting_spec(self, rows: list[tables.Row]) -> Spec:
        numeric = self.numeric or dict.fromkeys(rows[0], True)
        return starting_spec(self.input, rows, numeric, self.recipe, self.hints)

    def _sample_rows(self, spec: Spec, rows: list[tables.Row], most: int, characters: int) -> None:
        key, self.names = sampling.key_for(rows, _text_columns(spec))
        self.sample = sampling.groups(self.examples.examples(), key, most, characters)

    def _clocks(self, spec: Spec, rows: list[tables.Row], some: list[Example]) -> list[str]:
        """The columns that are not to be read. The user's own stay, and so does a table's only one."""
        found = order.clocks(spec, rows, [example.label for example in some])
        stay = self.recipe.features_from or len(found) == len(spec.columns)
        unread = [name for name in found if not stay and not _is_named(name, self.recipe)]
        if unread:
            self.about_columns.append(
                f"the model does not read {quoted(unread)}, which only tells a row's time or place"
            )
        if kept := [name for name in found if name not in unread and name not in spec.unread_columns]:
            self.about_columns.append(
                f"{quoted(kept)} tells a row's time or place, so later rows may do worse than expected"
            )
        return unread


def _is_named(column: str, recipe: Recipe) -> bool:
    """Its type alone says only how to read it."""
    named = recipe.columns.get(column)
    return isinstance(named, Mapping) and (named.get("edges") is not None or "weight" in named)


def _needs_columns(traits: Traits) -> bool:
    """Whether even a named kind has its columns' types or edges worked out."""
    return traits.takes_any_column or traits.pairs_columns


def _text_columns(spec: Spec) -> list[str]:
    return [name for name, column in spec.columns.items() if column.type == "text"]


def _truth(labels: Sequence[Label]) -> tuple[list[Label], I64]:
    places = {label: place for place, label in enumerate(sorted(set(labels)))}
    return [*places], np.array([places[label] for label in labels])


def _without_copies(spec: Spec, rows: Sequence[tables.Row]) -> list[int]:
    """One row of each group. Columns with no weight cannot tell two rows apart."""
    read = [name for name, column in spec.columns.items() if column.weight]
    rows = [{name: row.get(name) for name in read} for row in rows] if len(read) < len(spec.columns) else rows
    key, names = sampling.key_for(rows, _text_columns(spec))
    return [*{(repr(row) if names else key(row)) or place: place for place, row in enumerate(rows)}.values()]


def _guessing(spec: Spec, recipe: Recipe) -> Spec:
    """It counts the same, and answers by the classes' shares."""
    faint = {
        name: column.replace(weight=column.weight * _FAINT)
        for name, column in spec.columns.items()
        if not _is_named(name, recipe)
    }
    if spec.input != "text" and not spec.mix:
        return spec.replace(columns=spec.columns | faint)
    words = TextWeights(words=_FAINT if spec.input == "text" else 1, lift=0, keywords=0)
    return spec.replace(kind="stacked", mix=Mix(prior=1, text=words), columns=spec.columns | faint)


def _chose(spec: Spec) -> str:
    settings = spec.settings
    kind = spec.kind + (f" with the encoder {spec.encoder.name}" if spec.encoder else "")
    if spec.tagging:
        return f"chose {kind}, which gives each tag from a probability of {spec.tagging.threshold:g}"
    if spec.encoder:
        return f"chose {kind}"
    if spec.mix:
        return f"chose {kind} with " + (
            "a weight for each column" if spec.columns else "three ways to weigh words"
        )
    how = "a weight for each column" if spec.traits.takes_any_column else f"alpha {settings.alpha:.2g}"
    if spec.kind == "weighted":
        how += f", concentration {settings.concentration:.2g}"
    if binned := sum(column.edges is not None for column in spec.columns.values()):
        how += f", and bins for {binned} of the columns"
    return f"chose {kind} with {how}"
