"""An estimator's and a vectorizer's parameters as a spec's. Those that have no twin are refused."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import ComplementNB, GaussianNB

from bayeskeep.spec import Kind, Label
from bayeskeep.training.scikit.tallies import inexact
from bayeskeep.traits import TRAITS

_LEAST_ALPHA = 1e-10
# `classic` splits text as CountVectorizer does by default.
_FIXED = ("input", "analyzer", "tokenizer", "preprocessor", "token_pattern", "lowercase", "strip_accents")


def settings_of(estimator: Any, kind: Kind, labels: Sequence[Label]) -> dict[str, Any]:
    if isinstance(estimator, GaussianNB):
        settings, priors = {"var_smoothing": float(estimator.var_smoothing)}, estimator.priors
    else:
        settings, priors = (
            {"alpha": _alpha(estimator), "fit_prior": estimator.fit_prior},
            estimator.class_prior,
        )
    if TRAITS[kind].binarizes:
        settings["binarize"] = estimator.binarize
    if isinstance(estimator, ComplementNB) and estimator.norm:
        raise inexact("norm=True rescales the weights, which Bayeskeep does not. Fit it with norm=False")
    if priors is None or not TRAITS[kind].uses_prior:
        return settings
    listed = [{"label": label, "prior": float(prior)} for label, prior in zip(labels, priors, strict=True)]
    return {**settings, "class_prior": listed}


def vectorizer_of(front: Sequence[Any], estimator: Any, kind: Kind) -> dict[str, Any]:
    """`front` is the steps before the estimator."""
    vectorizer, weighed = front[0], hasattr(front[-1], "sublinear_tf")
    if "text" not in TRAITS[kind].inputs:
        raise inexact(f"{kind} models do not read text. Import the estimator alone, and send it numbers")
    usual = CountVectorizer()
    for name in _FIXED:
        if getattr(vectorizer, name) != getattr(usual, name):
            raise inexact(
                f"Bayeskeep splits text as CountVectorizer does with {name}={getattr(usual, name)!r}. "
                "Import the estimator alone and send it numbers, or train a model on the texts"
            )
    if TRAITS[kind].binarizes and not (
        vectorizer.binary if estimator.binarize is None else 0 <= estimator.binarize < 1
    ):
        raise inexact(f"with binarize={estimator.binarize}, a word that occurs once is not simply present")
    presence = hasattr(estimator, "binarize")
    if weighed and presence and estimator.binarize != 0:
        raise inexact(f"with binarize={estimator.binarize}, a word's TF-IDF is not simply its presence")
    return {
        "name": "classic",
        "ngram_range": vectorizer.ngram_range,
        "binary": vectorizer.binary,
        "stop_words": sorted(vectorizer.get_stop_words() or ()),
        "tfidf": _tfidf_of(vectorizer, front[-1]) if weighed and not presence else None,
    }


def _tfidf_of(vectorizer: Any, weigher: Any) -> dict[str, Any]:
    terms = vectorizer.get_feature_names_out().tolist()
    groups = defaultdict(list)
    for term, idf in zip(terms, weigher.idf_.tolist() if weigher.use_idf else [1] * len(terms), strict=True):
        if "," not in term:  # a vocabulary given by hand may list what no text is ever split into
            groups[idf].append(term)
    # A term that the pipeline lacks is as rare as its rarest, unless it may have been left out as too common.
    pruned = isinstance(vectorizer.max_df, int) or vectorizer.max_df < 1
    return {
        "sublinear_tf": weigher.sublinear_tf,
        "norm": weigher.norm,
        "new_idf": (min if pruned else max)(groups, default=1),
        "idf": [(idf, ",".join(group)) for idf, group in sorted(groups.items())],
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
