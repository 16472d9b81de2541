"""`NaiveBayes`: a model behind scikit-learn's interface."""

from collections.abc import Mapping, Sequence
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from bayeskeep import limits, tags
from bayeskeep.errors import Invalid
from bayeskeep.estimator import data
from bayeskeep.estimator.fitting import fitted, general_spec
from bayeskeep.features.inputs import size_of, width_of
from bayeskeep.model import file
from bayeskeep.model.explain import explain
from bayeskeep.model.labels import check_labels
from bayeskeep.model.model import Model
from bayeskeep.model.scores import Scores, says_when_sure
from bayeskeep.model.sure import TARGET
from bayeskeep.spec import Input, Kind, Label, Vectorizer
from bayeskeep.training.recipe import Recipe
from bayeskeep.training.stream import InMemory
from bayeskeep.traits import DEFAULT_KINDS, TRAITS, Traits

_WEIGHTED = ("concentration", "size_penalty", "size_floor")
_SETTINGS = ("alpha", "fit_prior", "var_smoothing", *_WEIGHTED)
_VECTORIZING = (
    "ngram_range",
    "binary",
    "stop_words",
    "unit_length",
    "pair_weight",
    "opening_weight",
    "fragments",
)


class NaiveBayes(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Naive Bayes over text, mail, arrays, sparse matrices and data frames, which can learn on and unlearn.

    A named `kind` is the textbook estimator, with scikit-learn's defaults and answers. With none, `fit`
    chooses the kind, tunes every setting that is None, and calibrates the probabilities.

    Parameters
    ----------
    kind : "multinomial", "complement", "bernoulli", "gaussian", "categorical", "mixed", "aode" or None
    input : "text", "mail", "numbers", "table" or None
        By default it is told from the first X.
    vectorizer : "standard", "classic" or a dict such as {"name": "classic", "ngram_range": (1, 2)}
    alpha, fit_prior, binarize, var_smoothing
        As in `sklearn.naive_bayes`.
    class_prior : a dict by label, or a sequence in the order of the sorted classes
        It closes the classes.
    columns : dict
        A table's column types by name: "number", "category" or "text".
    concentration, size_penalty, size_floor
        How `weighted` and `stacked` weigh words.
    ngram_range, binary, stop_words, unit_length, pair_weight, opening_weight, fragments
        The vectorizer's options, each by itself so that a search can vary it. They override `vectorizer`.
    """

    model_: Model

    def __init__(
        self,
        kind: Kind | None = None,
        *,
        input: Input | None = None,
        vectorizer: str | Mapping[str, Any] | None = None,
        alpha: float | None = None,
        fit_prior: bool | None = None,
        class_prior: Mapping[Label, float] | Sequence[float] | None = None,
        binarize: float | None = 0.0,
        var_smoothing: float | None = None,
        columns: Mapping[str, Any] | None = None,
        concentration: float | None = None,
        size_penalty: float | None = None,
        size_floor: float | None = None,
        ngram_range: tuple[int, int] | None = None,
        binary: bool | None = None,
        stop_words: str | Sequence[str] | None = None,
        unit_length: bool | None = None,
        pair_weight: float | None = None,
        opening_weight: float | None = None,
        fragments: bool | None = None,
    ) -> None:
        self.kind = kind
        self.input = input
        self.vectorizer = vectorizer
        self.alpha = alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.binarize = binarize
        self.var_smoothing = var_smoothing
        self.columns = columns
        self.concentration = concentration
        self.size_penalty = size_penalty
        self.size_floor = size_floor
        self.ngram_range = ngram_range
        self.binary = binary
        self.stop_words = stop_words
        self.unit_length = unit_length
        self.pair_weight = pair_weight
        self.opening_weight = opening_weight
        self.fragments = fragments

    @property
    def classes_(self) -> NDArray[Any]:
        return np.array(self._model.counts.labels)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn these examples alone, forgetting any others."""
        for name in ("model_", "n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        X = data.listed(X)
        input = self.input or data.input_of(X, self.kind)
        taught = self._taught(X, y, sample_weight, input, reset=True)
        if not taught.size:
            raise Invalid("there are no examples to fit: X is empty")
        if taught.weights is not None and not any(taught.weights):
            raise Invalid("every sample weight is zero, so there is nothing to fit")
        recipe = self._recipe(X, taught.labels)
        self.model_ = fitted(general_spec(input, recipe, taught.inputs), recipe, taught)
        return self

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None, *, correct: bool = False
    ) -> Self:
        """Learn more examples. New words and classes count at once, so `classes` is never required.

        `correct` says that the answers were wrong: each example is learned as many times over as it needs.
        """
        X, model = data.listed(X), getattr(self, "model_", None)
        input = model.spec.input if model else self.input or data.input_of(X, self.kind)
        taught = self._taught(X, y, sample_weight, input, reset=model is None)
        declared = [] if classes is None else data.labels_of(classes)
        if model is None:
            model = Model(general_spec(input, self._recipe(X, [*taught.labels, *declared]), taught.inputs))
        scored = says_when_sure(model.spec)
        model.learn(taught.inputs, taught.labels, taught.weights, declared, correct, scored)
        self.model_ = model
        return self

    def unlearn(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Leave the counts as if these examples had never been learned."""
        taught = self._taught(data.listed(X), y, sample_weight, self._model.spec.input, reset=False)
        self.model_.unlearn(taught.inputs, taught.labels, taught.weights)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """For a model with tags, an array of lists."""
        scores = self._scores(X)
        if scores.info.spec.tagging:
            return np.fromiter(map(tags.shown, scores.predictions()), object)
        return np.array(scores.info.classes)[scores.winners()]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. With tags, an input is right if all its tags are."""
        if not self._model.spec.tagging:
            return float(super().score(X, y, sample_weight))
        right = [
            a == b for a, b in zip(self._scores(X).predictions(), data.tags_of(y, True) or (), strict=True)
        ]
        return float(np.average(right, weights=sample_weight))

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """By input and class, in the order of `classes_`."""
        return self._scores(X).probabilities()

    def predict_log_proba(self, X: Any) -> NDArray[np.float64]:
        return self._scores(X).log_probabilities()

    def sure(self, X: Any, target_accuracy: float = TARGET) -> NDArray[np.bool_]:
        """For each input, whether to act on its answer. At least `target_accuracy` of those are right."""
        return np.array([doubt is None for doubt in self.doubts(X, target_accuracy)], bool)

    def doubts(self, X: Any, target_accuracy: float = TARGET) -> NDArray[Any]:
        """For each input, None if its answer is sure, and otherwise why it is not.

        That is "close", "unfamiliar", "too_few_examples" or "audit". Teach those with `partial_fit`.
        """
        model, bounds = self._model, (limits.LOWEST_TARGET, limits.HIGHEST_TARGET)
        if not (isinstance(target_accuracy, Real) and bounds[0] <= float(target_accuracy) <= bounds[1]):
            raise Invalid(f"target_accuracy must be from {bounds[0]} to {bounds[1]}, not {target_accuracy!r}")
        if not says_when_sure(model.spec):
            raise Invalid("a named kind, or a model of mail, does not say when it is sure")
        inputs = data.inputs_of(self, data.listed(X), model.spec.input, reset=False)
        model.note_traffic(scores := model.score(inputs))
        return np.array(scores.doubts(inputs, float(target_accuracy)), object)

    def explain(self, X: Any, top: int = 10) -> list[dict[str, Any] | None]:
        """For each input, the `top` features for the winner over the runner-up, and those against it.

        Each is as the server's `/explain` gives it, and is None until two classes have examples.
        """
        if not isinstance(top, int) or top < 1:
            raise Invalid(f"top must be a whole number from 1, not {top!r}")
        model = self._model
        return explain(model, data.inputs_of(self, data.listed(X), model.spec.input, reset=False), top)[1]

    def save(self, path: str | PathLike[str]) -> None:
        """Write a model file, which holds no code and which a server can load."""
        file.write(Path(path), file.dump(self._model))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a model file: one that `save` wrote, or one exported from a server."""
        model = file.load(file.read(Path(path)))
        spec, settings = model.spec, model.spec.settings
        loaded = cls(input=spec.input)
        if not spec.calibrated:  # otherwise these were tuned, and another `fit` tunes them again
            loaded.set_params(
                kind=spec.kind,
                vectorizer=spec.vectorizer and spec.vectorizer.model_dump(),
                class_prior=settings.class_prior and {p.label: p.prior for p in settings.class_prior},
                columns={name: column.model_dump() for name, column in spec.columns.items()} or None,
                **settings.model_dump(include={"alpha", "fit_prior", "binarize", "var_smoothing"}),
                **settings.model_dump(include={*_WEIGHTED}, exclude_defaults=True),
            )
        loaded.model_ = model
        if width := width_of(model.counts.columns):
            loaded.n_features_in_ = width
        return loaded

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the model's file, which later releases read and joblib cannot map read-only."""
        state = dict(super().__getstate__())
        return state | {"model_": file.dump(self.model_)} if "model_" in state else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict.fromkeys((*_SETTINGS, *_VECTORIZING)) | state  # an older pickle lacks some
        super().__setstate__(state | {"model_": file.load(state["model_"])} if "model_" in state else state)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.input_tags.positive_only = self._traits.refuses_negatives
        tags.input_tags.categorical = self._traits.only_categories
        # On measurements, which is what it means.
        tags.classifier_tags.poor_score = self._traits.counts_numbers
        return tags

    @property
    def _traits(self) -> Traits:
        """scikit-learn reads tags before any parameter is checked, so the kind may be anything."""
        named = isinstance(self.kind, str) and TRAITS.get(self.kind)
        return named or TRAITS[DEFAULT_KINDS["table"]]

    @property
    def _model(self) -> Model:
        try:
            return self.model_
        except AttributeError:
            raise NotFittedError("this NaiveBayes has learned nothing: call fit or partial_fit") from None

    def _scores(self, X: Any) -> Scores:
        model = self._model
        scores = model.score(data.inputs_of(self, data.listed(X), model.spec.input, reset=False))
        if not scores.info.learned:
            raise NotFittedError("this NaiveBayes holds no examples: call fit or partial_fit")
        return scores

    def _taught(self, X: Any, y: Any, sample_weight: Any, input: Input, reset: bool) -> InMemory:
        inputs, traits = (
            data.inputs_of(self, X, input, reset),
            self._traits if reset else self._model.spec.traits,
        )
        tagged = data.tags_of(y, traits.multilabel) if reset or traits.multilabel else None
        labels = data.labels_of(y) if tagged is None else tagged
        if size_of(inputs) != len(labels):
            raise Invalid(f"X has {size_of(inputs)} inputs but y has {len(labels)} labels: give one for each")
        counts_only = input == "numbers" and self._traits.refuses_negatives
        if counts_only and ((inputs.data if issparse(inputs) else inputs) < 0).any():
            raise Invalid(f"Negative values in data: {self.kind} takes counts, and gaussian any numbers")
        return InMemory(inputs, labels, data.weights_of(sample_weight, len(labels)))

    def _recipe(self, X: Any, labels: Sequence[Label]) -> Recipe:
        settings, options = (
            {name: value for name in names if (value := getattr(self, name)) is not None}
            for names in (_SETTINGS, _VECTORIZING)
        )
        if self.binarize != 0:
            settings["binarize"] = self.binarize
        if self.class_prior is not None:
            settings["class_prior"] = _priors(self.class_prior, labels)
        marked = data.categories_of(X) if self._traits.takes_any_column else {}
        named = Vectorizer.parse(self.vectorizer) if self.vectorizer else None
        vectorizer = {"name": named.family, **named.model_dump(exclude_unset=True)} if named else {}
        return Recipe(
            self.kind,
            vectorizer | options or None,
            settings,
            {**marked, **(self.columns or {})},
            multilabel=any(map(tags.is_packed, labels[:1])),
        )


def _priors(priors: Mapping[Label, float] | Sequence[float], labels: Sequence[Label]) -> list[dict[str, Any]]:
    if isinstance(priors, Mapping):
        classes, priors = data.labels_of(list(priors)), list(priors.values())
    else:
        check_labels(labels, ())
        classes = sorted(set(labels))
    if len(priors) != len(classes):
        raise Invalid(
            f"class_prior has {len(priors)} numbers for {len(classes)} classes: give a dict by label"
        )
    return [{"label": label, "prior": prior} for label, prior in zip(classes, priors, strict=True)]
