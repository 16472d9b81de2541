"""The one door from a model's inputs to batches of features."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, chain
from operator import length_hint
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from bayeskeep import budget, limits
from bayeskeep.arrays.batch import WIDTH, Batch
from bayeskeep.errors import BadExample, TooLarge
from bayeskeep.features import mail, matrix
from bayeskeep.features.cell_reading import NEWEST
from bayeskeep.features.cell_values import natural_number
from bayeskeep.features.table import Columns, TableVectorizer
from bayeskeep.features.text import TextVectorizer
from bayeskeep.spec import Column, Spec, Vectorizer

CHUNK = 128  # examples at a time: few enough to stay in the cache, enough to spread the cost of a call
CHUNK_BULK = 1_000_000  # characters or numbers at a time, each of which takes some 60 bytes to read
_AHEAD_BYTES = 128 * limits.MiB

Inputs = Any  # a list of strings, messages, lists or objects; for numbers, also an array or a sparse matrix


def size_of(inputs: Inputs) -> int:
    return len(inputs) if isinstance(inputs, list | tuple) else int(inputs.shape[0])


def bulk(input: Any) -> int:
    """How many characters or numbers an input has."""
    if isinstance(input, dict):
        return sum(len(cell) if type(cell) is str else 1 for cell in input.values())
    return length_hint(input)


def read_ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    """As many batches as fit in a fixed amount of memory are read at once, and the rest on demand."""
    ready, size = [], 0
    for batch in batches:
        ready.append(batch)
        for bags in (batch.bags, *batch.apart.values()):
            size += bags.features.data.nbytes + 16 * len(bags.values)
        size += batch.vectors.values.nbytes if batch.vectors else 0
        if size > _AHEAD_BYTES:
            break
    return chain(ready, batches)


def width_of(columns: Columns) -> int | None:
    return next((int(name) for name, type_ in columns.items() if type_ == WIDTH), None)


class Reader:
    """Reads one kind of input for one spec. This base reads those that have no columns."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec

    def extended(self, inputs: Inputs, known: Columns) -> Columns:
        """The columns that a model will have once it has learned these inputs."""
        return known

    def as_taught(self, inputs: Inputs) -> Inputs:
        """What a lesson or an unlearning is about. Call it before the inputs are given ids, or kept."""
        return inputs

    def batches(self, inputs: Inputs, columns: Columns) -> Iterator[Batch]:
        size, start = size_of(inputs), 0
        while start < size:
            budget.check()
            chunk = inputs if size <= CHUNK and not start else inputs[start : start + CHUNK]
            if isinstance(chunk, list) and self._bulk(chunk, columns) > CHUNK_BULK:
                chunk = chunk[: bisect_right([*accumulate(map(bulk, chunk))], CHUNK_BULK) or 1]
            elif isinstance(chunk, np.ndarray) and chunk.size > CHUNK_BULK:
                chunk = chunk[: CHUNK_BULK // chunk[0].size or 1]
            try:
                yield self.read(chunk, columns)
            except BadExample as error:
                raise BadExample(start + error.index, error.fault) from None
            start += size_of(chunk)

    def _bulk(self, chunk: list[Any], columns: Columns) -> int:
        """The sum of `bulk`, or near enough, quickly."""
        if "text" in columns.values():
            return sum(map(bulk, chunk))
        return sum(map(length_hint, chunk))

    def read(self, inputs: Inputs, columns: Columns) -> Batch:
        raise NotImplementedError


# Models that read alike share one, so that their inputs can be read together.
_VECTORIZERS: WeakValueDictionary[Vectorizer, TextVectorizer] = WeakValueDictionary()


class TextReader(Reader):
    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        options = spec.vectorizer
        assert options is not None
        self.vectorizer = _VECTORIZERS.get(options) or _VECTORIZERS.setdefault(
            options, TextVectorizer(options)
        )

    def read(self, inputs: Inputs, columns: Columns) -> Batch:
        for index, text in enumerate(inputs):
            if not isinstance(text, str):
                raise BadExample(index, "this model reads text, so each input must be a string")
            if len(text) > limits.TEXT_CHARACTERS:
                raise BadExample(index, f"the text is over {limits.TEXT_CHARACTERS:,} characters long")
        return Batch(self.vectorizer(inputs))


class MailReader(Reader):
    def as_taught(self, inputs: Inputs) -> Inputs:
        """A forwarded message without its wrapper. An input is one example, so of several the first."""
        raw = [raw_message(message, index) for index, message in enumerate(inputs)]
        inner = (mail.originals(message)[0] for message in raw)
        return [given if new is old else new for given, old, new in zip(inputs, raw, inner, strict=True)]

    def read(self, inputs: Inputs, columns: Columns) -> Batch:
        assert self.spec.vectorizer is not None
        messages = [raw_message(message, index) for index, message in enumerate(inputs)]
        return Batch(mail.vectorize(messages, self.spec.vectorizer.version))


def raw_message(message: Any, index: int) -> bytes:
    if isinstance(message, bytes):
        return message
    if isinstance(message, str):
        return message.encode("utf-8", "replace")
    raise BadExample(index, 'this model reads mail: send the whole message as a string or as {"base64": "…"}')


class TableReader(Reader):
    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self.vectorizer = TableVectorizer(spec)

    def extended(self, inputs: Inputs, known: Columns) -> Columns:
        return self.vectorizer.extended(inputs, known)

    def as_taught(self, inputs: Inputs) -> Inputs:
        return self.vectorizer.unmistakable(inputs)

    def read(self, inputs: Inputs, columns: Columns) -> Batch:
        return self.vectorizer(inputs, columns)


class NumbersReader(TableReader):
    """Kinds that take only numbers read a matrix; the others, a table with columns "0", "1" and so on."""

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self._numeric = spec.traits.only_numbers
        self._written = Column(type="number", decimal=spec.decimal)

    def extended(self, inputs: Inputs, known: Columns) -> Columns:
        width = self._width(inputs, known)
        named = {name: type_ for name, type_ in known.items() if type_ != WIDTH}
        if not self._numeric:
            named = dict(super().extended(self._named(self._parsed(inputs), width), named))
        return {**named, str(width): WIDTH}

    def read(self, inputs: Inputs, columns: Columns) -> Batch:
        width, inputs = self._width(inputs, columns), self._parsed(inputs)
        if not self._numeric:
            batch = super().read(self._named(inputs, width), columns)
        elif hasattr(inputs, "tocoo") and self.spec.traits.counts_numbers:
            batch = matrix.from_sparse(inputs, self.spec)
        else:
            names, features = matrix.numbered(width)
            batch = matrix.from_matrix(matrix.as_matrix(_dense(inputs), names), names, features, self.spec)
        return batch._replace(present={**batch.present, (str(width), WIDTH): np.ones(batch.bags.size, bool)})

    def _width(self, inputs: Inputs, known: Columns) -> int:
        width = width_of(known)
        if isinstance(inputs, list | tuple):
            widths = [len(row) if isinstance(row, list | tuple) else 0 for row in inputs]
        else:
            widths = [inputs.shape[1]]
        for index, found in enumerate(widths):
            if not found:
                raise BadExample(index, "this model reads rows of numbers, such as [5.1, 3.5]")
            if found != (width := width or found):
                raise BadExample(index, f"the row has {found} values, but this model's rows have {width}")
        most = self.spec.traits.most_numbers
        if (width or 0) > most:
            raise TooLarge(f"rows of {width:,} values are too long: {self.spec.kind} takes {most:,}")
        return width or 0

    def as_taught(self, inputs: Inputs) -> Inputs:
        are_rows = isinstance(inputs, list | tuple) and all(isinstance(row, list) for row in inputs)
        return self._parsed(inputs) if self.spec.decimal and are_rows else inputs

    def _parsed(self, rows: Inputs) -> Inputs:
        """The rows, with each string that is a written number as that number."""
        if not isinstance(rows, list | tuple) or str not in {*map(type, chain.from_iterable(rows))}:
            return rows
        return [
            [natural_number(cell, index, str(place), self._written, NEWEST) for place, cell in enumerate(row)]
            for index, row in enumerate(rows)
        ]

    @staticmethod
    def _named(inputs: Inputs, width: int) -> list[dict[str, Any]]:
        rows = inputs if isinstance(inputs, list | tuple) else _dense(inputs).tolist()
        return [dict(zip(matrix.numbered(width)[0], row, strict=True)) for row in rows]


def _dense(inputs: Inputs) -> Any:
    return inputs.toarray() if hasattr(inputs, "toarray") else inputs


def reader_for(spec: Spec) -> Reader:
    return {"text": TextReader, "mail": MailReader, "table": TableReader, "numbers": NumbersReader}[
        spec.input
    ](spec)
