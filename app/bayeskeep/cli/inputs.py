"""Inputs, labels and ids as commands take them: from arguments, standard input or files."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bayeskeep.cli import terminal
from bayeskeep.errors import BayeskeepError, Invalid

if TYPE_CHECKING:
    from bayeskeep.answers import Label
    from bayeskeep.client import Client
    from bayeskeep.datasets import Example, Source


def read(
    client: "Client",
    name: str,
    texts: tuple[str, ...],
    paths: tuple[Path, ...],
    reading: Mapping[str, Any],
    version: str | None = None,
    labelled: bool = False,
) -> tuple[Iterator["Example"], "Source | None"]:
    """The inputs as the model reads them, with their source if they are from data files."""
    from bayeskeep.datasets import ReadOptions, open_source

    if texts and paths:
        raise click.UsageError("give texts or --file, not both")
    known = client.read_options(name, version)
    if known["input"] != "mail" and texts and all(map(_is_data_file, texts)):
        paths = tuple(map(Path, texts))
    if not paths:
        return _typed(known["input"], "main_column" in known, texts, reading.get("encoding")), None
    source = open_source(paths, ReadOptions(**{**reading, **known}, labelled=labelled))
    for note in source.notes:
        click.echo(terminal.printable(note), err=True)
    return source.examples(), source


def label_for(client: "Client", name: str, label: str) -> "Label":
    """As the type of the model's classes."""
    from bayeskeep.model.labels import convert

    return convert(label, client.model(name)["classes"])


def taught_label(model: Mapping[str, Any], given: tuple[str, ...]) -> Any:
    """From `--label`, which is repeated for a model with tags."""
    from bayeskeep.model.labels import convert

    if model.get("multilabel"):
        return [convert(label, model["classes"]) for label in given if label]
    if len(given) > 1:
        raise click.UsageError(f"{model['name']} learns one label for each example, so give --label once")
    return convert(given[0], model["classes"])


def ids(given: tuple[str, ...]) -> list[str]:
    """With none given, the lines of standard input."""
    return [id for line in given or _lines(None) if (id := line.rstrip("\r\n"))]


@contextmanager
def placed(examples: Sequence["Example"]) -> Iterator[None]:
    """A refusal names an input by its place in the request, and the user knows it by its line."""
    try:
        yield
    except BayeskeepError as error:
        if "index" in error.fields:
            raise Invalid(f"{examples[error.fields['index']].where}: {error.fields['fault']}") from None
        raise


def _is_data_file(text: str) -> bool:
    """Nobody means to classify the name of a data file that is right there."""
    endings = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xlsx", ".xls", ".parquet")
    return len(text) < 250 and text.lower().removesuffix(".gz").endswith(endings) and Path(text).is_file()


def _typed(input: str, takes_text: bool, texts: tuple[str, ...], encoding: str | None) -> Iterator["Example"]:
    from bayeskeep.datasets import Example

    if input == "mail":
        for name in texts or ("-",):
            with click.open_file(name, "rb") as message:
                yield Example(message.read(), None, None, name, {"input": name})
        return
    for number, line in enumerate(texts or _lines(encoding), 1):
        text, where = line.rstrip("\r\n").encode("utf-8", "replace").decode(), f"input {number}"
        bare = input == "text" or (takes_text and not text.lstrip().startswith('{"'))
        if bare or text.strip():
            yield Example(text if bare else _row(input, text, where), None, None, where, {"input": text})


def _lines(encoding: str | None) -> Iterator[str]:
    try:
        yield from click.open_file("-", encoding=encoding or "utf-8-sig", errors="strict")
    except (UnicodeError, LookupError):
        raise Invalid(
            f"standard input is not {encoding or 'UTF-8'}: name its encoding with --encoding"
        ) from None


def _row(input: str, text: str, where: str) -> Any:
    bare = input == "numbers" and not text.lstrip().startswith("[")
    try:
        row = [float(number) for number in text.replace(",", " ").split()] if bare else json.loads(text)
    except (ValueError, RecursionError):
        row = None
    if not isinstance(row, list | dict):
        example = "[5.1, 3.5]" if input == "numbers" else '{"age": 31}'
        raise Invalid(f"{where} is not a row such as {example}; for a file, use --file")
    return row
