"""What the names of mailboxes say about the mail in them.

A mailbox is known by its path inside a folder or an archive: that of a folder of messages, a Maildir or an
mbox file.
"""

import re
from collections.abc import Collection
from itertools import takewhile

from bayeskeep.datasets.mailboxes import MAILDIR_PARTS
from bayeskeep.datasets.names import quoted

Box = tuple[str, ...]

# A folder that ends in .sbd holds Thunderbird's subfolders.
_ENDING = re.compile(r"(?i)\.(?:mbox|mbx|sbd)(?:\.(?:gz|zst|bz2|xz))?$")
_CLASSES = ("ham", "spam")
_NAMES = {
    "ham": ("ham", "inbox", "archive", "archives", "good", "not spam", "notspam", "non spam", "nonspam"),
    "spam": ("spam", "junk", "junk mail", "junk email", "junk e mail", "bulk", "bulk mail"),
    # Deleted mail holds both classes, and the user's own writing is unlike the mail that is filtered.
    "deleted": ("trash", "bin", "deleted", "deleted items", "deleted messages"),
    "own": (
        "sent",
        "sent items",
        "sent mail",
        "sent messages",
        "drafts",
        "templates",
        "outbox",
        "unsent messages",
    ),
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names}


def _role(name: str) -> str | None:
    return _ROLES.get(re.sub(r"[-_]", " ", name.casefold()))


def box_of(parts: tuple[str, ...]) -> Box:
    """The mailbox that a file is, or is in."""
    *folders, file = parts
    if folders and folders[-1] in MAILDIR_PARTS:
        folders.pop()
    elif _ENDING.search(file) or _role(file):
        folders.append(file)
    return tuple(_ENDING.sub("", name) for name in folders)


def shared_depth(boxes: Collection[Box]) -> int:
    """How many folders wrap the mailboxes. Files that lie outside the innermost do not count."""
    parents = {box[:length] for box in boxes for length in range(len(box))}
    leaves = [box for box in boxes if box not in parents]
    shared = tuple(
        names[0] for names in takewhile(lambda each: len(set(each)) == 1, zip(*leaves, strict=False))
    )
    for depth, name in enumerate(shared):
        if name.casefold() == "inbox" and shared[: depth + 1] in boxes:  # it holds mail, and wraps Junk
            return depth
    if any(_role(name) for box in leaves for name in box[len(shared) : len(shared) + 1]):
        return len(shared)
    # One class may have several parts, as `spam/2025.mbox` and `spam/2026.mbox`.
    named = [depth for depth, name in enumerate(shared) if _role(name)]
    return named[-1] if named else max(min(len(shared), min(map(len, leaves)) - 1), 0)


def ham_and_spam(boxes: Collection[Box]) -> tuple[dict[Box, str], list[str]] | None:
    """Each mailbox's class, with notes, if their names all say which they hold."""
    depth = shared_depth(boxes)
    inner = {box: box[depth:] for box in boxes if box[depth:]}
    roles = {box: _nested_role(names) for box, names in inner.items()}
    labels = {box: role for box, role in roles.items() if role in _CLASSES}
    if None in roles.values() or not labels:
        return None
    sayings = {"ham": "label: ham for", "spam": "label: spam for", None: "neither ham nor spam, so left out:"}
    notes = [
        f"{said} {quoted(names, 5)}"
        for label, said in sayings.items()
        if (names := sorted({"/".join(inner[box]) for box in inner if labels.get(box) == label}))
    ]
    return labels, notes


def _nested_role(names: Box) -> str | None:
    """Some servers keep Junk and Trash inside the inbox."""
    inside = _role(names[1]) if names[0].casefold() == "inbox" and names[1:] else None
    return inside or _role(names[0])


def at_odds(boxes: Collection[Box], label: str) -> set[Box]:
    """In a whole account that was given as one class, the mailboxes whose names say otherwise."""
    depth = shared_depth(boxes)
    roles = {box: _nested_role(box[depth:]) if box[depth:] else None for box in boxes}
    if label == "spam" and "spam" not in roles.values():  # a spam trap's inbox holds spam
        return set()
    fitting = ("ham", "own", None) if label == "ham" else ("spam", None)
    odd = {box for box, role in roles.items() if role not in fitting}
    return odd if len(odd) < len(boxes) else set()
