"""python -m benchmarks.sure [MEASURE…]: how often a model is sure, how often it is then right, and retuning.

Each figure is the mean of several seeds, with the worst of them in brackets. `--validate` leaves the test
files alone and takes other seeds, for choosing settings. A model tunes itself as soon as that is due.
"""

import argparse
import json
import pickle
import random
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from tests.accuracy.served import STEP, Served, rows_in
from tests.servers import Server, bayeskeep_after, environment
from tests.service.conftest import service_on

from bayeskeep.datasets import Example
from bayeskeep.model.labels import taught_as
from bayeskeep.model.model import Metadata, Model
from bayeskeep.service.versions.activation import NewVersion
from bayeskeep.training.evaluation import evaluate
from benchmarks.accuracy import ROWS, TABLES, TEXTS, part
from benchmarks.meaning import Bench, show

INTENTS = ("banking77", "hwu64")


class Trials:
    def __init__(self, arguments: argparse.Namespace, folder: Path) -> None:
        self.arguments, self.folder, self.path = arguments, folder, folder / "rows.jsonl"
        self.seeds = [seed + 100 * arguments.validate for seed in range(arguments.seeds)]
        self.bench = arguments.encoder and Bench(arguments.encoder, folder, arguments.cache)
        self.encoder = self.bench.encoder if self.bench else None

    def split(self, name: str, seed: int) -> tuple[list, list]:
        """The shuffled training rows, and the test rows."""
        rows = rows_in(part(name, "train", self.folder))
        random.Random(seed).shuffle(rows)
        if self.arguments.validate:
            return rows[len(rows) // 5 :], rows[: len(rows) // 5]
        return rows, rows_in(part(name, "test", self.folder))

    @contextmanager
    def served(self) -> Iterator[Served]:
        with self.bench.service() if self.bench else service_on(tempfile.mkdtemp(dir=self.folder)) as service:
            yield Served(service)

    def train(self, served: Served, rows: list, seed: int = 0) -> dict:
        """Tuning samples by a hash, so other seeds leave out a fiftieth of the rows to differ from it."""
        return served.train(self.path, rows[len(rows) // 50 * (seed > 0) :], encoder=self.encoder)

    def create(self, served: Served, rows: list) -> Served:
        input, label = rows[0]
        return served.create(
            "table" if isinstance(input, dict) else "text", isinstance(label, list), self.encoder
        )


def accuracy(sure: np.ndarray, right: np.ndarray) -> float:
    return right[sure].mean() if sure.any() else np.nan


def summary(rows: list, worst: list) -> list[str]:
    """`worst` has `min` or `max` for each column."""
    columns = [[value for value in column if not np.isnan(value)] for column in zip(*rows, strict=True)]
    return [f"{np.mean(c):.3f} ({pick(c):.3f})" if c else "" for c, pick in zip(columns, worst, strict=True)]


def with_mistakes(rows: list, share: float, seed: int) -> list:
    rows, chance = rows.copy(), random.Random(seed)
    for at in chance.sample(range(len(rows)), int(share * len(rows))):
        others = sorted({label for _, label in rows} - {rows[at][1]})
        rows[at] = rows[at][0], chance.choice(others)
    return rows


def streams(trials: Trials) -> None:
    """From empty, a model answers what it is sure of, and is taught the rest."""
    right_in = ("Right, last third", "Right, all", "Right, first 200 sure")
    show("Stream", "Target", "Sure, last third", *right_in, "Traffic's accuracy, said less true")
    plans = [(name, 0, 0.95) for name in trials.arguments.sets or INTENTS]
    for name, noise, target in plans if trials.arguments.sets else [*plans, ("banking77", 0.05, 0.9)]:
        found = []
        for seed in trials.seeds:
            rows = with_mistakes(trials.split(name, seed)[0][:12_000], noise, seed)
            with trials.served() as served:
                sure, right = trials.create(served, rows).follow(rows, target)
                said = served.describe()["quality"]["sure"]["overall_accuracy"] - right[-1000:].mean()
            late, first = slice(-len(rows) // 3, None), sure & (sure.cumsum() <= 200)
            figures = accuracy(sure[late], right[late]), accuracy(sure, right), accuracy(first, right)
            found.append([sure[late].mean(), *figures, said])
        teacher = f", a teacher who is {noise:.0%} wrong" if noise else ""
        show(name + teacher, target, *summary(found, [min] * 4 + [max]))


def trained(trials: Trials) -> None:
    show("Trained on", "Sure", "Right", "Sure of the other set")
    for name, other in (INTENTS, INTENTS[::-1]):
        found = []
        for seed in trials.seeds:
            rows, test = trials.split(name, seed)
            with trials.served() as served:
                trials.train(served, rows, seed)
                sure, right = served.answer(test)
                elsewhere = served.answer(trials.split(other, seed)[1])[0]
            found.append([sure.mean(), accuracy(sure, right), elsewhere.mean()])
        show(name, *summary(found, [min, min, max]))


def drift(trials: Trials) -> None:
    """A fifth of the classes are kept back. After 1,000 inputs, they make a fifth of the traffic."""
    show(
        "Set",
        "False warnings",
        "Inputs until the warning",
        "Right, first 1,000",
        "Right, later",
        "Sure, later",
    )
    for name in trials.arguments.sets or INTENTS:
        found = []
        for seed in trials.seeds:
            rows, chance = trials.split(name, seed)[0], random.Random(seed)
            classes = sorted({label for _, label in rows})
            new = set(chance.sample(classes, len(classes) // 5))
            old, other = ([row for row in rows if (row[1] in new) == wanted] for wanted in (False, True))
            stream = [*old[-3400:-2400], *chance.sample([*old[-2400:], *other[:600]], 3000)]
            warned, answers = [], []
            with trials.served() as served:
                trials.train(served, old[:-3400])
                for at in range(0, len(stream), STEP):
                    answers.append(served.follow(stream[at : at + STEP]))
                    warned.append(bool(served.describe()["quality"]["sure"]["drift"]))
            sure, right = np.concatenate(answers, axis=1)
            before, after = warned[: 1000 // STEP], warned[1000 // STEP :]
            delay = STEP * (after.index(True) + 1) if True in after else np.inf
            spans = [accuracy(sure[span], right[span]) for span in (slice(1000, 2000), slice(2000, None))]
            found.append([any(before), delay, *spans, sure[2000:].mean()])
        show(name, *summary(found, [max, max, min, min, min]))


def retuning(trials: Trials) -> None:
    """Every row is taught, 50 at a time. For tags, the figures are micro F1."""
    show("Set", "Never tuned", "Tuning itself", "Trained", "Behind", "Tunings")
    for name in trials.arguments.sets or ("atis", "reuters", "clothing"):
        found = []
        for seed in trials.seeds:
            (rows, test), tunings = trials.split(name, seed), 0
            with trials.served() as served:
                plain, whole = Served(served.service, "plain"), Served(served.service, "trained")
                for each in (plain, served):
                    trials.create(each, rows)
                for start in range(0, len(rows), STEP):
                    plain.teach(rows[start : start + STEP])
                    served.teach(rows[start : start + STEP])
                    tunings += bool(served.retune())
                trials.train(whole, rows)
                models, (inputs, labels) = (
                    [each.model for each in (plain, served, whole)],
                    zip(*test, strict=True),
                )
            pairs = zip(inputs, taught_as(models[2].spec, labels), strict=True)
            scores = [
                report["micro_f1"] for report in evaluate(models, [Example(*x, None, "") for x in pairs])
            ]
            found.append([*scores, scores[2] - scores[1], tunings])
        show(name, *summary(found, [min, min, min, max, max]))


def estimates(trials: Trials) -> None:
    """The estimate against the test file, and `sure` there at 0.95."""
    show("Set", "Expected", "Found", "Too high by", "Expected to be sure", "Sure", "Right")
    for name in trials.arguments.sets or (*TEXTS, "hwu64", *TABLES, *ROWS, "reuters", "goemotions"):
        found = []
        for seed in trials.seeds:
            rows, test = trials.split(name, seed)
            with trials.served() as served:
                expected = trials.train(served, rows, seed)["expected_accuracy"]
                said = served.describe()["quality"]["sure"]["share"]
                sure, right = served.answer(test)
            actual = right.mean()
            found.append([expected, actual, expected - actual, said, sure.mean(), accuracy(sure, right)])
        show(name, *summary(found, [max, min, max, max, min, min]))


def mistakes(trials: Trials) -> None:
    """A model of both sets is trained on a share of the rows, and taught only its mistakes on the rest."""
    show("Trained on", "Accuracy", "Calibration error", "Sure", "Right")
    for share in (0, 0.2):
        found = [_after_mistakes(trials, share, seed) for seed in trials.seeds]
        show(f"{share:.0%}", *summary(found, [min, max, min, min]))


def _after_mistakes(trials: Trials, share: float, seed: int) -> list[float]:
    rows, test = ([*a, *b] for a, b in zip(*(trials.split(name, seed) for name in INTENTS), strict=True))
    random.Random(seed).shuffle(rows)
    with trials.served() as served:
        known = int(share * len(rows))
        trials.train(served, rows[:known]) if known else trials.create(served, rows)
        for start in range(known, len(rows), STEP):
            some = rows[start : start + STEP]
            if wrong := [row for row, right in zip(some, served.answer(some)[1], strict=True) if not right]:
                served.teach(wrong)
                served.retune()
        (report,) = evaluate([served.model], [Example(*row, None, "") for row in test])
        sure, right = served.answer(test)
    return [report["accuracy"], report["calibration_error"], sure.mean(), accuracy(sure, right)]


def cost(trials: Trials) -> None:
    """A server's processor time, beside a copy of the model that has no `sure`. The least of many turns."""
    show("Set", "Inputs in a request", "Microseconds a request", "With sure", "More")
    for name in trials.arguments.sets or ("banking77", "20newsgroups", "adult"):
        rows, test = trials.split(name, 0)
        with trials.served() as served:
            trials.train(served, rows[:5000])
            model, store = served.model, served.service.config.store
            spec, metadata = model.spec.replace(calibrated=False), Metadata(calibration=model.calibration)
            plain = Model(spec, model.counts.tally(), metadata)
            served.service.versions.publish("plain", NewVersion(plain))
        with Server(store, starters="off") as server:
            for size, requests in ((1, 1000), (100, 50)):
                times: dict[str, list[float]] = {"plain": [], "m": []}
                for model, taken in [*times.items()] * 15:
                    started = _processor_time(server)
                    for at in range(0, requests * size, size):
                        inputs = [test[place % len(test)][0] for place in range(at, at + size)]
                        server.post("/predict", model=model, inputs=inputs)
                    taken.append((_processor_time(server) - started) / requests / 1000)
                without, with_sure = map(min, times.values())
                show(name, size, f"{without:.0f}", f"{with_sure:.0f}", f"{with_sure / without - 1:.1%}")


def _processor_time(server: Server) -> int:
    """Of all its threads, in nanoseconds."""
    threads = Path(f"/proc/{server.process.pid}/task").glob("*/schedstat")
    return sum(int(each.read_text().split()[0]) for each in threads)


def memory(trials: Trials) -> None:
    """The peak of `bayeskeep rebuild`. A child inherits its parent's `ru_maxrss`, so it reports its own."""
    sets = {name: trials.split(name, 0)[0] for name in (*INTENTS, "atis", "thucnews", "goemotions-single")}
    intents = [*sets["banking77"], *sets["hwu64"], *sets["atis"]]
    parted = [(text, f"{label} {len(text) % 4}") for text, label in intents]
    status = "print(open('/proc/self/status').read(), file=sys.stderr)"
    report = f"import atexit, sys\natexit.register(lambda: {status})"
    show("Examples", "Classes", "Chosen", "MB")
    for rows in (sets["thucnews"], sets["goemotions-single"], intents, parted):
        with trials.served() as served:
            served.create().teach(rows[:20_000])
            settings = environment(served.service.config.store, starters="off")
        command = [*bayeskeep_after(report), "rebuild", "m", "--json"]
        done = subprocess.run(command, env=settings, capture_output=True, text=True, check=True)
        built, peak = json.loads(done.stdout), int(done.stderr.partition("VmHWM:")[2].split()[0])
        show(built["examples"], len(built["classes"]), built["kind"], round(peak * 1024 / 1e6))


def main() -> None:
    measures = {
        each.__name__: each for each in (streams, trained, drift, retuning, estimates, mistakes, cost, memory)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", default=list(measures))
    parser.add_argument("--validate", action="store_true")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--encoder", help="Such as Xenova/all-MiniLM-L6-v2.")
    parser.add_argument("--cache", help="Keep vectors between runs, in files whose names start with this.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        trials = Trials(arguments, Path(folder))
        for name in arguments.measures:
            measures[name](trials)
            if trials.bench:
                trials.bench.cache.write_bytes(pickle.dumps(trials.bench.vectors))


if __name__ == "__main__":
    main()
