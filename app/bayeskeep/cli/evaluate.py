"""`bayeskeep evaluate`."""

import sys
from pathlib import Path
from typing import Any

import click

from bayeskeep.cli import connecting, options, sending, terminal
from bayeskeep.outputs import replacing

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
@click.option(
    "--no-worse-than",
    metavar="VERSION",
    help="Exit with status 3 if a version is clearly worse than this one.",
)
@click.option("--include-learned", is_flag=True, help="Also score the rows that the model has learned.")
@options.tenant
@connecting.url
@options.as_json
def evaluate(
    name: str,
    paths: tuple[Path, ...],
    versions: tuple[str, ...],
    report: Path | None,
    min_accuracy: float | None,
    no_worse_than: str | None,
    url: str | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Score a model on labelled examples, without learning them.

    A version is scored as it would go live. Rows that the model has learned are left out.
    """
    versions = versions or ("latest" if no_worse_than == "live" else "live",)
    if no_worse_than is not None:
        versions = (no_worse_than, *(each for each in versions if each != no_worse_than))
    with sending.connected(url, paths, flags, name) as (client, file):
        result: Any = client.evaluate_file(name, file, versions=versions, **flags)
    if report:
        from bayeskeep.training.report import render

        with replacing(report) as page:
            page.write(render(result).encode("utf-8", "replace"))
    terminal.print_json(result) if as_json else _print(result)
    faults = []
    for each in result["results"][no_worse_than is not None :]:
        if each["accuracy"] < (min_accuracy or 0):
            faults.append(f"{_title(name, each)}: accuracy {each['accuracy']:.5f} is below {min_accuracy}")
        if no_worse_than is not None and each["difference"]["high"] < 0:
            faults.append(f"{_title(name, each)} is clearly worse than {_title(name, result['results'][0])}")
    if faults:
        click.echo("\n".join(faults), err=True)
        sys.exit(options.NOT_GOOD_ENOUGH)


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
    first, *others = result["results"]
    for each in others:
        gap = {key: f"{100 * value:+.1f}" for key, value in each["difference"].items()}
        click.echo(
            f"\n{_title(result['model'], each)} against {_title(result['model'], first)}: "
            f"{gap['accuracy']} points of accuracy (95% interval {gap['low']} to {gap['high']})"
        )
    terminal.warn(result["warnings"])


def _title(name: str, report: dict[str, Any]) -> str:
    return f"{name}, live" if report["version"] is None else f"{name}, version {report['version']}"
