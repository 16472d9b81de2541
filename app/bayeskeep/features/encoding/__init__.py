"""The old place of `bayeskeep.encoders`."""
