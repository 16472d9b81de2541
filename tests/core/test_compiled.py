"""The private parts of numba that kernels rely on. If one of these fails, mend arrays/compiled.py."""

import subprocess
import sys

import numpy as np
import pytest
from numba.core.errors import NumbaError

from bayeskeep.arrays import compiled, strings

LOADING = """
import sys
from bayeskeep.arrays import strings
print(sum(strings._place.stats.cache_hits.values()), "numba.np.linalg" in sys.modules)
"""


def test_kernels_are_cached_where_we_say():
    assert strings._place.stats.cache_path == str(compiled._cache_folder()), "numba ignored our locator"


def test_a_cached_kernel_loads_without_the_compiler():
    hits, compiler = subprocess.check_output([sys.executable, "-c", LOADING], text=True).split()
    assert hits == "1", "numba did not read our cache"
    assert compiler == "False", "numba ignored our load_overload, so every start is slower"


def test_kernels_have_no_reference_counting():
    def allocate(size: int) -> int:
        return len(np.zeros(size))

    with pytest.raises(NumbaError, match="zeros"):
        compiled.kernel(allocate)
