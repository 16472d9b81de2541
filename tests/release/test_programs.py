"""The examples in the last release's README and manual still run, and print what they showed."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.datasets import ROOT
from tests.release.stores import RELEASES, pinned_json
from tests.servers import Server, environment, run

PAGES = pinned_json("programs", RELEASES[-1])


@pytest.fixture
def server(tmp_path, monkeypatch):
    """In a folder that has every file which the examples name."""
    for folder in ("examples", "models"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for name in ("tickets.csv", "new.csv", "inbox.csv", "europe.csv", "asia.csv"):
        shutil.copy(ROOT / "examples/tickets.csv", tmp_path / name)
    (tmp_path / "checked.csv").write_text("text,label\nI was charged twice,billing\nI cannot log in,access\n")
    monkeypatch.chdir(tmp_path)
    with Server(tmp_path / "store") as running:
        yield running


def blocks(server, page, language):
    return [code.replace(":8000", f":{server.port}") for kind, code in PAGES[page] if kind == language]


def output(server, command):
    """Of a line for the shell. A plain command of ours runs in this process, which is much quicker."""
    program, *arguments = shlex.split(command)
    if program == "bayeskeep" and "|" not in arguments:
        return run(server.store, *arguments).stdout
    env = environment(server.store) | {"PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"}  # noqa: PTH120
    done = subprocess.run(["bash", "-o", "pipefail", "-c", command], env=env, capture_output=True, text=True)
    assert done.returncode == 0 and '"error"' not in done.stdout, (command, done.stdout, done.stderr)
    return done.stdout


@pytest.mark.parametrize("page", ["README", "tutorial"])
def test_commands_print_what_the_page_showed(server, page):
    steps = re.findall(r"^\$ (.*(?:\n .*)*)\n(.*)", "".join(blocks(server, page, "console")), re.M)
    assert len(steps) >= 7
    for command, shown in steps:
        printed = output(server, command)
        assert re.fullmatch(".*".join(map(re.escape, shown.split("…"))), printed.strip(), re.S), printed


@pytest.mark.parametrize("page", ["learning", "cli", "http", "tenants", "tags", "scaling"])
def test_commands_succeed(server, page):
    if page != "tags":
        run(server.store, "train", "tickets", "tickets.csv", "--id-column", "id")
    lines = [line.strip(" &") for block in blocks(server, page, "sh") for line in block.splitlines()]
    lines = [line.partition("  #")[0] for line in lines if not re.search("dask|posts.jsonl", line)]
    assert lines
    for line in lines:
        output(server, line)


def test_python_runs(server, capsys):
    for code in (*blocks(server, "README", "python"), *blocks(server, "python", "python")):
        exec(code)
    printed = capsys.readouterr().out
    assert printed.startswith("['spam']\n['spam']\n['billing']\n") and "1 refund please" in printed
