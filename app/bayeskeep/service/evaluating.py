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
    lacking = {
        f"Version {target.version}" if target.version else "The live model": unknown
        for target, report in zip(targets, reports, strict=True)
        if (unknown := report["per_class"].keys() - set(map(label_text, target.model.counts.labels)))
    }
    warnings = [
        f"{who} has no class {', '.join(map(repr, sorted(unknown)[:5]))}, so those count as wrong."
        for who, unknown in lacking.items()
    ]
    return {"model": targets[0].name, **results[0], "results": results, "warnings": warnings}
