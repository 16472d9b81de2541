"""Promises, tested by breaking something."""

import json
import resource
import signal
import socket
from pathlib import Path

import pytest
from benchmarks import durability, failover

from tests.servers import Postgres, Server, wait_until

LESSON = {"inputs": "a long lesson " + " ".join(f"word{n}" for n in range(2000)), "labels": "ham"}


@pytest.mark.slow
def test_no_acknowledged_lesson_is_lost_or_doubled_by_kill_9(store):
    assert "exactly once" in durability.crashes(store, kills=4)


@pytest.mark.slow
def test_three_replicas_agree_through_a_database_crash(postgres):
    with Postgres() as own:
        assert "each equals a fit" in durability.replicas(own, lessons=300)


@pytest.mark.slow
@pytest.mark.parametrize("synchronous", [False, True], ids=["lagging", "synchronous"])
def test_replicas_follow_a_failover(postgres, synchronous):
    report = failover.failovers(2, synchronous)
    assert (" 0 lost" in report) == (" 0 losses logged" in report) == synchronous


def assert_reads_but_cannot_learn(server):
    refused = server.http.post("/partial_fit", json=LESSON)
    assert (refused.status_code, refused.json()["code"]) == (503, "store_unavailable")
    assert refused.headers["Retry-After"]
    assert server.post("/predict", inputs="claim your free prize")["predictions"] == ["spam"]
    assert server.get("/models/spam")["examples"] == 320
    assert server.get("/readyz")["status"] == "ready"


@pytest.mark.slow
def test_with_the_database_down_predictions_go_on_and_lessons_come_back(postgres):
    with Postgres() as own, Server(own.new_database()) as server:
        server.call("PUT", "/models/spam/aliases/stable", version=1)
        server.post("/predict", inputs="hi", version="stable")
        own.stop()
        assert_reads_but_cannot_learn(server)
        assert server.post("/predict", inputs="hi", version="stable")["version"] == 1
        wait_until(lambda: "bayeskeep_store_up 0.0" in server.http.get("/metrics").text)
        own.start()
        assert server.post("/partial_fit", **LESSON)["learned"] == 1


def test_with_the_disk_full_predictions_go_on_and_lessons_come_back(tmp_path):
    with Server(tmp_path) as server:
        full = Path(tmp_path, "bayeskeep.db-wal").stat().st_size
        before = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (full, resource.RLIM_INFINITY))
        assert_reads_but_cannot_learn(server)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, before)
        server.post("/partial_fit", **LESSON)
        server.kill()
        server.start()
        assert server.get("/models/spam")["examples"] == 321


def test_sigterm_finishes_a_lesson_that_was_accepted(tmp_path):
    body = json.dumps(LESSON).encode()
    head = "POST /partial_fit HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
    head += f"Content-Length: {len(body)}\r\n\r\n"
    with Server(tmp_path) as server, socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(head.encode())
        assert b" 100 " in connection.recv(4096)
        server.process.send_signal(signal.SIGTERM)

        def stopped_listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", server.port)) != 0

        wait_until(stopped_listening)
        connection.sendall(body)
        assert b" 200 " in connection.recv(4096)
        server.process.wait(60)
        server.start()
        assert server.get("/models/spam")["examples"] == 321
