"""An evaluation as one HTML page that needs no script and no other file."""

from importlib.resources import files
from typing import Any

from jinja2 import StrictUndefined, Template


def render(comparison: dict[str, Any]) -> str:
    source = files(__package__).joinpath("report.html").read_text("utf-8")
    template: Template = Template(source, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    results = [each | _matrix(each["confusion"]) for each in comparison["results"]]
    return template.render(comparison, results=results)


def _matrix(confusion: list[dict[str, Any]]) -> dict[str, Any]:
    """Only the cells with a count are drawn, so the page grows with the mistakes and not the classes."""
    confusion = [cell | {side: _named(cell[side]) for side in ("label", "predicted")} for cell in confusion]
    classes = sorted({cell[side] for cell in confusion for side in ("label", "predicted")})
    support = dict.fromkeys(classes, 0)
    for cell in confusion:
        support[cell["label"]] += cell["count"]
    places = {label: place for place, label in enumerate(classes)}
    return {"confusion": confusion, "places": places, "support": support}


def _named(label: Any) -> Any:
    """A set of tags is one row or column."""
    return ", ".join(map(str, label)) or "(no tag)" if isinstance(label, list) else label
