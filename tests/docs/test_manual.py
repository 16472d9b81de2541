"""The manual names everything that the code offers, and its links lead somewhere."""

import re
import runpy

import pytest

from bayeskeep import config, limits
from tests.datasets import ROOT

PAGES = [*ROOT.glob("*.md"), ROOT / "models" / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def test_the_reference_is_what_the_code_says():
    assert page("reference") == runpy.run_path(ROOT / "scripts" / "reference.py")["page"]()


def test_every_limit_is_in_the_reference():
    names = [name for name in vars(limits) if name.isupper()]
    assert page("reference").partition("## Limits")[2].count("\n| ") - 4 == len(names)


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
