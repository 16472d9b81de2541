"""What a user asks of a training run."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from bayeskeep.spec import Kind, Spec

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
    counts_like: Spec | None = None  # make the same features as this, so that its lessons can be carried over
    spec: Spec | None = None  # use just this, and tune nothing
    test_size: float | None = None
    seed: int | None = None
    jobs: int = 1
    cluster: str | None = None
