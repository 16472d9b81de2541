"""Counts and scores, a file per kind. No I/O."""
