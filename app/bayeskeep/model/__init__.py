"""A model in memory: a spec, a vectorizer and counts, with its calibration, record and file format."""
