"""The README's examples, the tutorial, the guides and the scripts in examples/ run as they are written."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.datasets import ROOT, dataset
from tests.servers import Server, environment, run


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("store")) as running:
        yield running


def output(server, *command):
    env = environment(server.store) | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(
        command, cwd=ROOT, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def blocks(server, language, page="README.md"):
    readme = (ROOT / page).read_text().replace("localhost:8000", f"localhost:{server.port}")
    return re.findall(rf"```{language}\n(.*?)```", readme, re.S)


@pytest.mark.parametrize(
    "page", ["README.md", *(f"docs/{name}.md" for name in ("tutorial", "tickets", "customers", "retraining"))]
)
def test_the_commands_print_what_the_page_shows(server, page, monkeypatch):
    monkeypatch.chdir(ROOT)
    steps = re.findall(r"^\$ (.*(?:\n .*)*)\n(.*)", "".join(blocks(server, "console", page)), re.M)
    assert len(steps) >= 3
    for command, shown in steps:
        program, *arguments = shlex.split(command)
        ours = program == "bayeskeep"
        printed = run(server.store, *arguments).stdout if ours else output(server, "sh", "-c", command)
        assert re.fullmatch(".*".join(map(re.escape, shown.split("…"))), printed.strip(), re.S), printed


def test_the_readmes_python(server):
    [code] = blocks(server, "python")
    assert output(server, sys.executable, "-c", code) == "['spam']\n['spam']\n"


def test_first_models(server):
    assert output(server, sys.executable, "examples/first_models.py", server.url).splitlines() == [
        "gaussian: 144 of 150 irises right",
        "multinomial: the third row is [3]",
        "bernoulli: the third row is [3]",
        "after two lessons, [9, 1] is ['bb']",
    ]


@pytest.mark.slow
def test_moderation_asks_less_as_it_learns(server):
    printed = output(server, sys.executable, "examples/moderation.py", server.url)
    asked = [int(count) for count in re.findall(r"(\d+) sent to a moderator", printed)]
    assert asked[-1] < asked[0] and printed.count(", 0 of them wrongly") == len(asked)


def test_a_costly_labeller_is_spared_most_calls(server):
    printed = output(server, sys.executable, "examples/costly_labeller.py", server.url)
    alone, right = re.search(r"answered ([\d,]+) of 3,000 .* ([\d.]+)% were right", printed).groups()
    assert int(alone.replace(",", "")) > 2000 and float(right) >= 95


@pytest.mark.slow
def test_newsgroups(server):
    parts = (dataset(f"20newsgroups/{part}.jsonl.gz") for part in ("train", "test"))
    assert re.search(r"accuracy +0.83977", output(server, sys.executable, "examples/newsgroups.py", *parts))
