"""Making probabilities mean what they say.

Naive Bayes counts correlated evidence several times over, and more so in longer inputs. With `gap`
a class's distance below the best score and `n` the number of features, calibrated logits are

    -scale · n^length_power · gap^gap_power

which keeps the classes in their order, so the prediction never changes. An input of which nothing
is known has length 0, and keeps the prior as it is.

A young model has not met all its classes, and its wide gaps come from knowing few words. So a share of the
probability is spread evenly: the chance that the next example is of a class that it lacks (Good, 1953).
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from bayeskeep.arrays.compiled import F64, I64, F64x2
from bayeskeep.spec import Frozen, Spec
from bayeskeep.spec.base import unless

RIVALS = 24  # classes kept for each example in fitting: those further behind hold next to no probability
_FARTHEST = 1e12
_WITH_ENCODER = {"scale": 1.2, "gap_power": 0.85}  # the best on small splits of four training sets


_NEGLIGIBLE = 0.002  # a smaller share is not spread, so that a grown model's surest answers stay in order


def gaps_of(scores: F64x2, truth: Sequence[int] | I64) -> F64x2:
    """The true class's gap, then its nearest rivals'. `truth` is a column of `scores`, or -1 for none."""
    size, classes = scores.shape
    gaps, own = np.full((size, max(classes, RIVALS) + 2), np.inf), (np.arange(size), truth)
    np.subtract(scores.max(axis=1, keepdims=True), scores, out=gaps[:, 1 : classes + 1])
    rivals = gaps[:, 1:]
    gaps[:, 0], rivals[own] = rivals[own], np.inf
    rivals.sort(axis=1)
    return gaps[:, : RIVALS + 1]


class HeldOutScores(NamedTuple):
    """Scores of examples not yet learned: their `gaps_of`, of which the first two are finite, and lengths."""

    gaps: F64x2
    lengths: I64

    @classmethod
    def of(cls, scores: F64x2, truth: I64, lengths: I64) -> Self:
        gaps = gaps_of(scores, truth)
        usable = np.isfinite(gaps[:, :2]).all(axis=1) & (lengths > 0)
        return cls(gaps[usable], lengths[usable])

    def among_rivals(self) -> "HeldOutScores":
        """The mistakes alone, each without the class that won.

        Mistakes that were picked out say nothing of how often the winner is right. But which of its rivals
        was right is still a fair draw, and shows what a gap is worth.
        """
        wrong = self.gaps[:, 0] > 0
        return HeldOutScores(np.delete(self.gaps[wrong], 1, axis=1), self.lengths[wrong])

    @classmethod
    def join(cls, parts: Iterable[Self]) -> Self:
        return cls(*(np.concatenate(column) for column in zip(*parts, strict=True)))


class Calibration(Frozen):
    scale: float = Field(1.0, gt=0, le=1e12)
    length_power: float = Field(0.0, ge=-2, le=2)
    gap_power: float = Field(1.0, ge=0.1, le=2)
    examples: int = Field(0, ge=0, description="How many held-out scores it was fitted to.")
    modest: bool = unless(False, "Whether a young model spreads some probability over all its classes.")

    def spread(self, examples: Sequence[int]) -> float:
        """The share of the probability that all classes get alike, given how many examples each has."""
        return max((examples.count(1) + 1) / (sum(examples) + 2) - _NEGLIGIBLE, 0) if self.modest else 0

    def logits(self, gaps: F64x2, lengths: I64) -> F64x2:
        scales = self.scale * np.maximum(lengths, 1.0)[:, None] ** self.length_power
        as_they_are = np.isinf(gaps) | (lengths == 0)[:, None]
        return -np.where(as_they_are, gaps, scales * np.minimum(gaps, 1e100) ** self.gap_power)

    def fitted(self, evidence: HeldOutScores, focus: float = 0) -> "Calibration":
        """The most likely numbers, by Fisher scoring. They are drawn towards these when evidence is scant.

        `focus` is the share of the loss that asks only whether the best class was right, and not which was.
        """
        gaps = evidence.gaps[:, np.isfinite(evidence.gaps).any(axis=0)]
        behind, possible = gaps > 0, np.isfinite(gaps)
        wrong = behind[:, 0]
        log_gaps = np.log(np.clip(gaps, 1e-12, _FARTHEST))
        log_lengths = np.broadcast_to(np.log(np.maximum(evidence.lengths, 1.0))[:, None], gaps.shape)
        terms = np.stack([np.ones_like(gaps), log_lengths, log_gaps], axis=2)
        prior, pull = (
            np.array([np.log(self.scale), self.length_power, self.gap_power]),
            np.array([0.3, 10, 10]),
        )

        def judge(numbers: F64) -> tuple[float, F64x2, F64x2, F64]:
            logits = -np.exp(terms @ numbers) * behind
            shifted = logits - logits.max(axis=1, keepdims=True)
            odds = np.exp(shifted) * possible
            sums = odds.sum(axis=1)
            doubts = np.maximum((odds * behind).sum(axis=1) / sums, 1e-300)
            which, whether = np.log(sums) - shifted[:, 0], -np.log(np.where(wrong, doubts, 1 - doubts))
            loss = ((1 - focus) * which + focus * whether).sum() + pull @ (numbers - prior) ** 2 / 2
            return loss, logits, odds / sums[:, None], doubts

        numbers = prior
        loss, logits, shares, doubts = judge(numbers)
        for _ in range(50):
            slopes = logits[:, :, None] * terms
            slopes -= (shares[:, :, None] * slopes).sum(axis=1, keepdims=True)
            flat = slopes.reshape(-1, 3)
            gradient = (1 - focus) * slopes[:, 0].sum(axis=0)
            information = (1 - focus) * flat.T @ (flat * shares.reshape(-1, 1))
            if focus:
                spreads = doubts * (1 - doubts)
                odds_slopes = np.einsum("ec,ecn->en", shares * behind, slopes) / spreads[:, None]
                gradient += focus * (wrong - doubts) @ odds_slopes
                information += focus * odds_slopes.T @ (odds_slopes * spreads[:, None])
            step = np.linalg.lstsq(information + np.diag(pull), gradient - pull * (numbers - prior))[0]
            step /= max(1.0, abs(step).max())
            for _ in range(12):
                trial = np.clip(numbers + step, [-25, -2, 0.1], [25, 2, 2])
                if (judged := judge(trial))[0] < loss:
                    break
                step /= 2
            gain = loss - judged[0]
            if gain > 0:
                numbers, (loss, logits, shares, doubts) = trial, judged
            if gain < 1e-3:
                break
        log_scale, length_power, gap_power = numbers.tolist()
        return self.replace(
            scale=float(np.exp(log_scale)), length_power=length_power, gap_power=gap_power, examples=len(gaps)
        )


def default_calibration(spec: Spec) -> Calibration:
    """What a calibrated model uses until it has scores of its own to fit."""
    numbers = _WITH_ENCODER if spec.encoder else spec.traits.calibration if spec.input == "text" else {}
    return Calibration.parse({**numbers, "modest": not spec.traits.adaptive})
