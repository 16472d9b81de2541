"""A change as the journal holds it."""

from bayeskeep.model.calibration import Calibration
from bayeskeep.model.change import Change
from bayeskeep.model.formats import tallies
from bayeskeep.model.ham_scores import HamScore
from bayeskeep.model.holdings import Held
from bayeskeep.model.quality import Outcome


def encode(change: Change) -> bytes:
    calibration = change.calibration and change.calibration.model_dump()
    return tallies.encode(
        change.tally, change.declared, change.outcomes, calibration, change.evicted,
        change.retracted, change.held, change.released, change.anonymous, change.ham_scores, change.tenants,
    )  # fmt: skip


def decode(data: bytes) -> Change:
    tally, (declared, outcomes, calibration, evicted, *since_format_2) = tallies.decode(data)
    retracted, held, released, anonymous, ham_scores, tenants = since_format_2 or (
        (),
        (),
        (),
        False,
        (),
        None,
    )
    return Change(
        tally,
        declared,
        [Outcome(*outcome) for outcome in outcomes],
        calibration and Calibration(**calibration),
        evicted,
        [Outcome(*outcome) for outcome in retracted],
        [(key, Held(*how)) for key, how in held],
        released,
        anonymous,
        [HamScore(*score) for score in ham_scores],
        tenants,
    )
