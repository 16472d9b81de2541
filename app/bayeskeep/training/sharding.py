"""Counting on several cores or a Dask cluster. Each worker reads its own shard, and the counts are added."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from bayeskeep import processes
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.tally import Tally
from bayeskeep.errors import BayeskeepError, Invalid, Unavailable
from bayeskeep.model.merging import add_part
from bayeskeep.model.model import Model
from bayeskeep.spec import Label, Spec
from bayeskeep.training.building import learn
from bayeskeep.training.recipe import Meter, Recipe
from bayeskeep.training.stream import Examples

CLUSTER_WAIT = 15  # seconds, for the scheduler to answer and then for its first worker


def count_in_shards(
    spec: Spec,
    examples: Examples,
    known_labels: Sequence[Label],
    recipe: Recipe,
    meter: Meter,
    meanwhile: Callable[[], None] | None = None,
) -> tuple[Counts, str]:
    """The counts that one process would make, and a note of where they were made."""
    model = Model(spec)
    with _dask(recipe.cluster) if recipe.cluster else nullcontext(recipe.jobs) as workers:
        shards = list(examples.shards(recipe.jobs if recipe.jobs > 1 else workers))
        total = len(shards)
        # Taking a shard here spares a process, and the cost of sending and adding that shard's counts.
        own = None if recipe.cluster or meanwhile else shards.pop()
        tasks = [partial(_tally, spec, shard, known_labels) for shard in shards]
        started = _on_cluster(tasks, workers) if recipe.cluster else _on_cores(tasks)
        with started as tallies, ExitStack() as stack:
            if meanwhile:
                meanwhile()
            progress = stack.enter_context(meter("learning", own.size if own else total))
            if own:
                learn(model, own, known_labels, progress)
            for tally in tallies:
                add_part(model.counts, tally)
                if progress and not own:
                    progress(1)
    if workers == 1:
        return model.counts, "counted in this process: the cluster has only one thread"
    return model.counts, f"counted in {total} shards" + (" on the cluster" if recipe.cluster else "")


def _tally(spec: Spec, shard: Examples, known_labels: Sequence[Label]) -> Tally:
    model = Model(spec)
    learn(model, shard, known_labels)
    return model.counts.tally()


def _send(task: Callable[[], Tally], parent: Connection) -> None:
    parent.send(task())


@contextmanager
def _on_cores(tasks: Sequence[Callable[[], Tally]]) -> Iterator[Iterator[Tally]]:
    try:
        with ExitStack() as stack:
            running = [
                stack.enter_context(processes.started(partial(_send, each), fork=True)) for each in tasks
            ]
            yield (process.receive() for process in running)
    except processes.ProcessEnded:
        raise Unavailable("a job was killed, perhaps for want of memory: use fewer of them") from None


@contextmanager
def _on_cluster(tasks: Sequence[Callable[[], Tally]], workers: int) -> Iterator[Iterator[Tally]]:
    """A task takes no arguments: joblib would leave them on one Dask worker, and they would die with it."""
    from joblib import Parallel, delayed

    with Parallel(workers, return_as="generator_unordered", batch_size=1, pre_dispatch="all") as parallel:
        results = parallel(delayed(task)() for task in tasks)
        try:
            yield results
        finally:
            with warnings.catch_warnings(action="ignore"):  # that a fault left results unread
                results.close()


@contextmanager
def _dask(address: str) -> Iterator[int]:
    """Gives the number of the cluster's threads. Dask runs a dead worker's shard again on another."""
    from joblib import parallel_config

    try:
        from distributed import Client
    except ImportError:
        raise Invalid("a cluster needs Dask: install Bayeskeep with its extra `dask`") from None
    try:
        client: Any = Client(address, timeout=CLUSTER_WAIT)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise Unavailable(f"no Dask scheduler answers at {address} ({error}): check the address") from None
    try:
        with client:
            client.wait_for_workers(1, CLUSTER_WAIT)
            with parallel_config("dask", client=client):
                yield sum(client.nthreads().values())
    except BayeskeepError:
        raise
    except Exception as error:
        raise Unavailable(
            f"the cluster failed ({type(error).__name__}: {error}): "
            "it needs running workers, and this version of Bayeskeep on them and on the scheduler"
        ) from None
