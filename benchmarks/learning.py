"""Corrections, calibration, wrong labels and choosing what to label, on banking77.

    python -m benchmarks.learning [corrections] [suspects] [unsure] [--validate] [--no-peer]

Everything is the default text model, through the service on SQLite. `--validate` holds a fifth of the
training rows out in place of the test set, for choosing settings.
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from statistics import mean

from tests.datasets import texts_and_labels
from tests.service.helpers import rebuild

from bayeskeep.config import Config
from bayeskeep.datasets import Example, ReadOptions, open_source
from bayeskeep.service.examples.listing import Query
from bayeskeep.service.lessons.requests import Lesson, Relabelling, Unlabelled, Unlearning
from bayeskeep.service.service import Service
from bayeskeep.service.versions import training
from bayeskeep.spec import resolve
from bayeskeep.training.evaluation import evaluate
from bayeskeep.training.recipe import Recipe
from benchmarks.speed.environments import SCRIPTS, programs

Rows = list[tuple[str, str]]


class Trial:
    def __init__(self, service: Service, folder: Path, validate: bool) -> None:
        self.service, self.folder = service, folder
        self.rows = list(zip(*texts_and_labels("banking77/train.jsonl.gz"), strict=True))
        random.Random(0).shuffle(self.rows)
        self.test = list(zip(*texts_and_labels("banking77/test.jsonl.gz"), strict=True))
        if validate:
            self.rows, self.test = self.rows[2000:], self.rows[:2000]

    def write(self, rows: Rows) -> Path:
        path = self.folder / "rows.jsonl"
        lines = (
            json.dumps({"text": text, "label": label, "id": str(n)}) for n, (text, label) in enumerate(rows)
        )
        path.write_text("\n".join(lines))
        return path

    def train(self, name: str, rows: Rows) -> None:
        source = open_source([self.write(rows)], ReadOptions(id_column="id"))
        work = partial(training.retrain, name=name, source=source, recipe=Recipe(), how=training.Publishing())
        self.service.jobs.run(name, "retrain", work)

    def answers(self, name: str, rows: Rows) -> list:
        return self.service.target(name).model.score([text for text, _ in rows]).predictions()

    def right(self, name: str, rows: Rows) -> float:
        return mean(
            answer == label for answer, (_, label) in zip(self.answers(name, rows), rows, strict=True)
        )

    def report(self, name: str) -> str:
        examples = (Example(text, label, None, "") for text, label in self.test)
        (report,) = evaluate([self.service.target(name).model], examples)
        return f"accuracy {report['accuracy']:.4f}, calibration error {report['calibration_error']:.3f}"


def corrections(trial: Trial, arguments: argparse.Namespace) -> None:
    """Train on some rows, then teach only the mistakes on the rest, one at a time."""
    for size in (3000, 5000):
        for correct in (False, True):
            name, mistakes, ids, flipped = f"m{size}-{correct}", [], [], 0
            trial.train(name, trial.rows[:size])
            if not correct:
                print(f"Trained on {size:,}: {trial.report(name)}")
            for row in trial.rows[size:]:
                if not trial.right(name, [row]):
                    ids += trial.service.teach(Lesson(name, [row[0]], [row[1]], correct=correct)).ids
                    mistakes.append(row)
                    flipped += trial.right(name, [row])
            how = "corrections" if correct else "plain lessons"
            print(
                f"  {len(mistakes)} {how}: {flipped / len(mistakes):.1%} flip at once; {trial.report(name)}"
            )
            if correct:
                rebuild(trial.service, name=name)
                print(f"    rebuilt: {trial.right(name, mistakes):.1%} hold; {trial.report(name)}")
            else:
                trial.service.teach(Unlearning(name, ids=ids))
                print(f"    unlearned: {trial.report(name)}")


def suspects(trial: Trial, arguments: argparse.Namespace) -> None:
    """Give 5% of the rows another label, and look at as many of the top suspects."""
    classes = sorted({label for _, label in trial.rows})
    for seed in range(3):
        chance, rows = random.Random(seed), list(trial.rows)
        wrong = set(chance.sample(range(len(rows)), len(rows) // 20))
        for n in wrong:
            rows[n] = rows[n][0], chance.choice([label for label in classes if label != rows[n][1]])
        trial.train(f"noisy{seed}", rows)
        page = trial.service.examples.page(f"noisy{seed}", Query(order="suspect"), len(wrong))
        found = {"Bayeskeep": [int(each["id"]) for each in page["examples"]]}
        if not arguments.no_peer:
            command = [programs("cleanlab") / "python", SCRIPTS / "wrong_labels.py", trial.write(rows)]
            found["cleanlab"] = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        shares = (
            f"{who} {len(wrong.intersection(top[: len(wrong)])) / len(wrong):.1%}"
            for who, top in found.items()
        )
        print(f"Seed {seed}: of the top {len(wrong)} suspects, these were made wrong: {', '.join(shares)}")


def unsure(trial: Trial, arguments: argparse.Namespace) -> None:
    """100 random labels and then 900 more, 100 at a time, on a model that starts empty."""
    service, accuracy = trial.service, {"unsure": [], "random": []}
    for seed in range(5):
        rows = random.Random(seed).sample(trial.rows, len(trial.rows))
        for how, found in accuracy.items():
            name = f"{how}{seed}"
            service.models.create(name, resolve("text"))
            for start in range(0, 100 if how == "unsure" else 1000, 100):
                service.teach(Lesson(name, *map(list, zip(*rows[start : start + 100], strict=True))))
            if how == "unsure":
                ids = service.teach(Unlabelled(name, [text for text, _ in rows[100:]])).ids
                truth = dict(zip(ids, (label for _, label in rows[100:]), strict=True))
                for _ in range(9):
                    for each in service.examples.page(name, Query(order="unsure"), 100)["examples"]:
                        service.teach(Relabelling(name, labels=[truth[each["id"]]], ids=[each["id"]]))
            assert service.describe(name)["examples"] == 1000
            found.append(trial.right(name, trial.test))
    for how, found in accuracy.items():
        print(f"1,000 labels, {how}: accuracy {mean(found):.4f} ({min(found):.4f} to {max(found):.4f})")


def main() -> None:
    parts = {part.__name__: part for part in (corrections, suspects, unsure)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--validate", action="store_true")
    parser.add_argument("--no-peer", action="store_true", help="Leave cleanlab out.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Service(Config(folder, Path(os.devnull), False)) as service:
        trial = Trial(service, Path(folder), arguments.validate)
        for name in arguments.parts or parts:
            parts[name](trial, arguments)


if __name__ == "__main__":
    main()
