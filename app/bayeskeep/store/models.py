"""A model in the store: its model file, and beside it the file of its holdings."""

from bayeskeep.errors import Damaged, Invalid
from bayeskeep.model import file
from bayeskeep.model.formats import holdings
from bayeskeep.model.formats.holdings import Sidecar
from bayeskeep.model.model import Model, Snapshot
from bayeskeep.store import files
from bayeskeep.store.database import Transaction


def sidecar_of(snapshot: Snapshot) -> bytes:
    return holdings.encode(snapshot.holdings, snapshot.spec, snapshot.metadata.named)


def put(tx: Transaction, name: str, snapshot: Snapshot, data: bytes) -> tuple[int, int]:
    """`data` is the snapshot's model file. Gives the two files."""
    return files.put(tx, name, data), files.put(tx, name, sidecar_of(snapshot))


def get(tx: Transaction, name: str, model_file: int, sidecar: int | None, what: str) -> Model:
    """Without a sidecar it can only predict."""
    try:
        model = file.load(files.get(tx, name, model_file, what))
    except Invalid as error:
        raise Damaged(f"{what} cannot be read ({error})", error.code) from None
    if sidecar is not None:
        model.holdings = get_sidecar(tx, name, sidecar, what).holdings
    return model


def get_sidecar(tx: Transaction, name: str, sidecar: int, what: str) -> Sidecar:
    data = files.get(tx, name, sidecar, f"the list of examples of {what}")
    try:
        return holdings.decode(data)
    except Invalid as error:
        raise Damaged(f"the spec of {what} cannot be read ({error})", "newer_format") from None
