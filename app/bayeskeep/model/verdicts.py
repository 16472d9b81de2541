"""Ham, unsure or spam, for any model whose classes are `ham` and `spam`.

The winning class is no basis for blocking a message: it leans to whichever class was taught more.
A verdict comes from odds in which the prior and the sizes of the classes play no part.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydantic import Field

from bayeskeep.arrays.batch import Batch
from bayeskeep.arrays.compiled import F64, F64x2
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.kinds import filter
from bayeskeep.errors import Invalid
from bayeskeep.model.calibration import Calibration
from bayeskeep.model.ham_scores import HamScores
from bayeskeep.spec import Frozen, Label, Spec

HAM, SPAM, UNSURE = "ham", "spam", "unsure"


class Thresholds(Frozen):
    """On the spam score, from 0 to 1. What is left out takes the default for the model's input."""

    spam_above: float | None = Field(None, gt=0, lt=1)
    ham_below: float | None = Field(None, gt=0, lt=1)
    min_examples: int | None = Field(None, ge=1, le=10**9, description="Of each class, before any verdict.")
    max_ham_flagged: float | None = Field(
        None,
        ge=1e-6,
        le=0.5,
        description="The share of good mail that may be flagged. Unless `spam_above` is set, "
        "the model chooses its threshold by this.",
    )


class Expectation(Frozen):
    """What a model expects of its threshold, from how it scored good mail before learning it."""

    automatic: bool = Field(description="Whether the model chooses `spam_above`, by `max_ham_flagged`.")
    ham_scored: int = Field(description="How many scores it goes by. Runs of mistakes do not count.")
    ham_flagged: float | None = Field(description="The share of good mail, once there are enough scores.")


class Judgement(NamedTuple):
    verdicts: list[str]
    spam_scores: list[float]
    lacking: str | None  # what the model must still be taught before it judges
    spam_above: float


# Blocking a good message is far worse than passing spam. In cross-validation these blocked about one
# good text in two thousand, however lopsided the teaching.
_DEFAULT = Thresholds(spam_above=0.98, ham_below=0.27, min_examples=10)
_FILTER = Thresholds(
    spam_above=1 / (1 + math.exp(-filter.SLOPE * filter.SPAM_AT)),
    ham_below=1 / (1 + math.exp(-filter.SLOPE * filter.HAM_AT)),
    min_examples=20,
)


MAIL_HAM_FLAGGED = 0.001  # a new mail model's `max_ham_flagged`: the fixed thresholds are safe for this share
# How far below the careful threshold a model may go, in log odds. Further down, in trials in time order,
# lay good mail of kinds that the model had not met.
_LEEWAY = 3.7
_SIGHTINGS = 1.5  # the scores are trusted in full once they should hold so many that may be flagged


def thresholds_for(spec: Spec, chosen: Thresholds, seen: HamScores | None = None) -> Thresholds:
    """With every threshold filled in. Without `seen`, they are those of a model that has learned nothing."""
    fixed = _FILTER if spec.traits.scores_spam_odds else _DEFAULT
    cuts = fixed.model_copy(update=chosen.model_dump(exclude_none=True))
    if chosen.spam_above or not chosen.max_ham_flagged:
        return cuts
    assert fixed.spam_above and cuts.ham_below
    odds = _own_threshold(log_odds(fixed.spam_above), chosen.max_ham_flagged, seen)
    return cuts.model_copy(update={"spam_above": max(1 / (1 + math.exp(-odds)), cuts.ham_below)})


def _own_threshold(fixed: float, share: float, seen: HamScores | None) -> float:
    """It starts careful and comes down as scores allow.

    It never goes higher than it started: mail that is taught as ham and scores up there is mostly spam that
    was left in an inbox, and making room for it would let nearly all spam through.
    """
    careful = max(fixed + math.log(MAIL_HAM_FLAGGED / share), 0)
    if not (seen and seen.tail):
        return careful
    room = min(max(careful - seen.tail.odds_passed_by(share), 0), _LEEWAY, careful)
    return careful - room * min(len(seen) * share / _SIGHTINGS, 1)


def log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability))


def expectation(spec: Spec, chosen: Thresholds, seen: HamScores) -> Expectation:
    threshold = thresholds_for(spec, chosen, seen).spam_above
    assert threshold
    return Expectation(
        automatic=bool(chosen.max_ham_flagged and not chosen.spam_above),
        ham_scored=len(seen),
        ham_flagged=seen.tail and float(f"{seen.tail.share_above(log_odds(threshold)):.2g}"),
    )


def why_over(chosen: Thresholds, expected: Expectation) -> list[str]:
    """A warning for a model that clearly cannot keep to `max_ham_flagged`."""
    share, flagged = chosen.max_ham_flagged, expected.ham_flagged
    if not (expected.automatic and share and flagged) or flagged < max(2 * share, 3 / expected.ham_scored):
        return []
    return [
        f"{flagged:.1%} of what was taught as ham scored as spam, which is more than max_ham_flagged allows. "
        "Look for spam among it. If it is all good mail, set a higher spam_above."
    ]


def check_thresholds(spec: Spec, chosen: Thresholds) -> None:
    cuts = thresholds_for(spec, chosen)
    if (cuts.ham_below or 0) > (cuts.spam_above or 1):
        raise Invalid(f"ham_below ({cuts.ham_below}) must not be above spam_above ({cuts.spam_above})")


def gives_verdicts(spec: Spec, classes: Sequence[Label]) -> bool:
    """Also while one of the two is still to come."""
    return not spec.tagging and {*classes} <= {HAM, SPAM} and (bool(classes) or spec.input == "mail")


def why_none(classes: Sequence[Label]) -> list[str]:
    """A warning for a model that looks like a spam filter, and gives no verdicts."""
    strays = [label for label in classes if label not in (HAM, SPAM)]
    if not strays or not {HAM, SPAM} <= {str(label).strip().lower() for label in classes}:
        return []
    return [
        f"There are no verdicts, since the classes are not just {HAM!r} and {SPAM!r}: "
        f"rename or merge {strays[0]!r}."
    ]


def check_lesson(
    spec: Spec, classes: Sequence[Label], labels: Sequence[Label], declared: Sequence[Label]
) -> list[str]:
    """Warnings. A third class ends a filter's verdicts, so for mail one typo would let all spam through."""
    strays = set(labels) - {HAM, SPAM}
    if not strays or not gives_verdicts(spec, classes):
        return []
    whole = len(classes) == 2
    for label in sorted(strays - set(declared)) if spec.input == "mail" else ():
        if whole or str(label).strip().lower() in (HAM, SPAM):
            raise Invalid(
                f"label {label!r} would switch this filter's verdicts off: use {HAM!r} or {SPAM!r}, "
                "or name the new class in `classes`",
                "unknown_class",
            )
    return why_none([HAM, SPAM, *strays]) if whole else []


def spam_odds(counts: Counts, batch: Batch, likelihoods: F64x2, calibration: Calibration | None) -> F64:
    """Log odds, given the likelihoods of ham and spam. 0 until both have examples."""
    if len(counts.labels) < 2 or not all(counts.examples[slot] for slot in counts.order):
        return np.zeros(batch.bags.size)
    odds = likelihoods[:, 1] - likelihoods[:, 0]
    if counts.spec.traits.scores_spam_odds:
        return odds
    if counts.spec.input in ("text", "mail"):
        return _word_odds(counts, batch)
    if calibration:
        return (
            -np.sign(odds) * calibration.logits(abs(odds)[:, None], np.maximum(batch.bags.lengths, 1))[:, 0]
        )
    return odds


def _word_odds(counts: Counts, batch: Batch) -> F64:
    """Both classes are smoothed as much as the smaller needs, and a long text counts as eight words."""
    bags, vectorizer = batch.bags, counts.spec.vectorizer
    totals = np.maximum(counts.cells.totals()[0, counts.order], 1e-9)
    scaled = vectorizer is not None and vectorizer.unit_length
    values = bags.values if scaled else bags.lengths.repeat(bags.lengths) ** -0.5
    rates = counts.cells.dense(counts.cells.vocabulary.find(bags.features))[:, counts.order] / totals
    rates += (0.03 if scaled else 0.2) / totals.min()  # a fifth of one sighting
    owners = bags.owners
    evidence = np.bincount(owners, values * np.log(rates[:, 1] / rates[:, 0]), bags.size)
    return evidence / np.maximum(np.bincount(owners, values, bags.size) / 8, 1)


def judge(odds: F64, examples: dict[Label, int], limits: Thresholds) -> Judgement:
    assert limits.spam_above and limits.ham_below and limits.min_examples
    scores: list[float] = np.exp(-np.logaddexp(0, -odds)).tolist()
    short = {label: limits.min_examples - examples.get(label, 0) for label in (HAM, SPAM)}
    if lacking := [f"{count} more {label}" for label, count in short.items() if count > 0]:
        why = f"Verdicts are unsure until {' and '.join(lacking)} have been taught."
        return Judgement([UNSURE] * len(scores), scores, why, limits.spam_above)
    verdicts = [SPAM if s > limits.spam_above else HAM if s < limits.ham_below else UNSURE for s in scores]
    return Judgement(verdicts, scores, None, limits.spam_above)
