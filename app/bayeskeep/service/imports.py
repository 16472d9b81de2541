"""Model files that are loaded at start: those in the import folder, and the starters."""

import logging
import re
from pathlib import Path

from bayeskeep.errors import Invalid, TooLarge
from bayeskeep.model import file
from bayeskeep.service.reading.cache import ModelCache
from bayeskeep.service.records import check_name
from bayeskeep.service.versions import add_version
from bayeskeep.service.writing.transaction import editing
from bayeskeep.store import files

log = logging.getLogger(__name__)

STARTERS = Path(__file__).parent.parent / "starters"


def import_files(replica: ModelCache, folder: Path, starters: bool) -> None:
    """A file that cannot be used is logged and passed over: the other models must still be served."""
    packaged = {path: path.read_bytes() for path in _listed(STARTERS)}
    for path in _listed(folder):
        try:
            data = file.read(path)
            if data not in packaged.values() or path.name not in {each.name for each in packaged}:
                _import(replica, path, data, starter=False)
        except (Invalid, TooLarge, OSError) as error:
            log.error("model file refused", extra={"file": str(path), "reason": str(error)})
    for path, data in packaged.items() if starters else ():
        _import(replica, path, data, starter=True)


def name_and_number(path: Path) -> tuple[str, int]:
    """`NAME.v3.safetensors`, or just `NAME.safetensors`."""
    found = re.fullmatch(r"(.+)\.v([0-9]+)", path.stem)
    return (found[1], int(found[2])) if found else (path.stem, 0)


def _listed(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"[!.]*{file.SUFFIX}"), key=name_and_number)


def _import(replica: ModelCache, path: Path, data: bytes, starter: bool) -> None:
    name = name_and_number(path)[0]
    check_name(name)
    sources = [files.source_of(name, data), *[f"{name} starter"] * starter]
    with replica.store.read() as tx:
        if files.was_imported(tx, sources[-1]):
            return
    model = file.load(data)
    with editing(replica, name) as edit:
        if files.was_imported(edit.tx, sources[-1]):  # by a worker that started at the same time
            return
        for source in sources:
            files.note_import(edit.tx, source)
        if starter and (edit.found or edit.head.revision):
            return
        if edit.found and files.was_imported(edit.tx, files.source_of(name, data, "exported")):
            return
        done = add_version(edit, model, data, f"Imported from {path.name}", (), not edit.head.lessons, None)
    log.info("model file imported", extra={"model": name, "version": done.version, "live": done.activated})
