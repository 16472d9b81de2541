"""What there is to say about a live model."""

from typing import Any

from bayeskeep.arrays.batch import WIDTH
from bayeskeep.errors import Conflict
from bayeskeep.features.encoding.loading import require_extra
from bayeskeep.features.inputs import width_of
from bayeskeep.model import verdicts
from bayeskeep.model.holdings import is_kept
from bayeskeep.service.reading.live import Live
from bayeskeep.spec import Spec

_FEWEST_TO_RETUNE = 200  # examples: below this, tuning gains less than its own noise


def _lacking(spec: Spec) -> list[str]:
    try:
        if spec.encoder:
            require_extra("This model's encoder")
    except Conflict as error:
        return [str(error)]
    return []


def describe(live: Live) -> dict[str, Any]:
    model, head = live.model, live.head
    with model.lock:
        counts, info, kept = model.counts, model.info, model.holdings.count(is_kept)
        examples = counts.total_examples
        outgrown = (
            model.spec.calibrated
            and not model.spec.traits.adaptive
            and kept == examples >= max(2 * model.tuned_on, _FEWEST_TO_RETUNE)
        )
        advice = (
            f"This model has outgrown its tuning: it was tuned on {model.tuned_on:,} examples and now has "
            f"{examples:,}. Rebuild it to tune it again."
        )
        chosen = live.policy.verdicts
        expected = verdicts.expectation(model.spec, chosen, model.ham_scores)
        return {
            "name": head.name,
            **model.spec.model_dump(exclude={"columns": True, "vectorizer": {"tfidf": {"idf"}}}),
            "columns": {
                name: model.spec.columns[name].model_dump() if name in model.spec.columns else {"type": type_}
                for name, type_ in counts.columns.items()
                if type_ != WIDTH
            },
            "multilabel": model.spec.traits.multilabel,
            "width": width_of(counts.columns),
            "headings": model.headings and model.headings.model_dump(),
            "classes": info.classes,
            "class_examples": info.examples,
            "examples": examples,
            "kept_examples": kept,
            "waiting_examples": head.waiting,
            "tuned_on": model.tuned_on,
            "outgrown": outgrown,
            "features": counts.cells.features,
            "evicted_features": model.evicted,
            "bytes": counts.cells.stored_bytes + (counts.vectors.rows.values.nbytes if counts.vectors else 0),
            "revision": model.revision,
            "lessons": head.lessons,
            "activated_revision": head.activated,
            "live_version": head.frozen_as or None,
            "based_on_version": head.based_on or None,
            "versions": list(live.versions),
            "aliases": live.aliases,
            **live.policy.model_dump(),
            "verdicts": verdicts.thresholds_for(model.spec, chosen, model.ham_scores).model_dump(),
            "threshold": expected.model_dump() if info.gives_verdicts else None,
            "calibration": model.calibration and model.calibration.model_dump(),
            "quality": model.quality.report(),
            "warnings": [
                *info.warnings,
                *_lacking(model.spec),
                *[advice] * outgrown,
                *verdicts.why_over(chosen, expected),
            ],
        }
