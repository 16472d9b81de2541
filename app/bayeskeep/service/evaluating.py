"""The live model and versions side by side."""

from collections.abc import Iterable, Sequence
from typing import Any

from bayeskeep.datasets import Example
from bayeskeep.model.labels import label_text
from bayeskeep.service.service import Target
from bayeskeep.training.evaluation import evaluate


def compare(targets: Sequence[Target], examples: Iterable[Example]) -> dict[str, Any]:
    """The first target's report, and in `results` those of all of them."""
    reports = evaluate([target.model for target in targets], examples)
    results = [
        {"version": target.version, "revision": target.model.revision, **report}
        for target, report in zip(targets, reports, strict=True)
    ]
    unknown = sorted(results[0]["per_class"].keys() - set(map(label_text, targets[0].model.counts.labels)))
    warnings = (
        [f"The model has no class {', '.join(map(repr, unknown[:5]))}, so those count as wrong."]
        if unknown
        else []
    )
    return {"model": targets[0].name, **results[0], "results": results, "warnings": warnings}
