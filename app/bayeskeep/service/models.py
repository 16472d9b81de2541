"""Creating, adjusting and deleting live models."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from bayeskeep import limits, tags
from bayeskeep.bayes import guards
from bayeskeep.config import Config
from bayeskeep.errors import Conflict, Invalid, NotFound, TooLarge
from bayeskeep.features.encoding.loading import runtime_of
from bayeskeep.model import entries, verdicts
from bayeskeep.model.change import Change
from bayeskeep.model.labels import check_labels
from bayeskeep.model.model import Metadata, Model
from bayeskeep.service import encoders, keeping, tenants
from bayeskeep.service.reading.cache import ModelCache
from bayeskeep.service.reading.held import require_all_kept
from bayeskeep.service.records import Policy, check_name
from bayeskeep.service.writing.transaction import ModelTransaction, changing
from bayeskeep.service.writing.upkeep import Upkeep
from bayeskeep.spec import Input, Label, Spec
from bayeskeep.store import heads, receipts
from bayeskeep.store.ledger import pages


class Models:
    def __init__(self, cache: ModelCache, upkeep: Upkeep, config: Config) -> None:
        self._cache, self._upkeep, self._config = cache, upkeep, config

    def keeps_by_default(self, input: Input) -> bool:
        """Mail is large, and its owners have it already."""
        return self._config.keep_examples and input != "mail"

    def create(
        self,
        name: str,
        spec: Spec,
        classes: Sequence[Label] = (),
        named: dict[str, Any] | None = None,
        keep_examples: bool | None = None,
    ) -> None:
        """`named` is the part of the spec that the user chose."""
        check_name(name)
        if spec.encoder:
            if keep_examples is False or (keep_examples is None and not self.keeps_by_default(spec.input)):
                raise encoders.needs_examples()
            runtime_of(spec.encoder)
        model = Model(spec, metadata=Metadata(named=named))
        model.check_classes(classes)
        model.apply(Change(declared=classes))
        with changing(self._cache, name, even_damaged=True) as change:
            if change.head.alive:
                raise Conflict(f"model {name!r} exists: use another name, or delete it first", "model_exists")
            begin_model(
                change, spec, self.keeps_by_default(spec.input) if keep_examples is None else keep_examples
            )
            change.replace_model(model)
            change.head.activated = change.head.revision
        self._upkeep.after_change(name, tidy=True)

    def delete(self, name: str, activated: int | None = None) -> None:
        """With `activated`, only if the model has not been made anew or replaced since that revision."""
        self._cache.store.make_room()
        with changing(self._cache, name, even_damaged=True) as change:
            change.require_model()
            if activated not in (None, change.head.activated):
                raise Conflict(
                    f"model {name!r} has been made anew, or another version of it has gone live, since you "
                    "looked: look at it again before you delete it",
                    "model_changed",
                )
            for number in list(change.catalog.rows):
                change.drop_version(number)
            old, change.model = change.head, None
            change.head = heads.Head(name, 0, old.revision + 1, old.last_version, int(time.time()))
            change.head.checkpoint, change.head.last_serial = old.revision + 1, old.last_serial
            change.head.erasures, change.head.unscrubbed = old.erasures, old.unscrubbed
            change.head.scrubs, change.head.tenants_after = old.scrubs, old.revision + 1
            change.head.waiting_after = old.last_serial
            change.at_commit(receipts.drop, name)
        self._upkeep.after_change(name, tidy=True)

    def set_policy(self, name: str, changes: Mapping[str, Any]) -> None:
        with changing(self._cache, name) as change:
            model, old = change.live.model, Policy.parse(change.head.policy)
            new = old.replace(**{**changes, "verdicts": old.verdicts.replace(**changes.get("verdicts", {}))})
            verdicts.check_thresholds(model.spec, new.verdicts)
            if new.forget_after_days and not new.keep_examples:
                raise Conflict(
                    "forgetting by age needs the examples: keep_examples must be true while "
                    "forget_after_days is set",
                    "examples_not_kept",
                )
            if new.forget_after_days:
                require_all_kept(name, model, "forgetting by age")
                if tenants.have_counted(change):
                    raise Conflict(
                        "forgetting by age needs every example, and some tenants' are not kept: delete those",
                        "examples_not_kept",
                    )
            if old.keep_examples and not new.keep_examples:
                if any(encoders.in_use(change.tx, name)):
                    raise encoders.needs_examples()
                keeping.drop_inputs(change)
            change.head.policy = new.model_dump()
        if switched_off := changes.get("keep_examples") is False:  # also if an earlier call was interrupted
            keeping.drop_tenants_inputs(self._cache, name)
        self._upkeep.after_change(name, tidy=switched_off)
        if new.forget_after_days:
            self._upkeep.attempt(tenants.forget, name)

    def rename_class(self, name: str, old: Label, new: Label) -> None:
        """If `new` is a class already, the two are merged."""
        with changing(self._cache, name) as change:
            model = change.live.model
            check_labels([new], model.counts.labels)
            _require_class(name, model, old)
            if old == new:
                raise Invalid("the new label is the same as the old one")
            if model.spec.tagging and new in model.counts.slots:
                model = _without_overlap(change, old, new)
            change.replace_model(model.relabelled(old, new))
            change.head.lessons += 1
            if tenants.exist(change):
                change.head.renames = [*change.head.renames, [change.head.revision, old, new]]
        self._upkeep.after_change(name, tidy=True)

    def drop_class(self, name: str, label: Label) -> None:
        """With all its examples, kept or not. Of a model with tags, the examples stay and lose that tag."""
        with changing(self._cache, name) as change:
            _require_class(name, change.live.model, label)
            model = change.live.model.copy()
            for keys in pages(model.holdings.keys(lambda held: held.label == label)):
                model.apply(entries.removal(model, change.held.at(keys), keys.tolist()))
            _retag(change, model, lambda named: label in named, label)
            model.apply(Change(-guards.whole_class(model.counts, label)))
            model.quality.forget({label})
            snapshot = model.snapshot()
            metadata = snapshot.metadata.replace(declared=sorted({*snapshot.metadata.declared} - {label}))
            change.replace_model(
                snapshot._replace(spec=model.spec.without_class(label), metadata=metadata).model()
            )
            change.head.lessons += 1
        self._upkeep.after_change(name, tidy=True)


def begin_model(change: ModelTransaction, spec: Spec, keep_examples: bool) -> None:
    if len(heads.stamps(change.tx)) >= limits.MODELS:
        raise TooLarge(f"a store can have {limits.MODELS:,} models: delete one first", "too_many_models")
    change.head.policy = {"keep_examples": keep_examples}
    if spec.input == "mail":
        change.head.policy["verdicts"] = {"max_ham_flagged": verdicts.MAIL_HAM_FLAGGED}


def _without_overlap(change: ModelTransaction, old: Label, new: Label) -> Model:
    """Before two tags are merged, an example that has both must lose one, or it would count twice."""
    model = change.live.model.copy()
    if missing := model.counts.total_examples - model.holdings.count():
        raise Conflict(
            f"merging tags needs to know each example's, and {missing:,} of model {change.name!r} have no id "
            "and are not kept: merge them in the file, and train again",
            "examples_not_kept",
        )
    _retag(change, model, lambda named: old in named and new in named, old)
    return model


def _retag(
    change: ModelTransaction, copy: Model, chosen: Callable[[Sequence[Label]], bool], tag: Label
) -> None:
    """The examples whose tags are `chosen` lose one."""
    for keys in pages(
        copy.holdings.keys(lambda held: tags.is_packed(held.label) and chosen(tags.shown(held.label)))
    ):
        found = change.held.at(keys)
        less = [entry.holding(label=tags.renamed(entry.held.label or "", tag, None)) for entry in found]
        again = entries.addition(copy, less)  # while the model has their vectors
        copy.apply(entries.removal(copy, found))
        copy.apply(again)


def _require_class(name: str, model: Model, label: Label) -> None:
    check_labels([label], model.counts.labels)
    if label not in model.counts.slots:
        raise NotFound(f"model {name!r} has no class {label!r}", "class_not_found")
