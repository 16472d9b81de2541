"""Nothing waits for ever. The servers here have shorter limits than the stated ones."""

import signal
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager

import psutil
import psycopg
import pytest

from bayeskeep import limits
from bayeskeep.store.schema import open_store
from tests.servers import Server, bayeskeep_after, environment, paused, wait_until

pytestmark = pytest.mark.slow

SHORTER = """from bayeskeep import limits
limits.LOCK_SECONDS, limits.STATEMENT_SECONDS, limits.IDLE_LOCK_SECONDS = 1, 3, 4
"""
# The command stops itself just before it commits a trained model.
STOPS = """import os, signal
from bayeskeep.store import versions
save = versions.save
def stop(tx, *row):
    %s
    os.kill(os.getpid(), signal.SIGSTOP)
    save(tx, *row)
versions.save = stop
"""
WHEN = {
    "idle": "tx.run('DELETE FROM jobs')",
    "mid-statement": "tx.connection.pgconn.enter_pipeline_mode(); c = tx.connection.pgconn; "
    "c.send_query_params(b'SELECT 1', None); c.send_flush_request(); c.flush()",
}
LESSON = {"inputs": "hello", "labels": "ham"}


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def server(request, tmp_path_factory):
    sqlite = request.param == "sqlite"
    store = (
        str(tmp_path_factory.mktemp("store"))
        if sqlite
        else request.getfixturevalue("postgres").new_database()
    )
    with Server(store, program=bayeskeep_after(SHORTER)) as running:
        running.on_sqlite = sqlite
        yield running
        assert "Traceback" not in running.log


def assert_refused_while_predictions_go_on(server):
    assert server.post("/partial_fit", 503, **LESSON)["code"] == "store_unavailable"
    wait_until(lambda: server.store_is("down"))
    assert server.post("/predict", inputs="claim your free prize")["predictions"] == ["spam"]
    assert server.get("/models/spam")["name"] == "spam"


def assert_recovers(server):
    wait_until(lambda: server.store_is("up"), 30)
    assert server.post("/partial_fit", **LESSON)["learned"] == 1


@contextmanager
def stopped_training(server, folder, when):
    (folder / "rows.csv").write_text("text,label\nclaim your free prize,spam\nhello,ham\n")
    program = bayeskeep_after(SHORTER + STOPS % WHEN[when])
    command = [*program, "train", "spam", folder / "rows.csv", "--kind", "multinomial"]
    with subprocess.Popen(
        command, env=environment(server.store), stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            wait_until(lambda: psutil.Process(process.pid).status() in ("stopped", "zombie"))
            assert process.poll() is None, process.stderr.read()
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("when", WHEN)
def test_a_stopped_command_gives_up_its_lock_in_time_or_when_it_dies(server, tmp_path, when):
    if server.on_sqlite and when != "idle":
        pytest.skip("SQLite has no server to be left waiting")
    versions = server.get("/models/spam/versions")
    with stopped_training(server, tmp_path, when) as process:
        assert_refused_while_predictions_go_on(server)
        if server.on_sqlite:
            process.kill()
        else:
            server.post("/models", name=when, input="text")
        assert_recovers(server)
        if when == "idle" and not server.on_sqlite:
            process.send_signal(signal.SIGCONT)
            assert process.wait() == 1
            assert "cannot be used" in process.stderr.read()
    assert len(server.get("/models/spam/versions")["versions"]) == len(versions["versions"])


def test_another_programs_lock_is_reported_and_outlasted(server):
    if server.on_sqlite:
        other, lock = sqlite3.connect(f"{server.store}/bayeskeep.db"), "BEGIN EXCLUSIVE"
    else:
        other, lock = psycopg.connect(server.store), "LOCK TABLE heads"
    with closing(other):
        other.execute(lock)
        wait_until(lambda: server.store_is("down"))
        assert_refused_while_predictions_go_on(server)
    assert_recovers(server)


def test_a_paused_database_is_reported_and_outlasted(server, postgres):
    if server.on_sqlite:
        pytest.skip("SQLite has no server")
    with paused(postgres.pid):
        assert_refused_while_predictions_go_on(server)
    assert_recovers(server)


def test_a_process_that_is_only_busy_keeps_its_lock(postgres, monkeypatch):
    monkeypatch.setattr(limits, "IDLE_LOCK_SECONDS", 2)
    with closing(open_store(postgres.new_database())) as store, store.write("m") as tx:
        time.sleep(3)
        assert tx.one("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()")[
            0
        ]
