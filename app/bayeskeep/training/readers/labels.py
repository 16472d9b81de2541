"""Labels that are probably one label typed in two ways."""

from collections import defaultdict
from collections.abc import Iterable

from bayeskeep.training.readers.names import column_key, quoted
from bayeskeep.training.readers.source import Label


def label_warnings(labels: Iterable[Label]) -> list[str]:
    spellings = defaultdict(list)
    for label in dict.fromkeys(labels):
        if isinstance(label, str):
            spellings[column_key(label).replace(" ", "").rstrip(".")].append(label)
    return [
        f"the labels {quoted(sorted(group))} differ only in case, spaces or a full stop, and are "
        "separate classes: spell them alike if they mean the same"
        for group in spellings.values()
        if len(group) > 1
    ]
