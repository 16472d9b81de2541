"""Sentence encoders, which turn a text into a vector. Their libraries load only when one is used."""
