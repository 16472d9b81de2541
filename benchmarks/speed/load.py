"""Load from wrk, on loopback."""

import http.client
import json
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed.contenders import HEADERS, Contender

CONNECTIONS = 32
_SCRIPT = """
local requests, turn = {}, 0
function init(arguments)
  for body in io.lines(arguments[1]) do requests[#requests + 1] = wrk.format("POST", nil, nil, body) end
end
function request() turn = turn % #requests + 1; return requests[turn] end
function done(summary, latency)
  local e = summary.errors
  local failed = e.connect + e.read + e.write + e.status
  print(summary.requests / summary.duration * 1e6, latency:percentile(99) / 1000, failed)
end
"""


class Load(NamedTuple):
    rate: float  # answers a second
    p99: float  # milliseconds


def wrk(url: str, bodies: list[dict], seconds: int) -> Load:
    with tempfile.TemporaryDirectory() as folder:
        script, lines = Path(folder, "load.lua"), Path(folder, "bodies")
        script.write_text(_SCRIPT)
        lines.write_text("\n".join(map(json.dumps, bodies)))
        headers = [f"--header={name}: {value}" for name, value in HEADERS.items()]
        command = [
            "wrk",
            "-t1",
            f"-c{CONNECTIONS}",
            f"-d{seconds}s",
            "--timeout=30s",
            *headers,
            "-s",
            script,
            url,
            "--",
            lines,
        ]
        rate, p99, errors = map(
            float, subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split()[-3:]
        )
    assert not errors, f"{errors:.0f} requests to {url} failed"
    return Load(rate, p99)


@contextmanager
def taught(server: Contender, lessons: list[dict], rate: int, route: str, after: float) -> Iterator[None]:
    """Meanwhile, lessons arrive at a steady rate, and `route` is called once."""
    done, started, statuses = threading.Event(), time.perf_counter(), []
    teachers = 16  # enough that slow answers do not slow the arrivals

    def post(connection: http.client.HTTPConnection, path: str, body: dict) -> None:
        connection.request("POST", path, json.dumps(body).encode(), HEADERS)
        with connection.getresponse() as response:
            response.read()
            statuses.append(response.status)

    def teach(turn: int) -> None:
        with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
            while not done.wait(started + turn / rate - time.perf_counter()):
                post(connection, "/partial_fit", lessons[turn % len(lessons)])
                turn += teachers

    def call() -> None:
        with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
            post(connection, route, {})

    threads = [
        threading.Timer(after, call),
        *(threading.Thread(target=teach, args=(n,)) for n in range(teachers)),
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        done.set()
        expected = rate * (time.perf_counter() - started)
        for thread in threads:
            thread.join()
    assert set(statuses) in ({200, 201}, {200, 202}) and len(statuses) > 0.95 * expected, (
        f"{len(statuses)} lessons of {expected:.0f}"
    )
