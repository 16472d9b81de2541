"""Choosing a spec from the data, by exact leave-one-out."""

from bayeskeep.training.tuning.choice import Choice, choose

__all__ = ["Choice", "choose"]
