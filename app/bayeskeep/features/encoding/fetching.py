"""Moved to `bayeskeep.encoders`."""

from bayeskeep.encoders.fetching import fetch

__all__ = ["fetch"]
