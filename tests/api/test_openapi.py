"""The OpenAPI document: its examples work, and nothing that it describes gives a 500."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.servers import Server, wait_until

# A revision that never comes is a wait and then a 503, by design.
# Uploads come faster than jobs end, and a full queue answers 503. Any fault behind a 503 shows in the log.
SETTINGS = """[[operations]]
include-operation-id = ["train", "rebuild"]
checks.not_a_server_error.expected-statuses = ["2xx", "3xx", "4xx", "503"]
[parameters]
"body.min_revision" = 0
"""


def examples_in(document):
    """The requests that /docs has ready to run, from top to bottom."""
    order = [tag["name"] for tag in document["tags"]]
    operations = [(path, *each) for path, methods in document["paths"].items() for each in methods.items()]
    for path, method, operation in sorted(operations, key=lambda each: order.index(each[2]["tags"][0])):
        filled = {p["name"]: p.get("example") for p in operation.get("parameters", ()) if p.get("required")}
        if None in filled.values() or operation["tags"] == ["rspamd"]:
            continue
        if "requestBody" not in operation:
            yield method, path.format(**filled), None
        elif schema := operation["requestBody"]["content"].get("application/json", {}).get("schema"):
            named = document["components"]["schemas"].get(schema.get("$ref", "").rpartition("/")[2], {})
            yield from ((method, path.format(**filled), body) for body in named.get("examples", ()))


def test_the_examples_work_in_order_twice_and_change_no_other_model(tmp_path):
    with Server(tmp_path) as server:
        before, examples = server.get("/models"), [*examples_in(server.get("/openapi.json"))]
        assert len(examples) >= 35
        for method, path, body in examples * 2:
            response = server.http.request(method, path, json=body)
            assert response.is_success, (method, path, response.text)
        wait_until(lambda: all(job["state"] in ("done", "failed") for job in server.get("/jobs")["jobs"]))
        assert server.get("/models") == before


@pytest.mark.slow
def test_schemathesis_finds_no_500(tmp_path):
    """One run with made-up names, and one against a real model, which it may not delete."""
    with Server(tmp_path / "store") as server:
        (tmp_path / "any.toml").write_text(SETTINGS)
        (tmp_path / "real.toml").write_text(SETTINGS + '"path.name" = "spam"\n"body.model" = "spam"\n')
        for settings, more in (("real.toml", ["--exclude-operation-id", "delete_model"]), ("any.toml", [])):
            done = subprocess.run(
                [
                    *(Path(sys.executable).with_name("schemathesis"), "--config-file", settings, "run"),
                    *(
                        f"{server.url}/openapi.json",
                        "--checks",
                        "not_a_server_error,response_schema_conformance",
                    ),
                    *("--phases", "examples,fuzzing", "--max-examples", "6", "--seed", "1", *more),
                ],
                cwd=tmp_path,
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0, done.stdout[-6000:]
        assert '"level":"error"' not in server.log
