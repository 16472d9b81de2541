"""An estimator's and a vectorizer's parameters as a spec's. Those that have no twin are refused."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from bayeskeep.spec import Kind, Label
from bayeskeep.training.scikit.tallies import inexact

_LEAST_ALPHA = 1e-10
# `classic` splits text as CountVectorizer does by default.
_FIXED = ("input", "analyzer", "tokenizer", "preprocessor", "token_pattern", "lowercase", "strip_accents")


def settings_of(estimator: Any, kind: Kind, labels: Sequence[Label]) -> dict[str, Any]:
    if kind == "gaussian":
        settings, priors = {"var_smoothing": float(estimator.var_smoothing)}, estimator.priors
    else:
        settings, priors = (
            {"alpha": _alpha(estimator), "fit_prior": estimator.fit_prior},
            estimator.class_prior,
        )
    if kind == "bernoulli":
        settings["binarize"] = estimator.binarize
    if kind == "complement" and estimator.norm:
        raise inexact("norm=True rescales the weights, which Bayeskeep does not. Fit it with norm=False")
    if priors is None or kind == "complement":
        return settings
    listed = [{"label": label, "prior": float(prior)} for label, prior in zip(labels, priors, strict=True)]
    return {**settings, "class_prior": listed}


def vectorizer_of(vectorizer: Any, estimator: Any, kind: Kind) -> dict[str, Any]:
    if kind in ("gaussian", "categorical"):
        raise inexact(f"{kind} models do not read text. Import the estimator alone, and send it numbers")
    usual = CountVectorizer()
    for name in _FIXED:
        if getattr(vectorizer, name) != getattr(usual, name):
            raise inexact(
                f"Bayeskeep splits text as CountVectorizer does with {name}={getattr(usual, name)!r}. "
                "Import the estimator alone and send it numbers, or run `bayeskeep train` on the texts"
            )
    if kind == "bernoulli" and not (
        vectorizer.binary if estimator.binarize is None else 0 <= estimator.binarize < 1
    ):
        raise inexact(f"with binarize={estimator.binarize}, a word that occurs once is not simply present")
    if not estimator.feature_count_.any(axis=0).all():
        raise inexact(
            "the vocabulary has words that no training text holds, which scikit-learn smooths over all the "
            "same. Fit the vectorizer on the training texts alone"
        )
    return {
        "name": "classic",
        "ngram_range": vectorizer.ngram_range,
        "binary": vectorizer.binary,
        "stop_words": sorted(vectorizer.get_stop_words() or ()),
    }


def _alpha(estimator: Any) -> float:
    alphas = np.unique(estimator.alpha)
    if len(alphas) > 1:
        raise inexact("it has an alpha for each feature, and Bayeskeep has one for all")
    if alphas[0] < _LEAST_ALPHA and estimator.force_alpha:
        raise inexact(
            f"alpha is below {_LEAST_ALPHA}, so one unseen word rules a class out. Fit it with more"
        )
    return max(float(alphas[0]), _LEAST_ALPHA)
