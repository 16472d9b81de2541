"""A change as the journal holds it."""

from base64 import b64decode

from bayeskeep.model.calibration import Calibration
from bayeskeep.model.change import Change
from bayeskeep.model.evidence import as_text
from bayeskeep.model.formats import tallies
from bayeskeep.model.ham_scores import HamScore
from bayeskeep.model.holdings import Held
from bayeskeep.model.quality import Outcome

# What a change of an older format lacks: format 2 added the first six, and format 3 the rest.
# The sixth said that a tenant had changed, in a change that held nothing else. It is no longer read.
_LATER = (), (), (), 0, (), None, "", 0


def encode(change: Change) -> bytes:
    calibration = change.calibration and change.calibration.model_dump()
    outcomes = [(*each[:3], as_text(each.reading)) for each in change.outcomes]
    return tallies.encode(
        change.tally, change.declared, outcomes, calibration, change.evicted,
        [each[:3] for each in change.retracted], change.held, change.released, change.anonymous,
        change.ham_scores, None, as_text(change.traffic), change.tuned_on,
    )  # fmt: skip


def decode(data: bytes) -> Change:
    tally, (declared, outcomes, calibration, evicted, *later) = tallies.decode(data)
    later += _LATER[len(later) :]
    retracted, held, released, anonymous, ham_scores, _, traffic, tuned_on = later
    return Change(
        tally,
        declared,
        [Outcome(*outcome[:3], *map(b64decode, outcome[3:])) for outcome in outcomes],
        calibration and Calibration(**calibration),
        evicted,
        [Outcome(*outcome) for outcome in retracted],
        [(key, Held(*how)) for key, how in held],
        released,
        int(anonymous),
        [HamScore(*score) for score in ham_scores],
        b64decode(traffic),
        tuned_on,
    )
