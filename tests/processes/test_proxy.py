"""The compose file's replicas and proxy, as plain processes."""

import os
import re
import shutil
import socket
import socketserver
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import pytest

from tests.datasets import missing
from tests.servers import Server, free_port, wait_until

SITE = Path(__file__).parents[2] / "deploy" / "proxy.conf"
pytestmark = pytest.mark.slow


class Names(socketserver.BaseRequestHandler):
    """Docker's name server: every name has the address `self.server.answer`."""

    def handle(self):
        query, sender = self.request
        record = b"\xc0\x0c\0\1\0\1\0\0\2\x58\0\4" + socket.inet_aton(self.server.answer)
        sender.sendto(query[:2] + b"\x81\x80\0\1\0\1\0\0\0\0" + query[12:] + record, self.client_address)


class OldReplica(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(410)


@contextmanager
def on_a_thread(server):
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def nginx():
    """Debian 12's is too old to look addresses up again, so CI installs conda-forge's."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache"), "bayeskeep-ci/nginx/sbin").expanduser()
    found = shutil.which("nginx", path=cache) or shutil.which("nginx")
    version = found and re.findall(
        r"\d+", subprocess.run([found, "-v"], capture_output=True, text=True).stderr
    )
    if not version or [*map(int, version[:3])] < [1, 27, 3]:
        missing("nginx 1.27.3 or later is not installed")
    return found


@contextmanager
def proxy(nginx, folder, names, ports):
    port = free_port()
    site = SITE.read_text().replace("listen 8080", f"listen 127.0.0.1:{port}")
    site, found = re.subn(r"resolver \S+", f"resolver 127.0.0.1:{names.server_address[1]}", site)
    assert found == 1
    site = re.sub(r"replica(\d):8000", lambda found: f"replica{found[1]}:{ports[int(found[1]) - 1]}", site)
    uses = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    folders = "".join(f"{use}_temp_path {folder};" for use in uses)
    (config := folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid pid; user root; events {} "
        f"http {{ access_log off; {folders} {site} }}"
    )
    with (
        subprocess.Popen([nginx, "-p", folder, "-e", "log", "-c", config]) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client,
    ):
        try:
            yield client
        finally:
            process.terminate()


def statuses(client):
    with suppress(httpx.TransportError):
        return {client.get("/readyz").status_code for _ in range(4)}


def test_the_proxy_follows_replicas_to_new_addresses_and_they_agree(nginx, postgres, tmp_path):
    store = postgres.new_database()
    with (
        Server(store) as first,
        Server(store) as second,
        on_a_thread(HTTPServer(("127.0.0.2", first.port), OldReplica)),
        on_a_thread(HTTPServer(("127.0.0.2", second.port), OldReplica)),
        on_a_thread(socketserver.UDPServer(("127.0.0.1", 0), Names)) as names,
    ):
        names.answer = "127.0.0.2"
        with proxy(nginx, tmp_path, names, (first.port, second.port)) as client:
            wait_until(lambda: statuses(client) == {410}, 30)
            names.answer = "127.0.0.1"
            wait_until(lambda: statuses(client) == {200}, 30)
            client.headers["Origin"] = f"http://127.0.0.1:{client.base_url.port}"
            replicas = set()
            for n in range(10):
                revision = client.post("/partial_fit", json={"inputs": f"word{n}", "labels": f"class{n}"})
                ask = {"inputs": "hi", "min_revision": revision.json()["revision"]}
                answer = client.post("/predict_proba", json=ask)
                assert f"class{n}" in answer.json()["classes"]
                replicas |= {each.headers["x-request-id"].partition("-")[0] for each in (revision, answer)}
            assert len(replicas) == 2
        revision = first.post("/partial_fit", inputs="hi", labels="ham")["revision"]
        wait_until(lambda: second.post("/predict", inputs="hi")["revision"] == revision)
        late = second.post("/predict", 503, inputs="hi", min_revision=revision + 1)
        assert late["code"] == "revision_not_reached"
