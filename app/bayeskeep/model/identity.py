"""When two examples are the same one."""

import hashlib
from collections.abc import Sequence

from bayeskeep import limits
from bayeskeep.errors import Invalid
from bayeskeep.features import mail
from bayeskeep.features.inputs import Inputs, raw_message
from bayeskeep.model.examples import LabelledBatch
from bayeskeep.spec import Spec


def check_ids(ids: Sequence[str]) -> None:
    for id in ids:
        if not 0 < len(id) <= limits.NAME_CHARACTERS:
            raise Invalid(f"id {id!r:.60} must be 1 to {limits.NAME_CHARACTERS} characters long")


def own_ids(spec: Spec, inputs: Inputs) -> list[str] | None:
    """A message has an id of its own, from the content that delivery and filters do not change."""
    if spec.input != "mail":
        return None
    return [mail.identity(raw_message(message, index)) for index, message in enumerate(inputs)]


def digests(spec: Spec, inputs: Inputs, parts: Sequence[LabelledBatch]) -> dict[int, bytes]:
    """A hash of each example's content and weight, by its place in the lesson."""
    identities, found = own_ids(spec, inputs), {}
    for part in parts:
        bags, numbers, present = part.batch
        features, bounds = bags.features.packed(), bags.bounds.tolist()
        for i, place in enumerate(part.places):
            digest = hashlib.sha256(part.weights[i].tobytes())
            if identities:
                digest.update(identities[place].encode())
            else:
                own = slice(bounds[i], bounds[i + 1])
                starts, ends = features.starts[own], features.ends[own]
                text = features.data[starts[0] : ends[-1]] if len(starts) else features.data[:0]
                cells = [
                    (name, float(column[i])) for name, column in numbers.items() if column[i] == column[i]
                ]
                columns = [column for column, flags in present.items() if flags[i]]
                for piece in (ends - starts, text, bags.values[own]):
                    digest.update(piece.data)
                digest.update(ascii((cells, columns)).encode())
            found[place] = digest.digest()[:16]
    return found
