"""A change to a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bayeskeep.bayes.tally import Tally
from bayeskeep.model.calibration import Calibration
from bayeskeep.model.ham_scores import HamScore
from bayeskeep.model.holdings import Held
from bayeskeep.model.quality import Outcome
from bayeskeep.spec import Label

TENANT_GROUPS = 1 << 16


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
    anonymous: bool = False  # it is a lesson of which the ledger has no record
    ham_scores: Sequence[HamScore] = ()
    tenants: int | None = None  # if set, all it says is that a tenant of this group has changed

    @property
    def alters_answers(self) -> bool:
        """False if it touches only the holdings."""
        tally = self.tally
        counted = tally.labels or tally.columns or self.declared or self.evicted
        return bool(counted or self.outcomes or self.retracted or self.calibration or self.ham_scores)
