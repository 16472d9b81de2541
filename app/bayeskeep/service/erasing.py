"""Erasing examples by id, for a person who asks to be forgotten."""

from collections.abc import Sequence
from typing import Any

from bayeskeep.bayes import guards
from bayeskeep.model.change import Change
from bayeskeep.model.entries import tally_of
from bayeskeep.model.identity import check_ids
from bayeskeep.model.model import Model
from bayeskeep.service.reading.cache import ModelCache
from bayeskeep.service.versions import delete_version
from bayeskeep.service.writing.transaction import editing
from bayeskeep.store import files, ledger


def erase(replica: ModelCache, name: str, ids: Sequence[str], delete_versions: bool) -> dict[str, Any]:
    """They leave the live model, journal, ledger and checkpoint, and their ids are refused for good.

    A version is frozen, so one that holds them is either deleted or barred from going live.
    """
    check_ids(ids)
    ids = list(dict.fromkeys(ids))
    with editing(replica, name) as edit:
        live = edit.live
        holders = ledger.holders(edit.tx, name, ids)
        holding = sorted(set().union(*holders.values()) - {files.LIVE})
        for number in holding:
            barred = live.versions[number].replace(holds_erased=True)
            files.describe(edit.tx, name, number, barred.model_dump_json())
        if delete_versions:  # also those barred by an earlier call, whose ids the ledger no longer has
            holding = sorted({*holding, *(n for n, version in live.versions.items() if version.holds_erased)})
            for number in holding:
                delete_version(edit, number)
        model = Model(live.model.spec, *live.model.snapshot())
        held = ledger.find(edit.tx, name, ids)
        model.apply(Change(-guards.removable(model.counts, tally_of(held.values()))))
        ledger.erase(edit.tx, name, ids)
        ledger.drop_unheld(edit.tx, name)
        # A fresh copy has no dead words in its memory.
        edit.replace_model(Model(model.spec, *model.snapshot()))
        edit.head.edition += 1
        edit.head.lessons += 1
    replica.store.scrub()
    return {
        "model": name,
        "revision": edit.head.revision,
        "erased": len(holders),
        "unknown_ids": [id for id in ids if id not in holders],
        "versions_holding": [] if delete_versions else holding,
        "versions_deleted": holding if delete_versions else [],
    }
