"""The OpenAPI document: its examples work, and nothing that it describes gives a 500."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.servers import Server

# A revision that never comes is a wait and then a 503, by design.
SETTINGS = '[parameters]\n"body.min_revision" = 0\n'


def test_every_example_in_the_document_works(tmp_path):
    with Server(tmp_path) as server:
        document, tried = server.get("/openapi.json"), 0
        for path, methods in document["paths"].items():
            for method, operation in methods.items():
                schema = (
                    operation.get("requestBody", {})
                    .get("content", {})
                    .get("application/json", {})
                    .get("schema", {})
                )
                for body in (
                    document["components"]["schemas"]
                    .get(schema.get("$ref", "").rpartition("/")[2], {})
                    .get("examples", ())
                ):
                    response = server.http.request(
                        method, path.format(name="spam", alias="stable"), json=body
                    )
                    assert response.is_success, (path, response.text)
                    tried += 1
    assert tried >= 15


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
                    *("--phases", "examples,fuzzing", "--max-examples", "15", "--seed", "1", *more),
                ],
                cwd=tmp_path,
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0, done.stdout[-6000:]
        assert '"level":"error"' not in server.log
