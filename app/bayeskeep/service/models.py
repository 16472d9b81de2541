"""Creating, describing, correcting and deleting live models."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from bayeskeep import limits
from bayeskeep.arrays.bags import FIELD
from bayeskeep.arrays.batch import WIDTH
from bayeskeep.bayes.tally import UNIT
from bayeskeep.errors import Conflict, Invalid, NotFound, TooLarge
from bayeskeep.features.inputs import width_of
from bayeskeep.features.text import readable
from bayeskeep.model.change import Change
from bayeskeep.model.entries import tally_of
from bayeskeep.model.labels import check_labels
from bayeskeep.model.model import Model
from bayeskeep.model.verdicts import thresholds_for
from bayeskeep.service.reading.cache import Live, ModelCache
from bayeskeep.service.records import Policy, check_name
from bayeskeep.service.writing import upkeep
from bayeskeep.service.writing.transaction import ModelTransaction, editing
from bayeskeep.spec import Label, Spec
from bayeskeep.store import heads, ledger


class Models:
    def __init__(self, replica: ModelCache) -> None:
        self._replica = replica

    def create(self, name: str, spec: Spec, classes: Sequence[Label] = ()) -> None:
        check_name(name)
        model = Model(spec)
        model.check_classes(classes)
        model.apply(Change(declared=classes))
        with editing(self._replica, name) as edit:
            if edit.found:
                raise Conflict(f"model {name!r} exists: use another name, or delete it first", "model_exists")
            make_room(edit)
            edit.replace_model(model)
            edit.head.activated = edit.head.revision

    def delete(self, name: str) -> None:
        with editing(self._replica, name) as edit:
            old = edit.live.head
            heads.drop_contents(edit.tx, name)
            edit.model = None
            edit.head = heads.Head(name, 0, old.revision + 1, old.edition + 1, last_version=old.last_version)

    def set_policy(self, name: str, changes: Mapping[str, Any]) -> None:
        with editing(self._replica, name) as edit:
            policy = Policy.model_validate_json(edit.head.policy)
            verdicts = policy.verdicts.replace(**changes.get("verdicts", {}))
            cuts = thresholds_for(edit.live.model.spec, verdicts)
            if (cuts.ham_below or 0) > (cuts.spam_above or 1):
                raise Invalid(
                    f"ham_below ({cuts.ham_below}) must not be above spam_above ({cuts.spam_above})"
                )
            edit.head.policy = policy.replace(**{**changes, "verdicts": verdicts}).model_dump_json()
            edit.head.edition += 1
        upkeep.evict(self._replica, name)

    def rename_class(self, name: str, old: Label, new: Label) -> None:
        """If `new` is a class already, the two are merged."""
        with editing(self._replica, name) as edit:
            model = edit.live.model
            check_labels([old, new], model.counts.labels)
            if old not in model.counts.slots:
                raise NotFound(f"model {name!r} has no class {old!r}", "class_not_found")
            if old == new:
                raise Invalid("the new label is the same as the old one")
            edit.replace_model(model.relabelled(old, new))
            edit.head.lessons += 1
            ledger.relabel(edit.tx, name, old, new)

    def labels_by_id(self, name: str, ids: Collection[str]) -> tuple[dict[str, Label | None], set[str]]:
        """The labels of those ids that the live model holds; and those ids that were erased."""
        with self._replica.store.read() as tx:
            held = ledger.find(tx, name, ids)
            return {id: entry.label for id, entry in held.items()}, ledger.erased_among(tx, name, ids)

    def example(self, name: str, id: str) -> dict[str, Any]:
        """What the live model learned under an id."""
        self._replica.refreshed(name)
        with self._replica.store.read() as tx:
            entry = ledger.find(tx, name, [id]).get(id)
            versions = sorted(ledger.holders(tx, name, [id]).get(id, set()) - {0})
        if entry is None:
            raise NotFound(f"model {name!r} holds no example with the id {id!r:.300}", "id_not_found")
        tally = tally_of([entry])
        names = [readable(feature).replace(FIELD, "=") for feature in tally.features.take(tally.rows).texts()]
        features = dict(zip(names, (tally.amounts / UNIT).tolist(), strict=True))
        if self._replica.models[name].model.spec.traits.sums_values:
            features |= {column: sums.plain.mean for (column, _), sums in tally.moments.items()}
        return {
            "id": id, "label": entry.label, "weight": entry.weight,
            "revision": entry.revision, "features": features, "versions": versions,
        }  # fmt: skip


def make_room(edit: ModelTransaction) -> None:
    if len(heads.stamps(edit.tx)) >= limits.MODELS:
        raise TooLarge(f"a store can have {limits.MODELS:,} models: delete one first", "too_many_models")


def describe(live: Live) -> dict[str, Any]:
    model, head = live.model, live.head
    with model.lock:
        counts, info = model.counts, model.info
        return {
            "name": head.name,
            **model.spec.model_dump(exclude={"columns": True, "vectorizer": {"tfidf": {"idf"}}}),
            "columns": {
                name: model.spec.columns[name].model_dump() if name in model.spec.columns else {"type": type_}
                for name, type_ in counts.columns.items()
                if type_ != WIDTH
            },
            "width": width_of(counts.columns),
            "classes": info.classes,
            "class_examples": info.examples,
            "examples": sum(info.examples),
            "features": counts.cells.features,
            "evicted_features": model.evicted,
            "bytes": counts.cells.stored_bytes,
            "revision": model.revision,
            "lessons": head.lessons,
            "activated_revision": head.activated,
            "live_version": head.frozen_as or None,
            "versions": list(live.versions),
            "aliases": live.aliases,
            **live.policy.model_dump(),
            "calibration": model.calibration and model.calibration.model_dump(),
            "quality": model.quality.report(),
            "warnings": info.warnings,
        }
