"""Large requests get the answers that small ones do, share one pool of memory, and stop when abandoned."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, contextmanager
from unittest import mock

import pytest

from bayeskeep import budget, limits
from bayeskeep.api import create_app, parsing
from bayeskeep.config import Config
from bayeskeep.errors import Unavailable
from bayeskeep.mailserver import listening, spamd
from bayeskeep.mailserver.filter import MailFilter
from tests import bombs
from tests.in_process import serving
from tests.servers import wait_until

ROWS = [[5.1, 3.5, 1.4, 0.2], [6.0, 2.9, 4.9, 1.6], [6.9, 3.1, 5.4, 2.1]]
MANY_ROWS = bombs.gzipped(b"text,label\n", b"a few words,ham\n" * 100_000, 500)
BATCH = {"inputs": ["Claim your free prize now!"] * 20_000}


@contextmanager
def started(folder, **settings):
    running = []

    @asynccontextmanager
    async def beside(async_service):
        running.append(async_service)
        with listening.on_path(folder / "spamd") as listener:
            where = listening.Listening([listener], [], 30)
            async with spamd.serving(MailFilter(async_service, mock.Mock()), where):
                yield

    with serving(create_app(Config(store=str(folder)), beside), **settings) as client:
        client.timeout, client.spamd = 60, str(folder / "spamd")
        client.memory, client.lanes = running[0].memory, running[0]._computing._lanes
        yield client


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with started(tmp_path_factory.mktemp("store")) as client:
        yield client


def sending(client, path, body, length=None):
    connection = socket.create_connection(("127.0.0.1", client.base_url.port), timeout=60)
    connection.sendall(b"POST %s HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % (path, length or len(body)) + body)
    return connection


@pytest.mark.parametrize("path", ["/predict", "/predict_proba", "/predict_log_proba"])
def test_a_streamed_answer_is_the_same_as_a_whole_one(client, path):
    ask = {"model": "iris", "top_k": 2, "min_confidence": 0.9}
    small = client.post(path, json=ask | {"inputs": ROWS}).json()
    large = client.post(path, json=ask | {"inputs": ROWS * 12_000})
    assert large.headers["transfer-encoding"] == "chunked"
    repeated = small.keys() - {"model", "version", "revision", "classes", "warnings"}
    assert large.json() == small | {name: small[name] * 12_000 for name in repeated}


def test_large_tensors_are_the_same_as_small_ones(client):
    def infer(times):
        given = {"name": "x", "datatype": "FP64", "shape": [3 * times, 4], "data": ROWS * times}
        outputs = client.post("/v2/models/iris/infer", json={"inputs": [given]}).json()["outputs"]
        return {each["name"]: each["data"] for each in outputs}

    small, large = infer(1), infer(12_000)
    assert large == small | {name: small[name] * 12_000 for name in ("predict", "predict_proba")}


@pytest.mark.parametrize(
    ("rest", "status", "said"),
    [
        ('"top_k": 0}', 422, "top_k"),
        ('"colour": 1}', 422, "colour: unknown field"),
        ('"top_k": 1,}', 422, "Invalid JSON"),
        ('"top_k": 1', 422, "not closed"),
        ('"top_k": 1} x', 422, "not closed"),
        ('"top_k": %s}' % ("[" * 20 + '"a",' * parsing.PIECE + "1" + "]" * 20), 413, "top_k"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fault_in_a_large_body_is_named(client, rest, status, said):
    answer = client.post("/predict", content=f"{json.dumps(BATCH)[:-1]}, {rest}")
    assert answer.status_code == status
    assert said in answer.json()["error"]


def test_work_on_one_model_holds_up_no_other_and_stops_when_its_clients_hang_up(client):
    with ExitStack() as stack:
        for _ in range(5):
            stack.enter_context(sending(client, b"/models/spam/evaluate_file", MANY_ROWS))
        wait_until(lambda: "spam" in client.lanes and client.lanes["spam"].jobs == 5)
        assert client.post("/predict", json={"model": "iris", "inputs": ROWS * 6000}).is_success
    wait_until(lambda: not client.lanes, 30)
    assert client.post("/predict", json=BATCH).is_success
    wait_until(lambda: client.memory.buffered == client.memory.reserved == 0)


def test_work_that_outlasts_the_servers_patience_stops_with_a_503(tmp_path):
    with started(tmp_path, timeout_graceful_shutdown=0) as client:
        connection = sending(client, b"/models/spam/evaluate_file", MANY_ROWS)
        wait_until(lambda: client.lanes)
    with connection:
        assert connection.recv(12) == b"HTTP/1.1 503"


def test_http_and_spamd_share_one_limit_on_bodies(client, monkeypatch):
    monkeypatch.setattr(limits, "BUFFERED_BYTES", 3 * limits.MiB)
    monkeypatch.setattr(budget, "_SPARE", limits.MiB)
    message = b"Subject: a\n\n" + b"a" * 2 * limits.MiB

    def check():
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(client.spamd)
            connection.sendall(b"CHECK SPAMC/1.5\r\nContent-length: %d\r\n\r\n" % len(message) + message)
            return connection.recv(100).split()[2]

    with sending(client, b"/predict", message, len(message) + 1):
        wait_until(lambda: client.memory.buffered == len(message))
        assert check() == b"EX_TEMPFAIL"
        assert client.post("/predict", json={"inputs": "hello"}).is_success
    wait_until(lambda: not client.memory.buffered)
    assert check() == b"EX_OK"


def test_large_work_waits_for_memory_and_small_work_does_not(monkeypatch):
    pool = budget.MemoryPool()
    first, second, small = (budget.Budget(pool) for _ in range(3))
    first.reserve(2 * limits.WORKING_BYTES)
    small.reserve(limits.MiB)
    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(limits, "STALL_SECONDS", 0)
        second.reserve(limits.WORKING_BYTES)
    waiting, wait = threading.Event(), pool.freed.wait
    monkeypatch.setattr(pool.freed, "wait", lambda seconds: (waiting.set(), wait(seconds)))
    with ThreadPoolExecutor() as threads:
        granted = threads.submit(second.reserve, limits.WORKING_BYTES)
        assert waiting.wait(30)
        first.close()
        granted.result(30)
    assert pool.reserved == limits.WORKING_BYTES + limits.MiB


def test_v2_advertises_only_what_works(client):
    assert client.get("/v2").json()["extensions"] == ["binary_tensor_data"]
