"""`bayeskeep train`."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from bayeskeep.cli import connecting, options, remote, terminal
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
_ONLY_HERE = ("like", "jobs", "cluster", "encoder", "ham", "spam")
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
            "keep_lessons_after",
            "keep_examples",
            "jobs",
            "cluster",
        ),
        "it is one lesson, and makes no version",
    ),
    ("like", (*_SPEC, "encoder"), "the kind and settings are that model's"),
    ("encoder", ("kind",), "a named kind is the textbook estimator"),
    ("url", _ONLY_HERE, "run the command beside the server's store for that"),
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
@click.option("--add", is_flag=True, help="Teach the files to the live model, and make no version.")
@options.activate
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
    """Make a new version of a model from files or folders; - is standard input."""
    _refuse_clashes(flags | {"url": url, "activate": None if flags["activate"] else False})
    result = _train_here(name, paths, flags) if url is None else _train_there(url, name, paths, flags)
    if as_json:
        terminal.print_json(result)
    else:
        print_training(result)


def _refuse_clashes(flags: dict[str, Any]) -> None:
    given = {name for name, value in flags.items() if value not in (None, ())}
    given -= {name for name, usual in (("add", False), ("jobs", 1)) if flags[name] == usual}

    def spelled(name: str) -> str:
        return ("--no-" if flags[name] is False else "--") + name.replace("_", "-")

    for flag, others, reason in _CLASHES:
        for other in others:
            if {flag, other} <= given:
                raise click.UsageError(f"{spelled(flag)} cannot go with {spelled(other)}: {reason}")


def _train_there(url: str, name: str, paths: tuple[Path, ...], flags: dict[str, Any]) -> dict[str, Any]:
    sent = {flag: value for flag, value in flags.items() if flag not in ("add", *_ONLY_HERE)}
    with (
        connecting.connect(url) as client,
        remote.as_file(paths) as (file, sent["filename"]),
        terminal.watching("training") as watch,
    ):
        return client.train(name, file, mode="add" if flags["add"] else "retrain", watch=watch, **sent)


def _train_here(name: str, paths: tuple[Path, ...], flags: dict[str, Any]) -> dict[str, Any]:
    from bayeskeep.datasets import ReadOptions
    from bayeskeep.service import adding, training
    from bayeskeep.service.records import Carry
    from bayeskeep.training.reading import options_for
    from bayeskeep.training.recipe import Recipe

    reading = ReadOptions(
        **{field.name: flags[field.name] for field in fields(ReadOptions) if field.name in flags}
    )
    guide, spec = name if flags["add"] else flags["like"], None
    with options.open_service(*[guide] if guide else []) as service:
        if guide:
            model = service.live(guide).model
            reading, spec = options_for(model, reading), model.spec
        else:
            reading = training.reading_for(service, name, Recipe.from_flags(flags), reading)
        source = options.open_examples(paths, flags["ham"], flags["spam"], reading)
        if flags["add"]:
            return adding.add(service, name, source, terminal.progress_bar)
        names = ", ".join(path.name for path in (*paths, *flags["ham"], *flags["spam"]))
        how = training.Publishing(
            terminal.printable(flags["note"] or f"Trained on {names:.200}"),
            flags["activate"],
            Carry.asked(flags["keep_lessons"], flags["keep_lessons_after"]),
            flags["keep_examples"],
            drop_encoder=flags["encoder"] is not None,
        )
        encoder = None if flags["encoder"] is None else service.encoders.obtain(flags["encoder"])
        recipe = Recipe.from_flags(flags, spec=spec, encoder=encoder)
        return training.retrain(service, name, source, recipe, how, terminal.progress_bar)
