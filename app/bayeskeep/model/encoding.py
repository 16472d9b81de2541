"""Giving batches their vectors, for a model with an encoder."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from bayeskeep.arrays.batch import Batch, Vectors
from bayeskeep.bayes.vectors import VectorTable
from bayeskeep.encoders.loading import runtime_of
from bayeskeep.features import cell_values
from bayeskeep.features.inputs import Reader, TableReader
from bayeskeep.features.table import Columns
from bayeskeep.model.identity import input_hashes


def texts_of(reader: Reader, inputs: Sequence[Any], columns: Columns) -> list[str]:
    """A row's texts are joined, in the order in which their columns were declared."""
    if not isinstance(reader, TableReader):
        return list(inputs)
    names = [
        name for name in {**reader.spec.columns, **dict(sorted(columns.items()))} if columns[name] == "text"
    ]
    return [
        "\n".join(
            cell_values.text_form(row[name], index, name)
            for name in names
            if not cell_values.is_missing(row.get(name))
        )
        for index, row in enumerate(reader.vectorizer.tidied(inputs, columns))
    ]


def vectors_of(reader: Reader, inputs: Sequence[Any], columns: Columns, *held: VectorTable | None) -> Vectors:
    """Of inputs that the reader has accepted. Those whose vectors are `held` are not encoded again."""
    encoder, contents = reader.spec.encoder, input_hashes(reader.spec, inputs)
    assert encoder is not None
    values = np.zeros((len(inputs), encoder.dimensions), np.int8)
    for table in filter(None, held):
        values = np.where(values.any(axis=1, keepdims=True), values, table.stored(contents))
    texts = texts_of(reader, inputs, columns)
    if wanted := [i for i in np.flatnonzero(~values.any(axis=1)).tolist() if texts[i].strip()]:
        distinct = {text: place for place, text in enumerate(dict.fromkeys(texts[i] for i in wanted))}
        values[wanted] = runtime_of(encoder)(list(distinct))[[distinct[texts[i]] for i in wanted]]
    return Vectors(values, np.array(contents, np.int64))


def questions(reader: Reader, inputs: Sequence[Any], columns: Columns) -> Iterator[Batch]:
    """Every one is encoded, or the time that an answer takes would tell whether its input is an example."""
    start = 0
    for batch in reader.batches(inputs, columns):
        yield batch._replace(vectors=vectors_of(reader, inputs[start : start + batch.bags.size], columns))
        start += batch.bags.size
