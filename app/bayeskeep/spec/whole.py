"""A whole spec, and how one is resolved from what a user names."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from bayeskeep import limits
from bayeskeep.errors import Invalid
from bayeskeep.spec.base import Frozen, Label, unless
from bayeskeep.spec.parts import CellReading, Column, Encoder, Settings, Vectorizer
from bayeskeep.spec.weights import Meaning, Mix, Tagging, TagMeaning
from bayeskeep.traits import DEFAULT_KINDS, TRAITS, Input, Kind, Traits, kinds_for


class Spec(Frozen):
    """A resolved spec. `resolve` makes one from what a user names."""

    kind: Kind
    input: Input
    vectorizer: Vectorizer | None
    settings: Settings
    columns: dict[str, Column] = Field(max_length=limits.COLUMNS)
    calibrated: bool = Field(description="Whether the kind was left to Bayeskeep, which then calibrates.")
    cells: CellReading = unless("exact", "How a table's cells are read.")
    main_column: str | None = unless(None, "The text column that a bare string is taken as.")
    decimal: Literal[","] | None = unless(None, "Of rows of numbers: the mark by which a string is read.")
    mix: Mix | None = unless(None, "Of `stacked`.")
    encoder: Encoder | None = unless(None, "It reads the meaning of the text, beside its words.")
    meaning: Meaning | TagMeaning | None = unless(None, "Of a model with an encoder.")
    tagging: Tagging | None = unless(None, "Of `tagger`.")
    bounded_numbers: bool = unless(False, "Whether the evidence of one number has a limit.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.input not in self.traits.inputs:
            raise ValueError(f"{self.kind} cannot read {self.input}: use {', '.join(kinds_for(self.input))}")
        if (self.vectorizer is not None) != _reads_text(self.input, self.kind):
            raise ValueError("a vectorizer belongs to text, mail and mixed models, and only to them")
        if self.vectorizer and (self.vectorizer.family == "mail") != (self.input == "mail"):
            raise ValueError("the mail input and the mail vectorizer only go with each other")
        if (
            self.vectorizer
            and self.input == "mail"
            and self.vectorizer != Vectorizer.parse(self.vectorizer.name)
        ):
            raise ValueError("the mail vectorizer has no options")
        if self.columns and self.input in ("text", "mail"):
            raise ValueError(f"{self.input} has no columns: leave them out, or use the table input")
        if (self.mix is not None) != self.traits.mixes:
            raise ValueError("a mix belongs to stacked models, and only to them")
        if not isinstance(self.meaning, self._meaning_type if self.encoder else type(None)):
            raise ValueError("the weights of meaning belong to models with an encoder, and only to them")
        if self.encoder and not self.calibrated:
            raise ValueError("a named kind is the textbook estimator, which has no encoder: leave one out")
        if self.encoder and not (self.input == "text" or (self.input == "table" and self.vectorizer)):
            raise ValueError("an encoder reads text, or a table's text columns, and this model has neither")
        if self.encoder and not self.traits.takes_encoder:
            raise ValueError(f"a {self.kind} model cannot have an encoder: leave the encoder out")
        if (self.tagging is not None) != self.traits.multilabel or (
            self.tagging and self.settings.class_prior
        ):
            raise ValueError("a tagging belongs to models with tags, and a class_prior to the others")
        if self.main_column is not None and self.main_column not in self.columns:
            raise ValueError("main_column must be one of the declared columns")
        for name, column in self.columns.items():
            if ("bins" if column.edges is not None else column.type) not in self.traits.column_types:
                takes = " or ".join(self.traits.column_types).replace("bins", "number with edges")
                raise ValueError(f"column {name!r}: {self.kind} takes only {takes}; mixed takes any")
        return self

    @property
    def traits(self) -> Traits:
        return TRAITS[self.kind]

    @property
    def by_column(self) -> bool:
        return self.traits.by_column and self.input != "text"

    @property
    def natural_version(self) -> int:
        """Of the rules by which it reads amounts, dates and categories. 0 if it has none."""
        return int(self.cells.removeprefix("natural/")) if self.cells.startswith("natural/") else 0

    @property
    def unread_columns(self) -> set[str]:
        return {name for name, column in self.columns.items() if self.traits.mixes and not column.weight}

    @property
    def _meaning_type(self) -> type[Meaning | TagMeaning]:
        return TagMeaning if self.traits.multilabel else Meaning

    def with_encoder(self, encoder: Encoder | None) -> Self:
        return self.replace(encoder=encoder, meaning=encoder and self._meaning_type())

    def with_class_renamed(self, old: Label, new: Label) -> Self:
        """If `new` is a class already, it gains the prior of `old` and keeps its own residual."""
        if self.tagging:
            return self.replace(tagging=self.tagging.with_class(old, new))
        priors: dict[Label, float] = {}
        for each in self.settings.class_prior or ():
            label = new if each.label == old else each.label
            priors[label] = priors.get(label, 0) + each.prior
        return self._with_classes(priors, self.mix and self.mix.with_class_renamed(old, new))

    def without_class(self, label: Label) -> Self:
        if self.tagging:
            return self.replace(tagging=self.tagging.with_class(label, None))
        priors = {each.label: each.prior for each in self.settings.class_prior or () if each.label != label}
        return self._with_classes(priors, self.mix and self.mix.without_class(label))

    def _with_classes(self, priors: dict[Label, float], mix: Mix | None) -> Self:
        listed = [{"label": label, "prior": prior} for label, prior in priors.items()]
        return self.replace(settings=self.settings.replace(class_prior=listed or None), mix=mix)

    def has_features_of(self, other: "Spec") -> bool:
        """Whether an example adds the same counts under both, however they go on to score them."""
        return self._counting() == other._counting()

    def _counting(self) -> tuple[Any, ...]:
        family = "counts" if self.traits.plain_counts and not self.by_column else self.kind
        threshold = self.settings.binarize if self.traits.binarizes else None
        edges = {name: column.edges for name, column in self.columns.items() if column.edges is not None}
        pooled = {name for name, column in self.columns.items() if column.pooled}
        cells = self.natural_version, pooled, self.unread_columns
        return (
            self.input,
            family,
            self.vectorizer,
            threshold,
            edges,
            cells,
            self.encoder and self.encoder.checksum,
        )


def _reads_text(input: Input, kind: Kind) -> bool:
    return input in ("text", "mail") or TRAITS[kind].takes_any_column


def resolve(
    input: Input,
    kind: Kind | None = None,
    vectorizer: Vectorizer | dict[str, Any] | str | None = None,
    settings: Settings | dict[str, Any] | None = None,
    columns: dict[str, Any] | None = None,
    *,
    tuned: bool = False,
    multilabel: bool = False,
) -> Spec:
    """A named kind is the textbook estimator. With none, the best general default is calibrated.

    `tuned` says that the kind is Bayeskeep's choice. A new spec has the newest way of reading.
    """
    if input not in DEFAULT_KINDS:
        raise Invalid(f"input must be one of {', '.join(DEFAULT_KINDS)}, not {input!r}")
    chosen = kind or ("tagger" if multilabel else DEFAULT_KINDS[input])
    if not isinstance(chosen, str) or chosen not in TRAITS:
        raise Invalid(f"kind must be one of {', '.join(TRAITS)}, not {kind!r}")
    traits = TRAITS[chosen]
    if multilabel and not (traits.multilabel and input in traits.inputs):
        raise Invalid("tags are for text and tables, and only `tagger` learns them: leave the kind out")
    named = Settings.parse(settings or {})
    if vectorizer is None and _reads_text(input, chosen):
        vectorizer = "mail" if input == "mail" else "standard"
    calibrated = kind is None or tuned or traits.multilabel
    mix = Mix() if traits.mixes else None
    if "alpha" not in named.model_fields_set:
        named = named.replace(alpha=mix.word_alpha if mix and input == "text" else traits.alpha)
    if mix and input == "text":  # it has no categories for `alpha` to smooth
        mix = mix.replace(word_alpha=named.alpha)
    if traits.vectorizer and vectorizer is not None:
        given = Vectorizer.parse(vectorizer)
        vectorizer = given.replace(**{**traits.vectorizer, **given.model_dump(exclude_unset=True)})
    return Spec.parse({
        "kind": chosen,
        "input": input,
        "vectorizer": vectorizer,
        "settings": named,
        "columns": columns or {},
        "calibrated": calibrated,
        "cells": "natural/2" if input == "table" and calibrated else "exact",
        "mix": mix,
        "bounded_numbers": calibrated and input in ("table", "numbers") and not traits.multilabel,
        "tagging": Tagging() if traits.multilabel else None,
    })  # fmt: skip
