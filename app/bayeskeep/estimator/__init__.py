"""The engine in process, as a scikit-learn estimator."""

from bayeskeep.estimator.naive_bayes import NaiveBayes

__all__ = ["NaiveBayes"]
