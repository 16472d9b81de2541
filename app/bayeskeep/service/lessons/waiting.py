"""Planning to keep examples that have no label yet."""

import secrets
import time

from bayeskeep import limits
from bayeskeep.errors import TooLarge
from bayeskeep.model.change import Change
from bayeskeep.model.entries import Entry
from bayeskeep.model.holdings import Held, in_queue, is_labelled, is_waiting, key_of
from bayeskeep.model.identity import generated_id
from bayeskeep.service.lessons.plan import Plan, erased_places
from bayeskeep.service.lessons.requests import Result, Unlabelled
from bayeskeep.service.registry.held import require_some_kept
from bayeskeep.service.registry.transaction import ModelTransaction
from bayeskeep.store import erased


def plan_waiting(change: ModelTransaction, request: Unlabelled) -> Plan:
    """An id that waits already gets the new input. One that has been learned, or erased, is passed over."""
    require_some_kept(change.live)
    _, given, contents = request.read(change.live.model)
    first, salt, now = change.next_serial(), secrets.token_hex(6), int(time.time())
    gone = erased_places(change, request.inputs) if request.skip_erased else set()
    places = [place for place in range(len(contents)) if place not in gone]
    ids = (
        [generated_id(first + n, salt) for n in range(len(places))]
        if given is None
        else [given[p] for p in places]
    )
    result, wanted = Result(ids=[*ids], erased=len(gone) or None), dict(zip(ids, places, strict=True))
    replaced: list[Entry] = []
    if given is not None:
        barred, learned = (
            erased.among(change.tx, change.name, wanted),
            change.held.with_ids(wanted, is_labelled),
        )
        wanted = {id: place for id, place in wanted.items() if id not in barred and id not in learned}
        replaced = [
            *change.held.with_ids(wanted, lambda held: in_queue(held) and held.status != "replaced").values()
        ]
        result.erased_ids, result.unchanged = sorted(barred) or None, len(learned)
    result.waiting = (
        change.held.holdings.count(is_waiting) + len(wanted) - sum(is_waiting(e.held) for e in replaced)
    )
    if result.waiting > limits.UNLABELLED:
        raise TooLarge(
            f"{limits.UNLABELLED:,} examples can wait for a label in one model: label or unlearn some first"
        )
    held, revision = Held(None, kept=True), change.revision + 1
    new = [
        Entry(key_of(now, serial), id, held, 1.0, revision, contents[place], request.inputs[place])
        for serial, (id, place) in enumerate(wanted.items(), first)
    ]
    whole = Change(held=[(entry.key, held) for entry in new], released=[entry.key for entry in replaced])
    return Plan(result, whole if new else None, new)
