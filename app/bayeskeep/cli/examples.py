"""`bayeskeep examples`."""

import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from bayeskeep import limits
from bayeskeep.cli import inputs, options, terminal
from bayeskeep.cli.connecting import with_client

if TYPE_CHECKING:
    from bayeskeep.answers import Example
    from bayeskeep.client import Client

_label = click.option("--label", help="Only this class.")
_search = click.option("--search", "q", metavar="WORDS", help="Only inputs that contain all of these.")
_printing = options.stacked(
    click.option("--ids", "only_ids", is_flag=True, help="Print only the ids, for `relabel` or `unlearn`."),
    options.as_json,
)
_state = click.option(
    "--state",
    type=click.Choice(["learned", "waiting", "unlearned", "all"]),
    default="learned",
    help="By default learned. To erase a person, look in all.",
)
_listing = options.stacked(
    _label,
    options.tenant,
    click.option("--limit", type=click.IntRange(0), default=20, help="How many; 0 for all. By default 20."),
    _printing,
    with_client,
)
_EXCERPT = 70


@click.group()
def examples() -> None:
    """Look through, export and add to the examples that a model keeps."""


@examples.command("list")
@click.argument("name")
@_search
@click.option("--oldest", is_flag=True, help="Put the oldest first.")
@_state
@_listing
def list_(client: "Client", name: str, oldest: bool, **asked: Any) -> None:
    """List the examples, the newest first."""
    _list(client, name, order="oldest" if oldest else "newest", **asked)


@examples.command()
@click.argument("name")
@click.argument("words", nargs=-1, required=True)
@_state
@_listing
def search(client: "Client", name: str, words: tuple[str, ...], **asked: Any) -> None:
    """List the examples that contain all of these WORDS, which may be parts of words."""
    _list(client, name, q=" ".join(words), **asked)


@examples.command()
@click.argument("name")
@_search
@click.option("--predicted", help="Only examples that the model, without them, puts in this class.")
@_listing
def suspect(client: "Client", name: str, **asked: Any) -> None:
    """List the examples whose labels are likeliest to be wrong."""
    _list(client, name, order="suspect", **asked)


@examples.command()
@click.argument("name")
@_search
@_listing
def unsure(client: "Client", name: str, **asked: Any) -> None:
    """List the inputs that wait for a label, the most useful first. --label is the predicted class."""
    _list(client, name, order="unsure", **asked)


@examples.command()
@options.inputs
@click.option("--limit", type=click.IntRange(1, limits.PAGE), default=10, help="How many for each input.")
@_printing
@with_client
def similar(
    client: "Client",
    name: str,
    texts: tuple[str, ...],
    paths: tuple[Path, ...],
    limit: int,
    only_ids: bool,
    as_json: bool,
    tenant: str | None,
    **reading: Any,
) -> None:
    """List the examples that are most like each input. Inputs are as for `predict`."""
    asked = list(inputs.read(client, name, texts, paths, reading)[0])
    with inputs.placed(asked):
        answer = client.similar(name, [each.input for each in asked], top=limit, tenant=tenant)
    if as_json:
        terminal.print_json(answer)
        return
    for each, found in zip(asked, answer["similar"], strict=True):
        if len(asked) > 1 and not only_ids:
            terminal.say(f"Like {each.where}:")
        _print(found, only_ids)


@examples.command()
@click.argument("name")
@click.argument("id")
@options.tenant
@with_client
def show(client: "Client", name: str, id: str, tenant: str | None) -> None:
    """Print one example whole, with the features that it added."""
    terminal.print_json(client.example(name, id, tenant=tenant))


@examples.command()
@click.argument("name")
@click.argument("file", type=options.PATH, default="-")
@click.option("--format", type=click.Choice(["jsonl", "csv"]), help="By default as FILE ends, or jsonl.")
@_label
@_search
@options.tenant
@with_client
def export(
    client: "Client", name: str, file: Path, format: Literal["jsonl", "csv"] | None, **only: Any
) -> None:
    """Write the examples to FILE, or to standard output. `train` reads the file as it is."""
    client.export(name, sys.stdout.buffer if str(file) == "-" else file, format=format, **only)
    if str(file) != "-":
        terminal.say(f"Wrote {file}.")


@examples.command()
@options.inputs
@options.ids
@options.as_json
@with_client
def add(
    client: "Client",
    name: str,
    texts: tuple[str, ...],
    paths: tuple[Path, ...],
    ids: tuple[str, ...],
    as_json: bool,
    tenant: str | None,
    **reading: Any,
) -> None:
    """Keep inputs that have no label yet, for `unsure` to rank. Inputs are as for `predict`."""
    found = [each._replace(cells={}) for each in inputs.read(client, name, texts, paths, reading)[0]]
    given = ids or [each.id for each in found if each.id is not None] or None
    with inputs.placed(found):
        done = client.add_unlabelled(
            name, [each.input for each in found], ids=given, tenant=tenant, skip_erased=bool(paths)
        )
    if as_json:
        terminal.print_json(done)
    else:
        terminal.say(f"{name} has {terminal.counted(done['waiting'], 'input')} waiting for a label.")


def _list(client: "Client", name: str, limit: int, only_ids: bool, as_json: bool, **listing: Any) -> None:
    page = client.examples(name, limit=min(limit or limits.PAGE, limits.PAGE), **listing)
    found = page["examples"]
    while page["next"] is not None and len(found) != limit:
        more = min(limit - len(found), limits.PAGE) if limit else limits.PAGE
        page = client.examples(name, limit=more, cursor=page["next"], **listing)
        found += page["examples"]
    if as_json:
        terminal.print_json({**page, "examples": found})
        return
    _print(found, only_ids)
    if not only_ids:
        terminal.say(f"{len(found):,} of {terminal.counted(page['total'], 'example')}.")
    terminal.warn(page.get("warnings", ()))


def _print(found: Sequence["Example"], only_ids: bool) -> None:
    if only_ids:
        for each in found:
            terminal.say(each["id"])
    elif found:
        fields = [
            key
            for key in ("label", "predicted", "confidence", "similarity")
            if any(each.get(key) is not None for each in found)
        ]
        if any(each["state"] != found[0]["state"] or each["state"] == "unlearned" for each in found):
            fields.insert(0, "state")
        rows: Iterable[Any] = found
        cells = (
            [each["id"], *(_cell(each[key]) for key in fields), _excerpt(each["input"])] for each in rows
        )
        terminal.print_table([("id", *fields, "input"), *cells], len(fields) + 2)


def _cell(value: object) -> object:
    return f"{value:.3f}" if isinstance(value, float) else "" if value is None else value


def _excerpt(input: Any) -> str:
    if isinstance(input, dict) and input.keys() == {"base64"}:
        import base64

        from bayeskeep.training.evaluation import excerpt

        input = excerpt(base64.b64decode(input["base64"]))
    text = " ".join(input.split()) if isinstance(input, str) else json.dumps(input, ensure_ascii=False)
    return text if len(text) <= _EXCERPT else text[: _EXCERPT - 1] + "…"
