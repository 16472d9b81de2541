"""Following the store. It looks only at the models that were asked for lately, and never at all of them."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import orjson

from bayeskeep.errors import BayeskeepError
from bayeskeep.service.registry.registry import Registry, Resident
from bayeskeep.store import files, heads

log = logging.getLogger(__name__)

_FOLLOWED = 1000  # models. Any other is checked when it is asked for
_LATELY = 10  # seconds
_RECENT = ".recent"  # owns the file that lists the models last used. No model can have this name
_PRELOADED = 100  # models, in a store that has no such file yet


class Follower:
    def __init__(self, registry: Registry) -> None:
        self._registry, self._store = registry, registry.store
        self._loading = ThreadPoolExecutor(3, "bayeskeep-load")
        self._pending: set[str] = set()
        self._listed: set[str] = set()

    def close(self) -> None:
        self._loading.shutdown(cancel_futures=True)

    def follow(self) -> list[str]:
        """Have those catch up that are behind. Gives the names that it looked at."""
        registry, now = self._registry, time.monotonic()
        followed = {name: each for name, each in self._residents().items() if each.asked > now - _LATELY}
        with self._store.read() as tx:
            stamps = heads.stamps(tx, [*followed, *registry.damaged.copy()])
        for name, resident in followed.items():
            if stamps.get(name, b"") == resident.stamp:
                resident.checked = now
            else:
                self._load_later(name)
        for name, damage in registry.damaged.copy().items():
            if stamps.get(name, b"") != damage.stamp:
                registry.damaged.pop(name, None)
        registry.followed = now
        return [*followed]

    def preload(self, stopping: Callable[[], bool]) -> None:
        """In the background, load the models that were used last, until half the memory is taken."""

        def load_all() -> None:
            with suppress(BayeskeepError):
                for name in self._recent():
                    if stopping() or 2 * self._registry.memory.used > self._registry.memory.budget:
                        return
                    self._load(name)

        self._loading.submit(load_all)

    def remember(self) -> None:
        """Note the models that were used last, for the next start."""
        names = [name for name, resident in self._residents().items() if resident.live and resident.asked]
        if not self._listed.issuperset(names):
            with suppress(BayeskeepError), self._store.write(_RECENT) as tx:
                files.delete_all_but(tx, _RECENT, {files.put(tx, _RECENT, orjson.dumps(names))})
                self._listed = set(names)

    def _recent(self) -> list[str]:
        with self._store.read() as tx:
            lists = [files.get(tx, _RECENT, file, "a list") for file in files.listed(tx, _RECENT)]
            names = [name for each in lists for name in orjson.loads(each)]
            self._listed = set(names)
            return list(dict.fromkeys([*names, *heads.page(tx, "", "", max(_PRELOADED - len(names), 0))]))

    def _residents(self) -> dict[str, Resident]:
        memory = self._registry.memory
        found = ((key, memory.peek(key)) for key in memory.recent(_FOLLOWED))
        return {str(name): each for name, each in found if isinstance(each, Resident)}

    def _load_later(self, name: str) -> None:
        """One model's long change holds up no other."""
        if name not in self._pending:
            self._pending.add(name)
            self._loading.submit(self._load, name).add_done_callback(lambda _: self._pending.discard(name))

    def _load(self, name: str) -> None:
        registry, parent = self._registry, heads.parent_of(name)
        try:
            live = registry.refreshed(name, registry.live(parent) if parent else None)
            for number in (
                set(live.aliases.values()) if live else ()
            ):  # so that they answer with the store down
                if live and 2 * registry.memory.used < registry.memory.budget:
                    registry.frozen(live, live.number(number))
        except BayeskeepError:
            pass  # whoever asks for it is told
        except Exception:
            log.exception("loading a model failed", extra={"model": name})
