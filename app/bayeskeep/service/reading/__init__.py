"""Answering from the models in memory, and keeping them up to date."""
