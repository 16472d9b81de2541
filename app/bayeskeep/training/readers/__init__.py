"""Examples from files as people have them, and predictions back into files."""

from bayeskeep.training.readers.labels import label_warnings
from bayeskeep.training.readers.opening import open_mail, open_source
from bayeskeep.training.readers.predictions import write_predictions
from bayeskeep.training.readers.source import Example, ReadOptions, Source

__all__ = [
    "Example",
    "ReadOptions",
    "Source",
    "label_warnings",
    "open_mail",
    "open_source",
    "write_predictions",
]
