"""`bayeskeep teach`, `correct`, `unlearn` and `relabel`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bayeskeep import tags
from bayeskeep.cli import inputs, options, terminal
from bayeskeep.cli.connecting import with_client
from bayeskeep.cli.results import print_lesson

if TYPE_CHECKING:
    from bayeskeep.client import Client
    from bayeskeep.datasets import Example

_weight = click.option(
    "--weight", type=click.FloatRange(0), help="How much each example counts; by default 1."
)


def _teaching(verb: str, about: str) -> click.Command:
    @click.command(verb, help=about)
    @options.inputs
    @click.option(
        "--label",
        multiple=True,
        help="The class of every input, or one of its tags. Without it, a file's labels are read.",
    )
    @options.ids
    @_weight
    @click.option("--time", help="When the examples happened, in ISO 8601. By default, now.")
    @options.as_json
    @with_client
    def command(
        client: "Client",
        name: str,
        texts: tuple[str, ...],
        paths: tuple[Path, ...],
        label: tuple[str, ...],
        ids: tuple[str, ...],
        weight: float | None,
        time: str | None,
        as_json: bool,
        tenant: str | None,
        **reading: Any,
    ) -> None:
        examples, labels = _labelled(client, name, texts, paths, label, reading)
        with inputs.placed(examples):
            done = client.partial_fit(
                name,
                [each.input for each in examples],
                labels,
                weights=None if weight is None else [weight] * len(examples),
                ids=ids or [each.id for each in examples if each.id is not None] or None,
                tenant=tenant,
                skip_erased=bool(paths),
                correct=verb == "correct",
                times=None if time is None else [time] * len(examples),
            )
        terminal.print_json(done) if as_json else print_lesson(done)

    return command


teach = _teaching("teach", "Learn each TEXT as --label, or the rows of a file. Inputs are as for `predict`.")
correct = _teaching(
    "correct", "Teach examples whose answers were wrong, each as strongly as its answer needs."
)


@click.command()
@options.inputs
@click.option(
    "--label", multiple=True, help="Unlearn inputs that were taught as this class, in place of ids."
)
@click.option(
    "--lesson",
    type=click.IntRange(1, 2**62),
    metavar="REVISION",
    help="Undo the lesson that ended at this revision, such as an added file.",
)
@_weight
@options.as_json
@with_client
def unlearn(
    client: "Client",
    name: str,
    texts: tuple[str, ...],
    paths: tuple[Path, ...],
    label: tuple[str, ...],
    lesson: int | None,
    weight: float | None,
    as_json: bool,
    tenant: str | None,
    **reading: Any,
) -> None:
    """Take back the examples whose ids are the TEXTS, or the lines of standard input.

    With --label or --file, take back the examples themselves, as they were given to `teach`.
    """
    if lesson is not None:
        if texts or paths or label:
            raise click.UsageError("--lesson takes no ids, inputs or label")
        done = client.unlearn_lesson(name, lesson, tenant=tenant)
    elif not label and not paths:
        done = client.unlearn(name, ids=inputs.ids(texts), tenant=tenant)
    else:
        examples, labels = _labelled(client, name, texts, paths, label, reading)
        weights = None if weight is None else [weight] * len(examples)
        with inputs.placed(examples):
            done = (
                client.unlearn(name, ids=ids, tenant=tenant)
                if (ids := [each.id for each in examples if each.id is not None])
                else client.unlearn(
                    name, [each.input for each in examples], labels, weights=weights, tenant=tenant
                )
            )
    terminal.print_json(done) if as_json else print_lesson(done)


@click.command()
@click.argument("name")
@click.argument("ids", nargs=-1)
@click.option("--label", multiple=True, required=True, help="Their new class, or one of their tags.")
@click.option("--correct", is_flag=True, help="Learn each as strongly as its answer needs.")
@click.option(
    "--tags",
    type=click.Choice(["set", "add", "remove"]),
    default="set",
    help="What to do with the tags in --label.",
)
@options.tenant
@options.as_json
@with_client
def relabel(
    client: "Client", name: str, ids: tuple[str, ...], label: tuple[str, ...], as_json: bool, **how: Any
) -> None:
    """Give a label to the examples with these IDS, or with those on standard input."""
    done = client.relabel(name, inputs.ids(ids), inputs.taught_label(client.model(name), label), **how)
    terminal.print_json(done) if as_json else print_lesson(done)


def _labelled(
    client: "Client",
    name: str,
    texts: tuple[str, ...],
    paths: tuple[Path, ...],
    label: tuple[str, ...],
    reading: Mapping[str, Any],
) -> tuple[list["Example"], list[Any]]:
    from bayeskeep.training.stream import labels_of

    found, source = inputs.read(client, name, texts, paths, reading, labelled=not label)
    if not label and source is None:
        raise click.UsageError("name the class with --label, or give a labelled file with --file")
    examples, model = [each._replace(cells={}) for each in found], client.model(name)
    if label:
        return examples, [inputs.taught_label(model, label)] * len(examples)
    return examples, [*map(tags.shown, labels_of(examples, model["classes"]))]
