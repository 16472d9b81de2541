"""Making, checking and restoring backups. None of them changes the store or the file that it reads."""

import tempfile
from contextlib import closing
from pathlib import Path

from bayeskeep.errors import Damaged, Invalid
from bayeskeep.service.maintenance.checking import Finding, check
from bayeskeep.store import backup, schema
from bayeskeep.store.sqlite import SQLite


def back_up(location: str, path: Path) -> tuple[int, str]:
    """How many models it has, and the store's name. The file appears whole or not at all."""
    if not path.parent.is_dir():
        raise Invalid(f"there is no folder {path.parent}: make it first")
    with backup.unchanged(location) as store, tempfile.TemporaryDirectory(dir=path.parent) as folder:
        if isinstance(store, SQLite) and str(path.resolve()).startswith(str(Path(store.name).resolve())):
            raise Invalid(f"{path} is among the store's own files: choose another name")
        if path.is_file() and path.stat().st_size and not backup.is_backup(path):
            raise Invalid(f"{path} exists and is not a backup, so it is left alone: choose another name")
        partial = Path(folder, "backup")
        models = backup.write(store, partial)
        if not models and path.exists():
            raise Invalid(
                f"the store at {store.name} has no models, so {path} is kept: check BAYESKEEP_STORE"
            )
        if findings := check_backup(partial):
            aside = partial.replace(f"{path}.damaged")  # an earlier backup may be the only sound copy
            raise Damaged(
                f"the store at {store.name} is damaged, so the copy is {aside}, and {path} is as it was. "
                + _summary(findings)
            )
        partial.replace(path)
    return models, store.name


def restore(path: Path, location: str, even_damaged: bool = False) -> tuple[int, str]:
    with backup.opened(path) as source:
        if not even_damaged and (findings := check(source)):
            raise Damaged(f"{path} is damaged. {_summary(findings)}", options={"even_damaged": True})
        with closing(schema.open_store(location)) as store:
            return backup.restore(source, store), store.name


def check_backup(path: Path) -> list[Finding]:
    with backup.opened(path) as source:
        return check(source)


def check_store(location: str) -> list[Finding]:
    with backup.unchanged(location) as store:
        with store.read() as tx:
            if not schema.schema_of(store, tx):
                return []
        return check(store)


def _summary(findings: list[Finding]) -> str:
    name, problem = findings[0][:2]
    where = f"In model {name!r}, " if name else "There, "
    return f"{where}{problem}. Checking it lists all the damage, and how to mend it"
