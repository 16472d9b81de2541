"""A model in the store: its model file, the file of its holdings, and for a live one its journal."""

from collections.abc import Iterable
from typing import Any

from bayeskeep.errors import Damaged, Invalid
from bayeskeep.model import file
from bayeskeep.model.formats import changes, holdings
from bayeskeep.model.formats.holdings import Sidecar
from bayeskeep.model.model import Model, Snapshot
from bayeskeep.spec import Label, Spec
from bayeskeep.store import files, journal
from bayeskeep.store.database import Transaction
from bayeskeep.store.heads import Head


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


def load_live(tx: Transaction, head: Head) -> tuple[Model, list[int]]:
    """The checkpoint with the journal replayed, and the chain after each change."""
    state = head.journal
    if state.file or not state.sidecar:
        model = get(tx, head.name, state.file, state.sidecar, "its checkpoint")
    else:
        held, spec, _ = get_sidecar(tx, head.name, state.sidecar, "its checkpoint")
        assert spec is not None
        model = Model(spec, holdings=held)
    model.revision = state.checkpoint
    links = list(journal.between(tx, head.name, state.checkpoint, head.revision))
    return model, replay(model, links, state.checkpoint_chain, head)


def replay(model: Model, links: list[journal.Link], chain: int, head: Head) -> list[int]:
    """Nothing is applied until the whole chain has been checked."""
    chains = [link.after for link in links]
    if [chain, *chains] != [*(link.before for link in links), head.journal.chain]:
        raise Damaged("its journal does not lead to its head: a revision is missing")
    for link in links:
        model.apply(changes.decode(link.change), link.revision)
    return chains


def summary_of(spec: Spec, classes: Iterable[tuple[Label, int]], examples: int) -> dict[str, Any]:
    """What a list of models shows of one."""
    sizes = sorted(classes)
    return {
        "kind": spec.kind,
        "input": spec.input,
        "multilabel": spec.traits.multilabel,
        "classes": [label for label, _ in sizes],
        "class_examples": [size for _, size in sizes],
        "examples": examples,
    }
