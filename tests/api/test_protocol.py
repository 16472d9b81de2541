"""HTTP itself: offers to upgrade, and clients that send too much or too little."""

import json
import shutil
import socket
import subprocess
from contextlib import suppress

import pytest

from bayeskeep import limits
from bayeskeep.api import create_app
from bayeskeep.config import Config
from tests.datasets import missing
from tests.in_process import serving
from tests.servers import wait_until

UPGRADE = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAEAAEAAAAIAAAAB\r\n"
POST = b"POST /predict HTTP/1.1\r\nHost: localhost\r\n"
BODY = b'{"inputs": ["Claim your free prize now!"]}'
SIZED = b"Content-Length: %d\r\n\r\n%s" % (len(BODY), BODY)
CHUNKED = b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(BODY), BODY)
LAST = b"GET /healthz HTTP/1.1\r\nConnection: close\r\n\r\n"
JAVA = """
import java.net.URI;
import java.net.http.*;

class Call {
    public static void main(String[] given) throws Exception {
        var client = HttpClient.newHttpClient();
        for (int size : new int[] {1, 20000, 2}) {
            var inputs = String.join(",", java.util.Collections.nCopies(size, "\\"Claim your free prize\\""));
            var body = HttpRequest.BodyPublishers.ofString("{\\"inputs\\": [" + inputs + "]}");
            var request = HttpRequest.newBuilder(URI.create(given[0])).POST(body).build();
            System.out.println(client.send(request, HttpResponse.BodyHandlers.ofString()).body());
        }
    }
}
"""


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    app = create_app(Config(store=str(tmp_path_factory.mktemp("store"))))
    with serving(app, timeout_keep_alive=1) as client:
        yield client


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(limits, "STALL_SECONDS", 0.3)


def connect(client):
    return socket.create_connection(("127.0.0.1", client.base_url.port), timeout=30)


def exchange(client, *pieces):
    """All that the server sends before it closes the connection."""
    answer = b""
    with connect(client) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(ConnectionError):
            for piece in pieces:
                connection.sendall(piece)
        with suppress(ConnectionError):
            while more := connection.recv(1 << 16):
                answer += more
    return answer


@pytest.mark.parametrize("body", [SIZED, CHUNKED])
@pytest.mark.parametrize("size", [1, 10_000])
def test_an_offer_to_upgrade_loses_no_body(client, body, size):
    sent = (POST + UPGRADE + body) * 2 + LAST
    answer = exchange(client, *(sent[at : at + size] for at in range(0, len(sent), size)))
    assert answer.count(b"200 OK") == 3
    assert answer.count(b'"predictions":["spam"]') == 2


def test_curl_with_http2(client):
    command = ["curl", "-s", "--noproxy", "*", "--http2", "-d", BODY, f"{client.base_url}/predict"]
    assert json.loads(subprocess.check_output(command))["predictions"] == ["spam"]


@pytest.mark.slow
def test_javas_client_with_its_defaults(client, tmp_path):
    if not shutil.which("javac"):
        missing("Java is not installed")
    (tmp_path / "Call.java").write_text(JAVA)
    lines = subprocess.check_output(["java", tmp_path / "Call.java", f"{client.base_url}/predict"])
    assert [json.loads(line)["predictions"] for line in lines.splitlines()] == [
        ["spam"] * size for size in (1, 20_000, 2)
    ]


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"", b""),
        (POST, b"408"),
        (POST + b"Content-Length: 9\r\n\r\n", b"408"),
        (POST + b"Content-Length: 9\r\n\r\n{", b"422"),
        (POST + SIZED + b"\r\n", b"200"),
        (POST + b"Content-Length: 999999999\r\n\r\n{", b"413"),
        (b"CONNECT localhost:1 HTTP/1.1\r\n\r\n", b"400"),
    ],
)
def test_a_client_that_goes_quiet_is_cut_off(client, impatient, sent, status):
    assert exchange(client, sent)[9:12] == status


@pytest.mark.parametrize(
    "start", [POST, POST + b"Content-Length: 99999\r\n\r\n"], ids=["in the header", "in the body"]
)
def test_a_trickle_is_cut_off(client, impatient, start):
    with connect(client) as connection:
        connection.sendall(start)
        connection.settimeout(0.05)

        def answer():
            with suppress(TimeoutError):
                connection.sendall(b"a")
                return connection.recv(1 << 16)

        assert wait_until(answer, 20)[9:12] in (b"408", b"422")


def test_a_client_that_never_reads_its_answer_is_cut_off(client, impatient):
    body = json.dumps({"model": "iris", "inputs": [[5, 3, 1, 0]] * 100_000, "top_k": 3}).encode()
    connections = client.server.server_state.connections
    wait_until(lambda: not connections)
    with connect(client) as connection:
        connection.sendall(POST + b"Content-Length: %d\r\n\r\n" % len(body) + body)
        assert connection.recv(12) == b"HTTP/1.1 200"
        wait_until(lambda: not connections, 20)


@pytest.mark.parametrize(
    "rest",
    [
        b"X: " + b"a" * limits.HEAD_BYTES + b"\r\n" + SIZED,
        b"X: " + b"a" * 8 * limits.HEAD_BYTES,
        b"X: a\r\n" * limits.HEAD_FIELDS + SIZED,
        CHUNKED[:-2] + b"X: " + b"a" * 8 * limits.HEAD_BYTES,
    ],
    ids=["just over", "endless", "many fields", "trailer"],
)
def test_a_long_header_is_refused(client, rest):
    assert exchange(client, POST + rest)[9:12] == b"431"


def test_a_header_within_the_limit_is_read(client):
    assert client.post("/predict", content=BODY, headers={"X": "a" * 250_000}).is_success
