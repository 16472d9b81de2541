"""What operators do to SQLite's files while two servers have them open."""

import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.servers import Server, run, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    with Server(folder, starters="off") as one, Server(folder, starters="off") as other:
        yield one, other


@pytest.fixture
def path(pair, name):
    pair[0].post("/models", name=name, input="text", kind="multinomial", vectorizer="classic")
    return Path(pair[0].store, "bayeskeep.db")


def teach(server, name, *ids):
    for id in ids:
        server.post("/partial_fit", model=name, inputs=f"word{id}", labels=f"class{id}", ids=id)


def assert_all_have(pair, name, ids):
    for server in pair:
        assert server.get(f"/models/{name}")["classes"] == sorted(f"class{id}" for id in ids)
    assert run(pair[0].store, "check", process=False).stdout == "No damage found.\n"


def backup_api(source, target):
    with closing(sqlite3.connect(source)) as reading, closing(sqlite3.connect(target)) as writing:
        reading.backup(writing)


def copy_at_rest(source, target):
    wait_until(lambda: not Path(f"{target}-wal").stat().st_size)
    shutil.copyfile(source, target)


def rename_without_log(source, target):
    for suffix in ("", "-wal", "-shm"):
        Path(f"{target}{suffix}").unlink()
    source.rename(target)


@pytest.mark.parametrize("put_back", [Path.rename, rename_without_log, copy_at_rest, backup_api])
def test_both_servers_notice_a_snapshot_that_is_put_back(pair, path, name, put_back, tmp_path):
    one, other = pair
    teach(one, name, 1, 2)
    backup_api(path, tmp_path / "snapshot")
    teach(one, name, 3, 4, 5)
    teach(other, name, 6, 7)
    assert one.get(f"/models/{name}")["revision"] == 8
    put_back(tmp_path / "snapshot", path)
    lesson = {"model": name, "inputs": "word10", "labels": "class10", "ids": 10}
    for server in pair:  # a lesson is refused while a server's upkeep still has the old files open
        wait_until(lambda to=server: to.http.post("/partial_fit", json=lesson).status_code != 503, 20)
        wait_until(lambda to=server: to.store_is("up"))  # until then it answers from memory
    teach(one, name, *range(10, 18))
    teach(other, name, 18)
    assert_all_have(pair, name, [1, 2, *range(10, 19)])
    for server in pair:
        assert any(name in line and "4 to 8" in line for line in server.log.splitlines()), server.log


def test_a_larger_snapshot_that_is_copied_back_brings_back_a_deleted_model(pair, path, name, tmp_path):
    texts = [" ".join(f"w{n}x{m}" for m in range(100)) for n in range(1000)]
    pair[0].post("/partial_fit", model=name, inputs=texts, labels=["class1"] * 1000)
    backup_api(path, tmp_path / "snapshot")
    pair[0].call("DELETE", f"/models/{name}")
    wait_until(lambda: path.stat().st_size < (tmp_path / "snapshot").stat().st_size)
    copy_at_rest(tmp_path / "snapshot", path)
    wait_until(lambda: all(server.http.get(f"/models/{name}").is_success for server in pair), 20)
    wait_until(lambda: all(server.store_is("up") for server in pair))
    teach(pair[1], name, 2)
    assert_all_have(pair, name, [1, 2])


@pytest.mark.parametrize("suffixes", [["-wal"], ["-shm"], ["-wal", "-shm"]], ids=" ".join)
def test_lessons_outlive_a_log_that_is_deleted(pair, path, name, suffixes):
    teach(pair[0], name, 1, 2)
    for suffix in suffixes:
        Path(f"{path}{suffix}").unlink(missing_ok=True)
    teach(pair[1], name, 3)
    teach(pair[0], name, 4)
    assert_all_have(pair, name, [1, 2, 3, 4])


def test_with_the_file_moved_away_lessons_are_refused_until_it_is_back(pair, path, name, tmp_path):
    teach(pair[0], name, 1)
    path.rename(tmp_path / "away")
    pair[0].post("/partial_fit", 503, model=name, inputs="a", labels="b")
    (tmp_path / "away").rename(path)
    teach(pair[1], name, 2)
    assert_all_have(pair, name, [1, 2])


def test_with_every_file_deleted_lessons_are_refused_and_the_models_can_be_saved(pair, path, name):
    server = pair[0]
    teach(server, name, 1)
    subprocess.run(["rm", "-r", *path.parent.iterdir()], check=True)
    refusal = server.post("/partial_fit", 503, model=name, inputs="a", labels="b")
    assert "deleted" in refusal["error"]
    wait_until(lambda: server.store_is("down"))
    assert server.post("/predict", model=name, inputs="word1")["predictions"] == ["class1"]
    assert server.http.get(f"/models/{name}/file").is_success
    assert not path.exists()
