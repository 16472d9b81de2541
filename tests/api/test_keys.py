"""Keys in the store: a scoped key can neither reach nor learn of what is outside its scope."""

import re
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from tests.servers import Server, run, wait_until

OTHER = "globex-tickets"
OPEN = {"/healthz", "/readyz", "/ping", "/v2/health/live", "/v2/health/ready"}
MESSAGE = b"Subject: hello\n\nsome words\n"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Another customer's model has examples, a tenant, a version and a job. It is the default one."""
    with Server(
        tmp_path_factory.mktemp("store"), admin_key="root", default_model=OTHER, mail_model=OTHER
    ) as s:
        for name, word in ((OTHER, "zyzzyva"), ("acme-tickets", "shared")):
            s.post("/models", name=name, input="text")
            s.post(
                "/partial_fit",
                model=name,
                inputs=[f"{word} one", f"{word} two"],
                labels=["a", "b"],
                ids=[1, 2],
            )
        s.post("/partial_fit", model="acme-tickets", inputs="quokka", labels="a", ids=1, tenant="bob")
        s.post(f"/models/{OTHER}/versions")
        s.job = s.post(f"/models/{OTHER}/rebuild")["job"]
        wait_until(lambda: s.get(f"/jobs/{s.job}")["state"] == "done")
        yield s


def client(site, role="admin", **scope):
    key = site.post("/keys", 201, role=role, **scope)["key"]
    return httpx.Client(base_url=site.url, headers={"Authorization": f"Bearer {key}"}, trust_env=False)


def every_request(site, model):
    """Each route of the OpenAPI document, aimed at a model with its own example body, and with a message."""
    document = site.get("/openapi.json")
    values = {"name": model, "version": "1", "alias": "stable", "revision": "2", "tenant": "bob"}
    for path, operations in document["paths"].items():
        id = site.job if path.startswith("/jobs") else "1"
        url = re.sub(r"{(\w+)}", lambda found, id=id: values.get(found[1], id), path)
        for method, operation in operations.items():
            content = operation.get("requestBody", {}).get("content", {})
            asked = {
                "model": model,
                "prefix": model,
                "mode": "add",
                "id": "1",
                "tenant": "bob",
                "state": "all",
            }
            query = {
                p["name"]: asked[p["name"]] for p in operation.get("parameters", ()) if p["name"] in asked
            }
            query.pop("id" if "{id}" in path else "", None)
            if reference := content.get("application/json", {}).get("schema", {}).get("$ref"):
                schema = document["components"]["schemas"][reference.rpartition("/")[2]]
                body = dict(schema.get("examples", [{}])[0])
                body |= {field: model for field in ("model", "name") if field in schema["properties"]}
                body |= {"tenant": "bob"} if "tenant" in schema["properties"] else {}
                yield path, {"method": method, "url": url, "json": body}
                yield (
                    path,
                    {"method": method, "url": url, "json": {k: v for k, v in body.items() if k != "tenant"}},
                )
            else:
                data = {"content": b"text,label\nsome words,a\n" if content else None}
                yield path, {"method": method, "url": url, "params": query, **data}
                yield (
                    path,
                    {
                        "method": method,
                        "url": url,
                        "params": {k: v for k, v in query.items() if k != "tenant"},
                        **data,
                    },
                )
            if "message/rfc822" in content:
                headers = {"Content-Type": "message/rfc822", "Deliver-To": "bob"}
                yield path, {"method": method, "url": url, "content": MESSAGE, "headers": headers}


def state(site, model, tenant=""):
    """Without its quality, which follows any traffic that it answers."""
    return site.get(f"/models/{model}?{tenant}") | {"quality": None}, site.get(
        f"/models/{model}/examples?state=all&{tenant}"
    )


def test_no_route_lets_a_scoped_key_reach_or_learn_of_another_model(site):
    before, succeeded = state(site, OTHER), set()
    with client(site, models=["acme-*"]) as acme:
        for (path, there), (_, absent) in zip(
            *(every_request(site, m) for m in (OTHER, "globex-nothing")), strict=True
        ):
            answer, control = acme.request(**there), acme.request(**absent)
            assert answer.status_code == control.status_code < 500, there
            assert "zyzzyva" not in answer.text, there
            if answer.is_success:
                assert OTHER not in answer.text, there
                succeeded.add(path)
    assert state(site, OTHER) == before
    lists = {"/models", "/jobs", "/encoders", "/whoami", "/metrics", "/stat", "/v2", "/v2/repository/index"}
    assert succeeded - OPEN - lists <= {"/read_message"}


def test_no_route_lets_a_tenants_key_reach_the_shared_examples_or_another_tenant(site):
    before = state(site, "acme-tickets"), state(site, "acme-tickets", "tenant=bob")
    with client(site, models=["acme-tickets"], tenant="ann") as ann:
        for _, request in every_request(site, "acme-tickets"):
            answer = ann.request(**request)
            assert answer.status_code < 500, request
            assert not re.search("quokka|shared one|shared two", answer.text), request
            assert not answer.is_success or "bob" not in answer.text, request
    wait_until(lambda: all(job["state"] in ("done", "failed") for job in site.get("/jobs")["jobs"]))
    assert (state(site, "acme-tickets"), state(site, "acme-tickets", "tenant=bob")) == before


def test_a_tenants_key_acts_as_that_tenant_when_a_request_leaves_it_out(site):
    with client(site, "teach", models=["acme-tickets"], tenant="cat") as cat:
        cat.post("/partial_fit", json={"inputs": ["lorry lorry"], "labels": ["c"]}).raise_for_status()
        for _ in range(3):  # the first loads it, and the others take the shortcut
            assert cat.post("/predict", json={"inputs": "lorry"}).json()["predictions"] == ["c"]
            assert cat.post("/predict", json={"inputs": "hi", "model": OTHER}).status_code in (403, 404)
            assert cat.post("/predict", json={"inputs": "hi", "tenant": "bob"}).status_code == 403
        listed = cat.get("/models/acme-tickets/examples").json()["examples"]
    assert [each["input"] for each in listed] == ["lorry lorry"]
    assert site.get("/models/acme-tickets")["classes"] == ["a", "b"]


def test_an_idempotency_key_belongs_to_its_model(site):
    for name in ("acme-first", "acme-second"):
        site.post("/models", name=name, input="text")
        lesson = {"model": name, "inputs": "hi", "labels": "a"}
        assert (
            site.http.post("/partial_fit", json=lesson, headers={"Idempotency-Key": "1"}).json()["model"]
            == name
        )


@pytest.mark.parametrize(
    "bad", [{"models": []}, {"models": ["a*b"]}, {"role": "root"}, {"expires": "2001-01-01"}]
)
def test_a_bad_key_is_not_made(site, bad):
    before = site.get("/keys")
    site.post("/keys", 422, **{"role": "read", "models": ["a"]} | bad)
    assert site.get("/keys") == before


def test_the_first_key_locks_every_replica_and_a_revoked_or_expired_one_stops(store):
    with Server(store) as first, Server(store) as second:
        admin = run(store, "keys", "create", "--role", "admin", "--model", "*").stdout.split()[0]
        for replica in (first, second):
            wait_until(lambda replica=replica: replica.http.get("/models").status_code == 401)
            replica.http.headers["Authorization"] = f"Bearer {admin}"
        soon = (datetime.now(UTC) + timedelta(seconds=3)).isoformat()
        made = [
            first.post("/keys", 201, role="read", models=["spam"], **more) for more in ({}, {"expires": soon})
        ]

        def statuses():
            keys = ({"Authorization": f"Bearer {each['key']}"} for each in made)
            return [second.http.post("/predict", json={"inputs": "hi"}, headers=k).status_code for k in keys]

        assert statuses()[0] == 200
        assert made[0]["key"] not in first.http.get("/keys").text
        first.call("DELETE", f"/keys/{made[0]['id']}", 204)
        wait_until(lambda: statuses() == [401, 401], 20)
