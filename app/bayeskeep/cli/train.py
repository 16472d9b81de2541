"""`bayeskeep train`."""

import sys
from pathlib import Path
from typing import Any

import click

from bayeskeep.cli import connecting, options, sending, terminal
from bayeskeep.cli.jobs import following
from bayeskeep.cli.results import print_training
from bayeskeep.traits import DEFAULT_KINDS

_SPEC = (
    "kind",
    "vectorizer",
    "ngram_range",
    "binary",
    "stop_words",
    "alpha",
    "fit_prior",
    "binarize",
    "var_smoothing",
)
# A flag, the flags that cannot go with it, and why.
_CLASHES = (
    ("add", (*_SPEC, "encoder"), "the model keeps its own kind and settings"),
    (
        "add",
        (
            "like",
            "test_size",
            "activate",
            "keep_lessons",
            "force",
            "refit",
            "keep_examples",
            "jobs",
            "cluster",
        ),
        "it is one lesson, and makes no version",
    ),
    ("like", (*_SPEC, "encoder"), "the kind and settings are that model's"),
    ("encoder", ("kind",), "a named kind is the textbook estimator"),
    ("url", ("cluster",), "run the command beside the server's store for that"),
)


@click.command()
@click.argument("name")
@click.argument("paths", nargs=-1, type=options.PATH)
@click.option("--input", type=click.Choice([*DEFAULT_KINDS]), help="By default it is worked out.")
@options.spec
@options.encoder
@click.option("--like", metavar="MODEL", help="Use just that model's spec, so that the two can be merged.")
@options.reading
@options.mailboxes
@click.option(
    "--test-size",
    type=click.FloatRange(0, 1e12, min_open=True),
    help="Hold out this share of rows, and report on them.",
)
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), help="For --test-size, as scikit-learn's random_state."
)
@click.option("--refit", is_flag=True, default=None, help="After the report, learn the held-out rows too.")
@click.option("--add", is_flag=True, help="Teach the files to the live model, and make no version.")
@options.tenant
@options.activate
@click.option(
    "--force",
    is_flag=True,
    default=None,
    help="Go live even with under half the classes or rows of the last file.",
)
@options.keep_lessons
@options.keep_examples
@click.option("--note", default="", help="Kept with the version.")
@click.option("--jobs", type=click.IntRange(1, 256), default=1, help="Count on this many cores.")
@click.option(
    "--cluster", metavar="ADDRESS", help="Count on a Dask cluster whose workers can read the paths."
)
@connecting.url
@options.as_json
def train(name: str, paths: tuple[Path, ...], url: str | None, as_json: bool, **flags: Any) -> None:
    """Make a new version of a model from files or folders; - is standard input.

    It keeps what the model was taught. A file that seems to be cut off does not go live, and the status is 3.
    """
    _refuse_clashes(flags | {"url": url, "activate": None if flags["activate"] else False})
    mode, guide = ("add", name) if flags.pop("add") else ("retrain", flags["like"])
    flags |= options.named_encoder(flags) | {"note": terminal.printable(flags["note"])}
    with (
        sending.connected(url, paths, flags, *filter(None, [guide])) as (client, file),
        following(client, cancel=url is not None) as watch,
    ):
        result = client.train(name, file, mode=mode, watch=watch, **flags)  # type: ignore[arg-type]
    terminal.print_json(result) if as_json else print_training(result)
    if result.get("held_back"):
        sys.exit(options.NOT_GOOD_ENOUGH)


def _refuse_clashes(flags: dict[str, Any]) -> None:
    given = {name for name, value in flags.items() if value not in (None, ())}
    given -= {name for name, usual in (("add", False), ("jobs", 1)) if flags[name] == usual}

    def spelled(name: str) -> str:
        return ("--no-" if flags[name] is False else "--") + name.replace("_", "-")

    for flag, others, reason in _CLASHES:
        for other in others:
            if {flag, other} <= given:
                raise click.UsageError(f"{spelled(flag)} cannot go with {spelled(other)}: {reason}")
