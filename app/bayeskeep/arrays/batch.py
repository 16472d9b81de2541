"""Vectorized examples."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayeskeep.arrays.bags import Bags
from bayeskeep.arrays.compiled import F64, I64, I8x2

WIDTH = "width"  # rows of numbers show their length as a column of this type, named by the length
CATEGORIES = ""  # no column has this name


class Vectors(NamedTuple):
    """What an encoder makes of some inputs. Only a vector's direction counts; one of zeros means no text."""

    values: I8x2
    contents: I64  # a hash of each input, by which its vector is found again


class Batch(NamedTuple):
    bags: Bags
    # Each column that is summed instead of counted; NaN where an example has no value.
    numbers: Mapping[str, F64] = MappingProxyType({})
    # For each column's name and type, which examples have it. A model's columns are those it has counts of.
    present: Mapping[tuple[str, str], NDArray[np.bool_]] = MappingProxyType({})
    # For a kind that scores them apart, `bags` again: the words of each text column, and the `CATEGORIES`.
    apart: Mapping[str, Bags] = MappingProxyType({})
    vectors: Vectors | None = None  # for a model with an encoder
    rows: I64 | None = (
        None  # of the features of `bags`, if they have been found in the table that scores them
    )

    def take(self, examples: I64) -> "Batch":
        return Batch(
            self.bags.take(examples),
            {name: values[examples] for name, values in self.numbers.items()},
            {column: flags[examples] for column, flags in self.present.items()},
            {name: bags.take(examples) for name, bags in self.apart.items()},
            self.vectors and Vectors(self.vectors.values[examples], self.vectors.contents[examples]),
        )
