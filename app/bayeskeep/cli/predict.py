"""`bayeskeep predict` and `explain`."""

import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bayeskeep import limits
from bayeskeep.cli import inputs, options, terminal
from bayeskeep.cli.connecting import with_client
from bayeskeep.errors import Invalid

if TYPE_CHECKING:
    from bayeskeep.client import Client
    from bayeskeep.client.calls import Asking
    from bayeskeep.datasets import Example

_version = click.option("--version", help="A number or an alias.")
_CHUNK = 1024


@click.command()
@options.inputs
@click.option(
    "--output", "-o", type=options.PATH, help="Write the rows with their answers to a .csv, .tsv or .jsonl."
)
@click.option("--top", type=click.IntRange(1), metavar="N", help="Also give the N likeliest classes.")
@click.option(
    "--target-accuracy",
    type=click.FloatRange(limits.LOWEST_TARGET, limits.HIGHEST_TARGET),
    help="The share of the sure answers that must be right. Plain output then says which are sure.",
)
@_version
@click.option("--json", "as_json", is_flag=True, help="Print a JSON line for each input.")
@with_client
def predict(
    client: "Client",
    name: str,
    texts: tuple[str, ...],
    paths: tuple[Path, ...],
    output: Path | None,
    top: int | None,
    target_accuracy: float | None,
    version: str | None,
    as_json: bool,
    tenant: str | None,
    **reading: Any,
) -> None:
    """Print the class of each TEXT, of each line of standard input, or of each row of a file.

    For numbers or a table, each is a JSON row. For mail, each is a file, and standard input is one message.
    """
    from bayeskeep.datasets import wants_mark, write_predictions
    from bayeskeep.training.stream import chunks

    examples, source = inputs.read(client, name, texts, paths, reading, version)
    size = _CHUNK if source else 1 if sys.stdin.isatty() else 128
    warnings: dict[str, None] = {}
    asking: Asking = {"version": version, "top_k": top, "tenant": tenant, "target_accuracy": target_accuracy}
    answered = _answered(client, name, chunks(examples, size), asking, warnings)
    if output or (source and not as_json):
        columns = source.columns if source else ["input"]
        write_predictions(output, columns, answered, mark=source is not None and wants_mark(source))
    else:
        for _, answer in answered:
            doubt = f"\t{answer['doubt'] or 'sure'}" if target_accuracy and "doubt" in answer else ""
            click.echo(json.dumps(answer, ensure_ascii=False) if as_json else _in_words(answer) + doubt)
    terminal.warn(list(warnings))


@click.command()
@options.inputs
@click.option("--top", type=click.IntRange(1, 1000), default=10, help="How many features to show each way.")
@_version
@options.as_json
@with_client
def explain(
    client: "Client",
    name: str,
    texts: tuple[str, ...],
    paths: tuple[Path, ...],
    top: int,
    version: str | None,
    as_json: bool,
    tenant: str | None,
    **reading: Any,
) -> None:
    """Show the words or columns for each prediction, and those against it. Inputs are as for `predict`."""
    examples = list(inputs.read(client, name, texts, paths, reading, version)[0])
    with inputs.placed(examples):
        answer = client.explain(
            name, [each.input for each in examples], top=top, version=version, tenant=tenant
        )
    if as_json:
        terminal.print_json(answer)
        return
    for example, why in zip(examples, answer["explanations"], strict=True):
        if why is None:
            terminal.say(f"{example.where}: there is nothing to explain until two classes have examples")
            continue
        for each in why.get("tags") or [why]:
            lead = "has log odds of" if each["runner_up"] is None else f"leads {each['runner_up']} by"
            terminal.say(f"{example.where}: {each['winner']} {lead} {each['margin']:.2f}")
            parts = [(terminal.feature(part), part["weight"]) for part in (*each["for"], *each["against"])]
            terminal.print_table(
                [
                    (f"  {part}", f"{weight:+.2f}")
                    for part, weight in (*parts, ("(the rest)", each["remainder"]))
                ]
            )
        for near in why.get("neighbours", ()):
            terminal.say(
                f"  {near['similarity']:.2f} like {near['label']}  {near.get('input', '')!s:.80}".rstrip()
            )
    terminal.warn(answer.get("warnings", ()))


def _answered(
    client: "Client",
    name: str,
    chunks: Iterable[list["Example"]],
    asking: "Asking",
    warnings: dict[str, None],
) -> Iterator[tuple["Example", dict[str, Any]]]:
    ranks = asking["top_k"]
    asking["top_k"] = ranks or 1
    for chunk in chunks:
        with inputs.placed(chunk):
            said = client.predict(name, [example.input for example in chunk], **asking)
        if said["predictions"][0] is None:
            raise Invalid(f"model {name!r} has learned nothing yet: train or teach it first")
        asking["version"] = said["version"]  # an alias may move between two chunks
        warnings |= dict.fromkeys(said.get("warnings", ()))
        for index, (example, top) in enumerate(zip(chunk, said["top"], strict=True)):
            answer: dict[str, Any] = {
                "prediction": said["predictions"][index],
                "confidence": round(top[0]["probability"], 6),
            }
            if "sure" in said:
                answer |= {"sure": said["sure"][index], "doubt": said["doubts"][index]}
            if "verdicts" in said:
                answer["verdict"] = said["verdicts"][index]
            yield example, answer | ({"top": top} if ranks else {})


def _in_words(answer: dict[str, Any]) -> str:
    ranked = (
        f"{terminal.printable(each['label'])} {each['probability']:.3f}" for each in answer.get("top", ())
    )
    said = answer["prediction"]
    return "\t".join(ranked) or ", ".join(map(terminal.printable, said if isinstance(said, list) else [said]))
