"""Examples from files as people have them, and predictions back into files.

`opening` tells a file's format. A reader gives rows, and `grid` finds the table among them. `roles` says what
each column is for, `survey` reads all the rows once to decide on types and labels, and `rows` makes examples.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayeskeep.datasets.labels import joined_tags, label_warnings
    from bayeskeep.datasets.opening import open_mail, open_source
    from bayeskeep.datasets.predictions import wants_mark, write_predictions
    from bayeskeep.datasets.source import Example, ReadOptions, Source

__all__ = [
    "Example", "ReadOptions", "Source", "joined_tags", "label_warnings", "open_mail", "open_source",
    "wants_mark", "write_predictions",
]  # fmt: skip

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Import on first use: the command line's help and `unpacker` must start without NumPy."""
        for home in ("source", "labels", "opening", "predictions") if name in __all__ else ():
            if hasattr(module := import_module(f"{__name__}.{home}"), name):
                return getattr(module, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
