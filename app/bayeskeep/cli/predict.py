"""`bayeskeep predict`."""

import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bayeskeep.cli import options, terminal
from bayeskeep.errors import Invalid

if TYPE_CHECKING:
    from bayeskeep.datasets import Example
    from bayeskeep.service.service import Target
    from bayeskeep.spec import Spec


@click.command()
@click.argument("name")
@click.argument("texts", nargs=-1)
@click.option(
    "--file", "-f", "paths", multiple=True, type=options.PATH, help="Predict each row of a file instead."
)
@click.option(
    "--output", "-o", type=options.PATH, help="Write the rows with their answers to a .csv, .tsv or .jsonl."
)
@click.option("--version", help="A number or an alias.")
@options.reading
@click.option("--json", "as_json", is_flag=True, help="Print a JSON line for each input.")
def predict(
    name: str,
    texts: tuple[str, ...],
    paths: tuple[Path, ...],
    output: Path | None,
    version: str | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Print the class of each TEXT, or of each line of standard input.

    For numbers or a table, each is a JSON row. For mail, each is a file, and standard input is one message.
    """
    from bayeskeep.datasets import ReadOptions, open_source, wants_mark, write_predictions
    from bayeskeep.training.stream import options_for

    if texts and paths:
        raise click.UsageError("give texts or --file, not both")
    with options.open_service(name) as service:
        target = service.target(name, version)
    if target.model.spec.input != "mail" and texts and all(map(_is_data_file, texts)):
        paths, texts = tuple(map(Path, texts)), ()
    if paths:
        source = open_source(paths, options_for(target.model, ReadOptions(labelled=False, **reading)))
        columns, examples = source.columns, source.examples()
        for note in source.notes:
            click.echo(terminal.printable(note), err=True)
    else:
        columns, examples = ["input"], _typed(target.model.spec, texts, reading["encoding"])
    answered = _answered(target, examples, patient=bool(paths) or not sys.stdin.isatty(), remarking=not paths)
    if output or (paths and not as_json):
        write_predictions(output, columns, answered, mark=bool(paths) and wants_mark(source))
    else:
        for _, answer in answered:
            click.echo(
                json.dumps(answer, ensure_ascii=False)
                if as_json
                else terminal.printable(answer["prediction"])
            )
    terminal.warn(target.model.info.warnings)


def _is_data_file(text: str) -> bool:
    """Nobody means to classify the name of a data file that is right there."""
    endings = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xlsx", ".xls", ".parquet")
    return len(text) < 250 and text.lower().removesuffix(".gz").endswith(endings) and Path(text).is_file()


def _typed(spec: "Spec", texts: tuple[str, ...], encoding: str | None) -> Iterator["Example"]:
    from bayeskeep.datasets import Example

    input = spec.input
    if input == "mail":
        for name in texts or ("-",):
            with click.open_file(name, "rb") as message:
                yield Example(message.read(), None, None, name, {"input": name})
        return
    try:
        lines = texts or click.open_file("-", encoding=encoding or "utf-8-sig", errors="strict")
        for number, line in enumerate(lines, 1):
            text, where = line.rstrip("\r\n"), f"input {number}"
            bare = input == "text" or (spec.main_column and not text.lstrip().startswith('{"'))
            if bare or text.strip():
                yield Example(text if bare else _row(input, text, where), None, None, where, {"input": text})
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


def _answered(
    target: "Target", examples: Iterable["Example"], patient: bool, remarking: bool
) -> Iterator[tuple["Example", dict[str, Any]]]:
    from bayeskeep.service.reading.prediction import predict as predicted
    from bayeskeep.training.stream import chunks, placed

    if not target.model.counts.total_examples:
        raise Invalid(f"model {target.name!r} has learned nothing yet: train or teach it first")
    for chunk in chunks(examples, 128 if patient else 1):
        with placed(chunk):
            _, scores, _, judged, remarks = predicted(target, [example.input for example in chunk])
        terminal.warn(remarks if remarking else [])
        for index, (example, [(label, confidence)]) in enumerate(zip(chunk, scores.top(1), strict=True)):
            answer = {"prediction": label, "confidence": round(confidence, 6)}
            yield example, answer | ({"verdict": judged.verdicts[index]} if judged else {})
