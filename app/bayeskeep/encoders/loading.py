"""From the encoder that a spec names to its runtime. Models that name the same checksum share one.

A runtime lives for as long as somebody holds it: a call that uses it, or the store that it came from.
"""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Protocol
from weakref import WeakSet, WeakValueDictionary

from bayeskeep.encoders.bundle import Bundle
from bayeskeep.errors import Conflict
from bayeskeep.spec import Encoder

if TYPE_CHECKING:
    from bayeskeep.encoders.runtime import Runtime


class Source(Protocol):
    def runtime(self, checksum: str) -> "Runtime | None": ...


sources: WeakSet[Source] = WeakSet()  # the stores that are open
loaded: WeakValueDictionary[str, "Runtime"] = WeakValueDictionary()  # by checksum


def runtime_of(encoder: Encoder) -> "Runtime":
    if encoder.checksum not in loaded:
        require_extra(f"a model with the encoder {encoder.name!r}")
    stored = (source.runtime(encoder.checksum) for source in list(sources))
    runtime = next(filter(None, stored), None) or loaded.get(encoder.checksum)
    if runtime is None or runtime.dimensions != encoder.dimensions:
        raise missing(encoder)
    return runtime


def started(bundle: Bundle) -> "Runtime":
    """The bundle's runtime, which `runtime_of` finds for as long as the caller keeps it."""
    from bayeskeep.encoders.runtime import Runtime

    checksum = bundle.checksum
    runtime = loaded[checksum] = loaded.get(checksum) or Runtime(bundle)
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
