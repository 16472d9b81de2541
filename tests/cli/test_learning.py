"""The commands of the learning loop give the same results on a store and on a server."""

import json
from functools import partial

import pytest

from tests.servers import Server, run

ROWS = """key,text,label
1,refund my order,billing
2,refund the second charge,billing
3,charge on my invoice,billing
4,cannot log in,access
5,password will not log me in,access
6,reset my password,access
7,refund my invoice charge,access
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("store"), admin_key="admin", read_key="read") as running:
        yield running


@pytest.fixture(params=["store", "server"])
def command(request, tmp_path):
    """Keys in the environment do not matter beside the store."""
    there = ("--url", request.getfixturevalue("server").url) if request.param == "server" else ()

    def command(*arguments, **options):
        done = run(tmp_path / "store", *arguments, *there, admin_key="admin", **options)
        return json.loads(done.stdout) if "--json" in arguments and not done.returncode else done

    return command


@pytest.fixture
def rows(tmp_path):
    (tmp_path / "rows.csv").write_text(ROWS)
    return tmp_path / "rows.csv"


@pytest.fixture
def model(command, name, rows):
    command("models", "create", name, "--kind", "multinomial")
    assert command("teach", name, "-f", rows, "--id-column", "key", "--json")["learned"] == 7
    return name


def test_teaching_correcting_and_taking_back(command, model):
    said = command("teach", model, "where is my parcel", "--label", "delivery", "--id", "a/.b").stdout
    assert "New classes: delivery" in said
    assert json.loads(command("examples", "show", model, "a/.b").stdout)["input"] == "where is my parcel"
    assert "Answers now: access" in command("correct", model, "refund charge", "--label", "access").stdout
    assert command("predict", model, "refund charge").stdout == "access\n"
    assert command("unlearn", model, "refund charge", "--label", "access", "--json")["unlearned"] == 1
    assert "Unknown ids: none" in command("unlearn", model, input="a/.b\nnone\n").stdout
    assert command("predict", model, "refund charge", "--top", 2).stdout.split()[::2] == ["billing", "access"]
    assert "billing leads access" in command("explain", model, "refund charge").stdout
    assert "--label" in command("teach", model, "no class", check=False).stderr


def test_finding_and_mending_labels(command, model, tmp_path):
    listed = partial(command, "examples")
    suspects = listed("suspect", model, "--limit", 1, "--ids").stdout
    assert suspects == "7\n"
    assert command("relabel", model, "--label", "billing", "--json", input=suspects)["replaced"] == 1
    assert listed("search", model, "refund", "my", "--ids").stdout == "7\n1\n"
    assert listed("list", model, "--label", "access", "--oldest", "--limit", 0, "--ids").stdout == "4\n5\n6\n"
    assert listed("similar", model, "reset password", "--limit", 1).stdout.splitlines()[1].startswith("6 ")
    (tmp_path / "new.csv").write_text("key,text\n8,refund charge\n9,something else\n")
    assert "2 inputs waiting" in listed("add", model, tmp_path / "new.csv", "--id-column", "key").stdout
    assert listed("unsure", model).stdout.splitlines()[1].startswith("9 ")
    listed("export", model, tmp_path / "out.csv", "--search", "reset")
    assert (tmp_path / "out.csv").read_text("utf-8-sig") == "id,text,label\n6,reset my password,access\n"
    assert len(listed("export", model).stdout.splitlines()) == 7


def test_classes_and_policy(command, model, tmp_path):
    models = partial(command, "models")
    models("rename-class", model, "access", "login")
    assert "refund" in models("features", model).stdout.splitlines()[0]
    assert "4 examples left" in models("drop-class", model, "billing").stdout
    assert ["kept", "4"] in [line.split() for line in models("show", model).stdout.splitlines()]
    assert models("policy", model, "--forget-after-days", 30, "--json")["forget_after_days"] == 30
    models("policy", model, "--forget-after-days", 0, "--no-learning", "--no-keep-examples")
    refused = command("teach", model, "hello", "--label", "login", check=False)
    assert f"bayeskeep models policy {model} --learning" in refused.stderr
    (out := tmp_path / "out.jsonl").write_text("as it was")
    assert "--keep-examples" in command("examples", "export", model, out, check=False).stderr
    assert out.read_text() == "as it was"


def test_a_rebuilt_version_is_checked_and_made_live(command, model, rows, tmp_path):
    version = command("rebuild", model, "--no-activate", "--alpha", 0.5, "--json")["version"]
    [job] = command("jobs", "--model", model, "--json")["jobs"]
    assert f"version {version}" in command("jobs", job["job"]).stdout
    assert command("models", "versions", model, version, "--json")["report"]["examples"] == 7
    check = partial(
        command, "evaluate", model, rows, "--id-column", "key", "--version", version, "--include-learned"
    )
    assert [each["id"] for each in check("--min-accuracy", 0.8, "--json")["results"][0]["mistakes"]] == ["7"]
    failed = check("--min-accuracy", 0.9, check=False)
    assert failed.returncode == 3 and "is below 0.9" in failed.stderr
    command("models", "activate", model, version)
    assert command("models", "show", model, "--json")["settings"]["alpha"] == 0.5
    command("models", "export", model, tmp_path / "file", "--version", version)
    command("models", "import", f"{model}-copy", tmp_path / "file")
    assert command("predict", f"{model}-copy", "password").stdout == "access\n"


def test_typed_labels_and_the_place_of_a_bad_row(command, name, tmp_path):
    (file := tmp_path / "rows.jsonl").write_text('{"x": [1, 2], "label": 1}\n{"x": [3, -4], "label": 0}\n')
    command("models", "create", name, "--input", "numbers", "--kind", "multinomial")
    assert "rows.jsonl line 2: " in command("teach", name, file, check=False).stderr
    file.write_text('{"x": [1, 2], "label": 1}\n')
    command("teach", name, file)
    assert command("teach", name, "5, 0", "--label", "2", "--json")["new_classes"] == [2]


def test_a_server_is_asked_with_the_key_at_hand(server, tmp_path):
    asked = tmp_path, "predict", "spam", "free prize", "--url", server.url
    assert run(*asked, read_key="read").stdout == "spam\n"
    assert "BAYESKEEP_READ_KEY" in run(*asked, check=False).stderr
    assert list(tmp_path.iterdir()) == []


def test_a_tenants_lessons_are_its_own(command, model):
    ann = "--tenant", "ann/.."
    command("teach", model, "lunch menu", "--label", "food", "--id", "1", *ann)
    command("correct", model, "refund lunch", "--label", "food", *ann)
    assert command("predict", model, "refund lunch", *ann).stdout == "food\n"
    assert command("predict", model, "refund lunch").stdout == "billing\n"
    assert "food leads" in command("explain", model, "refund lunch", *ann).stdout
    command("relabel", model, "1", "--label", "canteen", *ann)
    assert json.loads(command("examples", "show", model, "1", *ann).stdout)["label"] == "canteen"
    assert command("examples", "similar", model, "menu", "--ids", *ann).stdout == "1\n"
    assert len(command("examples", "export", model, *ann).stdout.splitlines()) == 2
    command("unlearn", model, "1", *ann)
    assert command("examples", "list", model, "--json", *ann)["total"] == 1
    assert command("models", "tenants", model, "--json")["tenants"] == [{"tenant": ann[1], "examples": 1}]
    command("models", "erase-tenant", model, ann[1])
    assert command("models", "tenants", model, "--json")["tenants"] == []
    assert command("examples", "list", model, "--json")["total"] == 7


def test_a_whole_lesson_is_taken_back_by_its_revision(command, model):
    revision = command("teach", model, "lost card", "new card", "--label", "cards", "--json")["revision"]
    assert command("unlearn", model, "--lesson", revision, "--json")["unlearned"] == 2
    assert command("models", "show", model, "--json")["classes"] == ["access", "billing"]
