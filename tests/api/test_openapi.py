"""The OpenAPI document: its examples work, and nothing that it describes gives a 500."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.api.test_management import finished
from tests.servers import Server, wait_until

# A revision that never comes is a wait and then a 503, by design.
# Uploads come faster than jobs end, and a full queue answers 503. Any fault behind a 503 shows in the log.
# Schemathesis cannot send an example that is a message. The test below does.
SETTINGS = """[[operations]]
include-operation-id = ["train", "rebuild"]
checks.not_a_server_error.expected-statuses = ["2xx", "3xx", "4xx", "503"]
[[operations]]
include-path = ["/checkv2", "/learnham", "/learnspam", "/read_message"]
phases.examples.enabled = false
[parameters]
"body.min_revision" = 0
"""


def run_examples(server, patiently):
    """Every operation as /docs fills it in, from top to bottom. Gives those that are not offered.

    A person may go on at once, or wait `patiently` for each job.
    """
    document, linked, passed_over = server.get("/openapi.json"), {}, []
    order = [tag["name"] for tag in document["tags"]]
    operations = [(path, *each) for path, methods in document["paths"].items() for each in methods.items()]
    for path, method, operation in sorted(operations, key=lambda each: order.index(each[2]["tags"][0])):
        id, parameters = operation["operationId"], operation.get("parameters", ())
        if not operation.get("x-try-it-out", True):
            passed_over.append(id)
            continue
        given = {p["name"]: p["example"] for p in parameters if "example" in p} | linked.get(id, {})
        query = {p["name"]: given[p["name"]] for p in parameters if p["in"] == "query" and p["name"] in given}
        for body in bodies_of(operation, document, linked.get("file")):
            response = server.http.request(method, path.format(**given), params=query, **body)
            assert response.is_success, (method, path, response.text)
        for link in operation["responses"][str(response.status_code)].get("links", {}).values():
            answer = {f"$response.body#/{name}": value for name, value in response.json().items()}
            linked[link["operationId"]] = {name: answer[each] for name, each in link["parameters"].items()}
        if response.status_code == 202 and patiently:
            assert finished(server, response)["state"] == "done"
        if id == "download":
            linked["file"] = response.content
    return passed_over


def bodies_of(operation, document, model_file):
    if "requestBody" not in operation:
        return [{}]
    media, content = next(iter(operation["requestBody"]["content"].items()))
    if media == "application/octet-stream":
        return [{"content": model_file}]
    if media != "application/json":
        return [{"content": content["example"], "headers": {"Content-Type": media}}]
    named = document["components"]["schemas"].get(content["schema"].get("$ref", "").rpartition("/")[2])
    return [{"json": body} for body in (named["examples"] if named else [content["example"]])]


@pytest.mark.parametrize("keys", [{}, {"admin_key": "a" * 24}])
def test_the_examples_work_in_order_twice_and_change_only_the_mail_model(tmp_path, keys):
    with Server(tmp_path, **keys) as server:
        before = server.get("/models")["models"]
        of_keys = [] if keys else ["create_key", "revoke_key"]
        assert run_examples(server, patiently=False) == ["learn_spam", "learn_ham", *of_keys]
        server.post("/models", name="mail", input="mail")
        assert run_examples(server, patiently=bool(keys)) == of_keys
        wait_until(lambda: all(job["state"] in ("done", "failed") for job in server.get("/jobs")["jobs"]))
        assert [model for model in server.get("/models")["models"] if model["name"] != "mail"] == before
        assert server.get("/keys")["keys"] == []


@pytest.mark.slow
def test_schemathesis_finds_no_500(tmp_path):
    """One run with made-up names, and one against a real model, which it may not delete."""
    with Server(tmp_path / "store", admin_key="k") as server:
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
                    *("--phases", "examples,fuzzing", "--max-examples", "4", "--seed", "1", *more),
                    *("--header", "Authorization: Bearer k"),
                ],
                cwd=tmp_path,
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0 and "Authentication failed" not in done.stdout, done.stdout[-6000:]
        assert '"level":"error"' not in server.log
