"""From a fitted estimator to a model that gives its answers, checked by asking both."""

import math
import warnings
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import scipy.sparse
from sklearn import naive_bayes
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.pipeline import Pipeline

from bayeskeep import limits
from bayeskeep.arrays.batch import WIDTH
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.moments import Moments
from bayeskeep.bayes.tally import Tally
from bayeskeep.errors import Invalid
from bayeskeep.model.examples import count_into
from bayeskeep.model.labels import check_labels
from bayeskeep.model.model import Metadata, Model
from bayeskeep.spec import Kind, Label, Spec, resolve
from bayeskeep.training.scikit import specs, tallies
from bayeskeep.training.scikit.tallies import inexact
from bayeskeep.traits import TRAITS

_KINDS: dict[type, Kind] = {
    naive_bayes.MultinomialNB: "multinomial",
    naive_bayes.ComplementNB: "complement",
    naive_bayes.BernoulliNB: "bernoulli",
    naive_bayes.GaussianNB: "gaussian",
    naive_bayes.CategoricalNB: "categorical",
}
# What may stand before the estimator. A subclass may do anything, so it is not among them.
_FRONTS: tuple[list[type], ...] = (
    [],
    [CountVectorizer],
    [TfidfVectorizer],
    [CountVectorizer, TfidfTransformer],
)
_PROBES = 64


def load_joblib(path: Path) -> Any:
    """This runs whatever code the file holds."""
    try:
        return joblib.load(path)
    except Exception as error:
        raise Invalid(
            f"cannot load {path} with joblib ({type(error).__name__}: {error!s:.200}): "
            "save it again with joblib.dump, under the scikit-learn that Bayeskeep runs with"
        ) from None


def convert(fitted: Any) -> Model:
    """`fitted` is an estimator; a pipeline or list of one of `_FRONTS` and one; or a search over either."""
    try:
        return _converted(*_steps(getattr(fitted, "best_estimator_", fitted)))
    except AttributeError as error:
        raise Invalid(
            f"the estimator is incomplete ({error}): it may come from another scikit-learn, so fit it again",
            "cannot_import",
        ) from None


def _converted(front: list[Any], estimator: Any) -> Model:
    kind, labels = _KINDS[type(estimator)], _labels(estimator)
    settings, classes = specs.settings_of(estimator, kind, labels), tallies.classes_of(estimator, labels)
    if not front:
        spec, tally = _of_columns(estimator, kind, settings, classes)
    else:
        spec = resolve("text", kind, specs.vectorizer_of(front, estimator, kind), settings)
        tally = tallies.with_terms(classes, estimator, front[0].get_feature_names_out().tolist())
    counts = Counts(spec)
    count_into(counts, tally)
    model = Model(spec, counts, Metadata(declared=tuple(sorted(set(labels) - set(tally.labels)))))
    _compare(model, front, estimator)
    return model


def _flattened(fitted: Any) -> list[Any]:
    if isinstance(fitted, Pipeline | tuple | list):
        return [step for part in fitted for step in _flattened(part)]
    return [] if fitted is None or isinstance(fitted, str) else [fitted]  # "passthrough"


def _steps(fitted: Any) -> tuple[list[Any], Any]:
    steps = _flattened(fitted)
    if not steps or type(steps[-1]) not in _KINDS or [*map(type, steps[:-1])] not in _FRONTS:
        raise inexact(
            f"it is {' then '.join(type(step).__name__ for step in steps[:5]) or 'empty'}, and Bayeskeep "
            "imports a Naive Bayes estimator alone, or behind a CountVectorizer, a TfidfVectorizer or a "
            "CountVectorizer and a TfidfTransformer. Train a model on the data instead"
        )
    *front, estimator = steps
    if not all(hasattr(step, "n_features_in_") or hasattr(step, "vocabulary_") for step in steps):
        raise Invalid("this estimator is not fitted: call its fit before saving it", "cannot_import")
    if front and any(step.n_features_in_ != len(front[0].vocabulary_) for step in steps[1:]):
        raise Invalid("the estimator was not fitted on this vectorizer's output", "cannot_import")
    return front, estimator


def _labels(estimator: Any) -> list[Label]:
    labels = [
        int(each) if isinstance(each, float) and each.is_integer() else each
        for each in estimator.classes_.tolist()
    ]
    check_labels(labels, ())
    return labels


def _of_columns(estimator: Any, kind: Kind, settings: dict[str, Any], classes: Tally) -> tuple[Spec, Tally]:
    """One that was fitted on a data frame reads tables, by the frame's names."""
    width, traits = estimator.n_features_in_, TRAITS[kind]
    named = hasattr(estimator, "feature_names_in_") and width <= limits.COLUMNS
    if width > (most := traits.most_numbers):
        raise inexact(f"it has {width:,} columns, and {kind} takes {most:,}")
    names = estimator.feature_names_in_.tolist() if named else [str(place) for place in range(width)]
    columns = [] if named else [(str(width), WIDTH)]
    if named or traits.by_column:
        columns += [(name, traits.column_types[0]) for name in names]
    if traits.counts_numbers:
        tally = tallies.with_counts(classes, estimator, names)
    elif traits.only_categories:
        tally = tallies.with_categories(classes, estimator, names)
    else:
        tally = tallies.with_moments(classes, estimator, names)
    tally = replace(tally, columns=dict.fromkeys(columns, sum(classes.examples)))
    if isinstance(estimator, naive_bayes.GaussianNB):
        settings = {**settings, "var_smoothing": _var_smoothing(estimator, tally, names)}
    return resolve("table" if named else "numbers", kind, None, settings), tally


def _var_smoothing(estimator: Any, tally: Tally, names: list[str]) -> float:
    """What gives scikit-learn's variance floor, which after `partial_fit` comes from the last batch alone."""
    owners = range(len(tally.labels))
    widest = max(reduce(Moments.plus, (tally.moments[n, o] for o in owners)).plain.variance for n in names)
    found = float(estimator.epsilon_ / widest if widest else estimator.var_smoothing)
    return float(estimator.var_smoothing) if math.isclose(found, estimator.var_smoothing) else found


def _compare(model: Model, front: list[Any], estimator: Any) -> None:
    """The last guard, against whatever an unusual estimator does that no parameter shows."""
    inputs = rows = _probes(model.spec, estimator)
    if front:
        texts = front[0].inverse_transform(rows)
        inputs = rows = [" ".join([*terms, *terms[::2], *terms[::4]]) for terms in texts]  # some repeat
        for step in front:
            rows = step.transform(rows)
    elif model.spec.input == "table":
        cells = rows.toarray() if scipy.sparse.issparse(rows) else rows
        inputs = [dict(zip(estimator.feature_names_in_, row, strict=True)) for row in cells.tolist()]
    with warnings.catch_warnings(action="ignore"):  # that the probes have no column names
        theirs = estimator.predict_proba(rows)
    gap = abs(model.score(inputs).probabilities() - theirs).max()
    if not gap <= 1e-5:
        empty = not estimator.class_count_.all()
        raise inexact(
            f"its probabilities would differ by up to {gap:.2g}"
            + (", as it scores a class that has no examples" if empty else "")
            + ". Train a model on the data instead"
        )


def _probes(spec: Spec, estimator: Any) -> Any:
    random, width = np.random.default_rng(0), estimator.n_features_in_
    if isinstance(estimator, naive_bayes.CategoricalNB):
        return random.integers(estimator.n_categories_, size=(_PROBES, width))
    if isinstance(estimator, naive_bayes.GaussianNB):
        near = random.choice(np.flatnonzero(estimator.class_count_), _PROBES)
        return random.normal(estimator.theta_[near], np.sqrt(estimator.var_[near]))
    shape = _PROBES, width
    ones = scipy.sparse.random(*shape, min(0.5, 8 / width), "csr", None, random, np.ones)
    # scikit-learn takes no sparse matrix when zeros count as present.
    return ones.toarray() if (spec.settings.binarize or 0) < 0 else ones
