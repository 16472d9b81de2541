"""What the service keeps about a model besides the model itself."""

import re

from pydantic import Field

from bayeskeep import limits
from bayeskeep.errors import Invalid
from bayeskeep.model.sure import TARGET
from bayeskeep.model.verdicts import Thresholds
from bayeskeep.spec import Frozen

NAME = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
ALIAS = r"^[A-Za-z][A-Za-z0-9_.-]{0,63}$"
NOTE_CHARACTERS = 2000


class Policy(Frozen):
    """An operator's choices for a name. They outlast training and rollback, and are not in model files."""

    learning: bool = Field(True, description="When false, lessons are refused.")
    closed_classes: bool = Field(False, description="When true, a label that is not yet a class is refused.")
    max_features: int = Field(limits.FEATURES, ge=100, le=10 * limits.FEATURES)
    verdicts: Thresholds = Thresholds()
    keep_examples: bool = Field(False, description="Whether the store keeps the input of each example.")
    forget_after_days: float | None = Field(
        None, gt=0, le=100_000, description="Examples older than this are unlearned."
    )
    target_accuracy: float = Field(
        TARGET,
        ge=limits.LOWEST_TARGET,
        le=limits.HIGHEST_TARGET,
        description="The share of the sure answers that must be right.",
    )
    retune: bool = Field(True, description="Whether it tunes itself again as it grows.")

    def expiry(self, time: int) -> int:
        """When an example of this time is to be forgotten."""
        assert self.forget_after_days
        return time + int(self.forget_after_days * 86_400) + 2

    def cutoff(self, now: float) -> int:
        """Examples from before this time are forgotten."""
        return max(int(now - self.forget_after_days * 86_400), 0) if self.forget_after_days else 0


class Version(Frozen):
    version: int
    created: str
    note: str = Field(max_length=NOTE_CHARACTERS)
    revision: int = Field(description="The live model's revision when this version was made.")
    kind: str
    examples: int
    bytes: int
    lessons: int = Field(description="How many lessons it holds on top of its training.")
    frozen: bool = Field(False, description="A user froze it, so by default it goes live exactly as it is.")
    holds_erased: bool = Field(
        False, description="An older release erased examples that it still counts, so it cannot go live."
    )


def is_name(name: str) -> bool:
    return re.fullmatch(NAME, name) is not None


def check_name(name: str) -> None:
    if not is_name(name):
        raise Invalid(
            f"{name!r:.80} cannot name a model: use up to 64 letters, digits, '_', '.' and '-', "
            "starting with a letter or digit"
        )
