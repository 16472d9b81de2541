"""A model's head: one row that says where it stands. Whoever changes the model locks this row first."""

from dataclasses import dataclass, fields

from bayeskeep.store.database import Transaction


@dataclass
class Head:
    name: str
    alive: int = 0
    revision: int = 0  # rises when the live counts change
    edition: int = 0  # rises when the versions, aliases or policy change
    checkpoint: int = 0  # the revision that the checkpoint holds
    checkpoint_size: int = 0
    backlog: int = 0  # the cost of replaying the journal since the checkpoint, in bytes
    activated: int = 0  # the revision at which the live model was last replaced
    lessons: int = 0  # how many the live model has had since it was trained
    frozen_as: int = 0  # the version that equals the live model, if any
    last_version: int = 0
    last_serial: int = 0
    aliases: str = "{}"  # JSON
    policy: str = "{}"

    @property
    def stamp(self) -> int:
        """Rises with every change that a worker must follow."""
        return self.revision + self.edition


_NAMES = [field.name for field in fields(Head)]
_SELECT = f"SELECT {', '.join(_NAMES)} FROM heads WHERE name = ?"
_INSERT = (
    f"INSERT INTO heads ({', '.join(_NAMES)}) VALUES ({', '.join('?' * len(_NAMES))}) ON CONFLICT DO NOTHING"
)
_UPDATE = f"UPDATE heads SET {', '.join(f'{name} = ?' for name in _NAMES[1:])} WHERE name = ?"


def read(tx: Transaction, name: str) -> Head:
    row = tx.one(_SELECT, name)
    return Head(*row) if row else Head(name)


def lock(tx: Transaction, name: str) -> Head:
    row = tx.one(_SELECT + tx.database.for_update, name)
    if row is None:
        tx.run(_INSERT, *vars(Head(name)).values())
        row = tx.one(_SELECT + tx.database.for_update, name)
    return Head(*row)


def save(tx: Transaction, head: Head) -> None:
    name, *rest = vars(head).values()
    tx.run(_UPDATE, *rest, name)


def stamps(tx: Transaction) -> dict[str, int]:
    """Of every model that exists."""
    return dict(tx.run("SELECT name, revision + edition FROM heads WHERE alive = 1").fetchall())


def drop_contents(tx: Transaction, name: str) -> None:
    for table in ("journal", "blobs", "versions", "examples", "holdings", "receipts"):
        tx.run(f"DELETE FROM {table} WHERE model = ?", name)
