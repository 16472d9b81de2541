"""`bayeskeep rebuild`."""

from typing import Any

import click

from bayeskeep.cli import options, terminal
from bayeskeep.cli.results import print_training


@click.command()
@click.argument("name")
@options.spec
@click.option("--activate/--no-activate", default=True, help="Whether the new version goes live.")
@click.option("--note", default="", help="Kept with the version.")
@options.as_json
def rebuild(name: str, activate: bool, note: str, as_json: bool, **flags: Any) -> None:
    """Tune and count a model again from the examples that it keeps, as a new version.

    Lessons go on meanwhile. Whenever the version goes live, it takes over every change since.
    """
    from bayeskeep.service import rebuilding
    from bayeskeep.training.recipe import Recipe

    changes = {part: value for part, value in (Recipe.from_flags(flags).named or {}).items() if value}
    with options.open_service(name) as service:
        result = rebuilding.rebuild(
            service, name, changes, terminal.printable(note), activate, terminal.progress_bar
        )
    if as_json:
        terminal.print_json(result)
    else:
        print_training(result)
