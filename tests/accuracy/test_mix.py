"""The mix: its formula, its leave-one-out scores, and what tuning makes of rows and lopsided classes."""

import json
import math
import random

import numpy as np
import pytest

from bayeskeep.datasets import Example, ReadOptions, open_source
from bayeskeep.model.explain import explain
from bayeskeep.model.model import Model
from bayeskeep.model.top_features import top_features
from bayeskeep.service.lessons.requests import Lesson
from bayeskeep.spec import Mix, resolve
from bayeskeep.training.evaluation import evaluate
from bayeskeep.training.reading import options_for
from bayeskeep.training.recipe import Recipe
from bayeskeep.training.trainer import train
from bayeskeep.training.tuning.folds import folds
from bayeskeep.training.tuning.sampling import Member
from tests.core.cases import CASES
from tests.core.test_kinds import fitted
from tests.datasets import dataset, texts_and_labels
from tests.service.conftest import service_on


def only(source):
    return Mix(prior=1, text={"words": 0, "lift": 0, "keywords": 0, source: 1})


def test_lift_in_a_worked_example():
    words = {"ngram_range": (1, 1), "unit_length": False, "fragments": False}
    model = Model(resolve("text", "stacked", words).replace(mix=only("lift")))
    model.learn(["fare", "the", "the", "the"], ["rare", "usual", "usual", "usual"])
    share = 1 / 1.2
    expected = math.log(1 + share * math.log(share / 0.25) / 0.02)
    np.testing.assert_allclose(model.score(["fare"]).likelihoods, [[expected, 0]])


def test_words_alone_are_the_weighted_kind():
    case = CASES["weighted"]
    model = Model(resolve("text", "stacked", case.spec.vectorizer).replace(mix=only("words")))
    model.learn(case.inputs, case.labels)
    texts = [text for text in case.inputs if text]
    np.testing.assert_allclose(model.score(texts).likelihoods, fitted(case).score(texts).likelihoods)


@pytest.mark.parametrize("source", ["words", "lift", "keywords"])
def test_a_fold_of_pooled_texts_scores_as_after_unlearning(source):
    case = CASES["stacked pooled"]
    rows = [{name: row.get(name, "") for name in ("note", "title")} for row in case.inputs]
    model = Model(case.spec.replace(mix=only(source)))
    model.learn(rows, case.labels)
    sample = [[Member(Example(*each, None, ""), 0)] for each in zip(rows, case.labels, strict=True)]
    for fold in folds(model.counts, sample):
        (part,), real = fold.parts, model.copy()
        real.unlearn(asked := [rows[place] for place in part.places], part.labels)
        scores = fold.model(model.spec).scores_of([part.batch])
        np.testing.assert_allclose(scores.likelihoods, real.score(asked).likelihoods, atol=1e-6)


def test_residuals_follow_a_renamed_class_and_go_with_a_dropped_one():
    case = CASES["stacked text"]
    model = fitted(case)
    renamed = model.relabelled("c0", "z")
    np.testing.assert_allclose(renamed.score(case.inputs).joint, model.score(case.inputs).joint[:, [1, 2, 0]])
    for spec in (case.spec.without_class("c0"), case.spec.with_class_renamed("c0", "c2")):
        assert [(e.label, e.lift, e.keywords) for e in spec.mix.residuals] == [("c2", (0.2,), (-0.5,))]


@pytest.fixture(scope="module")
def tickets_file(tmp_path_factory):
    """The subject, the body and the plan each tell the team of a third of the tickets."""
    chance, rows = random.Random(0), []

    def prose(clue):
        return " ".join(chance.sample([*(f"w{chance.randrange(300)}" for _ in range(7)), clue], 8))

    for n in range(450):
        team = chance.choice(["billing", "shipping", "login"])
        subject, body, plan = (team if n % 3 == place else "none" for place in range(3))
        noise = {"sign": chance.choice("pqrs"), "luck": chance.random(), "joke": prose("none")}
        rows.append({"subject": prose(subject), "body": prose(body), "plan": plan, **noise, "label": team})
    path = tmp_path_factory.mktemp("tickets") / "tickets.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


@pytest.fixture(scope="module")
def tickets(tickets_file):
    with train(open_source([tickets_file], ReadOptions()), Recipe(test_size=0.2, seed=0)) as trained:
        return trained


def test_useful_columns_help_and_useless_ones_are_not_read(tickets):
    assert tickets.held_out["accuracy"] > 0.95
    assert tickets.model.spec.unread_columns == {"sign", "luck", "joke"}
    assert set(tickets.model.counts.cells.field_names()).isdisjoint({"sign", "luck", "joke"})
    assert "billing" in [each["feature"] for each in top_features(tickets.model, 3)[0]["features"]]


def test_explanations_mark_the_words_in_each_column(tickets):
    [found] = explain(tickets.model, [{"subject": "Billing", "body": "about billing"}], top=5)[1]
    marks = {part["column"]: part["spans"] for part in found["for"] if part["feature"] == "billing"}
    assert marks == {"subject": [(0, 7)], "body": [(6, 13)]}


def test_a_class_taught_after_training_can_win(tickets):
    model = Model(tickets.model.spec, tickets.model.counts.tally())
    model.learn(
        [{"subject": f"gdpr request {n}", "body": "erase my data"} for n in range(3)], ["privacy"] * 3
    )
    assert model.score([{"subject": "a gdpr question", "body": "erase it"}]).predictions() == ["privacy"]


def test_a_weight_that_is_named_stays(tickets_file):
    named = {"sign": {"type": "category", "weight": 0.25}}
    with train(open_source([tickets_file], ReadOptions()), Recipe(columns=named)) as trained:
        assert trained.model.spec.columns["sign"].weight == 0.25
        assert trained.model.spec.unread_columns == {"luck", "joke"}


@pytest.mark.slow
@pytest.mark.parametrize(("name", "least"), {"clothing": 0.86, "corefx-issues": 0.735, "atis": 0.93}.items())
def test_public_rows_and_lopsided_classes_are_learned_well(name, least):
    taught, tried = (next(dataset(name).glob(f"{part}.*")) for part in ("train", "test"))
    with train(open_source([taught], ReadOptions()), Recipe()) as trained:
        test = open_source([tried], options_for(trained.model, ReadOptions()))
        assert evaluate([trained.model], test.examples())[0]["accuracy"] >= least


def taught_and_tried(name, kind):
    """From empty, on a split of the training file."""
    rows = list(zip(*texts_and_labels(f"{name}/train.jsonl.gz"), strict=True))
    random.Random(0).shuffle(rows)
    model = Model(resolve("text", kind))
    model.learn(*map(list, zip(*rows[:3000], strict=True)))
    texts, labels = map(list, zip(*rows[-1000:], strict=True))
    return model, texts, labels


def test_an_untuned_model_does_not_give_a_large_class_away():
    def accuracy(kind):
        model, texts, labels = taught_and_tried("atis", kind)
        return np.mean(np.equal(model.score(texts).predictions(), labels))

    assert accuracy(None) > max(0.9, accuracy("weighted") + 0.03)


def test_an_untuned_model_of_lopsided_classes_knows_how_often_it_is_right(tmp_path):
    pairs = zip(*texts_and_labels("goemotions/train.jsonl.gz"), strict=True)
    rows = [(text, tags[0]) for text, tags in pairs if len(tags) == 1]
    with service_on(str(tmp_path)) as service:
        service.models.create("m", resolve("text"))
        for start in range(0, 12_000, 500):
            service.teach(Lesson("m", *map(list, zip(*rows[start : start + 500], strict=True))))
        held_out = [Example(text, label, None, "") for text, label in rows[-5000:]]
        assert evaluate([service.live("m").model], held_out)[0]["calibration_error"] < 0.05


def test_with_even_classes_an_untuned_model_is_words_alone_though_a_class_is_new():
    (mixed, texts, _), (words, _, _) = (taught_and_tried("hwu64", kind) for kind in (None, "weighted"))
    for model in (mixed, words):
        model.learn(["erase my data under gdpr"], ["privacy"])
    texts.append("gdpr says erase it")
    assert mixed.score(texts).predictions() == words.score(texts).predictions()
    assert mixed.score(texts).predictions()[-1] == "privacy"


def test_a_new_class_wins_from_one_example_beside_a_large_one():
    model, _, _ = taught_and_tried("atis", None)
    model.learn(["erase my data under gdpr"], ["privacy"])
    assert model.score(["gdpr says erase it"]).predictions() == ["privacy"]


def test_a_class_with_one_value_of_a_number_accepts_its_neighbours():
    model = Model(resolve("table"))
    model.learn([{"size": size} for size in (1.0, 1.4, 0.7, 1.2, 9.0)], ["small"] * 4 + ["large"])
    assert model.score([{"size": 8.0}, {"size": 2.0}]).predictions() == ["large", "small"]


def test_a_number_that_is_noise_does_not_favour_small_classes():
    chance, model = random.Random(0), Model(resolve("table"))
    labels = ["usual"] * 200 + [f"rare {n // 2}" for n in range(40)]
    model.learn([{"luck": chance.random()} for _ in labels], labels)
    assert set(model.score([{"luck": n / 200} for n in range(200)]).predictions()) == {"usual"}
