"""What sets each kind apart, besides its formula. Other layers ask a kind's traits, never its name.

The formulas are in `bayes/kinds`. This module loads no library, so the command line's help can use it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from bayeskeep import limits

Kind = Literal[
    "multinomial", "complement", "bernoulli", "gaussian", "categorical", "mixed", "aode", "weighted",
    "stacked", "tagger", "filter",
]  # fmt: skip
Input = Literal["text", "mail", "numbers", "table"]


@dataclass(frozen=True)
class Traits:
    inputs: tuple[Input, ...]
    # "bins" is a number with edges. A column that is not declared has the first, unless text is among them.
    column_types: tuple[str, ...] = ("number",)
    alpha: float = 1.0
    vectorizer: Mapping[str, Any] = field(default_factory=dict)  # its defaults, where they are not the usual
    calibration: Mapping[str, float] = field(default_factory=dict)  # of text, until it has scores to fit
    plain_counts: bool = False  # an example adds its features' values; such kinds can score one table
    counts_numbers: bool = False  # a number in a row is a count, and one that is not given is 0
    binarizes: bool = False  # a feature is present or absent
    by_column: bool = False  # totals are kept for each column
    pairs_columns: bool = False  # a row adds a count for each pair of its values
    takes_encoder: bool = False  # its scores can be mixed with an encoder's sources
    mixes: bool = False  # its spec has a `mix`, and a column with no weight is not read
    adaptive: bool = False  # what an example adds depends on what the model has learned before it
    scores_spam_odds: bool = False  # its scores need no correction before they give a verdict
    uses_prior: bool = True
    multilabel: bool = False  # an example has any number of tags, and the spec has a `tagging`

    @property
    def sums_values(self) -> bool:
        """Whether `Tally.moments` are sums of a column's values. Otherwise they weigh its gaps."""
        return not self.binarizes

    @property
    def takes_any_column(self) -> bool:
        return "text" in self.column_types

    @property
    def only_numbers(self) -> bool:
        return self.column_types == ("number",)

    @property
    def only_categories(self) -> bool:
        return "number" not in self.column_types

    @property
    def refuses_negatives(self) -> bool:
        return self.counts_numbers and not self.binarizes

    @property
    def most_columns(self) -> int:
        """Of a table."""
        return limits.PAIRED_COLUMNS if self.pairs_columns else limits.COLUMNS

    @property
    def most_numbers(self) -> int:
        """In one row of numbers."""
        return limits.WIDTH if self.counts_numbers else limits.SUMMED_WIDTH


_ANY: tuple[Input, ...] = ("text", "mail", "numbers", "table")
_ROWS: tuple[Input, ...] = ("numbers", "table")
_SCALED_WORDS = {"binary": True, "unit_length": True, "pair_weight": 0.75, "fragments": True}
_WORD_CALIBRATION = {"scale": 1.6, "length_power": 0.14, "gap_power": 0.65}

TRAITS: Mapping[Kind, Traits] = {
    "multinomial": Traits(_ANY, takes_encoder=True, plain_counts=True, counts_numbers=True),
    "complement": Traits(_ANY, takes_encoder=True, plain_counts=True, counts_numbers=True, uses_prior=False),
    "bernoulli": Traits(_ANY, counts_numbers=True, binarizes=True),
    "gaussian": Traits(_ROWS),
    "categorical": Traits(_ROWS, ("category", "bins"), by_column=True),
    "mixed": Traits(_ROWS, ("number", "bins", "category", "text"), takes_encoder=True, by_column=True),
    "aode": Traits(_ROWS, ("category", "bins"), by_column=True, pairs_columns=True),
    # The best all-round settings in leave-one-out trials on news posts, headlines, queries and SMS.
    "weighted": Traits(
        ("text",),
        alpha=0.015,
        takes_encoder=True,
        vectorizer=_SCALED_WORDS,
        calibration=_WORD_CALIBRATION,
        plain_counts=True,
    ),
    "stacked": Traits(
        ("text", "table"),
        ("number", "bins", "category", "text"),
        vectorizer=_SCALED_WORDS,
        calibration=_WORD_CALIBRATION,
        plain_counts=True,
        by_column=True,
        takes_encoder=True,
        mixes=True,
    ),
    "tagger": Traits(
        ("text", "table"),
        ("number", "bins", "category", "text"),
        vectorizer=_SCALED_WORDS,
        by_column=True,
        takes_encoder=True,
        multilabel=True,
    ),
    "filter": Traits(("mail",), alpha=10.0, adaptive=True, scores_spam_odds=True, uses_prior=False),
}
DEFAULT_KINDS: Mapping[Input, Kind] = {
    "text": "stacked",
    "mail": "filter",
    "numbers": "gaussian",
    "table": "stacked",
}


def kinds_for(input: Input) -> list[Kind]:
    """The general default comes first."""
    kinds = [kind for kind, traits in TRAITS.items() if input in traits.inputs]
    return sorted(kinds, key=lambda kind: kind != DEFAULT_KINDS[input])
