"""The encoders that this process has loaded. Models that name the same checksum share one."""

import threading
from importlib.util import find_spec
from typing import TYPE_CHECKING, Protocol
from weakref import WeakSet

from bayeskeep.errors import Conflict
from bayeskeep.features.encoding.bundle import Bundle
from bayeskeep.spec import Encoder

if TYPE_CHECKING:
    from bayeskeep.features.encoding.runtime import Runtime


class Source(Protocol):
    def bundle(self, checksum: str) -> Bundle | None: ...


sources: WeakSet[Source] = WeakSet()  # the stores that are open
_loaded: dict[str, "Runtime"] = {}
_loading = threading.Lock()


def require_extra(who: str, *more: str) -> None:
    if not all(map(find_spec, ("onnxruntime", "tokenizers", *more))):
        raise Conflict(
            f"{who} needs libraries that are not installed here: pip install 'bayeskeep[meaning]'",
            "extra_missing",
        )


def started(bundle: Bundle) -> "Runtime":
    from bayeskeep.features.encoding.runtime import Runtime

    checksum = bundle.checksum
    if checksum not in _loaded:
        _loaded[checksum] = Runtime(bundle)
    return _loaded[checksum]


def runtime_of(encoder: Encoder) -> "Runtime":
    if encoder.checksum not in _loaded:
        require_extra(f"a model with the encoder {encoder.name!r}")
        with _loading:
            for source in list(sources):
                if encoder.checksum not in _loaded and (bundle := source.bundle(encoder.checksum)):
                    started(bundle)
    runtime = _loaded.get(encoder.checksum)
    if runtime is None or runtime.dimensions != encoder.dimensions:
        raise missing(encoder)
    return runtime


def missing(encoder: Encoder) -> Conflict:
    return Conflict(
        f"this model needs a store that has its encoder, {encoder.name!r} with the checksum "
        f"{encoder.checksum:.12}: add it with `bayeskeep encoders add`",
        "encoder_missing",
    )
