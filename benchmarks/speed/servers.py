"""Could a plain ASGI server replace `bayeskeep serve`?

pip install granian
python -m benchmarks.speed.servers
"""

import sys
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import median

from tests.datasets import dataset, texts_and_labels
from tests.servers import run

from benchmarks.speed import contenders
from benchmarks.speed.load import wrk

OTHERS = {"uvicorn": ("--no-access-log",), "granian": ("--interface", "asgi", "--no-ws")}
ROUNDS, SECONDS = 3, 5

with tempfile.TemporaryDirectory() as store:
    run(store, "train", "news", dataset("20newsgroups/train.jsonl.gz"))
    ours = contenders.bayeskeep(Path(store))
    app = "--port", ours.port, "--factory", "bayeskeep.api:create_app"
    servers = {"bayeskeep serve": ours} | {
        name: replace(ours, command=[sys.executable, "-m", name, *flags, *app])
        for name, flags in OTHERS.items()
    }
    questions = [*map(contenders.question, texts_and_labels("20newsgroups/test.jsonl.gz")[0])]
    rates = defaultdict(list)
    for name, server in [*servers.items()] * ROUNDS:
        with server.running():
            rates[name].append(wrk(server.url + server.path, questions, SECONDS).rate)
    for name, each in rates.items():
        print(f"| {name} | {median(each):,.0f} ({min(each):,.0f}–{max(each):,.0f}) |")
