"""Creating, adjusting and deleting live models."""

from collections.abc import Mapping, Sequence
from typing import Any

from bayeskeep import limits
from bayeskeep.config import Config
from bayeskeep.encoders.loading import runtime_of
from bayeskeep.errors import Conflict, TooLarge
from bayeskeep.model import verdicts
from bayeskeep.model.change import Change
from bayeskeep.model.model import Metadata, Model
from bayeskeep.service.examples import keeping
from bayeskeep.service.jobs import lease
from bayeskeep.service.maintenance.scheduler import Maintenance
from bayeskeep.service.models import classes, encoders
from bayeskeep.service.models.tenants import deleted
from bayeskeep.service.records import Policy, check_name
from bayeskeep.service.registry.held import require_all_kept
from bayeskeep.service.registry.registry import Registry
from bayeskeep.service.registry.transaction import ModelTransaction, changing
from bayeskeep.spec import Label, Spec
from bayeskeep.store import heads, tenants


class Models:
    def __init__(self, registry: Registry, maintenance: Maintenance, config: Config) -> None:
        self._registry, self._maintenance, self._config = registry, maintenance, config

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
        keeps = self._config.keeps_examples_of(spec.input) if keep_examples is None else keep_examples
        if spec.encoder:
            if not keeps:
                raise encoders.needs_examples()
            runtime_of(spec.encoder)
        model = Model(spec, metadata=Metadata(named=named))
        model.check_classes(classes)
        model.apply(Change(declared=classes))
        with changing(self._registry, name, even_damaged=True) as change:
            if change.head.alive:
                raise Conflict(f"model {name!r} exists: use another name, or delete it first", "model_exists")
            begin_model(change, spec, keeps)
            change.replace_model(model)
            change.head.versions.activated = change.head.revision

    def delete(self, name: str, activated: int | None = None) -> None:
        """With `activated`, only if the model has not been made anew or replaced since that revision."""
        self._registry.store.make_room()
        with changing(self._registry, name, even_damaged=True) as change:
            change.require_model()
            if activated not in (None, change.head.versions.activated):
                raise Conflict(
                    f"model {name!r} has been made anew, or another version of it has gone live, since you "
                    "looked: look at it again before you delete it",
                    "model_changed",
                )
            for number in list(change.catalog.rows):
                change.drop_version(number)
            change.head, change.model = deleted(change.tx, change.head), None
            _involve_tenants(change, scrub=True)
            change.at_commit(tenants.drop, name)
            change.at_commit(lease.purge, name, None, "the model was deleted", True)
            change.at_commit(heads.count, -1)
        self._maintenance.after_change(name, collect=True)

    def set_policy(self, name: str, changes: Mapping[str, Any]) -> None:
        with changing(self._registry, name) as change:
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
            if drops := old.keep_examples and not new.keep_examples:
                if any(encoders.in_use(change.tx, name)):
                    raise encoders.needs_examples()
                keeping.drop_inputs(change)
                change.at_commit(lease.purge, name, None, "the model stopped keeping its examples")
            if involved := drops or new.forget_after_days != old.forget_after_days:
                _involve_tenants(change, scrub=drops)
            change.head.policy = new.model_dump()
        self._maintenance.after_change(name, collect=involved or bool(change.head.maintenance.tenants_behind))

    def change_class(self, name: str, old: Label, new: Label | None, tenant: str | None = None) -> None:
        """Rename a class, or merge it into `new` if that is one already. With no `new`, drop it."""
        with changing(self._registry, name, tenant) as change:
            classes.change_class(change, old, new)
        self._maintenance.after_change(change.name, collect=True)


def begin_model(change: ModelTransaction, spec: Spec, keep_examples: bool) -> None:
    if heads.count(change.tx) >= limits.MODELS:
        raise TooLarge(f"a store can have {limits.MODELS:,} models: delete one first", "too_many_models")
    change.at_commit(heads.count, 1)
    change.head.family.born, change.head.policy = change.head.revision + 1, {"keep_examples": keep_examples}
    if spec.input == "mail":
        change.head.policy["verdicts"] = {"max_ham_flagged": verdicts.MAIL_HAM_FLAGGED}


def _involve_tenants(change: ModelTransaction, scrub: bool) -> None:
    """Maintenance then visits each, and `scrub` says that what it deletes must leave no trace."""
    change.head.due_at(1)
    if heads.tenants_of(change.tx, change.name, "", 1):
        change.head.maintenance.tenants_behind = heads.new_token()
        change.head.maintenance.with_tenants |= scrub
