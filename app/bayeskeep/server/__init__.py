"""The processes of `bayeskeep serve`."""
