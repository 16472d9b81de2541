"""Keys, other sites' pages, limits and logs."""

import json
import re
import socket
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from bayeskeep import limits, networks
from bayeskeep.api.access import Access
from bayeskeep.errors import Forbidden
from bayeskeep.mailserver.listening import Listening
from tests.servers import Server, run
from tests.service.conftest import service_on

KEYS = {"read_key": "old-reader,new-reader", "teach_key": "the-teacher", "admin_key": "the-admin"}


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("store"), log_level="debug", **KEYS) as server:
        yield server


@pytest.mark.parametrize(
    ("key", "statuses"),
    [
        ("wrong", [401, 401, 401]),
        ("old-reader", [200, 403, 403]),
        ("new-reader", [200, 403, 403]),
        ("the-teacher", [200, 200, 403]),
        ("the-admin", [200, 200, 201]),
    ],
)
def test_each_key_includes_those_below_it(locked, key, statuses):
    calls = {
        "/predict": {"inputs": "hi"},
        "/partial_fit": {"inputs": "hi", "labels": "ham"},
        "/models/spam/versions": {},
    }
    headers = {"Authorization": f"Bearer {key}"}
    assert [
        locked.http.post(path, json=body, headers=headers).status_code for path, body in calls.items()
    ] == statuses


def test_every_route_but_the_health_routes_needs_a_key(locked):
    with httpx.Client(base_url=locked.url, trust_env=False) as stranger:
        open_routes = {
            path
            for path, methods in locked.get("/openapi.json")["paths"].items()
            for method in methods
            if stranger.request(method, re.sub(r"{\w+}", "1", path)).status_code != 401
        }
    assert open_routes == {"/healthz", "/readyz", "/ping", "/v2/health/live", "/v2/health/ready"}


def test_logs_are_json_with_request_ids_and_no_text_or_key(locked):
    headers = {"X-Request-ID": "trace-1"}
    locked.http.post(
        "/partial_fit", json={"inputs": "zyzzyva", "labels": 7, "ids": "zyzzyva"}, headers=headers
    )
    assert (
        locked.http.get("/models/spam/examples/zyzzyva", headers=headers).headers["x-request-id"] == "trace-1"
    )
    locked.get("/healthz")
    lines = [json.loads(line) for line in locked.log.splitlines()]
    assert [line["status"] for line in lines if line.get("request_id") == "trace-1"] == [422, 404]
    assert not re.search("zyzzyva|the-admin", locked.log)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://localhost:1", "Host": "localhost:2"}, 403),
        ({"Origin": "http://rebound.example:8000", "Host": "rebound.example:8000"}, 403),
        ({"Origin": "http://localhost:8000", "Host": "localhost:8000"}, 200),
        ({"Host": "bayeskeep:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
    ],
)
def test_with_no_key_other_sites_pages_are_refused(server, headers, status):
    assert server.http.post("/predict", json={"inputs": "hi"}, headers=headers).status_code == status


def test_with_no_key_other_machines_are_refused_unless_allowed(tmp_path):
    assert "--allow-no-key" in run(tmp_path, "serve", "--host", "0.0.0.0", "--port", 0, check=False).stderr

    def caller(**settings):
        with service_on(str(tmp_path), **settings) as service:
            return Access(SimpleNamespace(service=service)).cached("read", {}, "192.0.2.1")

    with pytest.raises(Forbidden, match="own machine"):
        caller()
    assert caller(allow_no_key=True).role == "admin"


def test_an_oversized_body_is_refused_before_it_is_sent(server):
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(
            b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999999\r\n\r\n"
        )
        assert b" 413 " in connection.recv(4096)


def test_limits_are_refused_by_name(server, name):
    endless = (b" " * limits.MiB for _ in range(limits.BODY_BYTES // limits.MiB + 1))
    assert server.http.post("/predict", content=endless).status_code == 413
    assert "100,000 inputs" in server.post("/predict", 413, inputs=[""] * (limits.BATCH + 1))["error"]
    assert (
        "characters long" in server.post("/predict", 422, inputs="x" * (limits.TEXT_CHARACTERS + 1))["error"]
    )
    server.post("/models", name=name, input="text")
    many = limits.CLASSES + 1
    assert (
        server.post("/partial_fit", 422, model=name, inputs=["a"] * many, labels=[*range(many)])["code"]
        == "too_many_classes"
    )


def test_with_no_key_the_compose_file_lets_in_the_host_and_no_neighbour(tmp_path):
    compose = (Path(__file__).parents[2] / "docker-compose.yml").read_text()
    assert "ALLOW_NO_KEY" not in compose
    trusted = networks.parse(re.search(r'NO_KEY_FROM: .*:-(.*)}(.*)"', compose).groups(), "the file")
    gateway, proxy, neighbour = str(trusted[0][1]), str(trusted[0][5]), "192.168.1.20"
    with service_on(str(tmp_path), no_key_from=trusted) as service:
        access = Access(SimpleNamespace(service=service))
        assert access.cached("admin", {}, gateway)
        assert access.cached("admin", {b"x-forwarded-for": gateway.encode()}, proxy)
        for peer, client in ((neighbour, ""), (neighbour, gateway), (proxy, neighbour)):
            with pytest.raises(Forbidden, match=neighbour):
                access.cached("read", {b"x-forwarded-for": client.encode()}, peer)
    spamd = Listening([], trusted, 1, trusted)
    assert [spamd.may_ask((each,)) for each in (gateway, neighbour)] == [True, False]
