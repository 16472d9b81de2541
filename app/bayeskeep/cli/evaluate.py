"""`bayeskeep evaluate`."""

from pathlib import Path
from typing import Any

import click

from bayeskeep.cli import options, terminal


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
@options.as_json
def evaluate(
    name: str,
    paths: tuple[Path, ...],
    versions: tuple[str, ...],
    keep_lessons: bool | None,
    keep_lessons_after: int | None,
    ham: tuple[Path, ...],
    spam: tuple[Path, ...],
    report: Path | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Score a model on labelled examples, without learning them.

    A version is scored as it would go live: with the lessons that it would carry over.
    """
    from bayeskeep.datasets import ReadOptions
    from bayeskeep.service.evaluating import compare
    from bayeskeep.service.records import Carry
    from bayeskeep.training.stream import options_for

    carry = Carry.asked(keep_lessons, keep_lessons_after)
    with options.open_service(name) as service:
        targets = [service.candidate(name, version, carry) for version in versions or ["live"]]
    source = options.open_examples(paths, ham, spam, options_for(targets[0].model, ReadOptions(**reading)))
    with terminal.progress_bar("scoring", source.size) as progress:
        result = compare(targets, source.examples(progress))
    if report:
        from bayeskeep.training.report import render

        report.write_text(render(result), "utf-8")
    if as_json:
        terminal.print_json(result)
        return
    for note in source.notes:
        terminal.say(note)
    for each in result["results"]:
        click.echo(f"\n{name}, {'live' if each['version'] is None else 'version ' + str(each['version'])}")
        terminal.print_report(each)
    terminal.warn(result["warnings"])
