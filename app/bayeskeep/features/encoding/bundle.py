"""Moved to `bayeskeep.encoders`."""

from bayeskeep.encoders.bundle import Bundle

__all__ = ["Bundle"]
