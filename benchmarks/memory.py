"""The worst requests that we know, on each side of each limit, sent to a server that may use 2 GB.

    python -m benchmarks.memory [WORDS OF A CASE'S NAME]

Meanwhile another model is asked, over and over, for one prediction and for a batch. It needs Linux.
"""

import gzip
import io
import itertools
import json
import resource
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import contextmanager, suppress
from typing import NamedTuple

import httpx
import psutil
from tests import bombs
from tests.servers import Server

from bayeskeep import limits

CAP = 2_000_000_000
ROOM = limits.BODY_BYTES - 1000
REFUSED = (413, 422)


class Case(NamedTuple):
    name: str
    path: str  # or `spamd`
    body: Callable[[], bytes]
    statuses: tuple[int, ...] = (200,)
    short: bool = False  # whether CI sends it too
    headers: Callable[[bytes], dict[str, str]] = lambda body: {}


class Outcome(NamedTuple):
    status: int
    start: bytes  # of the answer
    seconds: float
    peak: int  # resident bytes of the server and its children
    slowest: float  # seconds, of the other model's answers


def listed(item, count=None):
    """A JSON list of `count` copies, or of as many as fit in a body."""
    return b"[" + b",".join([item] * (count or ROOM // (len(item) + 1))) + b"]"


def ask(model, inputs, more=b""):
    return b'{"model":"%s",%s"inputs":%s}' % (model, more, inputs)


def words(size, first=0):
    """A JSON string of different short words."""
    return b'"%s"' % b" ".join(b"%x" % n for n in range(first + 4096, first + 4096 + size // 5))[:size]


def tensor(datatype, shape, data=None, size=None, outputs=b""):
    given = b'"data":' + data if data else b'"parameters":{"binary_data_size":%d}' % size
    head = b'{%s"inputs":[{"name":"x","datatype":"%s","shape":%s,%s}]}'
    return head % (outputs, datatype, json.dumps(shape).encode(), given)


def json_length(body):
    return {"Inference-Header-Content-Length": str(body.index(b"}]}") + 3)}


def fields(count):
    return b"{" + b",".join(b'"%x":0' % n for n in range(count)) + b"}"


def lesson(count, size):
    inputs, labels = listed(words(size), count), listed(b'"a"', count)
    return ask(b"text", inputs, b'"labels":%s,' % labels)


def mail(line, size=ROOM):
    return b"Subject: a\r\nContent-Type: text/html\r\n\r\n" + line * (size // len(line))


def spamd(message, fields=b""):
    return b"PROCESS SPAMC/1.5\r\n%sContent-length: %d\r\n\r\n%s" % (fields, len(message), message)


MOST_ROWS = limits.ANSWER_NUMBERS // limits.CLASSES
FILE = "/models/text/evaluate_file"
CASES = [
    Case(
        "6 MB of empty strings as weights",
        "/partial_fit",
        lambda: ask(b"text", b'"a"', b'"labels":"a","weights":%s,' % listed(b'""', 2_000_000)),
        REFUSED,
        True,
    ),
    Case("5 MB of unknown fields", "/predict", lambda: fields(500_000), REFUSED, True),
    Case("64 MiB of tiny inputs", "/predict", lambda: ask(b"text", listed(b'"ab"')), REFUSED, True),
    Case(
        "64 MiB of empty lists",
        "/predict",
        lambda: ask(b"table", b'[{"a":%s}]' % listed(b"[]")),
        REFUSED,
        True,
    ),
    Case(
        "64 MiB of tiny strings in a cell",
        "/predict",
        lambda: ask(b"table", b'[{"a":%s}]' % listed('"ą"'.encode())),
        (413,),
        True,
    ),
    Case("a body over the limit", "/predict", lambda: bytes(limits.BODY_BYTES + 1), REFUSED, True),
    Case("100,000 texts", "/predict_proba", lambda: ask(b"text", listed(words(660), limits.BATCH))),
    Case("100,001 texts", "/predict", lambda: ask(b"text", listed(b'"a"', limits.BATCH + 1)), REFUSED, True),
    Case(
        "33 of the longest texts",
        "/predict",
        lambda: ask(b"text", listed(b'"%s"' % (b"a " * 1_000_000))),
        short=True,
    ),
    Case("100,000 rows of a table", "/predict", lambda: ask(b"table", listed(fields(90), limits.BATCH))),
    Case(
        "100,000 rows with a text",
        "/predict",
        lambda: ask(b"table", listed(b'{"note":%s}' % words(650), limits.BATCH)),
    ),
    Case("33 million numbers", "/predict", lambda: ask(b"wide", listed(listed(b"1", 250_000)))),
    Case(
        "100,000 messages",
        "/predict",
        lambda: ask(b"mail", listed(b'"Subject: a\\n\\n' + words(640)[1:], limits.BATCH)),
    ),
    Case(
        "20 million probabilities",
        "/predict_proba",
        lambda: ask(b"classes", listed(b'"a"', MOST_ROWS)),
        short=True,
    ),
    Case(
        "20 million ranked classes",
        "/predict",
        lambda: ask(b"classes", listed(b'"a"', MOST_ROWS), b'"top_k":4096,'),
    ),
    Case(
        "over 20 million probabilities",
        "/predict_proba",
        lambda: ask(b"classes", listed(b'"a"', MOST_ROWS + 1)),
        REFUSED,
        True,
    ),
    Case(
        "1,000 explanations of 4 million features",
        "/explain",
        lambda: ask(b"text", listed(words(9000), 1000), b'"top":1000,'),
    ),
    Case(
        "explanations of too many features",
        "/explain",
        lambda: ask(b"text", listed(words(65_000), 1000)),
        REFUSED,
    ),
    Case("an explanation of 20 million scores", "/explain", lambda: ask(b"classes", words(11_000))),
    Case(
        "an explanation of too many scores",
        "/explain",
        lambda: ask(b"classes", words(2_000_000)),
        REFUSED,
        True,
    ),
    Case(
        "an evaluation of 100,000 texts",
        "/models/text/evaluate",
        lambda: lesson(limits.BATCH, 660).replace(b'"model":"text",', b"", 1),
    ),
    Case(
        "tensors: 20 million probabilities",
        "/v2/models/classes/infer",
        lambda: tensor(b"BYTES", [MOST_ROWS], listed(b'"a"', MOST_ROWS)),
    ),
    Case(
        "tensors: 20 million numbers",
        "/v2/models/wide/infer",
        lambda: tensor(b"FP32", [80, 250_000], listed(b"1", 20_000_000)),
    ),
    Case(
        "tensors: 20 million bytes",
        "/v2/models/wide/infer",
        lambda: tensor(b"UINT8", [80, 250_000], size=20_000_000) + b"\1" * 20_000_000,
        headers=json_length,
    ),
    Case(
        "tensors: too many strings",
        "/v2/models/text/infer",
        lambda: tensor(b"BYTES", [10_000_000], size=60_000_000) + b"\2\0\0\0ab" * 10_000_000,
        REFUSED,
        True,
        json_length,
    ),
    Case("rspamd: 64 MiB of tags", "/checkv2", lambda: mail(b"<b>a")),
    Case("rspamd: a lesson of 64 MiB of lines", "/learnspam", lambda: mail(b"a\r\n")),
    Case("rspamd: 64 MiB of header fields", "/checkv2", lambda: b"a:b\n" * (ROOM // 4)),
    Case("rspamd: a zstd bomb", "/checkv2", bombs.zstd, REFUSED, True, lambda body: {"Compression": "zstd"}),
    Case("spamd: 64 MiB of lines", "spamd", lambda: spamd(mail(b"a\r\n")), (0,)),
    Case(
        "spamd: 64 MiB of header fields",
        "spamd",
        lambda: spamd(b"X-Spam-Flag: YES\na:b\n" * (ROOM // 21)),
        (0,),
    ),
    Case(
        "file: a million rows",
        FILE,
        lambda: gzip.compress(b"text,label\n" + b"some words here,a\n" * 1_000_000),
    ),
    Case(
        "file: 200 of the longest texts",
        FILE,
        lambda: bombs.gzipped(b"text,label\n", b"a " * 1_000_000 + b",a\n", 200),
    ),
    *(
        Case(f"file: {name}", FILE, make, REFUSED, name == "a far cell in ods")
        for name, make in bombs.FILES.items()
    ),
    # Last, because they leave the heap in pieces, and the cap counts even its pages that were given back.
    Case("a lesson of 100,000 texts", "/partial_fit", lambda: lesson(limits.BATCH, 660)),
    Case("a lesson of 33 of the longest texts", "/partial_fit", lambda: lesson(33, limits.TEXT_CHARACTERS)),
]


@contextmanager
def capped_server():
    """The cap is on all the memory that the process may write to, used or not."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder, "--spamd-socket", f"{folder}/spamd") as server,
    ):
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (CAP, CAP))
        row = {
            "a": "x",
            "note": "a few words that make this cell a text and not a category",
            **json.loads(fields(90)),
        }
        for name, input, inputs, labels, more in [
            ("text", "text", ["1000 one", "1001 two"], ["a", "b"], {}),
            ("table", "table", [row, row | {"a": "y"}], ["a", "b"], {"columns": {"note": {"type": "text"}}}),
            (
                "wide",
                "numbers",
                [[1] + [0] * 249_999, [0] * 249_999 + [1]],
                ["a", "b"],
                {"kind": "multinomial"},
            ),
            ("classes", "text", [f"w{n}" for n in range(limits.CLASSES)], list(range(limits.CLASSES)), {}),
        ]:
            server.post("/models", name=name, input=input, **more)
            server.post("/partial_fit", model=name, inputs=inputs, labels=labels)
        messages = [f"Subject: {n}\n\nword{n % 2}" for n in range(40)]
        server.post("/partial_fit", model="mail", inputs=messages, labels=["ham", "spam"] * 20)
        yield server


def send(server, case):
    body, process, done = case.body(), psutil.Process(server.process.pid), threading.Event()
    peaks, waits = [process.memory_info().rss], []

    def weigh():
        while not done.wait(0.02):
            with suppress(psutil.Error):
                peaks.append(sum(each.memory_info().rss for each in [process, *process.children()]))

    def ask_another():
        with httpx.Client(base_url=server.url, timeout=120, trust_env=False) as client:
            for inputs in itertools.cycle([["Lunch at noon?"], ["Claim your free prize now! " * 20] * 600]):
                started = time.perf_counter()
                try:
                    answered = client.post("/predict", json={"inputs": inputs}).is_success
                except httpx.TransportError:
                    answered = False
                waits.append(time.perf_counter() - started if answered else float("inf"))
                if done.wait(0.05):
                    return

    watchers = [threading.Thread(target=each) for each in (weigh, ask_another)]
    for watcher in watchers:
        watcher.start()
    started = time.perf_counter()
    try:
        status, start = (_by_spamd if case.path == "spamd" else _by_http)(server, case, body)
        seconds = time.perf_counter() - started
    finally:
        done.set()
        for watcher in watchers:
            watcher.join()
    return Outcome(status, start, seconds, max(peaks), max(waits))


def _by_http(server, case, body):
    with server.http.stream(
        "POST", case.path, content=io.BytesIO(body), headers=case.headers(body), timeout=600
    ) as response:
        start = b""
        for piece in response.iter_raw():
            start += piece[: 200 - len(start)]
        return response.status_code, start


def _by_spamd(server, case, body):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(f"{server.store}/spamd")
        connection.sendall(body)
        start = connection.recv(200)
        while connection.recv(1 << 20):
            pass
    return int(start.split()[1]), start


def main(*wanted):
    print("| Request | Status | Seconds | Peak MB | The other model's slowest answer, ms |")
    print("|---|--:|--:|--:|--:|")
    wrong = 0
    with capped_server() as server:
        for case in (case for case in CASES if not wanted or any(each in case.name for each in wanted)):
            got = send(server, case)
            figures = f"{got.seconds:.1f} | {got.peak / 1e6:,.0f} | {got.slowest * 1000:,.0f}"
            print(f"| {case.name} | {got.status} | {figures} |", flush=True)
            if got.status not in case.statuses or got.peak > CAP or got.slowest == float("inf"):
                wrong += 1
                print(f"That is wrong: {got.start!r}", file=sys.stderr)
    return wrong


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
