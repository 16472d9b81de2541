"""A verdict on one message, in the points that mail software expects."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from bayeskeep.bayes.kinds.filter import SLOPE, SPAM_AT
from bayeskeep.model.explain import explain
from bayeskeep.model.verdicts import HAM, SPAM, UNSURE, log_odds
from bayeskeep.service.predicting.prediction import Prediction, predict
from bayeskeep.service.service import Target

REQUIRED = 5.0  # SpamAssassin's threshold, which clients and users' rules assume
CEILING = 9.9  # sites that reject mail by its score commonly start at 10
_POINTS = REQUIRED / (SLOPE * SPAM_AT)  # for a unit of log odds: even odds score 0 at the fixed threshold
_HALFWAY = 10.0  # points past the threshold that go half of the way to the ceiling
_SHOWN = 5  # features for each side


class Reason(NamedTuple):
    feature: str
    weight: float  # log odds: above 0 for spam


class Ruling(NamedTuple):
    verdict: str = UNSURE
    points: float = 0.0
    probability: float = 0.5
    evidence: Sequence[Reason] = ()
    lacking: str | None = None  # why the model cannot judge yet

    @property
    def is_spam(self) -> bool:
        return self.verdict == SPAM

    @property
    def symbol(self) -> str:
        return "BAYES_UNTRAINED" if self.lacking else f"BAYES_{self.verdict.upper()}"

    @property
    def action(self) -> str:
        """In rspamd's words. None of them refuses mail."""
        return "add header" if self.is_spam else "no action"


def rule(
    target: Target, message: bytes, explained: bool, note: Callable[[Prediction], object] | None = None
) -> Ruling:
    scores, (why,) = explain(target.model, [message], _SHOWN) if explained else (None, [None])
    prediction = predict(target, [message], scores)
    if note:
        note(prediction)
    scores, judged = prediction.scores, prediction.judgement
    if judged is None or scores.spam_odds is None:
        classes = f"{scores.info.classes!r:.200}"
        return Ruling(
            lacking=f"The classes of model {target.name!r} must be {HAM} and {SPAM}, and are {classes}."
        )
    if judged.lacking:
        return Ruling(lacking=judged.lacking)
    evidence = []
    if why:
        sign = 1 if why["winner"] == SPAM else -1
        evidence = [Reason(part["feature"], sign * part["weight"]) for part in why["for"] + why["against"]]
        evidence.sort(key=lambda each: -abs(each.weight))
    excess = float(scores.spam_odds[0]) - log_odds(judged.spam_above)
    (verdict,), (probability,) = judged.verdicts, judged.spam_scores
    return Ruling(verdict, points(excess, verdict == SPAM), probability, evidence)


def points(excess: float, is_spam: bool) -> float:
    """The score of log odds that pass the model's threshold by `excess`.

    Exim compares the rounded score with the threshold itself, so a tenth is kept clear on either side.
    """
    over = excess * _POINTS
    if not is_spam:
        return min(REQUIRED + over, REQUIRED - 0.1)
    over, least = max(over, 0), REQUIRED + 0.1
    return least + (CEILING - least) * over / (over + _HALFWAY)
