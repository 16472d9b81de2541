"""This process's copies of the store's models, and how they catch up."""

import threading
from collections import OrderedDict
from typing import NamedTuple

import orjson

from bayeskeep.errors import NotFound
from bayeskeep.model import file
from bayeskeep.model.change import Change
from bayeskeep.model.model import Model
from bayeskeep.model.online_calibration import OnlineCalibrator
from bayeskeep.model.verdicts import thresholds_for
from bayeskeep.service.records import Policy, Version, is_name
from bayeskeep.store import files, heads, journal
from bayeskeep.store.database import Database, Transaction
from bayeskeep.store.heads import Head

VERSIONS_IN_MEMORY = 16


class Live(NamedTuple):
    """A model as of one head. It is replaced whole, so a reader needs no lock."""

    head: Head
    model: Model
    policy: Policy  # with every threshold filled in
    aliases: dict[str, int]
    versions: dict[int, Version]
    assessor: OnlineCalibrator

    def number(self, version: int | str) -> int:
        """The version that a number or an alias names."""
        if isinstance(version, str) and version.isascii() and version.isdigit() and len(version) < 19:
            version = int(version)
        number = self.aliases.get(version) if isinstance(version, str) else version
        if number not in self.versions:
            has = [*self.versions][-10:] + [*self.aliases][:10]
            raise NotFound(
                f"model {self.head.name!r} has no version {version!r:.80}: "
                + (f"use one of {', '.join(map(str, has))}" if has else "freeze one first"),
                "version_not_found",
            )
        assert number is not None
        return number


def no_such_model(name: str) -> NotFound:
    example = name if is_name(name) else "NAME"
    return NotFound(
        f"there is no model {name!r:.80}: create it with `bayeskeep train {example} FILE`, or with "
        f"""POST /models {{"name": "{example}", "input": "text"}}""",
        "model_not_found",
    )


class ModelCache:
    def __init__(self, store: Database) -> None:
        self.store = store
        self.models: dict[str, Live] = {}
        # The stamp that this process is committing. Nobody has been told of it yet, so readers need not wait.
        self.committing: dict[str, int] = {}
        self._frozen: OrderedDict[tuple[str, int], Model] = OrderedDict()
        self._loading = threading.Lock()
        # A fixed set, so that deleted names leave nothing.
        self._locks = [threading.Lock() for _ in range(64)]

    def lock(self, name: str) -> threading.Lock:
        """Held by the one thread that may change this copy of a model."""
        return self._locks[hash(name) % len(self._locks)]

    def current(self, name: str) -> Live | None:
        """The model, if it is known to be up to date without a wait."""
        live = self.models.get(name)
        if live is None:
            return None
        stamp = self.store.peek(name)
        return live if stamp is None or stamp in (live.head.stamp, self.committing.get(name)) else None

    def refreshed(self, name: str) -> Live:
        """The model as the store has it now."""
        if not is_name(name):
            raise no_such_model(name)
        with self.store.read() as tx:
            head = heads.read(tx, name)
        live = self.models.get(name)
        if live is None or live.head.stamp < head.stamp:
            with self.lock(name), self.store.read() as tx:
                live = self.catch_up(tx, heads.read(tx, name))
        if live is None:
            raise no_such_model(name)
        return live

    def behind(self) -> list[str]:
        """The models that have appeared, changed or gone in the store."""
        with self.store.read() as tx:
            stamps = heads.stamps(tx)
        mine = {name: live.head.stamp for name, live in self.models.copy().items()}
        return sorted(name for name in stamps.keys() | mine.keys() if stamps.get(name) != mine.get(name))

    def catch_up(self, tx: Transaction, head: Head) -> Live | None:
        """Call it under the model's lock."""
        name, live = head.name, self.models.get(head.name)
        if live is not None and live.head == head:
            return live
        if not head.alive:
            return self.install(head, None, {})
        model = live.model if live else None
        if model is None or (
            model.revision != head.revision and not journal.holds(tx, name, model.revision + 1)
        ):
            model = file.load(files.get(tx, name, files.LIVE))
            model.revision = head.checkpoint
        for revision, change in journal.after(tx, name, model.revision):
            model.apply(Change.decode(change), revision)
        return self.install(head, model, self.versions_at(tx, head))

    def versions_at(self, tx: Transaction, head: Head) -> dict[int, Version]:
        live = self.models.get(head.name)
        if live is not None and live.head.edition == head.edition:
            return live.versions
        return {
            each.version: each for each in map(Version.model_validate_json, files.summaries(tx, head.name))
        }

    def install(self, head: Head, model: Model | None, versions: dict[int, Version]) -> Live | None:
        name, old = head.name, self.models.get(head.name)
        if model is None:
            self.models.pop(name, None)
        elif old is not None and old.model is model and old.head.edition == head.edition:
            self.models[name] = old._replace(head=head)
            return self.models[name]
        else:
            assessor = old.assessor if old is not None and old.model is model else OnlineCalibrator(model)
            policy = Policy.model_validate_json(head.policy)
            policy = policy.model_copy(update={"verdicts": thresholds_for(model.spec, policy.verdicts)})
            self.models[name] = Live(head, model, policy, orjson.loads(head.aliases), versions, assessor)
        for key in [key for key in list(self._frozen) if key[0] == name and key[1] not in versions]:
            self._frozen.pop(key, None)
        return self.models.get(name)

    def has_room(self) -> bool:
        return len(self._frozen) < VERSIONS_IN_MEMORY

    def frozen_in_memory(self, name: str, number: int) -> Model | None:
        try:
            self._frozen.move_to_end((name, number))
        except KeyError:
            return None
        return self._frozen.get((name, number))

    def frozen(self, live: Live, number: int) -> Model:
        name = live.head.name
        with self._loading:
            model = self.frozen_in_memory(name, number)
            if model is None:
                model = file.load(self.frozen_bytes(name, number))
                model.revision = live.versions[number].revision
                self._frozen[name, number] = model
                if len(self._frozen) > VERSIONS_IN_MEMORY:
                    self._frozen.popitem(last=False)
        return model

    def frozen_bytes(self, name: str, number: int) -> bytes:
        with self.store.read() as tx:
            data = files.get(tx, name, number)
        if not data:
            raise NotFound(f"version {number} of model {name!r} has been deleted", "version_not_found")
        return data
