"""Several tags as one label.

Inside, an example always has one label. For a model with tags that is its sorted tags packed into a string,
so the ledger, holdings and running accuracy need know nothing of them. They are unpacked where counts are
made, and where a label is shown.
"""

import json
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from bayeskeep import limits
from bayeskeep.errors import Invalid, TooLarge

Tag = str | int | bool

_MARK = "\x1f["
# Two classes that are counted beside the tags, and never shown. Both unpack to nothing.
EVERY = f"{_MARK} ]"  # every example
UNTAGGED = f"{_MARK}]"  # those with no tag
HIDDEN = (EVERY, UNTAGGED)


def pack(tags: Iterable[Any]) -> str:
    listed = list(tags)
    if len(listed) > limits.TAGS:
        raise TooLarge(f"an example can have {limits.TAGS} tags")
    types = {*map(type, listed)}
    if len(types) > 1 or not types <= {str, int, bool} or any(map(is_packed, listed)):
        raise Invalid(
            f"the tags {listed!r:.80} must be all strings, all integers or all booleans", "label_type"
        )
    return _packed(*listed)


def is_packed(label: object) -> bool:
    return isinstance(label, str) and label.startswith(_MARK)


def unpack(label: Tag) -> tuple[Tag, ...]:
    """A plain label is its own one tag."""
    return _unpacked(label) if is_packed(label) else (label,)


def as_tags(label: Any) -> str:
    """From a list, or one tag without the list around it."""
    return pack(label if isinstance(label, list | tuple | set | frozenset) else unpack(label))


def classes_of(label: Tag) -> tuple[Tag, ...]:
    """Where an example with these tags is counted."""
    return EVERY, *(unpack(label) or [UNTAGGED])


def changed(label: Tag, change: Callable[[Tag], Tag]) -> Tag:
    """With a change made to the label, or to each of its tags."""
    return pack(map(change, unpack(label))) if is_packed(label) else change(label)


def renamed(label: Tag, old: Tag, new: Tag | None) -> Tag:
    """With None, a tag is dropped, and a plain label stays."""
    if new is None:
        return pack(tag for tag in unpack(label) if tag != old) if is_packed(label) else label
    return changed(label, lambda tag: new if tag == old else tag)


def shown(label: Any) -> Any:
    """As a caller sees it."""
    return list(unpack(label)) if is_packed(label) else label


@lru_cache(4096, typed=True)
def _packed(*tags: Tag) -> str:
    return _MARK[0] + json.dumps(sorted(set(tags)), separators=(",", ":"))


@lru_cache(4096)
def _unpacked(label: str) -> tuple[Tag, ...]:
    try:
        tags = tuple(json.loads(label[1:]))
    except (ValueError, RecursionError):
        raise Invalid(f"label {label!r:.60} cannot start with a control character") from None
    return tags
