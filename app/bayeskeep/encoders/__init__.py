"""Sentence encoders, which turn a text into a vector. Their libraries load only when one is used."""

import os

# Otherwise ONNX Runtime makes an id for the machine as it is imported, and reports to its maker.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
