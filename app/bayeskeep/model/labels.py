"""A model's labels are all strings, all integers or all booleans."""

from collections.abc import Sequence

from bayeskeep import limits
from bayeskeep.errors import Invalid
from bayeskeep.spec import Label

_NAMES = {str: "strings", int: "integers", bool: "booleans"}


def check_labels(labels: Sequence[Label], classes: Sequence[Label]) -> None:
    """Refuse labels that could not stand beside the model's classes."""
    if not labels:
        return
    kind = type(classes[0] if classes else labels[0])
    for label in labels:
        if type(label) not in _NAMES:
            raise Invalid(f"label {label!r:.60} must be a string, an integer or a boolean")
        if type(label) is not kind:
            whose = (
                "this model's labels are" if classes else "labels must be of one type: the first makes them"
            )
            raise Invalid(f"{whose} {_NAMES[kind]}, and {label!r:.60} is not", "label_type")
        if isinstance(label, str):
            if not 0 < len(label) <= limits.NAME_CHARACTERS:
                raise Invalid(f"label {label!r:.60} must be 1 to {limits.NAME_CHARACTERS} characters long")
        elif not -(2**63) <= label < 2**63:
            raise Invalid("an integer label must fit in 64 bits")


def label_text(label: Label) -> str:
    return str(label).lower() if isinstance(label, bool) else str(label)


def convert(label: Label, classes: Sequence[Label]) -> Label:
    """A label from a file, a path or a query, as the type of the model's classes."""
    if not classes or type(label) is type(classes[0]):
        return label
    kind, text = type(classes[0]), label_text(label)
    if kind is str:
        return text
    try:
        return (
            {"true": True, "1": True, "false": False, "0": False}[text.lower()] if kind is bool else int(text)
        )
    except (KeyError, ValueError):
        raise Invalid(
            f"this model's labels are {_NAMES[kind]}, and {label!r:.60} is not", "label_type"
        ) from None
