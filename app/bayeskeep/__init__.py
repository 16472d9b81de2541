"""Naive Bayes that learns while it serves, can unlearn, and never loses a lesson."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bayeskeep.errors import (
    BayeskeepError,
    Conflict,
    Forbidden,
    Invalid,
    NotFound,
    TooLarge,
    Unauthorized,
    Unavailable,
)

if TYPE_CHECKING:
    from bayeskeep.client import AsyncClient, Client
    from bayeskeep.estimator import NaiveBayes

__all__ = [
    "AsyncClient",
    "BayeskeepError",
    "Client",
    "Conflict",
    "Forbidden",
    "Invalid",
    "NaiveBayes",
    "NotFound",
    "TooLarge",
    "Unauthorized",
    "Unavailable",
]

# Imported on first use: the numeric stack takes seconds to load, and a client has no need of it.
_HOMES = {"AsyncClient": "client", "Client": "client", "NaiveBayes": "estimator"}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'bayeskeep' has no attribute {name!r}")
        return getattr(import_module(f"bayeskeep.{_HOMES[name]}"), name)
