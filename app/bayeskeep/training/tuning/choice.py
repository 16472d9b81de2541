"""What tuning has chosen, and what it tells the user."""

from dataclasses import dataclass, field

from bayeskeep.bayes.counts import Counts
from bayeskeep.model.calibration import Calibration
from bayeskeep.model.model import Metadata
from bayeskeep.model.quality import StoredQuality
from bayeskeep.spec import Spec
from bayeskeep.training.tuning.estimate import Estimate
from bayeskeep.training.tuning.sampling import FEWEST as FEWEST

TOO_FEW = f"tuned nothing, and cannot say what accuracy to expect: that takes {FEWEST} distinct examples"


@dataclass
class Choice:
    spec: Spec
    notes: list[str] = field(default_factory=list)  # what was chosen, for the user
    calibration: Calibration | None = None
    expected_accuracy: float | None = None
    counts: Counts | None = None  # of all the examples under `spec`, if tuning has counted them already
    baseline_accuracy: float | None = None  # of always guessing the largest class
    evidence: StoredQuality = field(default_factory=StoredQuality)  # of the held-out examples

    def metadata(self) -> Metadata:
        """What tuning gives a model besides its spec."""
        return Metadata(calibration=self.calibration, quality=self.evidence)

    @classmethod
    def of(cls, spec: Spec, notes: list[str], estimate: Estimate, counts: Counts | None = None) -> "Choice":
        if counts:
            counts.spec = spec
        if not estimate.examples:
            return cls(spec, [TOO_FEW], counts=counts)
        notes = [*notes, *_expectations(spec, estimate)]
        calibration = None if spec.tagging else estimate.calibration(spec)
        return cls(spec, notes, calibration, estimate.accuracy, counts, estimate.baseline, estimate.quality())


def _expectations(spec: Spec, estimate: Estimate) -> list[str]:
    accuracy, method = estimate.accuracy, f"by cross-validation on {estimate.examples:,} examples"
    if spec.tagging:
        expected = (
            f"a micro F1 of about {estimate.micro_f1:.2f}, and every tag right in {accuracy:.1%} of inputs"
        )
    else:
        expected = f"about {accuracy:.1%} accuracy"
    guess = "the most common tags" if spec.tagging else "the largest class"
    notes = [
        f"expect {expected}, {method}",
        f"that is give or take {100 * estimate.error:.1f} points, on inputs like these; "
        f"always guessing {guess} would give {estimate.baseline:.1%}",
    ]
    if accuracy <= estimate.baseline + estimate.error:
        notes.append(
            f"the model is no better than always guessing {guess}, as far as these examples can show"
        )
    if (repeats := estimate.accuracy_on_repeats) is not None and repeats > accuracy + estimate.error:
        notes.append(
            f"those figures are for new texts: where a text repeats an example's, expect {repeats:.1%}"
        )
    return notes
