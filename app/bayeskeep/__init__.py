"""Naive Bayes that learns while it serves, can unlearn, and never loses a lesson."""
