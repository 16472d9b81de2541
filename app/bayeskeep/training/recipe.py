"""What a user asks of a training run."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, Self

from pydantic_core import to_jsonable_python

from bayeskeep.spec import Encoder, Input, Kind, Spec, resolve

# Given a stage's name and size, it gives the function that is told of each step.
Meter = Callable[[str, int], AbstractContextManager[Callable[[int], object] | None]]


def unmetered(stage: str, size: int) -> AbstractContextManager[None]:
    return nullcontext()


@dataclass(frozen=True)
class Recipe:
    """With no `kind`, whatever else is left out is tuned."""

    kind: Kind | None = None
    vectorizer: Mapping[str, Any] | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    columns: Mapping[str, Any] = field(default_factory=dict)  # declared types or edges
    features_from: Spec | None = None  # make the same features, so that its lessons can be carried over
    spec: Spec | None = None  # use just this, and tune nothing
    encoder: Encoder | None = None
    test_size: float | None = None
    refit: bool = False  # after the report, learn the rows that were held out too
    seed: int | None = None
    jobs: int = 1
    cluster: str | None = None
    multilabel: bool = False

    @property
    def sharded(self) -> bool:
        return self.jobs > 1 or self.cluster is not None

    @property
    def named(self) -> dict[str, Any] | None:
        """The part of the spec that the user chose, as plain data. Rebuilding tunes only the rest."""
        if self.spec:
            return None
        parts = {"vectorizer": self.vectorizer, "settings": self.settings, "columns": self.columns}
        return {
            "kind": self.kind,
            **{name: to_jsonable_python(dict(part or {})) for name, part in parts.items()},
        }

    def resolved(self, input: Input, kind: Kind | None, columns: Mapping[str, Any]) -> Spec:
        """The spec before any tuning."""
        vectorizer = (
            self.features_from.vectorizer if self.features_from else dict(self.vectorizer or {}) or None
        )
        tuned = self.kind is None
        return resolve(
            input,
            kind,
            vectorizer,
            dict(self.settings),
            dict(columns),
            tuned=tuned,
            multilabel=self.multilabel,
        )

    @classmethod
    def from_flags(cls, flags: Mapping[str, Any], **more: Any) -> Self:
        """From the flags of `bayeskeep train`, by name. One that is None or empty was not given."""

        def given(*names: str) -> dict[str, Any]:
            return {name: flags[name] for name in names if flags.get(name) not in (None, [], ())}

        vectorizer = given("vectorizer", "ngram_range", "binary", "stop_words")
        if "vectorizer" in vectorizer:
            vectorizer["name"] = vectorizer.pop("vectorizer")
        if vectorizer.get("stop_words", "english") != "english":
            vectorizer["stop_words"] = [word.strip() for word in vectorizer["stop_words"].split(",")]
        return cls(
            vectorizer=vectorizer or None,
            settings=given("alpha", "fit_prior", "binarize", "var_smoothing"),
            **given("kind", "test_size", "refit", "seed", "jobs", "cluster"),
            **more,
        )
