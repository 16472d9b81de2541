"""Choosing a spec from the data, by scoring examples as if they had never been learned."""

from bayeskeep.training.tuning.choice import Choice
from bayeskeep.training.tuning.choosing import choose, choose_for_counts

__all__ = ["Choice", "choose", "choose_for_counts"]
