import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

from bayeskeep import Unavailable
from bayeskeep.datasets import ReadOptions, open_source
from bayeskeep.model import file
from bayeskeep.training import sharding
from bayeskeep.training.recipe import Recipe, unmetered
from tests.datasets import ROOT, missing
from tests.servers import free_port, run, wait_until
from tests.sharding.runs import Fatal, trained


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address and its two workers, all on loopback."""
    try:
        from distributed import Client
    except ImportError:
        missing("Dask is not installed")
    port = free_port()
    address, env = f"tcp://127.0.0.1:{port}", os.environ | {"PYTHONPATH": str(ROOT)}
    with ExitStack() as stack:

        def start(*arguments):
            local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
            command = [sys.executable, "-m", "dask", *map(str, arguments), *local]
            process = stack.enter_context(subprocess.Popen(command, env=env))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", port)
        options = "--nthreads", 1, "--no-nanny", "--local-directory", tmp_path
        workers = [start("worker", address, *options) for _ in range(2)]
        with Client(address, timeout=120) as client:
            client.wait_for_workers(2, 120)
        yield address, workers


@pytest.mark.slow
def test_a_cluster_gives_the_counts_of_one_process_even_if_a_worker_dies(cluster, texts, tmp_path):
    address, workers = cluster
    (spec, expected), _ = trained(texts, kind="multinomial")
    store, exported = tmp_path / "store", tmp_path / "model"
    done = run(store, "train", "topics", texts, "--kind", "multinomial", "--cluster", address, process=True)
    assert "counted in 2 shards on the cluster" in done.stdout
    run(store, "models", "export", "topics", exported)
    assert file.load(exported.read_bytes()).counts.tally().as_dict() == expected

    examples = Fatal(open_source([texts], ReadOptions()), tmp_path / "killed", os.getpid())
    counts, _ = sharding.count_in_shards(spec, examples, (), Recipe(cluster=address), unmetered)
    dead = wait_until(lambda: [worker.pid for worker in workers if worker.poll() is not None])
    assert dead == [int(examples.marker.read_text())]
    assert counts.tally().as_dict() == expected


def test_an_absent_scheduler_is_named(texts, monkeypatch):
    monkeypatch.setattr(sharding, "CLUSTER_WAIT", 0.2)
    with pytest.raises(Unavailable, match="no Dask scheduler answers"):
        trained(texts, kind="multinomial", cluster=f"tcp://127.0.0.1:{free_port()}")
