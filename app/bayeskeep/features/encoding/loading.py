"""Moved to `bayeskeep.encoders`."""

from bayeskeep.encoders.loading import missing, require_extra, runtime_of, sources

__all__ = ["missing", "require_extra", "runtime_of", "sources"]
