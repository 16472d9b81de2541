"""A model: it scores inputs, and it changes only by applying a `Change`."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from bayeskeep.arrays.batch import Batch
from bayeskeep.arrays.strings import Strings
from bayeskeep.bayes import guards
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.kinds import KINDS, kind_of
from bayeskeep.bayes.kinds.kind import Kind
from bayeskeep.bayes.signals import signals
from bayeskeep.bayes.tally import Tally
from bayeskeep.bayes.vectors import VectorTable
from bayeskeep.errors import Invalid
from bayeskeep.features.inputs import Inputs, read_ahead, reader_for
from bayeskeep.model import encoding, learning, verdicts
from bayeskeep.model.calibration import Calibration, default_calibration
from bayeskeep.model.change import Change
from bayeskeep.model.evidence import NO_CLASS, Rows, code_of
from bayeskeep.model.examples import LabelledBatch, features_in, parts_of
from bayeskeep.model.ham_scores import HamScores, StoredHamScores
from bayeskeep.model.holdings import Holdings
from bayeskeep.model.identity import mark_of
from bayeskeep.model.labels import check_labels, flattened, some_named, taught_as
from bayeskeep.model.lock import ReadWriteLock
from bayeskeep.model.online_calibration import YOUNG, assess, contents_of
from bayeskeep.model.quality import Outcome, Quality, StoredQuality
from bayeskeep.model.remarks import remarks
from bayeskeep.model.scores import NO_SIGNALS, RevisionInfo, Scores, may_be_untagged, says_when_sure
from bayeskeep.model.sure import TARGET, Gauge
from bayeskeep.model.traffic import NO_INPUTS
from bayeskeep.spec import Frozen, Label, Spec
from bayeskeep.spec.reading import Headings

FEW_EXAMPLES = 5
_BYTES_WHEN_EMPTY, _BYTES_FOR_ENTRY, _BYTES_FOR_STATE = 16_000, 14, 300  # measured as a process's growth


class Metadata(Frozen):
    """What a model has besides its spec and counts."""

    declared: tuple[Label, ...] = ()
    calibration: Calibration | None = None
    quality: StoredQuality = StoredQuality()
    evicted: int = 0
    demonstration: bool = False
    named: dict[str, Any] | None = None  # the part of the spec that its user chose, if that is known
    tuned_on: int = 0  # how many examples there were when the rest was chosen
    tuned_classes: int = Field(0, exclude_if=lambda classes: not classes)  # and its `classes_known` then
    headings: Headings | None = Field(None, exclude_if=lambda headings: headings is None)
    ham_scores: StoredHamScores | None = Field(None, exclude_if=lambda scores: scores is None)


class Snapshot(NamedTuple):
    """A copy of everything in a model, to be written out with no lock held."""

    spec: Spec
    tally: Tally
    metadata: Metadata
    holdings: Holdings
    revision: int

    def model(self) -> "Model":
        return Model(self.spec, self.tally, self.metadata, self.holdings)


class Model:
    """Any number of threads may score while others learn: each batch sees one whole revision."""

    def __init__(
        self,
        spec: Spec,
        counts: Counts | Tally | None = None,
        metadata: Metadata | None = None,
        holdings: Holdings | None = None,
    ) -> None:
        metadata = metadata or Metadata()
        self.spec, self.reader = spec, reader_for(spec)
        self.counts = counts if isinstance(counts, Counts) else Counts(spec, counts)
        self.counts.declare(metadata.declared)
        self.holdings = holdings or Holdings()
        self.calibration = metadata.calibration or (
            default_calibration(spec) if spec.calibrated and not spec.tagging else None
        )
        self.quality = Quality(metadata.quality)
        self.ham_scores = HamScores.of(metadata.ham_scores)
        self.evicted, self.demonstration = metadata.evicted, metadata.demonstration
        self.named, self.tuned_on, self.headings = metadata.named, metadata.tuned_on, metadata.headings
        self.known_vectors: VectorTable | None = None  # while it is rebuilt, these need not be made again
        self.tuned_classes = metadata.tuned_classes
        self.parent_gauge: Gauge | None = None  # a draft, and so a tenant, starts from its parent's evidence
        self.revision = 0
        self.generation = 0  # it rises when the answers may change
        self.lock = ReadWriteLock()
        self._teaching = threading.Lock()
        self._info: RevisionInfo | None = None

    # Reading

    @cached_property
    def kind(self) -> Kind:
        """Made when the model first scores, so that one which only counts keeps no weights up to date."""
        return kind_of(self.counts)

    def prepare(self) -> None:
        """Work out now what scoring needs, so that no request waits for it."""
        self.info  # noqa: B018

    def prepare_for(self, batches: Iterable[Batch]) -> None:
        """Before a look at these examples' rows of `counts`, which a tenant's model may yet lack."""

    @property
    def classes_known(self) -> int:
        """How many classes have more than a few examples."""
        return sum(examples >= FEW_EXAMPLES for examples in self.counts.class_examples().values())

    @property
    def memory(self) -> int:
        """About how many bytes it takes once it has scored, without the encoder, which models share."""
        states = len(self.holdings.states)
        held = states and _BYTES_FOR_ENTRY * self.counts.total_examples + _BYTES_FOR_STATE * states
        return _BYTES_WHEN_EMPTY + self.counts.memory + held + self.quality.memory + 24 * len(self.ham_scores)

    def batches(self, inputs: Inputs) -> Iterator[Batch]:
        """Of inputs that are to be scored."""
        if self.spec.encoder:
            return encoding.questions(self.reader, inputs, self.counts.columns)
        return self.reader.batches(inputs, self.counts.columns)

    def score(self, inputs: Inputs) -> Scores:
        batches = self.batches(inputs)
        # Text is read while its bytes are in the cache. Other inputs are slow, so no lock waits on them.
        ready = batches if self.spec.input == "text" and not self.spec.encoder else read_ahead(batches)
        with self.lock:
            return self.scores_of(ready)

    def remarks(self, inputs: Inputs) -> list[str]:
        """Warnings about inputs that have been scored."""
        if self.spec.input != "table":
            return []
        with self.lock:
            return remarks(self.reader, self.counts, inputs)

    def scores_of(self, batches: Iterable[Batch]) -> Scores:
        """Call it under the lock, unless you are the only thread that changes the model."""
        info = self.info
        parts = [self._scores_of(info, batch) for batch in batches]
        if not parts:
            return Scores(info, np.zeros((0, len(info.classes))), np.zeros(0, np.int64), None)
        return Scores.join(parts)

    def _scores_of(self, info: RevisionInfo, batch: Batch) -> Scores:
        counts, kind, read = self.counts, self.kind, NO_SIGNALS
        if not info.learned:
            likelihoods = np.zeros((batch.bags.size, len(info.classes)))
        elif self.spec.calibrated:
            found = kind.found(batch)
            likelihoods, near = kind.scored(Batch(*batch[:-1], found.rows))
            likelihoods = likelihoods.take(counts.order, axis=1)
            read = signals(counts, found, likelihoods, info.log_prior, near)
        else:
            likelihoods = kind.likelihoods(batch).take(counts.order, axis=1)
        odds = (
            verdicts.spam_odds(counts, batch, likelihoods, self.calibration) if info.gives_verdicts else None
        )
        return Scores(info, likelihoods, kind.lengths(batch, likelihoods), odds, read)

    @property
    def info(self) -> RevisionInfo:
        if self._info is None:
            counts = self.counts
            examples, prior = list(counts.class_examples().values()), self.kind.log_prior[counts.order]
            warnings, judges = self._warnings(examples), verdicts.gives_verdicts(self.spec, counts.labels)
            self._info = RevisionInfo(
                self.revision,
                counts.labels,
                examples,
                prior,
                self.calibration,
                warnings,
                any(examples),
                judges,
                self.spec,
                self.ham_scores,
                may_be_untagged(counts),
                counts.places,
                len(examples) - examples.count(0) >= (1 if self.spec.tagging else 2),
                self._gauge() if says_when_sure(self.spec) else None,
                self._answer_codes(),
            )
        return self._info

    def _gauge(self) -> Gauge:
        return self.quality.gauge_after(self.parent_gauge, self.tuned_on)

    def _answer_codes(self) -> list[int]:
        """A young model's mix of answers moves as it learns, so its traffic names no class."""
        labels = self.counts.labels
        if self.counts.total_examples < YOUNG * len(labels) or not says_when_sure(self.spec):
            return [NO_CLASS] * len(labels)
        return [*map(code_of, labels)]

    def note_traffic(self, scores: Scores) -> None:
        """Remember what this model was asked. Any thread may call it, and no answer changes."""
        info = scores.info
        if info.gauge and info.has_choice:
            self.quality.noted.add(scores.signals, scores.lengths, info.answer_codes)

    def sureness(
        self, target: float = TARGET, waiting: Rows = NO_INPUTS
    ) -> tuple[dict[str, Any] | None, list[str]]:
        """What to expect of `sure` on the traffic, and any warnings. None for a model that has no `sure`.

        `waiting` is traffic that was noted elsewhere, and that no lesson has brought to the model yet.
        """
        with self.lock:
            info, traffic = self.info, self.quality.gauge.traffic
            noted = np.concatenate([waiting, self.quality.noted.inputs()])
        if info.gauge is None:
            return None, []
        drift = traffic.plus(noted, taught=False).warnings(info.classes)
        figures = info.gauge.report(target, noted) | {"drift": drift}
        if not info.gauge.is_out_of_reach(target):
            return figures, drift
        return figures, [
            *drift,
            f"No answer is sure, since a target accuracy of {target:g} is out of reach: the surest answers "
            f"reach {figures['reachable']:g}. Lower the target, or look for wrong labels.",
        ]

    def snapshot(self) -> Snapshot:
        with self.lock:
            metadata = Metadata(
                declared=tuple(sorted(self.counts.declared)),
                calibration=self.calibration,
                quality=self.quality.stored(),
                evicted=self.evicted,
                demonstration=self.demonstration,
                named=self.named,
                tuned_on=self.tuned_on,
                tuned_classes=self.tuned_classes,
                headings=self.headings,
                ham_scores=self.ham_scores.stored(),
            )
            holdings = self.holdings.copy()
            holdings.evictions = self._evictions_without_dead_rows()
            return Snapshot(self.spec, self.counts.tally(), metadata, holdings, self.revision)

    def draft(self, parts: Sequence[LabelledBatch], tally: Tally) -> "Model":
        """How the model would be with `tally` added, for scoring these examples and no others.

        Where a score depends only on the example's own features, it costs no more than they do.
        """
        other = Model.__new__(Model)
        other.__dict__.update(self.__dict__)
        other.__dict__.pop("kind", None)
        other.holdings, other.quality, other.lock = Holdings(), Quality(), ReadWriteLock()
        other.parent_gauge, other._info = self._gauge(), None
        if KINDS[self.spec.kind].scores_own_rows:
            asked = [features for part in parts for features in features_in(self.spec, part.batch)]
            other.counts = self.counts.excerpt(Strings.join([tally.features, *asked]))
        else:
            other.counts = Counts(self.spec, self.counts.tally(), sorted(self.counts.declared))
        other.apply(Change(tally))
        other.ham_scores = self.ham_scores
        return other

    def copy(self) -> "Model":
        return self.snapshot().model()

    def bare_copy(self) -> "Model":
        """With the counts, and nothing else that it has learned."""
        return Model(self.spec, self.counts.tally())

    def relabelled(self, old: Label, new: Label) -> "Model":
        """A copy with a class renamed, or merged into another."""
        _, tally, metadata, holdings, _ = self.snapshot()
        declared = sorted({new if label == old else label for label in metadata.declared})
        metadata = metadata.replace(declared=declared, quality=self.quality.stored({old: new}))
        if old in (verdicts.HAM, verdicts.SPAM):
            metadata = metadata.replace(ham_scores=None)
        spec = self.spec.with_class_renamed(old, new)
        return Model(spec, tally.relabelled({old: new}), metadata, holdings.renamed(old, new))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.snapshot()[:4]

    # Changing

    def note_tuning(self) -> None:
        """Its settings were chosen for the examples that it has now."""
        self.tuned_on, self.tuned_classes = self.counts.total_examples, self.classes_known

    def follow_on_from(self, before: "Model", scale: float | None = None) -> None:
        """Take over the running accuracy of the model that it replaces. See `Quality.succeeded_by`."""
        self.quality, self._info = Quality(before.quality.succeeded_by(self.quality, scale)), None

    def parts(
        self, inputs: Inputs, labels: Sequence[Label], weights: Sequence[float] | None
    ) -> list[LabelledBatch]:
        known = self.counts.columns
        parts = list(parts_of(self.reader, known, inputs, labels, weights))
        if self.spec.encoder:
            columns = self.reader.extended(inputs, known)
            for at, part in enumerate(parts):
                vectors = encoding.vectors_of(
                    self.reader,
                    [inputs[p] for p in part.places],
                    columns,
                    self.counts.vectors,
                    self.known_vectors,
                )
                parts[at] = replace(part, batch=part.batch._replace(vectors=vectors))
        return parts

    def check_classes(self, labels: Sequence[Label], closed: bool = False) -> list[Label]:
        """Which of these labels would be new classes. Refuses any that cannot be."""
        check_labels(labels, self.counts.labels)
        named = flattened(labels) if self.spec.traits.multilabel else labels
        new = sorted({label for label in named if label not in self.counts.slots})
        if new and (closed or self.spec.settings.class_prior):
            raise Invalid(
                f"label {new[0]!r} is not a class of this model, whose classes are closed: "
                f"use one of {self.counts.labels!r:.300}",
                "unknown_class",
            )
        guards.check_classes(self.counts, new)
        return new

    def learn(
        self,
        inputs: Inputs,
        labels: Sequence[Label],
        weights: Sequence[float] | None = None,
        classes: Sequence[Label] = (),
        correct: bool = False,
        scored: bool = False,
    ) -> None:
        """Learn in memory alone. A served model learns through `service`, which stores each change first.

        With `scored`, the examples are scored first, as a served model's lessons are.
        """
        with self._teaching:
            self.check_classes([*taught_as(self.spec, labels), *classes])
            parts = self.parts(inputs, labels, weights)
            change = Change(learning.addition(self, parts, correct=correct).tally, classes)
            if scored:
                contents = dict(enumerate(contents_of(self.spec, inputs)))
                change = assess(self, parts, correct).recorded_in(change, self, contents)
            self.apply(change)

    def unlearn(
        self, inputs: Inputs, labels: Sequence[Label], weights: Sequence[float] | None = None
    ) -> None:
        with self._teaching:
            self.apply(
                self.removal(self.parts(inputs, labels, weights), inputs if self.quality.recent else ())
            )

    def removal(self, parts: Sequence[LabelledBatch], inputs: Sequence[Any] = ()) -> Change:
        """Of examples that have no entry in the ledger. Given `inputs`, their recent outcomes go too."""
        if self.spec.traits.adaptive:
            raise Invalid("a mail filter learns each message by its own amount, so it can unlearn only by id")
        tally = learning.together(self.counts, parts)
        check_labels(tally.labels, self.counts.labels)
        guards.check_removal(self.counts, tally)
        contents = contents_of(self.spec, inputs)
        retracted = [
            Outcome(label, None, mark_of(contents[place]))
            for part in (parts if contents else ())
            for place, label in zip(part.places, part.labels, strict=True)
        ]
        return Change(-tally, retracted=retracted, anonymous=tally.size)

    def apply(self, change: Change, revision: int | None = None) -> None:
        """Only one thread at a time may call this."""
        self.lock.acquire_write()
        try:
            self.revision = self.revision + 1 if revision is None else revision
            if change.alters_answers:
                self._learn_from(change)
                self.generation += 1
                self._info = None
            elif self._info:
                self._info = self._info._replace(revision=self.revision)
            if change.released:
                self.holdings.release(change.released)
            self.holdings.hold(change.held)
            self.holdings.anonymous += change.anonymous
        finally:
            self.lock.release_write()
        if change.evicted or self.counts.cells.wasteful:  # an evicted feature must not get its old row back
            self._compact()

    def _learn_from(self, change: Change) -> None:
        if change.declared:
            self.counts.declare(change.declared)
        touched = self.counts.add(change.tally)
        if "kind" in self.__dict__:
            self.kind.refresh(touched)
        self.quality.retract(change.retracted)
        self.quality.record(change.outcomes, change.traffic, change.tuned_on)
        if gone := {label for label in change.tally.labels if label not in self.counts.slots}:
            self.quality.forget(gone)
        self._follow_ham(change, gone)
        if change.calibration:
            self.calibration, self.quality.since_calibrated = change.calibration, 0
        if change.evicted:
            self.evicted += change.evicted
            self.holdings.evictions.append(self.counts.cells.vocabulary.size)

    def _follow_ham(self, change: Change, gone: set[Label]) -> None:
        if not gone.isdisjoint((verdicts.HAM, verdicts.SPAM)):
            self.ham_scores = HamScores.of()
        if marks := {outcome.mark for outcome in change.retracted if outcome.label == verdicts.HAM}:
            self.ham_scores = self.ham_scores.without(marks)
        if change.ham_scores or verdicts.SPAM in change.tally.labels:
            spam = self.counts.class_examples().get(verdicts.SPAM, 0)
            self.ham_scores = self.ham_scores.plus(change.ham_scores, spam)

    def _compact(self) -> None:
        counts = Counts(self.spec, self.counts.tally(), sorted(self.counts.declared))
        kind, evictions = kind_of(counts), self._evictions_without_dead_rows()
        self.lock.acquire_write()
        self.counts, self.kind, self.holdings.evictions, self._info = counts, kind, evictions, None
        self.generation += 1
        self.lock.release_write()

    def _evictions_without_dead_rows(self) -> list[int]:
        evictions = self.holdings.evictions
        return self.counts.cells.live_rows().searchsorted(evictions).tolist() if evictions else []

    def _warnings(self, examples: list[int]) -> list[str]:
        warnings = []
        if self.demonstration:
            warnings.append(
                "This is a demonstration model: train one on your own data before you rely on it."
            )
        if not any(examples):
            warnings.append("This model has learned nothing yet: teach it, or train it on a file.")
        elif len(examples) == 1 and not self.spec.tagging:
            warnings.append(f"The only class is {self.counts.labels[0]!r}, so that is always the answer.")
        elif min(examples) < FEW_EXAMPLES:
            few = [label for label, n in zip(self.counts.labels, examples, strict=True) if n < FEW_EXAMPLES]
            warnings.append(f"Fewer than {FEW_EXAMPLES} examples have been taught as {some_named(few)}.")
        return warnings + verdicts.why_none(self.counts.labels)
