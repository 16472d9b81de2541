"""A model's labels are all strings, all integers or all booleans."""

from collections.abc import Sequence
from typing import Any

from bayeskeep import limits, tags
from bayeskeep.errors import Invalid
from bayeskeep.spec import Label, Spec

_NAMES = {str: "strings", int: "integers", bool: "booleans"}


def check_labels(labels: Sequence[Label], classes: Sequence[Label]) -> None:
    """Refuse labels that could not stand beside the model's classes."""
    if any(map(tags.is_packed, labels)):
        labels = flattened(labels)
    classes = flattened(classes[:1]) if classes else classes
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


def flattened(labels: Sequence[Label]) -> list[Label]:
    """The classes that they name."""
    return [tag for label in labels for tag in tags.unpack(label)]


def taught_as(spec: Spec, labels: Sequence[Any]) -> Sequence[Label]:
    """Labels as a caller gives them, as a model takes them."""
    if spec.traits.multilabel:
        return [*map(tags.as_tags, labels)]
    if any(isinstance(label, list) or tags.is_packed(label) for label in labels):
        raise Invalid(
            "this model learns one label for each example, which must be a string, an integer or a boolean: "
            "for several, create one with `multilabel`",
            "label_type",
        )
    return labels


def label_text(label: Label) -> str:
    if tags.is_packed(label):
        return ", ".join(map(label_text, tags.unpack(label)))
    return str(label).lower() if isinstance(label, bool) else str(label)


def convert(label: Label, classes: Sequence[Label]) -> Label:
    """A label from a file, a path or a query, as the type of the model's classes."""
    if classes and tags.is_packed(classes[0]):
        classes = next((found for each in classes[:100] if (found := tags.unpack(each))), ())
    if tags.is_packed(label):
        return tags.changed(label, lambda tag: convert(tag, classes))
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


def some_named(labels: Sequence[Label]) -> str:
    """The first few, for a message."""
    return ", ".join(map(repr, labels[:5])) + (f" and {len(labels) - 5} more" if len(labels) > 5 else "")
