"""Several workers on SQLite, and several replicas on PostgreSQL."""

import re
import shutil
import subprocess
import threading
from contextlib import suppress

import httpx
import pytest

from tests.datasets import ROOT, missing
from tests.servers import Server, free_port, run, wait_until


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
        "sets aside 1 lesson"
        in run(workers.store, "train", name, tmp_path / "rows.csv", "--kind", "multinomial").stdout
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


@pytest.mark.slow
def test_the_compose_files_replicas_and_proxy_as_plain_processes(postgres, tmp_path):
    nginx = shutil.which("nginx") or missing("nginx is not installed")
    store, port = postgres.new_database(), free_port()
    with Server(store) as first, Server(store) as second:
        site = (ROOT / "deploy" / "proxy.conf").read_text().replace("listen 8080", f"listen 127.0.0.1:{port}")
        site = re.sub(
            r"replica(\d):8000", lambda found: f"127.0.0.1:{(first, second)[int(found[1]) - 1].port}", site
        )
        folders = "".join(
            f"{use}_temp_path {tmp_path};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        config = tmp_path / "nginx.conf"
        config.write_text(
            f"daemon off; master_process off; pid pid; events {{}} "
            f"http {{ access_log off; {folders} {site} }}"
        )
        with (
            subprocess.Popen([nginx, "-p", tmp_path, "-e", "log", "-c", config]) as proxy,
            httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client,
        ):
            try:

                def up():
                    with suppress(httpx.TransportError):
                        return client.get("/readyz").is_success

                wait_until(up)
                client.headers["Origin"] = f"http://127.0.0.1:{port}"
                replicas = set()
                for n in range(10):
                    revision = client.post("/partial_fit", json={"inputs": f"word{n}", "labels": f"class{n}"})
                    ask = {"inputs": "hi", "min_revision": revision.json()["revision"]}
                    answer = client.post("/predict_proba", json=ask)
                    assert f"class{n}" in answer.json()["classes"]
                    replicas |= {
                        each.headers["x-request-id"].partition("-")[0] for each in (revision, answer)
                    }
                assert len(replicas) == 2
            finally:
                proxy.terminate()
        revision = first.post("/partial_fit", inputs="hi", labels="ham")["revision"]
        wait_until(lambda: second.post("/predict", inputs="hi")["revision"] == revision)
        assert (
            second.post("/predict", 503, inputs="hi", min_revision=revision + 1)["code"]
            == "revision_not_reached"
        )
