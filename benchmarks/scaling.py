"""How training scales with the size of the file and the number of jobs: `python -m benchmarks.scaling`."""

import gzip
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import click
from tests.datasets import DATA
from tests.servers import BAYESKEEP, environment

CASES = (1, 1), (10, 1), (10, 2)  # copies of the data, and jobs


def write_copies(path: Path, copies: int) -> Path:
    """Copies add no words, so the model keeps its size while the file grows."""
    packed = DATA / "20newsgroups" / "train.jsonl.gz"
    with path.open("wb") as out:
        for _ in range(copies):
            with packed.open("rb") if path.suffix == ".gz" else gzip.open(packed) as source:
                shutil.copyfileobj(source, out)
    return path


def whole_command(path: Path, vectorizer: str, jobs: int, keep: bool) -> tuple[float, float]:
    """Seconds, and the peak resident megabytes of its largest process."""
    flags = "--kind", "multinomial", "--vectorizer", vectorizer, "--jobs", str(jobs)
    flags += () if keep else ("--no-keep-examples",)
    with tempfile.TemporaryDirectory() as store:
        started = time.perf_counter()
        command, env = [*BAYESKEEP, "train", "news", str(path), *flags], environment(store, starters="off")
        with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, "the command failed"
        return time.perf_counter() - started, usage.ru_maxrss / 1024


def counting_stage(path: Path, vectorizer: str, jobs: int) -> float:
    """Seconds from an opened file to summed counts, with the start of the jobs."""
    from bayeskeep.datasets import ReadOptions, open_source
    from bayeskeep.model.model import Model
    from bayeskeep.spec import resolve
    from bayeskeep.training.building import learn
    from bayeskeep.training.recipe import Recipe, unmetered
    from bayeskeep.training.sharding import count_in_shards

    spec, source = resolve("text", "multinomial", vectorizer), open_source([path], ReadOptions())
    started = time.perf_counter()
    if jobs == 1:
        learn(Model(spec), source)
    else:
        count_in_shards(spec, source, (), Recipe(jobs=jobs), unmetered)
    return time.perf_counter() - started


def timings(one: float, ten: float, shared: float) -> str:
    return f"{one:.2f} | {ten:.2f} | {ten / one:.1f}× | {shared:.2f} | {ten / shared:.2f}×"


@click.command()
@click.option("--repeat", default=3, help="Runs of each case. The fastest counts.")
@click.option("--vectorizer", "vectorizers", multiple=True, default=["classic", "standard"])
@click.option("--ending", "endings", multiple=True, default=["jsonl", "jsonl.gz"])
@click.option("--keep-examples/--no-keep-examples", "keep", default=True)
def main(repeat: int, vectorizers: tuple[str, ...], endings: tuple[str, ...], keep: bool) -> None:
    print("| Timed | File | Vectorizer | 1× (s) | 10× (s) | Growth | 10×, 2 jobs (s) | Speed-up | Peak MB |")
    print("|---|---|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        files = {(e, n): write_copies(Path(folder, f"{n}.{e}"), n) for e in endings for n in (1, 10)}
        rows = [(ending, vectorizer) for ending in endings for vectorizer in vectorizers]
        # Commands go first: a child's peak memory starts from its parent's, which counting here would raise.
        for ending, vectorizer in rows:
            best = [
                min(whole_command(files[ending, copies], vectorizer, jobs, keep) for _ in range(repeat))
                for copies, jobs in CASES
            ]
            peaks = " / ".join(f"{peak:.0f}" for _, peak in best)
            print(
                f"| command | {ending} | {vectorizer} | {timings(*(s for s, _ in best))} | {peaks} |",
                flush=True,
            )
        for ending, vectorizer in rows:
            seconds = (
                min(counting_stage(files[ending, copies], vectorizer, jobs) for _ in range(repeat))
                for copies, jobs in CASES
            )
            print(f"| counting | {ending} | {vectorizer} | {timings(*seconds)} | |", flush=True)


if __name__ == "__main__":
    main()
