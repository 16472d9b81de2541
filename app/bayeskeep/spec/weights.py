"""The parts of a spec that weigh sources of evidence. Training fits them."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from bayeskeep import limits
from bayeskeep.spec.base import Frozen, Label

_Weight = Annotated[float, Field(ge=0, le=1e6)]
_Term = Annotated[float, Field(ge=-1e6, le=1e6)]


class TextWeights(Frozen):
    """The weight of each source in a text."""

    words: _Weight
    lift: _Weight
    keywords: _Weight


class Residual(Frozen):
    """What one class adds to the shared weights."""

    label: Label
    bias: _Term
    lift: tuple[_Term, ...] = Field(description="A weight for the lift of each class that has a residual.")
    keywords: tuple[_Term, ...] = Field(description="The same for their keywords.")

    def only(self, places: list[int]) -> Self:
        return self.replace(lift=[self.lift[i] for i in places], keywords=[self.keywords[i] for i in places])


class Mix(Frozen):
    """How `stacked` mixes its sources. The weight of a category or a number is in its column.

    Where a weight is null, a general one is used, which follows how lopsided the classes are.
    """

    prior: _Weight | None = Field(None, description="The weight of the prior, for an input with known words.")
    text: TextWeights | None = None
    columns: dict[str, TextWeights] = Field({}, max_length=limits.COLUMNS, description="In place of `text`.")
    word_alpha: float = Field(0.015, ge=1e-10, le=1e9, description="Additive smoothing for `words`.")
    lift_smoothing: float = Field(0.2, gt=0, le=1e9)
    residuals: tuple[Residual, ...] = Field((), max_length=limits.RESIDUAL_CLASSES)

    @model_validator(mode="after")
    def _check(self) -> Self:
        size = len({each.label for each in self.residuals})
        if size < len(self.residuals) or any(
            {len(e.lift), len(e.keywords)} != {size} for e in self.residuals
        ):
            raise ValueError("residuals must have distinct labels, and weights for each of them")
        return self

    def without_class(self, label: Label) -> Self:
        kept = [place for place, each in enumerate(self.residuals) if each.label != label]
        return self.replace(residuals=[self.residuals[place].only(kept) for place in kept])

    def with_class_renamed(self, old: Label, new: Label) -> Self:
        if old != new and any(each.label == new for each in self.residuals):
            return self.without_class(old)
        return self.replace(residuals=[e.replace(label=new) if e.label == old else e for e in self.residuals])


class Meaning(Frozen):
    """How an encoder's sources are mixed with the score of the model's kind."""

    # The defaults are the middle of those fitted to splits of four training sets, small and large.
    words: _Weight = 0.65
    neighbours: _Weight = 0.2
    centres: _Weight = 0.04
    angles: _Weight = 0.0
    prior: _Weight = 0.2


class TagMeaning(Frozen):
    """The same for a model with tags, whose scores are log odds."""

    # The defaults are fitted to splits of the training files of news and comments, small and large.
    words: _Weight = 0.5
    neighbours: _Weight = 0.95
    centres: _Weight = 0.04
    angles: _Weight = 7.9
    prior: _Weight = 0.6
    bias: _Term = 0.5


_TagWeights = Annotated[tuple[_Term, ...], Field(min_length=8, max_length=8)]


class TagResidual(Frozen):
    label: Label
    weights: _TagWeights


class Tagging(Frozen):
    """How `tagger` weighs a tag's terms. The defaults are the middle of those fitted to news and comments."""

    weights: _TagWeights = (0.0, 1.3, 1.2, 0.75, 0.4, 0.9, 0.1, -1.9)
    smoothing: float = Field(0.7, gt=0, le=1e9)
    threshold: float = Field(0.3, gt=0, lt=1, description="The probability from which a tag is predicted.")
    residuals: tuple[TagResidual, ...] = Field((), max_length=limits.CLASSES)

    @property
    def by_label(self) -> dict[Label, tuple[float, ...]]:
        return {each.label: each.weights for each in self.residuals}

    def with_class(self, old: Label, new: Label | None) -> Self:
        """A tag is renamed; or, with None or a tag that has residuals already, its own go."""
        own = self.by_label
        if (weights := own.pop(old, None)) and new is not None:
            own.setdefault(new, weights)
        return self.replace(residuals=[{"label": label, "weights": each} for label, each in own.items()])
