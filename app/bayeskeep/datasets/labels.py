"""Labels and categories that are probably one thing typed in two ways."""

from collections import defaultdict
from collections.abc import Iterable

from bayeskeep.datasets.names import quoted
from bayeskeep.datasets.source import Label
from bayeskeep.spec import column_key


def label_warnings(labels: Iterable[Label]) -> list[str]:
    return [f"the labels {advice}" for advice in near_duplicates(labels)]


def near_duplicates(values: Iterable[Label]) -> list[str]:
    spellings = defaultdict(list)
    for value in dict.fromkeys(values):
        if isinstance(value, str):
            spellings[column_key(value).replace(" ", "").rstrip(".")].append(value)
    return [
        f"{quoted(sorted(group))} differ only in case, spaces or a full stop, and are counted apart: "
        "spell them alike if they mean the same"
        for group in spellings.values()
        if len(group) > 1
    ]
