"""A migration or a job that is killed leaves nothing half done."""

import signal
import subprocess
import time
from contextlib import closing
from functools import partial

import psutil
import pytest

from bayeskeep.store import schema
from tests.release.answers import replay
from tests.release.stores import FIRST, postgres_copy, readings, sqlite_copy
from tests.servers import BAYESKEEP, Server, bayeskeep_after, environment, run, wait_until
from tests.service.conftest import service_on

pytestmark = pytest.mark.slow

# By now the old tables are renamed and the new ones are nearly full.
DIES = """import os
from bayeskeep.store import heads
heads.recount = lambda tx: os.kill(os.getpid(), 9)
"""


def contents(store):
    with closing(schema.connect(store)) as database, database.read() as tx:
        return {table: sorted(map(repr, tx.rows(f"SELECT * FROM {table}"))) for table in database.tables(tx)}


def test_a_migration_that_is_killed_changes_nothing_and_works_the_next_time(store):
    (postgres_copy if store.startswith("postgresql") else sqlite_copy)(store)
    before = contents(store)
    killed = subprocess.run([*bayeskeep_after(DIES), "models", "list"], env=environment(store))
    assert killed.returncode == -signal.SIGKILL
    assert contents(store) == before
    with Server(store, starters="off") as server:
        assert replay(server, readings(FIRST)) == []
    assert run(store, "check").stdout == "No damage found.\n"


@pytest.mark.parametrize(("store", "victim"), [("sqlite", "server"), ("postgres", "job")], indirect=["store"])
def test_a_job_that_is_killed_changes_nothing_and_its_rows_are_tidied(store, victim, monkeypatch):
    def rows():
        with closing(schema.connect(store)) as database, database.read() as tx:
            return tx.one("SELECT count(*) FROM examples")[0]

    data = "text,label\n" + "".join(f"word{n % 999} other{n % 997},c{n % 3}\n" for n in range(100_000))
    with Server(store, starters="off") as server:
        server.post("/models", name="m", input="text", kind="multinomial")
        server.post("/partial_fit", model="m", inputs="apple", labels="fruit")
        job = server.http.post(
            "/models/m/train?mode=retrain&kind=multinomial&vectorizer=classic", content=data
        ).json()
        wait_until(lambda: rows() > 1, 300)
        (process,) = psutil.Process(server.process.pid).children()
        if victim == "job":
            process.kill()
            wait_until(lambda: server.get(job["status_url"]).get("code") == "interrupted")
            assert server.post("/predict", model="m", inputs="word1")["predictions"] == ["fruit"]
            wait_until(lambda: rows() == 1, 30)
    wait_until(lambda: not process.is_running() or process.status() == "zombie")
    assert (rows() > 1) == (victim == "server")
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 130)  # by when nobody expects to hear from the job
    with service_on(store) as service:
        service.start()
        wait_until(lambda: rows() == 1)
        assert service.jobs.status(job["job"])["code"] == "interrupted"
        assert (service.describe("m")["examples"], service.live("m").versions) == (1, {})
    assert run(store, "check").stdout == "No damage found.\n"


def test_ctrl_c_cancels_a_job_on_a_server(tmp_path):
    with Server(tmp_path, starters="off") as server:
        server.post("/models", name="m", input="text")
        texts = [f"word{n % 999} other{n % 997} n{n}" for n in range(20_000)]
        server.post("/partial_fit", model="m", inputs=texts, labels=[n % 30 for n in range(20_000)])
        command = [*BAYESKEEP, "rebuild", "m", "--url", server.url]
        interruptible = partial(signal.signal, signal.SIGINT, signal.default_int_handler)
        with subprocess.Popen(command, env=environment(tmp_path), preexec_fn=interruptible) as process:
            wait_until(lambda: [job for job in server.get("/jobs")["jobs"] if job["stage"]])
            process.send_signal(signal.SIGINT)
        assert server.get("/jobs")["jobs"][0]["code"] == "cancelled"
        wait_until(lambda: not psutil.Process(server.process.pid).children())
        assert server.get("/models/m")["versions"] == []
