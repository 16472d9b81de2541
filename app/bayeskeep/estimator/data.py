"""What scikit-learn's users pass as X, y and sample_weight, as a model's inputs, labels and weights."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from bayeskeep import limits, tags
from bayeskeep.errors import Invalid
from bayeskeep.features.column_types import Profile
from bayeskeep.features.inputs import Inputs
from bayeskeep.spec import Input, Kind, Label, column_key
from bayeskeep.traits import TRAITS

_ONE_BY_ONE: dict[type, Input] = {str: "text", bytes: "mail", dict: "table"}


def listed(X: Any) -> Any:
    """A series, a flat array or an iterator as a list. Anything with columns stays as it is."""
    if isinstance(X, list) or issparse(X) or _is_frame(X):
        return X
    if isinstance(X, str | bytes | Mapping):
        raise Invalid("X must hold many inputs: put a list around a single one")
    if hasattr(X, "__array__"):
        X = np.asarray(X)
        return X.tolist() if X.ndim == 1 else X
    return list(X) if isinstance(X, Iterable) else X


def input_of(X: Any, kind: Kind | None) -> Input:
    """What a new model reads, given its first examples."""
    if issparse(X):
        return "numbers"
    if isinstance(X, list):
        if not X:
            raise Invalid("X is empty: a new model needs an example, to tell what it reads")
        for type_, input in _ONE_BY_ONE.items():
            if any(isinstance(each, type_) for each in X[:100]):
                return input
    cells = _cells(X[:1000] if isinstance(X, list | np.ndarray) or _is_frame(X) else X)
    named = _is_frame(X) and all(isinstance(name, str) for name in X.columns)
    if cells.ndim != 2 or not (named or any(isinstance(cell, str) for cell in cells.flat)):
        return "numbers"
    if cells.shape[1] == 1 and not (kind and kind in TRAITS and TRAITS[kind].by_column):
        has_words = any(isinstance(cell, str) for cell in cells.flat)
        return "text" if has_words and (kind or type_of(cells.flat) == "text") else "table"
    return "table" if cells.shape[1] <= limits.COLUMNS else "numbers"


def type_of(cells: Iterable[Any]) -> str:
    return Profile.of([*map(_plain, cells)]).type_in_a_lesson(0)


def categories_of(X: Any) -> dict[str, str]:
    """The columns that a pandas frame marks as categorical, even if they hold numbers."""
    dtypes = X.dtypes.items() if hasattr(X, "iloc") else ()
    return {str(name): "category" for name, dtype in dtypes if dtype.name == "category"}


def inputs_of(estimator: Any, X: Any, input: Input, reset: bool) -> Inputs:
    """With `reset`, the estimator notes X's columns. Without, they must be those that it noted."""
    if input in ("text", "mail"):
        is_flat = isinstance(X, list) and not (X and isinstance(X[0], list | tuple))
        return X if is_flat else _one_column(X)
    bare = input == "table" and not reset and estimator.model_.spec.main_column
    if input == "table" and isinstance(X, list) and X and isinstance(X[0], (dict, str) if bare else dict):
        return [{str(k): _plain(v) for k, v in row.items()} if isinstance(row, dict) else row for row in X]
    with _as_invalid():
        if input == "numbers":
            dtype = np.float64 if isinstance(X, list) else "numeric"  # a list may hold None
            return validate_data(
                estimator, X, reset=reset, dtype=dtype, accept_sparse="csr", ensure_all_finite="allow-nan"
            )
        cells = check_array(_cells(X), dtype=None, ensure_all_finite=False)
        if reset or hasattr(estimator, "n_features_in_"):  # a loaded table model goes by names alone
            validate_data(estimator, X, reset=reset, skip_check_array=True)
    own_names = X.columns if _is_frame(X) else range(cells.shape[1])
    names = [str(name) for name in getattr(estimator, "feature_names_in_", own_names)]
    known = () if reset else estimator.model_.counts.columns
    if known and {*map(column_key, known)}.isdisjoint(map(column_key, names)):
        raise Invalid(f"X has none of this model's columns: pass a frame or dicts with {list(known)!r:.300}")
    return [dict(zip(names, row, strict=True)) for row in cells.tolist()]


def labels_of(y: Any) -> list[Label]:
    y = y.tolist() if hasattr(y, "iloc") and y.ndim == 1 else y  # NumPy would make nullable booleans floats
    if isinstance(y, list) and set(map(type, y)) <= {str, int, bool}:
        return y
    if y is None:
        raise Invalid("NaiveBayes requires y to be passed, but the target y is None")
    with _as_invalid():
        labels = [_plain(label) for label in column_or_1d(y, warn=True).tolist()]
    for label in labels:
        if isinstance(label, float) and not label.is_integer():
            raise Invalid(
                f"Unknown label type: y holds {label}, but a class is not continuous, NaN or infinite"
            )
    return [int(label) if isinstance(label, float) else label for label in labels]


def tags_of(y: Any, expected: bool) -> list[Label] | None:
    """None unless y is a list or a series of collections. If each has one label, it is a column of labels."""
    y = y.tolist() if hasattr(y, "iloc") and y.ndim == 1 else y
    if not isinstance(y, list) or not all(isinstance(each, list | tuple | set | frozenset) for each in y):
        if expected:
            raise Invalid("this model learns tags: give y as a list with a list of tags for each input")
        return None
    if not expected and all(len(each) == 1 for each in y):
        return None
    return [tags.pack(map(_plain, each)) for each in y]


def weights_of(sample_weight: Any, size: int) -> Sequence[float] | None:
    if sample_weight is None:
        return None
    with _as_invalid():
        weights = np.asarray(sample_weight, np.float64)
    if weights.shape not in ((), (size,)):
        raise Invalid(
            f"sample_weight has the shape {weights.shape}: give one weight for each of {size} labels"
        )
    return np.broadcast_to(weights, size).tolist()  # type: ignore[no-any-return]


def _is_frame(X: Any) -> bool:
    return hasattr(X, "columns")


def _cells(X: Any) -> Any:
    """An array of Python's own values. pandas has several marks for a missing one, and all become None."""
    if hasattr(X, "iloc"):
        return X.astype(object).to_numpy(na_value=None)
    return np.array(X.rows() if hasattr(X, "rows") else X, object)  # Polars would make all columns one type


def _one_column(X: Any) -> list[Any]:
    cells = _cells(X)
    if cells.ndim != 2 or cells.shape[1] != 1:
        raise Invalid("this model reads one text for each input: pass a list, a series or a single column")
    return cells[:, 0].tolist()  # type: ignore[no-any-return]


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


@contextmanager
def _as_invalid() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise Invalid(str(error)) from None
