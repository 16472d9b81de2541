"""Compiling kernels with numba.

A kernel is compiled for exactly the types in its annotations when its module is imported, so no
request waits for the compiler. It runs without the GIL and allocates nothing: callers pass the
outputs in, which spares the inner loops numba's reference counting.

The cache classes and `_nrt` are private to numba, so pyproject.toml bounds its version.
Without the former, a start takes up to a second longer; without the latter, counting takes 2 to 6% longer.
"""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast, get_type_hints

import numba
import numpy as np
from numba import types
from numba.core import caching
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])

Bytes = Annotated[NDArray[np.uint8], types.Array(types.uint8, 1, "C", readonly=True)]
U8 = Annotated[NDArray[np.uint8], types.uint8[::1]]
U16 = Annotated[NDArray[np.uint16], types.uint16[::1]]
U32 = Annotated[NDArray[np.uint32], types.uint32[::1]]
I64 = Annotated[NDArray[np.int64], types.int64[::1]]
F64 = Annotated[NDArray[np.float64], types.float64[::1]]
I8x2 = Annotated[NDArray[np.int8], types.int8[:, ::1]]
U32x2 = Annotated[NDArray[np.uint32], types.uint32[:, ::1]]
I64x2 = Annotated[NDArray[np.int64], types.int64[:, ::1]]
F64x2 = Annotated[NDArray[np.float64], types.float64[:, ::1]]

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}
_HERE = Path(__file__).parent
# numba notices a change only in a kernel's own file, but kernels inline code from this package.
_INLINED = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(_HERE.glob("*.py")))).digest()


def _cache_folder() -> Path:
    """Inside the package if kernels are there or can be put there, otherwise the user's cache."""
    inside = _HERE / "__pycache__" / "kernels"
    if inside.is_dir() or os.access(_HERE, os.W_OK):
        return inside
    return Path(os.environ.get("XDG_CACHE_HOME", "~/.cache"), "bayeskeep").expanduser()


class _Locator(caching.InTreeCacheLocator):  # type: ignore[misc]
    """Unlike numba's own locators, this one reads a cache that it cannot write, as in an image."""

    def get_cache_path(self) -> str:
        # numba's key for a kernel leaves out whether it checks bounds.
        return str(_cache_folder() / "checked" if numba.config.BOUNDSCHECK else _cache_folder())

    def get_source_stamp(self) -> object:
        return super().get_source_stamp(), _INLINED

    @classmethod
    def from_function(cls, py_func: object, py_file: str) -> "_Locator":
        return cls(py_func, py_file)


class _CacheImpl(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _CacheImpl

    def load_overload(self, sig: object, target_context: object) -> object:
        """numba's own first imports its whole compiler, which takes a second and is not needed here."""
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: object, data: object) -> None:
        with suppress(OSError):  # the cost is a slower start next time
            super().save_overload(sig, data)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    hints = get_type_hints(function, include_extras=True)
    del hints["return"]
    compiled = numba.njit(nogil=True, _nrt=False, error_model="numpy")(function)
    compiled._cache = _Cache(function)
    compiled.compile(tuple(_SCALARS.get(hint) or hint.__metadata__[0] for hint in hints.values()))
    compiled.disable_compile()
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(forceinline=True, _nrt=False, error_model="numpy")(function))
