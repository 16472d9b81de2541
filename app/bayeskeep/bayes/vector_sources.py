"""Three ways to weigh an encoder's vector x, each a sum over the examples and a source for the mix.

    neighbours = log(1 + Σ_i weight_i · exp((cos(x, x_i) - 0.3) / 0.03))     over the class's examples
    centres    = (x - m)' S⁻¹ (m_c - m) - (m_c - m)' S⁻¹ (m_c - m) / 2
    angles     = the cosine of x - m and m_c - m, in the space where S is a sphere

The first is a kernel density. Its 1 makes an input that is near nothing favour no class. The second is
Gaussian Bayes with class means m_c, their mean m and one covariance S (Fisher, 1936), which is drawn
towards a sphere so that a few examples are enough. The third serves small classes beside a large one.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from scipy.linalg import cho_solve, cholesky, solve_triangular
from threadpoolctl import threadpool_limits

from bayeskeep.arrays.compiled import F64, I64, U16, F64x2, I8x2, inline, kernel
from bayeskeep.bayes.vectors import LENGTH, WHOLE, Sums, VectorTable, norms

# These did best on splits of the training files of four sets, with 5 to 600 examples a class.
_FAR, _WIDTH = 0.3, 0.03
_SPHERE = 3000  # imagined examples
_AVERAGE = (
    1.0  # imagined examples of each class at the mean of all, or a new one would seem far from anything
)
_SPREAD, _SPREAD_EXAMPLES = 0.5, 5  # the squared distance from a class's mean, until examples show it

_STEPS = 4096  # of the cosine, for which a neighbour's term is worked out ahead. From 0 down, it is 0
_TERMS = np.r_[0, np.exp((np.arange(1, _STEPS + 1) / _STEPS - _FAR) / _WIDTH)]
_LANES, _AHEAD = 32, 4096  # bytes that are multiplied at once; and how far ahead memory is asked for

# These matrices are small, and the idle threads of BLAS would spin on the encoder's cores.
threadpool_limits(1, "blas")


def neighbours(table: VectorTable, vectors: I8x2, slots: int) -> F64x2:
    sums, rows = np.zeros((len(vectors), slots)), table.rows
    _densities(
        vectors,
        _STEPS / norms(vectors),
        rows.values,
        table.norms,
        rows.classes,
        rows.weights,
        rows.copies,
        _TERMS,
        sums,
    )
    return np.log1p(sums)


def nearest(neighbours: F64x2) -> F64x2:
    """About the cosine of each class's nearest examples, on a scale where 0 is far and 1 is the same."""
    return np.minimum(neighbours * _WIDTH / (1 - _FAR), 1)


def cosines(table: VectorTable, one: I8x2) -> F64:
    """Of one vector, with each row."""
    dots = np.empty(table.size)
    _dots(one, table.rows.values, dots)
    return dots / (table.norms * norms(one))


class Centres(NamedTuple):
    sums: Sums  # that they were worked out from
    directions: F64x2  # by dimension and slot
    squares: F64  # of each class mean's distance from the mean of all
    mean: F64
    root: F64x2  # the lower Cholesky factor of S

    @classmethod
    def of(cls, sums: Sums) -> "Centres":
        """A class with no vectors is taken to lie at the mean of all."""
        examples, totals = sums.shares / WHOLE, sums.vectors / (WHOLE * LENGTH)
        taught, dimensions = examples > 0, len(sums.products)
        mean = totals.sum(axis=0) / (examples.sum() or 1)
        means = np.where(taught[:, None], totals / np.where(taught, examples, 1)[:, None], mean)
        within, free = (
            sums.products / (WHOLE * LENGTH**2) - totals.T @ means,
            np.maximum(examples - 1, 0).sum(),
        )
        spread = (np.trace(within) + _SPREAD * _SPREAD_EXAMPLES) / (free + _SPREAD_EXAMPLES)
        within[np.diag_indices(dimensions)] += _SPHERE * max(spread, 1e-3) / dimensions
        means = mean + (means - mean) * (examples / (examples + _AVERAGE))[:, None]
        root = cholesky(within / (free + _SPHERE), lower=True, check_finite=False)
        directions = cho_solve((root, True), (means - mean).T, check_finite=False)
        return cls(sums, directions, np.maximum(((means - mean).T * directions).sum(axis=0), 0), mean, root)

    def scores(self, vectors: I8x2, slots: int) -> tuple[F64x2, F64x2]:
        """The centres and the angles."""
        apart = vectors / norms(vectors)[:, None] - self.mean
        whitened = solve_triangular(self.root, apart.T, lower=True, check_finite=False)
        along, squares = apart @ self.directions, (whitened**2).sum(axis=0)[:, None]
        scores, known = np.zeros((2, len(vectors), slots)), min(slots, len(self.squares))
        scores[0, :, :known] = (along - self.squares / 2)[:, :known]
        scores[1, :, :known] = (along / np.sqrt(squares * self.squares + 1))[:, :known]
        return scores[0], scores[1]


@intrinsic  # type: ignore[untyped-decorator]
def _dot_of_lanes(_: Any, ours: Any, one: Any, theirs: Any, other: Any) -> Any:
    """Over as many whole runs of `_LANES` values as the rows have.

    Adding products in pairs is one instruction on most processors. Left to itself, LLVM uses a quarter of
    its width.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = ir.IntType(32)
        bytes_, words = ir.VectorType(ir.IntType(8), _LANES), ir.VectorType(word, _LANES)
        halves = ir.VectorType(word, _LANES // 2)
        arrays = [context.make_array(signature.args[at])(context, builder, args[at]) for at in (0, 2)]
        width = builder.extract_value(arrays[0].shape, 1)
        rows = [
            builder.bitcast(builder.gep(array.data, [builder.mul(row, width)]), bytes_.as_pointer())
            for array, row in zip(arrays, args[1::2], strict=True)
        ]
        hint = ir.FunctionType(ir.VoidType(), [rows[1].type, word, word, word])
        prefetch = cgutils.get_or_insert_function(builder.module, hint, "llvm.prefetch.p0")
        total = cgutils.alloca_once_value(builder, halves(None))
        with cgutils.for_range(builder, builder.udiv(width, width.type(_LANES))) as loop:
            ahead = builder.gep(rows[1], [builder.add(loop.index, width.type(_AHEAD // _LANES))])
            builder.call(prefetch, [ahead, word(0), word(3), word(1)])  # it cannot fault past the end
            loaded = (builder.load(builder.gep(row, [loop.index]), align=1) for row in rows)
            products = builder.mul(*(builder.sext(each, words) for each in loaded))
            pairs = (
                builder.shuffle_vector(products, products, halves([*range(at, _LANES, 2)])) for at in (0, 1)
            )
            builder.store(builder.add(builder.load(total), builder.add(*pairs)), total)
        name = f"llvm.vector.reduce.add.v{_LANES // 2}i32"
        add_up = cgutils.get_or_insert_function(builder.module, ir.FunctionType(word, [halves]), name)
        return builder.sext(builder.call(add_up, [builder.load(total)]), width.type)

    return types.int64(ours, types.int64, theirs, types.int64), emit


@inline
def _dot(ours: I8x2, one: int, theirs: I8x2, other: int) -> int:
    total: int = _dot_of_lanes(ours, one, theirs, other)
    for at in range(ours.shape[1] // _LANES * _LANES, ours.shape[1]):
        total += int(ours[one, at]) * int(theirs[other, at])
    return total


@kernel
def _dots(one: I8x2, values: I8x2, dots: F64) -> None:
    for row in range(len(values)):
        dots[row] = _dot(one, 0, values, row)


@kernel
def _densities(
    vectors: I8x2, scales: F64, values: I8x2, lengths: F64, slots: U16, weights: F64, copies: I64,
    terms: F64, sums: F64x2,
) -> None:  # fmt: skip
    for row in range(len(values)):
        weight, scale = weights[row] * copies[row], 1 / lengths[row]
        for one in range(len(vectors)):
            step = int(_dot(vectors, one, values, row) * scale * scales[one] + 0.5)
            sums[one, slots[row]] += weight * terms[min(max(step, 0), _STEPS)]
