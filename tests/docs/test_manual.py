"""The manual names everything that the code offers, and its links lead somewhere."""

import re

import click
import pytest

from bayeskeep import cli, config
from bayeskeep.api import create_app
from tests.datasets import ROOT

PAGES = [ROOT / "README.md", ROOT / "models" / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def routes_in(text):
    """The routes that are written `GET /path`, or `GET /path`, `PUT` where methods share a path."""
    method = "GET|POST|PUT|PATCH|DELETE"
    found = re.findall(rf"`({method}) (/[^`? ]*)[^`]*`((?:, `(?:{method})`)*)", text)
    return {(each, path) for first, path, more in found for each in (first, *re.findall(method, more))}


def test_every_route_is_in_the_manual():
    paths = create_app(config.Config()).openapi()["paths"]
    offered = {
        (method.upper(), path) for path in paths for method in paths[path] if not path.startswith("/v2")
    }
    assert sorted(offered - routes_in("\n".join(path.read_text() for path in PAGES))) == []


def test_a_longer_path_or_another_method_does_not_stand_for_a_route():
    assert routes_in("`POST /predict_proba`, `GET /file?x=1`, `PUT` and `/predict`") == {
        ("POST", "/predict_proba"), ("GET", "/file"), ("PUT", "/file")
    }  # fmt: skip


def test_every_command_is_in_the_manual():
    context = click.Context(cli.main)
    names = [name for group in (cli.main, cli.models, cli.examples) for name in group.list_commands(context)]
    assert [name for name in names if not re.search(rf"[` ]{name}[` ]", page("cli"))] == []


def test_every_setting_is_in_the_manual(monkeypatch):
    names = []
    monkeypatch.setattr(config, "_setting", lambda name, default: names.append(name) or default)
    config.Config.from_environment()
    assert set(re.findall(r"BAYESKEEP_(\w+)", page("operating"))) == set(names)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: str(path.relative_to(ROOT)))
def test_links_lead_somewhere(path):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text()):
        target = path.parent / file if file else path
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings], anchor
