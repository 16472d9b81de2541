"""Writing to a terminal. Labels and names come from users' files, so they must not be able to steer it."""

import json
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import click


def printable(value: object) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith("s") else "s")


def feature(part: Mapping[str, Any]) -> str:
    column, name = part["column"], part["feature"]
    return f"{column}: {name}" if column and not name.startswith(column) else str(name)


def say(text: str) -> None:
    click.echo(printable(text))


def warn(warnings: Sequence[str]) -> None:
    for warning in warnings:
        click.echo(f"Warning: {printable(warning)}", err=True)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, ensure_ascii=False, indent=2))


def print_table(rows: Sequence[Sequence[object]], text_columns: int = 1) -> None:
    """The first columns are text and stand left; the rest are numbers and stand right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        click.echo(
            "  ".join(
                c + gap if i < text_columns else gap + c
                for i, (c, gap) in enumerate(zip(row, gaps, strict=True))
            ).rstrip()
        )


def print_report(report: dict[str, Any]) -> None:
    rows = [
        (label, *(f"{each[key]:.3f}" for key in ("precision", "recall", "f1")), f"{each['support']:,}")
        for label, each in report["per_class"].items()
    ]
    print_table([("class", "precision", "recall", "f1", "support"), *rows])
    click.echo(
        f"\naccuracy {report['accuracy']:.5f} ({report['right']:,} of {report['examples']:,}), "
        f"calibration error {report['calibration_error']:.3f}"
    )
    if (guessing := report.get("baseline_accuracy")) is not None:
        no_better = ", so the model is no better" if report["accuracy"] <= guessing else ""
        click.echo(f"always guessing the largest class gives {guessing:.5f}{no_better}")
    if any(isinstance(cell["label"], list) for cell in report["confusion"][:1]):
        click.echo(f"micro F1 {report['micro_f1']:.3f}, macro F1 {report['macro_f1']:.3f}")


@contextmanager
def progress_bar(stage: str, size: int) -> Iterator[Callable[[int], object]]:
    """Shown only on a terminal."""
    from tqdm import tqdm

    with tqdm(
        desc=stage, total=size, disable=None, leave=False, bar_format="{l_bar}{bar}| {elapsed}<{remaining}"
    ) as bar:
        yield bar.update


def _width(text: str) -> int:
    return sum(
        2 if unicodedata.east_asian_width(char) in "WF" else not unicodedata.combining(char) for char in text
    )
