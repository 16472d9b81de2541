"""Model files that are loaded at start: those in the import folder, and the starters."""

import logging
import re
from pathlib import Path

from bayeskeep.config import Config
from bayeskeep.errors import Conflict, Damaged, Invalid, TooLarge
from bayeskeep.model import file
from bayeskeep.service.records import check_name
from bayeskeep.service.registry.registry import Registry
from bayeskeep.service.registry.transaction import changing
from bayeskeep.service.versions.activation import NewVersion, add_version
from bayeskeep.store import imports

log = logging.getLogger(__name__)

STARTERS = Path(__file__).parents[2] / "starters"


def import_files(registry: Registry, config: Config) -> None:
    """A file that cannot be used is logged and passed over: the other models must still be served."""
    packaged = {path: path.read_bytes() for path in _listed(STARTERS)}
    for path in _listed(config.import_dir):
        try:
            data = file.read(path)
            if data not in packaged.values() or path.name not in {each.name for each in packaged}:
                _import(registry, config, path, data, starter=False)
        except (Invalid, TooLarge, Conflict, Damaged, OSError) as error:
            log.error("model file refused", extra={"file": str(path), "reason": str(error)})
    for path, data in packaged.items() if config.starters else ():
        _import(registry, config, path, data, starter=True)


def name_and_number(path: Path) -> tuple[str, int]:
    """`NAME.v3.safetensors`, or just `NAME.safetensors`."""
    found = re.fullmatch(r"(.+)\.v([0-9]+)", path.stem)
    return (found[1], int(found[2])) if found else (path.stem, 0)


def _listed(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"[!.]*{file.SUFFIX}"), key=name_and_number)


def _import(registry: Registry, config: Config, path: Path, data: bytes, starter: bool) -> None:
    name = name_and_number(path)[0]
    check_name(name)
    sources = [imports.source_of(name, data), *([f"{name} starter"] if starter else [])]
    with registry.store.read() as tx:
        if imports.has(tx, sources[-1]):
            return
    model = file.load(data)
    model.holdings.from_file = not model.demonstration
    with changing(registry, name, even_damaged=starter) as change:
        head = change.head
        if imports.has(change.tx, sources[-1]):  # by a worker that started at the same time
            return
        for source in sources:
            change.at_commit(imports.note, source)
        if (starter and head.revision) or imports.has(change.tx, imports.source_of(name, data, "exported")):
            return
        # It goes live only over a model that has been taught nothing, so there are no lessons to keep.
        keeps = not head.alive and config.keeps_examples_of(model.spec.input)
        new = NewVersion(model, f"Imported from {path.name}", not head.journal.lessons, False, None, keeps)
        done = add_version(change, new, data)
    log.info("model file imported", extra={"model": name, "version": done.version, "live": done.activated})
