"""A change to a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bayeskeep.bayes.tally import Tally
from bayeskeep.model.calibration import Calibration
from bayeskeep.model.ham_scores import HamScore
from bayeskeep.model.holdings import Held
from bayeskeep.model.quality import Outcome
from bayeskeep.spec import Label


@dataclass(frozen=True, slots=True)
class Change:
    """Everything in it is final, so applying it decides nothing and cannot fail."""

    tally: Tally = field(default_factory=Tally)
    declared: Sequence[Label] = ()
    outcomes: Sequence[Outcome] = ()
    calibration: Calibration | None = None
    evicted: int = 0  # how many features the tally takes away for want of room
    retracted: Sequence[Outcome] = ()  # of the examples that it takes back
    held: Sequence[tuple[int, Held]] = ()  # the keys of the ledger's entries that the model gains
    released: Sequence[int] = ()  # and of those that it gives up
    anonymous: int = 0  # how many examples it adds or takes of which the ledger has no record
    ham_scores: Sequence[HamScore] = ()
    traffic: bytes = b""  # rows of `evidence.INPUT`
    tuned_on: int = 0  # of a tenant's parent, when it scored the outcomes

    @property
    def alters_answers(self) -> bool:
        """False if it touches only the holdings."""
        tally = self.tally
        counted = tally.labels or tally.columns or self.declared or self.evicted
        scored = self.outcomes or self.retracted or self.calibration or self.ham_scores or self.traffic
        return bool(counted or scored)
