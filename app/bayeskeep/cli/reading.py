"""The flags that say how to read a file."""

from collections.abc import Callable
from dataclasses import Field, fields
from typing import Any, Literal, TypeVar, get_args, get_origin

import click

from bayeskeep.datasets.options import FileOptions

Command = TypeVar("Command", bound=Callable[..., Any])


def reading(command: Command) -> Command:
    """Give a command these flags, which it passes on to `ReadOptions`. Only `train` has `--input`."""
    for option in reversed(fields(FileOptions)):
        if option.name != "input":
            command = _flag(option)(command)
    return command


def _flag(option: Field[Any]) -> Callable[[Command], Command]:
    name, type_ = option.name.replace("_", "-"), get_args(option.type)[0]
    if type_ is bool:
        return click.option(f"--{name}/--no-{name}", default=None, help=option.metadata["help"])
    return click.option(
        f"--{name}",
        type=click.Choice(get_args(type_)) if get_origin(type_) is Literal else str,
        multiple=option.default == (),
        callback=split_at_commas if option.metadata["metavar"] == "A,B" else None,
        **option.metadata,
    )


def split_at_commas(
    context: click.Context, option: click.Parameter, value: tuple[str, ...]
) -> tuple[str, ...]:
    return tuple(name.strip() for names in value for name in names.split(",") if name.strip())
