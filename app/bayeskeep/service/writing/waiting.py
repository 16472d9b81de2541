"""Planning to keep examples that have no label yet."""

import secrets
import time

from bayeskeep import limits
from bayeskeep.errors import TooLarge
from bayeskeep.model.entries import Entry
from bayeskeep.model.holdings import Held, key_of
from bayeskeep.model.identity import generated_id
from bayeskeep.service.reading.held import require_some_kept
from bayeskeep.service.writing.lessons import Result, Unlabelled
from bayeskeep.service.writing.plan import Plan, waiting_with
from bayeskeep.service.writing.tenant_transaction import Learner
from bayeskeep.store import erased


def plan_waiting(change: Learner, request: Unlabelled) -> Plan:
    """An id that waits already gets the new input. One that has been learned, or erased, is passed over."""
    head = change.head
    require_some_kept(change.live)
    _, given, contents = request.read(change.live.model)
    first, salt, now = head.last_serial + 1, secrets.token_hex(6), int(time.time())
    ids = [generated_id(first + place, salt) for place in range(len(contents))] if given is None else [*given]
    result, wanted, replaced = Result(ids=[*ids]), {id: place for place, id in enumerate(ids)}, []
    if given is not None:
        barred = erased.among(change.tx, change.scope, wanted)
        learned = {id for id, entry in change.held.with_ids(wanted).items() if entry.held.label is not None}
        wanted = {id: place for id, place in wanted.items() if id not in barred and id not in learned}
        replaced = waiting_with(change, list(wanted))
        result.erased_ids, result.unchanged = sorted(barred) or None, len(learned)
    result.waiting = change.pool.waiting + len(wanted) - len(replaced)
    if result.waiting > limits.UNLABELLED:
        raise TooLarge(
            f"{limits.UNLABELLED:,} examples can wait for a label in one model: label or unlearn some first"
        )
    new = [
        Entry(key_of(now, serial), id, Held(None, kept=True), 1.0, 0, contents[place], request.inputs[place])
        for serial, (id, place) in enumerate(wanted.items(), first)
    ]
    return Plan(result, waiting=new, done_waiting=replaced)
