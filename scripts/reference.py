"""Write docs/reference.md from the code: `python scripts/reference.py`. A test fails while it is stale."""

import re
from collections.abc import Iterator
from pathlib import Path

import click

from bayeskeep import cli, limits
from bayeskeep.api import create_app
from bayeskeep.config import Config

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
_START = """# Reference

`scripts/reference.py` writes this page from the code. A command's `--help` has its flags,
and `/docs` on a running server has every field of every route.
[HTTP](http.md) has the rules that the routes share."""


def first_sentence(text: str) -> str:
    return re.split(r"(?<=\.) ", " ".join(text.split()))[0]


def commands(group: click.Group, name: str = "bayeskeep") -> Iterator[str]:
    context = click.Context(group)
    for each in group.list_commands(context):
        command = group.get_command(context, each)
        assert command
        if isinstance(command, click.Group):
            yield from commands(command, f"{name} {each}")
        else:
            arguments = command.collect_usage_pieces(click.Context(command))[1:]
            yield f"| `{' '.join([name, each, *arguments])}` | {first_sentence(command.help or '')} |"


def routes() -> Iterator[str]:
    for path, operations in create_app(Config()).openapi()["paths"].items():
        for method, operation in operations.items():
            does = first_sentence(operation["description"])
            yield f"| `{method.upper()} {path}` | {operation.get('x-role', 'none')} | {does} |"


def stated_limits() -> Iterator[str]:
    """A line of limits.py with only a comment is a heading."""
    for line in Path(limits.__file__).read_text().splitlines():
        if line.startswith("# "):
            yield f"\n| {line[2:]} | Limit |\n|---|--:|"
        elif found := re.fullmatch(r"([A-Z_]+) = (.*?)  # (.*)", line):
            value = getattr(limits, found[1])
            shown = f"{value:,}" if isinstance(value, int) else f"{value:g}"
            shown = f"{value // limits.MiB:,} MiB" if "MiB" in found[2] else shown
            yield f"| {found[3][0].upper()}{found[3][1:]} | {shown} |"


def page() -> str:
    parts = [
        _START,
        "\n## Commands\n\n| Command | Does |\n|---|---|",
        *commands(cli.main),
        "\n## Routes\n\n| Route | Key | Does |\n|---|---|---|",
        *routes(),
        "\n## Limits\n\nPast a limit, the answer is a 413 or a 422 that names it. A full queue gives a 503.",
        "[Data files](files.md) and [mail](mail.md#limits) have limits of their own.",
        *stated_limits(),
    ]
    return "\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
