"""A model's spec: everything that decides what is counted and how it is scored."""

from bayeskeep.spec.base import Frozen, Label, faults_in_words
from bayeskeep.spec.parts import (
    CellReading,
    Column,
    ColumnType,
    Encoder,
    Prior,
    Settings,
    TfIdf,
    Vectorizer,
    column_key,
)
from bayeskeep.spec.weights import Meaning, Mix, Residual, Tagging, TagMeaning, TagResidual, TextWeights
from bayeskeep.spec.whole import Spec, resolve
from bayeskeep.traits import Input, Kind

__all__ = [
    "CellReading",
    "Column",
    "ColumnType",
    "Encoder",
    "Frozen",
    "Input",
    "Kind",
    "Label",
    "Meaning",
    "Mix",
    "Prior",
    "Residual",
    "Settings",
    "Spec",
    "TagMeaning",
    "TagResidual",
    "Tagging",
    "TextWeights",
    "TfIdf",
    "Vectorizer",
    "column_key",
    "faults_in_words",
    "resolve",
]
