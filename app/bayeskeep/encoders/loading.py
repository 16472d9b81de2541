"""From the encoder that a spec names to its runtime. Models that name the same checksum share one.

A runtime stays in memory while the store that it came from is open, until it is released.
"""

import threading
from importlib.util import find_spec
from typing import TYPE_CHECKING, Protocol
from weakref import WeakKeyDictionary, WeakSet, WeakValueDictionary

from bayeskeep.encoders.bundle import Bundle
from bayeskeep.errors import Conflict
from bayeskeep.spec import Encoder

if TYPE_CHECKING:
    from bayeskeep.encoders.runtime import Runtime


class Source(Protocol):
    def bundle(self, checksum: str) -> Bundle | None: ...


sources: WeakSet[Source] = WeakSet()  # the stores that are open
loaded: WeakValueDictionary[str, "Runtime"] = WeakValueDictionary()  # by checksum
_kept: WeakKeyDictionary[Source, dict[str, "Runtime"]] = WeakKeyDictionary()
_loading = threading.Lock()


def runtime_of(encoder: Encoder) -> "Runtime":
    runtime = loaded.get(encoder.checksum) or _from_a_store(encoder)
    if runtime is None or runtime.dimensions != encoder.dimensions:
        raise missing(encoder)
    return runtime


def release(checksum: str) -> None:
    """Free a runtime's memory, once the calls that are using it end."""
    for runtimes in list(_kept.values()):
        runtimes.pop(checksum, None)


def started(bundle: Bundle) -> "Runtime":
    """The bundle's runtime, which `runtime_of` finds for as long as the caller keeps it."""
    from bayeskeep.encoders.runtime import Runtime

    checksum = bundle.checksum
    runtime = loaded[checksum] = loaded.get(checksum) or Runtime(bundle)
    return runtime


def _from_a_store(encoder: Encoder) -> "Runtime | None":
    require_extra(f"a model with the encoder {encoder.name!r}")
    with _loading:
        runtime = loaded.get(encoder.checksum)
        for source in list(sources):
            if runtime is None and (bundle := source.bundle(encoder.checksum)):
                runtime = _kept.setdefault(source, {})[encoder.checksum] = started(bundle)
        return runtime


def require_extra(who: str, *more: str) -> None:
    if not all(map(find_spec, ("onnxruntime", "tokenizers", *more))):
        raise Conflict(
            f"{who} needs the extra bayeskeep[meaning], which is not installed here: "
            "in Bayeskeep's source folder, run pip install '.[meaning]'",
            "extra_missing",
        )


def missing(encoder: Encoder) -> Conflict:
    return Conflict(
        f"this model needs a store that has its encoder, {encoder.name!r} with the checksum "
        f"{encoder.checksum:.12}",
        "encoder_missing",
        encoder=encoder.name,
    )
