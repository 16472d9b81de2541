"""The servers that are compared, each with one worker at its best settings."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import psutil
from tests.servers import BAYESKEEP, environment, free_port, wait_until

from benchmarks.speed.environments import SCRIPTS, in_process, programs

KEY = "benchmark-key"
HEADERS = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}


@dataclass
class Contender:
    command: list
    port: int
    body: Callable[[str], dict]
    path: str = "/predict"
    answer: Callable[[dict], list] = lambda answer: answer["predictions"]
    environment: dict = field(default_factory=lambda: dict(os.environ))

    @contextmanager
    def running(self) -> Iterator["Contender"]:
        """Also notes the seconds from start to first answer."""
        started, self.url = time.perf_counter(), f"http://127.0.0.1:{self.port}"
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with (
            subprocess.Popen([*map(str, self.command)], env=self.environment, **quiet) as self.process,
            httpx.Client(base_url=self.url, headers=HEADERS, trust_env=False, timeout=60) as self.http,
        ):

            def answers() -> bool | None:
                assert self.process.poll() is None, f"{self.command} has stopped"
                with suppress(httpx.TransportError):
                    return self.http.post(self.path, json=self.body("hello")).is_success

            try:
                wait_until(answers)
                self.startup = time.perf_counter() - started
                yield self
            finally:
                self.process.terminate()

    def predict(self, text: str) -> list:
        return self.answer(self.http.post(self.path, json=self.body(text)).raise_for_status().json())

    def megabytes(self) -> float:
        return psutil.Process(self.process.pid).memory_info().rss / 1e6


def question(text: str) -> dict:
    return {"model": "news", "inputs": [text]}


def bayeskeep(store: Path) -> Contender:
    """As shipped: the store, its freshness check, the metrics and a key."""
    port = free_port()
    return Contender(
        [*BAYESKEEP, "serve", "--port", port], port, question, environment=environment(store, admin_key=KEY)
    )


def fastapi(app: str, pipeline: Path) -> Contender:
    port = free_port()
    command = [
        programs("scikit-learn") / "uvicorn",
        "--factory",
        f"routes:{app}",
        "--app-dir",
        SCRIPTS,
        "--port",
        port,
    ]
    lean = ["--no-access-log", "--no-proxy-headers", "--no-server-header"]
    return Contender(command + lean, port, question, environment=os.environ | {"PIPELINE": str(pipeline)})


def mlserver(folder: Path, posts: Path) -> Contender:
    """Adaptive batching and no worker pool, which is three times as fast as its defaults."""
    folder.mkdir()
    in_process("scikit-learn", posts, folder / "model.joblib", environment="mlserver")
    port = free_port()
    ports = {"http_port": port, "grpc_port": free_port(), "metrics_port": free_port()}
    settings = {
        "host": "127.0.0.1",
        **ports,
        "parallel_workers": 0,
        "debug": False,
        "metrics_dir": str(folder / "metrics"),
        "environments_dir": str(folder / "envs"),
    }
    (folder / "settings.json").write_text(json.dumps(settings))
    model = {
        "name": "news",
        "implementation": "mlserver_sklearn.SKLearnModel",
        "max_batch_size": 32,
        "max_batch_time": 0.002,
    }
    (folder / "model-settings.json").write_text(json.dumps(model))

    def body(text: str) -> dict:
        tensor = {"name": "text", "shape": [1], "datatype": "BYTES", "data": [text]}
        return {"parameters": {"content_type": "str"}, "inputs": [tensor]}

    command = [programs("mlserver") / "mlserver", "start", folder]
    return Contender(
        command, port, body, "/v2/models/news/infer", lambda answer: answer["outputs"][0]["data"]
    )
