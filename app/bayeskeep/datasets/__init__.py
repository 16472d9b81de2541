"""Examples from files as people have them, and predictions back into files."""

from bayeskeep.datasets.labels import joined_tags, label_warnings
from bayeskeep.datasets.opening import open_mail, open_source
from bayeskeep.datasets.predictions import wants_mark, write_predictions
from bayeskeep.datasets.source import Example, ReadOptions, Source

__all__ = [
    "Example",
    "ReadOptions",
    "Source",
    "joined_tags",
    "label_warnings",
    "open_mail",
    "open_source",
    "wants_mark",
    "write_predictions",
]
