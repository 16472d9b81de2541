"""`bayeskeep backup` and `bayeskeep restore`."""

from contextlib import closing
from pathlib import Path

import click

from bayeskeep.cli import terminal
from bayeskeep.config import Config


@click.command()
@click.argument("file", type=click.Path(path_type=Path, dir_okay=False))
def backup(file: Path) -> None:
    """Copy one moment of the store, running or not, into FILE."""
    from bayeskeep.store.backup import back_up
    from bayeskeep.store.schema import open_store

    with closing(open_store(Config.from_environment().store, create=False)) as store:
        terminal.say(f"Backed up {back_up(store, file)} models from {store.name} to {file}.")


@click.command()
@click.argument("file", type=click.Path(path_type=Path, exists=True, dir_okay=False))
def restore(file: Path) -> None:
    """Fill an empty store, SQLite or PostgreSQL, from a backup."""
    from bayeskeep.store import backup
    from bayeskeep.store.schema import open_store

    with closing(open_store(Config.from_environment().store)) as store:
        terminal.say(f"Restored {backup.restore(file, store)} models to {store.name}.")
