"""Answering from the models in memory."""
