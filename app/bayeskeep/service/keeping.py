"""Switching `keep_examples` off: the inputs leave the store, and the counts stay as they are."""

from bayeskeep.model import entries
from bayeskeep.model.entries import Entry
from bayeskeep.model.examples import one_by_one
from bayeskeep.model.holdings import is_kept, key_of
from bayeskeep.model.identity import feature_hashes, serial_in
from bayeskeep.model.model import Model
from bayeskeep.service.reading.held import HeldEntries
from bayeskeep.service.writing.transaction import ModelTransaction
from bayeskeep.store import files, models
from bayeskeep.store.ledger import pages


def drop_inputs(change: ModelTransaction) -> None:
    """From the live model and every version. An id that a caller may know can still be unlearned."""
    head, name, tx = change.head, change.name, change.tx
    made: dict[tuple[int, bytes], int] = {}
    for row in list(change.catalog.rows.values()):
        if models.get_sidecar(tx, name, row.sidecar, f"version {row.version}").holdings.count(is_kept):
            model = models.get(tx, name, row.file, row.sidecar, f"version {row.version}")
            _without_inputs(change, model, made)
            sidecar = files.put(tx, name, models.sidecar_of(model.snapshot()))
            change.save_version(row._replace(sidecar=sidecar))
    frozen_as, model = head.frozen_as, change.live.model.snapshot().model()
    if model.holdings.count(is_kept):
        _without_inputs(change, model, made)
        change.replace_model(model)
    head.frozen_as, head.shared_through, head.pins = frozen_as, head.last_serial, {}
    head.waiting, head.waiting_after = 0, head.last_serial
    head.unscrubbed = True


def _without_inputs(change: ModelTransaction, model: Model, made: dict[tuple[int, bytes], int]) -> None:
    """`made` has the new key for an old key and its counts, so that models go on sharing entries."""
    held = HeldEntries(change.tx, change.name, model.holdings)
    for keys in pages(model.holdings.keys(is_kept)):
        known = [
            entry for entry in held.at(keys, damaged=[]) if entry.revision or serial_in(entry.id) is None
        ]
        model.holdings.release(keys.tolist())
        parts = entries.parts_for(model, known) if known else []
        contents = feature_hashes(model.spec, [entry.input for entry in known], parts)
        amounts = entries.amounts_of(known)
        for one in one_by_one(parts):
            old, counts = known[one.places[0]], entries.counts_of(one.times(amounts).tally(model.spec))
            way = old.held._replace(kept=False, amount=1)
            if (old.key, counts) not in made:
                made[old.key, counts] = key = key_of(old.time, change.head.last_serial + 1)
                content = contents[one.places[0]]
                change.add_entries([Entry(key, old.id, way, old.weight, old.revision, content, None, counts)])
            model.holdings.hold([(made[old.key, counts], way)])
