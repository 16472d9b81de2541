"""A model's spec: everything that decides what is counted and how it is scored."""

import unicodedata
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    StrictBool,
    StrictInt,
    StrictStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from bayeskeep import limits
from bayeskeep.errors import Invalid
from bayeskeep.traits import DEFAULT_KINDS, TRAITS, Traits, kinds_for
from bayeskeep.traits import Input as Input
from bayeskeep.traits import Kind as Kind

Label = StrictStr | StrictInt | StrictBool
ColumnType = Literal["number", "category", "text"]
CellReading = Literal["exact", "trimmed/1", "natural/1"]

_NEWEST = {"standard": "standard/2", "mail": "mail/2"}  # of the vectorizers that have several versions


class Frozen(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def replace(self, **changes: Any) -> Self:
        """A validated copy with some fields changed."""
        return self.parse({**dict(self), **changes})

    @classmethod
    def parse(cls, value: Any) -> Self:
        try:
            return cls.model_validate(value)
        except ValidationError as error:
            raise Invalid(faults_in_words(error.errors())) from None


def _unless(usual: Any, description: str, **more: Any) -> Any:
    """A field that is written out only where it is not the usual, so that older specs stay as they were."""
    return Field(usual, description=description, exclude_if=lambda value: value == usual, **more)


def faults_in_words(faults: Any) -> str:
    """pydantic's list of faults as a sentence."""
    said: dict[str, str] = {}
    for fault in faults[:6]:
        path = "".join(f"[{part}]" if isinstance(part, int) else f".{part:.60}" for part in fault["loc"])
        message = "unknown field" if fault["type"] == "extra_forbidden" else fault["msg"]
        said[path.removeprefix(".")] = message.removeprefix("Value error, ")
    return "; ".join(f"{path}: {message}" if path else message for path, message in said.items())


_Idf = Annotated[float, Field(ge=1, le=1000)]


class TfIdf(Frozen):
    """How an imported scikit-learn pipeline weighs terms."""

    sublinear_tf: bool
    norm: Literal["l1", "l2"] | None
    new_idf: _Idf = Field(description="The inverse document frequency of a term that the pipeline lacked.")
    # Each frequency, and the terms that have it with commas between them. Descriptions leave it out.
    idf: SkipJsonSchema[tuple[tuple[_Idf, str], ...]] = Field(repr=False, max_length=limits.TFIDF_FREQUENCIES)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(len(terms.encode()) for _, terms in self.idf) > limits.TFIDF_BYTES:
            raise ValueError(f"the terms take over {limits.TFIDF_BYTES:,} bytes: fit it with max_features")
        return self


class Vectorizer(Frozen):
    """How text becomes features. Options that scikit-learn also has carry its names."""

    name: Literal["classic/1", "standard/1", "standard/2", "mail/1", "mail/2"] = "standard/1"
    ngram_range: tuple[Annotated[int, Field(ge=1, le=5)], Annotated[int, Field(ge=1, le=5)]] = (1, 2)
    binary: bool = Field(False, description="Count a feature once in each text.")
    stop_words: tuple[str, ...] = Field((), max_length=10_000, description='A list, or "english".')
    unit_length: bool = Field(False, description="Scale each text's values so that their squares sum to 1.")
    pair_weight: float = Field(1, ge=0.01, le=100, description="The value of a run of words; a word has 1.")
    fragments: bool = Field(
        False, description="Also count pieces of the first words, which helps short texts."
    )
    tfidf: TfIdf | None = Field(None, exclude_if=lambda tfidf: tfidf is None)

    @property
    def family(self) -> str:
        return self.name.partition("/")[0]

    @property
    def version(self) -> int:
        return int(self.name.partition("/")[2])

    @model_validator(mode="wrap")
    @classmethod
    def _expand(cls, value: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        if isinstance(value, str):
            value = {"name": value}
        if not (isinstance(value, dict) and isinstance(given := value.get("name"), str)):
            return validate(value)
        name = given if "/" in given else f"{given}/1"
        parsed = validate({"ngram_range": (1, 1 if name == "classic/1" else 2), **value, "name": name})
        if given in _NEWEST:  # the version was not named, so `versioned` may choose it
            parsed.model_fields_set.discard("name")
        return parsed

    @field_validator("stop_words", mode="before")
    @classmethod
    def _name_a_list(cls, value: Any) -> Any:
        if value == "english":  # the words are stored, so another scikit-learn cannot change the model
            from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

            return sorted(ENGLISH_STOP_WORDS)
        return () if value is None else value

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.ngram_range[0] > self.ngram_range[1]:
            raise ValueError("ngram_range must give the shortest first, as in [1, 2]")
        if self.tfidf and (self.fragments or self.pair_weight != 1):
            raise ValueError("tfidf weighs plain counts, so it goes with neither fragments nor pair_weight")
        return self


class Prior(Frozen):
    label: Label
    prior: float = Field(ge=0)


class Settings(Frozen):
    """How counts are scored. Those that scikit-learn has take its defaults."""

    alpha: float = Field(1.0, le=1e9, description="Additive smoothing, 1e-10 or more.")
    fit_prior: bool = True
    class_prior: tuple[Prior, ...] | None = Field(None, min_length=1, max_length=limits.CLASSES)
    binarize: float | None = Field(0.0, description="`bernoulli`: a value above this is present.")
    var_smoothing: float = Field(1e-9, ge=0, le=1e9)
    concentration: float = Field(
        0.75, ge=0, le=4, description="`weighted`: how much to favour telling features."
    )
    size_penalty: float = Field(
        2, ge=0, le=100, description="`weighted`: how much to discount large classes."
    )
    size_floor: float = Field(0.75, ge=0, le=100, description="`weighted`: keeps tiny classes from winning.")

    @field_validator("alpha")
    @classmethod
    def _smooths(cls, alpha: float) -> float:
        if alpha < 1e-10:
            raise ValueError(
                "must be at least 1e-10: with no smoothing, one unseen word rules out every class"
            )
        return alpha

    @field_validator("class_prior", mode="before")
    @classmethod
    def _labelled(cls, priors: Any) -> Any:
        if isinstance(priors, list) and any(isinstance(each, int | float) for each in priors):
            raise ValueError('give each prior its label, as in [{"label": "ham", "prior": 0.9}, …]')
        return priors

    @field_validator("class_prior")
    @classmethod
    def _distribution(cls, priors: tuple[Prior, ...] | None) -> tuple[Prior, ...] | None:
        if priors is None:
            return None
        if len({type(each.label) for each in priors}) > 1 or len({p.label for p in priors}) < len(priors):
            raise ValueError("labels must be distinct, and all strings, all integers or all booleans")
        if not any(each.prior for each in priors):
            raise ValueError("at least one prior must be above 0")
        return tuple(sorted(priors, key=lambda each: each.label))


def column_key(name: str) -> str:
    """A column answers to its name in any case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).lower().split())


class Column(Frozen):
    """A declared column. A type's name alone will do."""

    type: ColumnType
    edges: tuple[float, ...] | None = Field(
        None,
        max_length=1000,
        description="Count a number by its bin; a value at an edge is in the bin above.",
    )
    weight: float = Field(1.0, ge=0, le=100, description="Multiplies the column's evidence.")
    unit: str | None = _unless(None, 'Of a number: a cell in another is refused. Or "date".', max_length=20)
    day_first: bool | None = _unless(None, "Of dates: how to read one such as 03/04/2026.")
    pooled: bool = _unless(False, "`stacked`: count a text's words with those of other pooled columns.")

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, value: Any) -> Any:
        return {"type": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.edges is not None and (self.type != "number" or list(self.edges) != sorted(set(self.edges))):
            raise ValueError("edges must rise, and only a number column has them")
        if (self.unit and self.type != "number") or (self.pooled and self.type != "text"):
            raise ValueError("only a number column has a unit, and only a text column is pooled")
        return self


_Weight = Annotated[float, Field(ge=0, le=1e6)]
_Term = Annotated[float, Field(ge=-1e6, le=1e6)]


class TextWeights(Frozen):
    """The weight of each source in a text. The defaults are the middle of those fitted to several sets."""

    words: _Weight = 0.3
    lift: _Weight = 0.6
    keywords: _Weight = 0.8


class Residual(Frozen):
    """What one class adds to the shared weights."""

    label: Label
    bias: _Term
    lift: tuple[_Term, ...] = Field(description="A weight for the lift of each class that has a residual.")
    keywords: tuple[_Term, ...] = Field(description="The same for their keywords.")

    def only(self, places: list[int]) -> Self:
        return self.replace(lift=[self.lift[i] for i in places], keywords=[self.keywords[i] for i in places])


class Mix(Frozen):
    """How `stacked` mixes its sources. The weight of a category or a number is in its column."""

    prior: _Weight = Field(0.2, description="The weight of the prior, for an input with known words.")
    text: TextWeights = TextWeights()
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


class Encoder(Frozen):
    """A sentence encoder in the store."""

    name: str = Field(min_length=1, max_length=limits.NAME_CHARACTERS)
    checksum: str = Field(pattern="^[0-9a-f]{64}$")
    dimensions: int = Field(ge=1, le=limits.DIMENSIONS)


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


class Spec(Frozen):
    """A resolved spec. `resolve` makes one from what a user names."""

    kind: Kind
    input: Input
    vectorizer: Vectorizer | None
    settings: Settings
    columns: dict[str, Column] = Field(max_length=limits.COLUMNS)
    calibrated: bool = Field(description="Whether the kind was left to Bayeskeep, which then calibrates.")
    cells: CellReading = _unless("exact", "How a table's cells are read.")
    main_column: str | None = _unless(None, "The text column that a bare string is taken as.")
    mix: Mix | None = _unless(None, "Of `stacked`.")
    encoder: Encoder | None = _unless(None, "It reads the meaning of the text, beside its words.")
    meaning: Meaning | TagMeaning | None = _unless(None, "Of a model with an encoder.")
    tagging: Tagging | None = _unless(None, "Of `tagger`.")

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
        cells = self.cells == "natural/1", pooled, self.unread_columns
        return (
            self.input,
            family,
            self.vectorizer,
            threshold,
            edges,
            cells,
            self.encoder and self.encoder.checksum,
        )

    def upgraded(self) -> Self:
        """This spec, reading its inputs as a new model would. A named kind keeps its versions."""
        if not self.calibrated:
            return self
        newest = self.vectorizer and _NEWEST.get(self.vectorizer.family)
        vectorizer = self.vectorizer.replace(name=newest) if self.vectorizer and newest else self.vectorizer
        return self.replace(vectorizer=vectorizer, cells=_cell_reading(self.input, True, None))


def _cell_reading(input: Input, calibrated: bool, before: Spec | None) -> CellReading:
    """A model keeps its reading. A new table gets the newest, unless its kind was named."""
    if input != "table" or not calibrated:
        return "exact"
    return before.cells if before and before.input == "table" else "natural/1"


def _versioned(vectorizer: Vectorizer, calibrated: bool, before: Spec | None) -> Vectorizer:
    """A model keeps its version. A new one gets the newest, or the first if its kind was named."""
    if "name" in vectorizer.model_fields_set:
        return vectorizer
    name = _NEWEST[vectorizer.family] if calibrated else vectorizer.name
    if before and before.vectorizer and before.vectorizer.family == vectorizer.family:
        name = before.vectorizer.name
    return vectorizer.model_copy(update={"name": name})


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
    before: Spec | None = None,
) -> Spec:
    """A named kind is the textbook estimator. With none, the best general default is calibrated.

    `tuned` says that the kind is Bayeskeep's choice. `before` is the spec of a model that is being retrained.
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
    if vectorizer is not None:
        vectorizer = _versioned(Vectorizer.parse(vectorizer), calibrated, before)
    mix = Mix() if traits.mixes else None
    if mix and input == "text" and "alpha" in named.model_fields_set:
        mix = mix.replace(word_alpha=named.alpha)
    if "alpha" not in named.model_fields_set:
        named = named.replace(alpha=traits.alpha)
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
        "cells": _cell_reading(input, calibrated, before),
        "mix": mix,
        "tagging": Tagging() if traits.multilabel else None,
    })  # fmt: skip
