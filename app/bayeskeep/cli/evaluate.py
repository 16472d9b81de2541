"""`bayeskeep evaluate`."""

import sys
from pathlib import Path
from typing import Any

import click

from bayeskeep.cli import connecting, options, remote, terminal

_TOO_INACCURATE = 3  # 1 is a failure to evaluate, and 2 a mistake in the command
_MISTAKES = 5  # that are printed


@click.command()
@click.argument("name")
@click.argument("paths", nargs=-1, type=options.PATH)
@click.option(
    "--version", "versions", multiple=True, help="A number, an alias or `live`. Repeat it to compare."
)
@options.keep_lessons
@options.reading
@options.mailboxes
@click.option(
    "--report",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Also write one self-contained HTML page.",
)
@click.option(
    "--min-accuracy", type=click.FloatRange(0, 1), help="Exit with status 3 if a version scores below this."
)
@connecting.url
@options.as_json
def evaluate(
    name: str,
    paths: tuple[Path, ...],
    versions: tuple[str, ...],
    report: Path | None,
    min_accuracy: float | None,
    url: str | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Score a model on labelled examples, without learning them.

    A version is scored as it would go live: with the lessons that it would carry over.
    """
    asked = name, paths, versions or ("live",)
    result = _here(*asked, **flags) if url is None else _there(url, *asked, **flags)
    if report:
        from bayeskeep.training.report import render

        report.write_text(render(result), "utf-8")
    terminal.print_json(result) if as_json else _print(result)
    for each in (short := [each for each in result["results"] if each["accuracy"] < (min_accuracy or 0)]):
        click.echo(f"{_title(name, each)}: accuracy {each['accuracy']:.5f} is below {min_accuracy}", err=True)
    if short:
        sys.exit(_TOO_INACCURATE)


def _here(
    name: str,
    paths: tuple[Path, ...],
    versions: tuple[str, ...],
    keep_lessons: bool | None,
    keep_lessons_after: int | None,
    ham: tuple[Path, ...],
    spam: tuple[Path, ...],
    **reading: Any,
) -> dict[str, Any]:
    from bayeskeep.datasets import ReadOptions
    from bayeskeep.service.evaluating import compare
    from bayeskeep.service.records import Carry
    from bayeskeep.training.reading import options_for

    carry = Carry.asked(keep_lessons, keep_lessons_after)
    with options.open_service(name) as service:
        targets = [service.candidate(name, version, carry) for version in versions]
        source = options.open_examples(
            paths, ham, spam, options_for(targets[0].model, ReadOptions(**reading))
        )
        with terminal.progress_bar("scoring", source.size) as progress:  # an encoder is read from the store
            return compare(targets, source.examples(progress)) | {"notes": source.notes}


def _there(
    url: str, name: str, paths: tuple[Path, ...], versions: tuple[str, ...], **flags: Any
) -> dict[str, Any]:
    if flags.pop("ham") + flags.pop("spam"):
        raise click.UsageError("--url sends one file or folder: put the mail in its folders ham and spam")
    with connecting.connect(url) as client, remote.as_file(paths) as (file, filename):
        return client.evaluate_file(name, file, filename=filename, versions=versions, **flags)


def _print(result: dict[str, Any]) -> None:
    for note in result["notes"]:
        terminal.say(note)
    for each in result["results"]:
        click.echo(f"\n{_title(result['model'], each)}")
        terminal.print_report(each)
        if mistakes := each["mistakes"][:_MISTAKES]:
            click.echo("\nThe most confident mistakes:")
            rows = [(m["id"] or m["where"], m["label"], m["predicted"], m["input"][:60]) for m in mistakes]
            terminal.print_table([("example", "label", "predicted", "input"), *rows], 4)
    terminal.warn(result["warnings"])


def _title(name: str, report: dict[str, Any]) -> str:
    return f"{name}, live" if report["version"] is None else f"{name}, version {report['version']}"
