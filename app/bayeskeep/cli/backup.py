"""`bayeskeep backup`, `restore` and `check`."""

import sys
from contextlib import closing
from pathlib import Path

import click

from bayeskeep.cli import options, remedies, terminal
from bayeskeep.config import Config

_BACKUP = click.Path(path_type=Path, exists=True, dir_okay=False)


@click.command()
@click.argument("file", type=click.Path(path_type=Path, dir_okay=False))
def backup(file: Path) -> None:
    """Copy one moment of the store, running or not, into FILE, and check the copy."""
    from bayeskeep.service.maintenance.backups import back_up

    models, store = back_up(Config.from_environment().store, file)
    terminal.say(f"Backed up {models} models from {store} to {file}.")


@click.command()
@click.argument("file", type=_BACKUP)
@click.option("--even-damaged", is_flag=True, help="Restore a backup that fails its check.")
def restore(file: Path, even_damaged: bool) -> None:
    """Fill an empty store, SQLite or PostgreSQL, from a backup."""
    from bayeskeep.service.maintenance import backups

    models, store = backups.restore(file, Config.from_environment().store, even_damaged)
    terminal.say(f"Restored {models} models to {store}.")


@click.command()
@click.argument("file", type=_BACKUP, required=False)
@click.option("--repair", is_flag=True, help="First delete the damaged rows that no model is made of.")
@options.as_json
def check(file: Path | None, repair: bool, as_json: bool) -> None:
    """Verify the store, or the backup in FILE, and say how to mend any damage. It then exits with 1."""
    from bayeskeep.service.maintenance import backups, checking
    from bayeskeep.store.schema import open_store

    location = Config.from_environment().store
    if repair and file:
        raise click.UsageError("--repair changes the store, and never a backup: restore that first")
    if repair:
        with closing(open_store(location, create=False)) as store:
            terminal.say(f"Deleted {terminal.counted(checking.repair(store), 'damaged row')}.")
    findings = backups.check_backup(file) if file else backups.check_store(location)
    damage = [
        {"model": each.model, "problem": each.problem, "remedy": remedies.for_damage(each)}
        for each in findings
    ]
    if as_json:
        terminal.print_json({"sound": not findings, "damage": damage})
    elif not findings:
        click.echo("No damage found.")
    else:
        for name, problem, remedy in map(dict.values, damage):
            terminal.say(f"{f'Model {name}' if name else 'The store'}: {problem}. {remedy}")
    sys.exit(bool(findings))
