"""Several workers on SQLite, and several replicas on PostgreSQL."""

import threading

import psutil
import pytest

from tests.servers import Server, run, wait_until


@pytest.fixture(scope="module")
def workers(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("store"), "--workers", 2) as server:
        server.http.headers["Connection"] = "close"  # so that each request may reach either worker
        yield server


def everywhere(server, **body):
    """The distinct answers on new connections, going on until both workers have answered."""
    answers, ids = [], []
    while len(ids) < 50 or len(set(ids)) < 2:
        response = server.http.post("/predict", json=body)
        ids.append(response.headers["x-request-id"].partition("-")[0])
        answers.append(response.json().get("predictions", response.status_code))
        assert len(ids) < 5000
    return [answer for place, answer in enumerate(answers) if answer not in answers[:place]]


def test_every_worker_reflects_each_change_at_once(workers, name, tmp_path):
    ask = {"model": name, "inputs": "apple"}
    workers.post("/models", name=name, input="text", kind="multinomial")
    workers.post("/partial_fit", **ask, labels="taught")
    assert everywhere(workers, **ask) == [["taught"]]
    (tmp_path / "rows.csv").write_text("text,label\napple pie,trained\n")
    assert (
        "sets aside 1 example"
        in run(
            workers.store, "train", name, tmp_path / "rows.csv", "--kind", "multinomial", "--no-keep-lessons"
        ).stdout
    )
    assert everywhere(workers, **ask) == [["trained"]]
    run(workers.store, "models", "alias", name, "old", 1)
    assert everywhere(workers, **ask, version="old") == [["taught"]]
    workers.post(f"/models/{name}/activate", version="old")
    assert everywhere(workers, **ask) == [["taught"]]
    workers.call("DELETE", f"/models/{name}")
    assert everywhere(workers, **ask) == [404]


def test_an_alias_moves_under_load_and_each_answer_names_its_version(workers, name):
    workers.post("/models", name=name, input="text", kind="multinomial")
    for label, weight in (("one", 1), ("two", 9)):
        workers.post("/partial_fit", model=name, inputs="apple", labels=label, weights=weight)
        workers.post(f"/models/{name}/versions")
    workers.call("PUT", f"/models/{name}/aliases/stable", version=1)
    seen, done = [], threading.Event()

    def load():
        while not done.is_set():
            answer = workers.http.post(
                "/predict", json={"model": name, "inputs": "apple", "version": "stable"}
            ).json()
            seen.append((answer.get("version"), *answer.get("predictions", ())))

    threads = [threading.Thread(target=load) for _ in range(3)]
    for thread in threads:
        thread.start()
    for version in [2, 1] * 10:
        workers.call("PUT", f"/models/{name}/aliases/stable", version=version)
        wait_until(lambda version=version: seen and seen[-1][0] == version)
    done.set()
    for thread in threads:
        thread.join()
    assert set(seen) == {(1, "one"), (2, "two")}


def test_metrics_are_summed_over_workers(workers, name):
    workers.post("/models", name=name, input="text")
    for _ in range(40):
        workers.post("/predict", model=name, inputs=["a", "b"])
    assert f'bayeskeep_predictions_total{{model="{name}"}} 80.0' in workers.http.get("/metrics").text


def test_workers_give_up_the_port_when_their_parent_is_killed(tmp_path):
    with Server(tmp_path, "--workers", 2, starters="off") as server:
        children = psutil.Process(server.process.pid).children()
        server.process.kill()
        server.process.wait()

        def ended(child):
            return not child.is_running() or child.status() == psutil.STATUS_ZOMBIE

        wait_until(lambda: all(map(ended, children)), 40)
        server.start()
