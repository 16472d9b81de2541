"""`bayeskeep train`."""

from pathlib import Path
from typing import Any

import click

from bayeskeep.cli import options, terminal

KINDS = [
    "multinomial",
    "complement",
    "bernoulli",
    "gaussian",
    "categorical",
    "mixed",
    "aode",
    "weighted",
    "filter",
]


@click.command()
@click.argument("name")
@click.argument("paths", nargs=-1, type=options.PATH)
@click.option("--kind", type=click.Choice(KINDS), help="The textbook estimator. Without it, Bayeskeep tunes.")
@click.option(
    "--input", type=click.Choice(["text", "mail", "numbers", "table"]), help="By default it is worked out."
)
@click.option("--vectorizer", type=click.Choice(["classic", "standard"]))
@click.option("--ngram-range", type=(int, int), metavar="MIN MAX")
@click.option("--binary/--no-binary", default=None, help="Count a word once in each text.")
@click.option("--stop-words", metavar="english|A,B")
@click.option("--alpha", type=float)
@click.option("--fit-prior/--no-fit-prior", default=None)
@click.option("--binarize", type=float)
@click.option("--var-smoothing", type=float)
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
@click.option("--activate/--no-activate", default=True, help="Whether the new version goes live.")
@options.keep_lessons
@click.option("--note", default="", help="Kept with the version.")
@click.option("--jobs", type=click.IntRange(1, 256), default=1, help="Count on this many cores.")
@click.option(
    "--cluster", metavar="ADDRESS", help="Count on a Dask cluster whose workers can read the paths."
)
@options.as_json
def train(name: str, paths: tuple[Path, ...], add: bool, as_json: bool, **given: Any) -> None:
    """Make a new version of a model from files or folders; - is standard input."""
    from bayeskeep.service import training
    from bayeskeep.training.readers import ReadOptions
    from bayeskeep.training.recipe import Recipe
    from bayeskeep.training.stream import options_for

    def take(*names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := given.pop(name)) is not None}

    vectorizer, settings = (
        take("vectorizer", "ngram_range", "binary", "stop_words"),
        take("alpha", "fit_prior", "binarize", "var_smoothing"),
    )
    if "vectorizer" in vectorizer:
        vectorizer["name"] = vectorizer.pop("vectorizer")
    if vectorizer.get("stop_words", "english") != "english":
        vectorizer["stop_words"] = vectorizer["stop_words"].split(",")
    recipe, like, boxes = (
        take("kind", "test_size", "seed", "jobs", "cluster"),
        given.pop("like"),
        take("ham", "spam"),
    )
    note, activate, keep_after = given.pop("note"), given.pop("activate"), given.pop("keep_lessons_after")
    if (add or like) and (vectorizer or settings or "kind" in recipe):
        raise click.UsageError("--add and --like use a model's own kind and settings, so they take no others")
    if add and (like or "test_size" in recipe or not activate or keep_after is not None):
        raise click.UsageError("--add makes no version, so it takes none of the options for one")
    if keep_after is not None and not activate:
        raise click.UsageError(
            "lessons are carried over when a version goes live: give --keep-lessons-after then"
        )
    guide = name if add else like
    with options.open_service(*[guide] if guide else []) as service:
        reading = ReadOptions(**given)
        if guide:
            model = service.live(guide).model
            reading, recipe["spec"] = options_for(model, reading), model.spec
        source = options.open_examples(paths, boxes["ham"], boxes["spam"], reading)
        if add:
            result = training.add(service, name, source, terminal.progress_bar)
        else:
            note = (
                note
                or "Trained on "
                + ", ".join(path.name for path in (*paths, *boxes["ham"], *boxes["spam"]))[:200]
            )
            plan = Recipe(vectorizer=vectorizer or None, settings=settings, **recipe)
            result = training.retrain(
                service,
                name,
                source,
                plan,
                terminal.printable(note),
                activate,
                keep_after,
                terminal.progress_bar,
            )
    terminal.print_json(result) if as_json else print_result(result)


def print_result(result: dict[str, Any]) -> None:
    for note in result["notes"]:
        terminal.say(note)
    if "learned" in result:
        same = (
            f", {result['replaced']:,} of them corrections; {result['unchanged']:,} were known"
            if "replaced" in result
            else ""
        )
        terminal.say(
            f"Taught {result['model']} {result['learned']:,} examples{same}. It is at revision {result['revision']}."
        )
    else:
        terminal.say(
            f"Trained {result['model']} version {result['version']} ({result['kind']}, {result['input']}) "
            f"on {result['examples']:,} examples in {len(result['classes']):,} classes."
        )
        if len(result["classes"]) <= 10:
            sizes = zip(result["classes"], result["class_examples"], strict=True)
            terminal.say(
                "Examples: " + ", ".join(f"{terminal.printable(label)} {count:,}" for label, count in sizes)
            )
        print_activation(result)
        if result["held_out"]:
            click.echo("\nOn the rows held out:")
            terminal.print_report(result["held_out"])
    terminal.warn(result["warnings"])


def print_activation(result: dict[str, Any]) -> None:
    name, version = result["model"], result["version"]
    if not result["activated"]:
        terminal.say(f"It is not live: `bayeskeep models activate {name} {version}` makes it so.")
        return
    said = f"Version {version} is live, which sets aside {result['lessons_set_aside']:,} lessons"
    said += f" and keeps {result['lessons_kept']:,} with ids." if result["lessons_kept"] else "."
    if result["previous_version"] is None:
        said = f"Version {version} is live."
    else:
        said += f" To undo: bayeskeep models activate {name} {result['previous_version']}"
    terminal.say(said)
