"""The parts of a spec that say what is counted: the vectorizer, the settings, the columns and the encoder."""

import unicodedata
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from bayeskeep import limits
from bayeskeep.spec.base import Frozen, Label, unless

ColumnType = Literal["number", "category", "text"]
CellReading = Literal["exact", "trimmed/1", "natural/1", "natural/2"]

_NEWEST = {"classic": "classic/1", "standard": "standard/2", "mail": "mail/2"}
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

    name: Literal["classic/1", "standard/1", "standard/2", "mail/1", "mail/2"] = "standard/2"
    ngram_range: tuple[Annotated[int, Field(ge=1, le=5)], Annotated[int, Field(ge=1, le=5)]] = (1, 2)
    binary: bool = Field(False, description="Count a feature once in each text.")
    stop_words: tuple[str, ...] = Field((), max_length=10_000, description='A list, or "english".')
    unit_length: bool = Field(False, description="Scale each text's values so that their squares sum to 1.")
    pair_weight: float = Field(1, ge=0.01, le=100, description="The value of a run of words; a word has 1.")
    fragments: bool = Field(
        False, description="Also count pieces of the first words, which helps short texts."
    )
    opening_weight: float = unless(1.0, "Multiplies the value of the first words.", ge=0.01, le=100)
    tfidf: TfIdf | None = Field(None, exclude_if=lambda tfidf: tfidf is None)

    @property
    def family(self) -> str:
        return self.name.partition("/")[0]

    @property
    def version(self) -> int:
        return int(self.name.partition("/")[2])

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, value: Any) -> Any:
        """A name with no version stands for the newest."""
        if isinstance(value, str):
            value = {"name": value}
        if not (isinstance(value, dict) and isinstance(given := value.get("name"), str)):
            return value
        name = _NEWEST.get(given, given)
        return {"ngram_range": (1, 1 if name == "classic/1" else 2), **value, "name": name}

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
        if self.tfidf and (self.fragments or self.pair_weight != 1 or self.opening_weight != 1):
            raise ValueError("tfidf weighs plain counts, so it goes with neither fragments nor other weights")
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
        0.75, ge=0, le=4, description="For words: how much to favour telling features."
    )
    size_penalty: float = Field(2, ge=0, le=100, description="For words: how much to discount large classes.")
    size_floor: float = Field(0.75, ge=0, le=100, description="For words: keeps tiny classes from winning.")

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
    """A declared column. A type's name alone will do, or `date`."""

    type: ColumnType
    edges: tuple[float, ...] | None = Field(
        None,
        max_length=1000,
        description="Count a number by its bin; a value at an edge is in the bin above.",
    )
    weight: float = Field(1.0, ge=0, le=100, description="Multiplies the column's evidence.")
    unit: str | None = unless(None, 'Of a number: a cell in another is refused. Or "date".', max_length=20)
    day_first: bool | None = unless(None, "Of dates: how to read one such as 03/04/2026.")
    decimal: Literal[".", ","] | None = unless(None, "Of a number: the mark by which to read 2.500.")
    missing: tuple[Annotated[str, Field(max_length=40)], ...] = unless(
        (), "Of a number: words that stand for no value, in lower case.", max_length=20
    )
    pooled: bool = unless(False, "`stacked`: count a text's words with those of other pooled columns.")

    @property
    def is_written(self) -> bool:
        """Whether its numbers are written in some way of their own."""
        return bool(self.unit or self.decimal or self.missing) or self.day_first is not None

    @property
    def as_read(self) -> Self:
        """What says how its cells are read, without what tuning chose."""
        return self.replace(edges=None, weight=1.0, pooled=False)

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, value: Any) -> Any:
        if value == "date":
            return {"type": "number", "unit": "date"}
        return {"type": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.edges is not None and (self.type != "number" or list(self.edges) != sorted(set(self.edges))):
            raise ValueError("edges must rise, and only a number column has them")
        if (self.unit and self.type != "number") or (self.pooled and self.type != "text"):
            raise ValueError("only a number column has a unit, and only a text column is pooled")
        return self


class Encoder(Frozen):
    """A sentence encoder in the store."""

    name: str = Field(min_length=1, max_length=limits.NAME_CHARACTERS)
    checksum: str = Field(pattern="^[0-9a-f]{64}$")
    dimensions: int = Field(ge=1, le=limits.DIMENSIONS)
