"""Adding models up."""

from collections.abc import Sequence

from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.tally import Tally
from bayeskeep.errors import Conflict
from bayeskeep.features.inputs import width_of
from bayeskeep.model.examples import count_into
from bayeskeep.model.labels import check_labels
from bayeskeep.model.model import Metadata, Model


def add_part(counts: Counts, tally: Tally) -> None:
    """Add counts that were made apart, and so may disagree about their columns."""
    for name, type_ in tally.columns:
        if counts.columns.get(name, type_) != type_:
            raise Conflict(
                f"column {name!r} is {counts.columns[name]} in one part and {type_} in another: "
                "declare its type in the model's columns",
                "incompatible_spec",
            )
    widths = {width_of(counts.columns), width_of(dict(tally.columns.keys()))} - {None}
    if len(widths) > 1:
        raise Conflict(f"the parts have rows of different lengths: {widths}", "incompatible_spec")
    count_into(counts, tally)


def merged(models: Sequence[Model]) -> Model:
    """The model of all their examples. It takes the calibration of the one that has the most."""
    spec = models[0].spec
    for other in models[1:]:
        differing = [field for field, value in spec if getattr(other.spec, field) != value]
        if differing and not (differing == ["cells"] and spec.has_features_of(other.spec)):
            raise Conflict(
                f"only equal specs merge, and these differ in {', '.join(differing)}: "
                "train the others like the first",
                "incompatible_spec",
                options={"like": None},
            )
    if spec.traits.adaptive:
        raise Conflict(
            "mail filters learn by amounts that depend on order, so they do not merge: "
            "train one on all the mail",
            "incompatible_spec",
        )
    counts = Counts(spec)
    for model in models:
        add_part(counts, model.snapshot().tally)
    declared = [label for model in models for label in model.counts.declared]
    check_labels(declared, counts.labels)
    largest = max(models, key=lambda model: model.counts.total_examples)
    evicted = sum(model.evicted for model in models)
    return Model(
        spec,
        counts,
        Metadata(declared=tuple(sorted(set(declared))), calibration=largest.calibration, evicted=evicted),
    )
