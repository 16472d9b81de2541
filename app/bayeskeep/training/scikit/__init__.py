"""Importing fitted scikit-learn estimators."""

from bayeskeep.training.scikit.importing import convert, load_joblib

__all__ = ["convert", "load_joblib"]
