"""Frozen copies of a model: building them, comparing them, and making one live."""
