"""Counting on several cores or a Dask cluster. Each worker reads its own shard, and the counts are added."""

import multiprocessing
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from joblib import Parallel, ParallelBackendBase, delayed, parallel_config

from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.tally import Tally
from bayeskeep.errors import BayeskeepError, Invalid, Unavailable
from bayeskeep.model.merging import add_part
from bayeskeep.spec import Label, Spec
from bayeskeep.training.counting import count
from bayeskeep.training.recipe import Meter, Recipe
from bayeskeep.training.stream import Examples

CLUSTER_WAIT = 15  # seconds, for the scheduler to answer and then for its first worker


def count_in_shards(
    spec: Spec, examples: Examples, known_labels: Sequence[Label], recipe: Recipe, meter: Meter
) -> tuple[Counts, str]:
    """The counts that one process would make, and a note of where they were made."""
    with _dask(recipe.cluster) if recipe.cluster else _cores(recipe.jobs) as workers:
        shards = list(examples.shards(recipe.jobs if recipe.jobs > 1 else workers))
        total = len(shards)
        # Taking a shard here spares a process, and the cost of sending and adding that shard's counts.
        own = None if recipe.cluster else shards.pop()
        tasks = [partial(_tally, spec, shard, known_labels) for shard in shards]
        with _started(tasks, workers) as tallies, meter("learning", own.size if own else total) as progress:
            counts = count(spec, own.examples(progress) if own else (), known_labels)
            for tally in tallies:
                add_part(counts, tally)
                if progress and not own:
                    progress(1)
    if workers == 1:
        return counts, "counted in this process: the cluster has only one thread"
    return counts, f"counted in {total} shards" + (" on the cluster" if recipe.cluster else "")


def _tally(spec: Spec, shard: Examples, known_labels: Sequence[Label]) -> Tally:
    return count(spec, shard.examples(), known_labels).tally()


@contextmanager
def _started(tasks: Sequence[Callable[[], Tally]], workers: int) -> Iterator[Iterator[Tally]]:
    """A task takes no arguments: joblib would leave them on one Dask worker, and they would die with it."""
    with Parallel(workers, return_as="generator_unordered", batch_size=1, pre_dispatch="all") as parallel:
        results = parallel(delayed(task)() for task in tasks)
        try:
            yield results
        finally:
            with warnings.catch_warnings(action="ignore"):  # that a fault left results unread
                results.close()


@contextmanager
def _cores(jobs: int) -> Iterator[int]:
    try:
        with parallel_config(_Forked() if sys.platform == "linux" else "loky"):
            yield jobs
    except BrokenExecutor:
        raise Unavailable("a job was killed, perhaps for want of memory: try fewer --jobs") from None


class _Forked(ParallelBackendBase):  # type: ignore[misc]
    """joblib's default workers spend over a second on imports, and its forked ones hang if one is killed."""

    supports_retrieve_callback = True

    def effective_n_jobs(self, n_jobs: int) -> int:
        return n_jobs

    def configure(self, n_jobs: int = 1, parallel: Any = None, **options: Any) -> int:
        self._workers: list[BaseProcess] = []
        return n_jobs

    def submit(self, func: Callable[[], Any], callback: Callable[[Future[Any]], None]) -> Future[Any]:
        """Each has a pipe of its own, so one that is killed halfway through its answer is noticed too."""
        context, future = multiprocessing.get_context("fork"), Future[Any]()
        receiving, sending = context.Pipe(duplex=False)
        with sending:
            self._workers.append(context.Process(target=_send, args=(func, sending)))
            self._workers[-1].start()
        future.add_done_callback(callback)
        threading.Thread(target=_receive, args=(receiving, future), daemon=True).start()
        return future

    def retrieve_result_callback(self, out: Future[Any]) -> Any:
        return out.result()

    def terminate(self) -> None:
        for worker in self._workers:
            worker.kill()  # after a fault, the other shards are not worth waiting for
            worker.join()


def _send(work: Callable[[], Any], pipe: Connection) -> None:
    try:
        pipe.send(work())
    except Exception as error:
        pipe.send(error)


def _receive(pipe: Connection, future: Future[Any]) -> None:
    with pipe:
        try:
            answer = pipe.recv()
        except (EOFError, OSError):
            answer = BrokenExecutor()
    (future.set_exception if isinstance(answer, Exception) else future.set_result)(answer)


@contextmanager
def _dask(address: str) -> Iterator[int]:
    """Gives the number of the cluster's threads. Dask runs a dead worker's shard again on another."""
    try:
        from distributed import Client
    except ImportError:
        raise Invalid("--cluster needs Dask: install bayeskeep[dask]") from None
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
