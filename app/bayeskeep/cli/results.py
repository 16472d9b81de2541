"""What a lesson, a training run or an activation did, for a person to read."""

from collections.abc import Mapping
from typing import Any

import click

from bayeskeep.cli import terminal
from bayeskeep.cli.terminal import counted

_LISTED = 10
_LISTS = {
    "new_classes": "New classes",
    "ids": "Ids",
    "predictions": "Answers now",
    "unknown_ids": "Unknown ids",
    "erased_ids": "Passed over, since they were erased",
}


def print_training(result: dict[str, Any]) -> None:
    for note in result["notes"]:
        terminal.say(note)
    if "learned" in result:
        _print_lesson(result)
    else:
        _print_version(result)
    terminal.warn(result["warnings"])


def print_activation(result: dict[str, Any]) -> None:
    name, version, previous = result["model"], result["version"], result["previous_version"]
    if not result["activated"]:
        why = f", since {result['held_back']}" if result.get("held_back") else ""
        terminal.say(f"It is not live{why}: `bayeskeep models activate {name} {version}` makes it so.")
        return
    kept, aside = result["lessons_kept"], result["lessons_set_aside"]
    said = [f"Version {version} is live."]
    if kept:
        said.append(f"It keeps {counted(kept, 'example')} that the model was taught.")
    if aside:
        said.append(f"It sets aside {counted(aside, 'example')}, which version {previous} has.")
    if previous is not None:
        said.append(f"To undo: bayeskeep models activate {name} {previous}")
    terminal.say(" ".join(said))


def print_lesson(result: Mapping[str, Any]) -> None:
    _print_lesson(result)
    terminal.warn(result.get("warnings", ()))


def _print_lesson(result: Mapping[str, Any]) -> None:
    if "unlearned" in result:
        said = f"Took back {counted(result['unlearned'], 'example')} from {result['model']}"
    else:
        said = f"Taught {result['model']} {counted(result['learned'], 'example')}"
    if result.get("restored"):
        said += f", and put back {result['restored']:,} that they had replaced"
    if result.get("erased"):
        said += f"; {result['erased']:,} were passed over, since they were erased"
    if "replaced" in result:
        said += f"; {result['replaced']:,} replaced an earlier one, and {result['unchanged']:,} were known"
    terminal.say(f"{said}. It is at revision {result['revision']}.")
    if result.get("reused_ids"):
        terminal.warn(
            [f"{counted(result['reused_ids'], 'row')} had the id of an example with another input."]
        )
    for field, title in _LISTS.items():
        if values := result.get(field):
            more = f" and {len(values) - _LISTED:,} more" if len(values) > _LISTED else ""
            terminal.say(f"{title}: {', '.join(map(terminal.printable, values[:_LISTED]))}{more}")


def _print_version(result: dict[str, Any]) -> None:
    terminal.say(
        f"Trained {result['model']} version {result['version']} ({result['kind']}, {result['input']}) "
        f"on {counted(result['examples'], 'example')} in {counted(len(result['classes']), 'class')}."
    )
    if len(result["classes"]) <= _LISTED:
        sizes = zip(result["classes"], result["class_examples"], strict=True)
        terminal.say(
            "Examples: " + ", ".join(f"{terminal.printable(label)} {size:,}" for label, size in sizes)
        )
    print_activation(result)
    if result["held_out"]:
        click.echo("\nOn the rows held out:")
        terminal.print_report(result["held_out"])
