"""Tuning's held-out scores are those of a model that has really unlearned the example."""

import csv
import json
import random

import numpy as np
import pytest

from bayeskeep.datasets import ReadOptions, open_source
from bayeskeep.model.model import Model
from bayeskeep.spec import resolve
from bayeskeep.training.evaluation import evaluate
from bayeskeep.training.recipe import Recipe
from bayeskeep.training.trainer import train
from bayeskeep.training.tuning import sampling, tables
from bayeskeep.training.tuning.folds import folds
from tests.datasets import ROOT, dataset


def source(path):
    return open_source([path], ReadOptions())


def margins(scores):
    return scores - scores.max(axis=-1, keepdims=True)


def without(model, input, label, copies=1):
    model.unlearn([input] * copies, [label] * copies)
    scores = model.score([input]).joint[0]
    model.learn([input] * copies, [label] * copies)
    return scores


@pytest.mark.parametrize("kind", ["weighted", "multinomial", "complement", "stacked"])
def test_a_fold_scores_as_after_unlearning_every_copy_of_its_texts(kind):
    rows = list(source(ROOT / "models" / "spam-examples.jsonl").examples())[:80]
    rows += rows[:20]
    model = Model(resolve("text", kind))
    model.learn([row.input for row in rows], [row.label for row in rows])
    sample = sampling.groups(rows, sampling.by_text, 100)
    for fold in folds(model.counts, sample):
        (part,) = fold.parts
        texts = [sample[place][0].example.input for place in part.places]
        real, rest = Model(model.spec), [row for row in rows if row.input not in texts]
        real.learn([row.input for row in rest], [row.label for row in rest])
        scores = fold.model(model.spec).scores_of([part.batch])
        np.testing.assert_allclose(margins(scores.joint), margins(real.score(texts).joint), atol=1e-4)


@pytest.mark.parametrize("kind", ["mixed", "aode"])
def test_left_out_rows_score_as_after_unlearning(kind):
    chance = random.Random(0)
    labels = [chance.randrange(3) for _ in range(120)]
    rows = [
        {"a": chance.choice("pqrs"[label:]), "b": chance.choice(["x", "y", None]), "n": chance.gauss(label)}
        for label in labels
    ]
    spec = resolve("table", "mixed", columns={"a": "category", "b": "category", "n": "number"})
    table = tables.Table(spec, rows, np.array(labels), given=())
    trial = table.mixed(fixed_counts=False) if kind == "mixed" else next(table.aode())
    model = Model(trial.spec)
    model.learn(rows, labels)
    real = np.array([without(model, *each) for each in zip(rows, labels, strict=True)])
    np.testing.assert_allclose(margins(trial.scores), margins(real), atol=1e-4)


@pytest.mark.parametrize("shape", ["text", "table"])
def test_copies_do_not_flatter_the_estimate(shape, tmp_path):
    chance = random.Random(0)
    noise = [[f"w{chance.randrange(40)}" for _ in range(6)] + [chance.choice("ab")] for _ in range(200)]
    if shape == "text":
        noise = [[" ".join(row[:-1]), row[-1]] for row in noise]
    with (tmp_path / "noise.csv").open("w") as file:
        header = ["text"] if shape == "text" else [f"c{n}" for n in range(6)]
        csv.writer(file).writerows([[*header, "label"], *noise * 5])
    with train(source(tmp_path / "noise.csv"), Recipe()) as trained:
        assert trained.model.spec.input == shape
        assert trained.choice.expected_accuracy < 0.65


def test_a_setting_that_is_named_is_kept():
    with train(source(ROOT / "models" / "spam-examples.jsonl"), Recipe(settings={"alpha": 0.7})) as trained:
        assert trained.model.spec.settings.alpha == 0.7


def test_columns_that_tell_only_together_get_aode(tmp_path):
    pairs = [(random.Random(n).choice("xy"), random.Random(n + 999).choice("xy")) for n in range(200)]
    lines = (json.dumps({"a": a, "b": b, "label": "same" if a == b else "apart"}) for a, b in pairs)
    (tmp_path / "xor.jsonl").write_text("\n".join(lines))
    with train(source(tmp_path / "xor.jsonl"), Recipe()) as trained:
        assert (trained.model.spec.kind, trained.choice.expected_accuracy) == ("aode", 1)


@pytest.mark.parametrize(
    ("name", "least"),
    {"20newsgroups": 0.93, "thucnews": 0.85, "banking77": 0.87, "sms-spam": 0.985, "adult": 0.855}.items(),
)
@pytest.mark.slow
def test_public_sets_are_learned_well_and_calibrated(name, least):
    taught, tried = (source(next(dataset(name).glob(f"{part}.*"))) for part in ("train", "test"))
    with train(taught, Recipe()) as trained:
        [report] = evaluate([trained.model], tried.examples())
    assert report["accuracy"] >= least
    assert report["calibration_error"] <= 0.03
    assert abs(trained.choice.expected_accuracy - report["accuracy"]) < 0.02


def test_a_wide_table_of_noise_is_neither_expected_to_predict_nor_sure(tmp_path):
    chance = np.random.default_rng(0)
    rows = [[*row, chance.choice(["a", "b"])] for row in chance.normal(size=(120, 100)).round(3)]
    with (tmp_path / "noise.csv").open("w") as file:
        csv.writer(file).writerows([[*(f"c{n}" for n in range(100)), "label"], *rows])
    unseen = [{f"c{n}": value for n, value in enumerate(row)} for row in chance.normal(size=(200, 100))]
    with train(source(tmp_path / "noise.csv"), Recipe()) as trained:
        assert trained.choice.expected_accuracy < 0.65
        assert trained.model.score(unseen).probabilities().max(axis=1).mean() < 0.7


def test_notes_beside_other_columns_make_a_table_and_a_text_model_names_what_it_leaves(tmp_path):
    rows = "".join(
        f"{20 + n % 5},{'ab'[n % 2]},please call me back about order {n} today,{n % 2}\n" for n in range(12)
    )
    (tmp_path / "table.csv").write_text(f"age,plan,note,label\n{rows}")
    (tmp_path / "text.csv").write_text(f"age,plan,text,label\n{rows}")
    assert source(tmp_path / "table.csv").input == "table"
    plain = open_source([tmp_path / "text.csv"], ReadOptions(input="text"))
    assert 'left out: "age", "plan"' in plain.notes[0]
