"""What do kept examples cost in training, and what does a second job save? python -m benchmarks.scaling"""

import gzip
import os
import subprocess
import tempfile
import time
from pathlib import Path

import click
from tests.datasets import dataset
from tests.servers import BAYESKEEP, environment

MODELS = {"Default": (), "Classic": ("--kind", "multinomial", "--vectorizer", "classic")}
CASES = (1, ()), (10, ()), (10, ("--no-keep-examples",)), (10, ("--jobs", "2"))  # copies of the data, flags


def write_copies(path: Path, copies: int) -> Path:
    """Copies add no words, so the model keeps its size while the file grows."""
    with path.open("wb") as out:
        for _ in range(copies):
            with gzip.open(dataset("20newsgroups/train.jsonl.gz")) as source:
                out.writelines(source)
    return path


def train(path: Path, *flags: str) -> tuple[float, float]:
    """The whole command's seconds, and the peak resident megabytes of its largest process."""
    with tempfile.TemporaryDirectory() as store:
        started = time.perf_counter()
        command, env = [*BAYESKEEP, "train", "news", str(path), *flags], environment(store, starters="off")
        with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, "the command failed"
        return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6


@click.command()
@click.option("--repeat", default=3, help="Rounds of all the cases. The fastest run of each counts.")
def main(repeat: int) -> None:
    print("| Model | 28 MB, s | 280 MB, s | Keeping no examples, s | With two jobs, s | Peak MB, each file |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        files = {copies: write_copies(Path(folder, f"{copies}.jsonl"), copies) for copies in (1, 10)}
        for name, model in MODELS.items():
            rounds = [[train(files[n], *model, *flags) for n, flags in CASES] for _ in range(repeat)]
            (small, least), (large, most), (none, _), (shared, _) = map(min, zip(*rounds, strict=True))
            print(
                f"| {name} | {small:.1f} | {large:.1f} | {none:.1f} ({large / none:.2f}× as fast) "
                f"| {shared:.1f} ({large / shared:.2f}× as fast) | {least:.0f}, {most:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
