"""Which answers are sure, and what a model says of its traffic."""

import random

import numpy as np
import pytest

from bayeskeep import Client, NaiveBayes
from bayeskeep.errors import Invalid
from bayeskeep.service.lessons.requests import Unlearning
from bayeskeep.service.maintenance import chores
from tests.accuracy.made_up import SORTS, empty, examples
from tests.accuracy.served import Served, rows_in
from tests.datasets import dataset
from tests.servers import Server, run, wait_until
from tests.service.conftest import service_on


def inputs_of(rows):
    return [input for input, _ in rows]


@pytest.fixture
def trained(served, tmp_path):
    served.train(tmp_path / "rows.jsonl", examples("text", 1200))
    return served


@pytest.mark.parametrize("sort", SORTS)
def test_a_caller_who_teaches_only_doubts_gets_the_target(served, sort):
    sure, right = empty(served, sort).follow(examples(sort, 2500), retune=sort == "tags")
    assert not sure[:50].any()
    assert right[sure].mean() >= 0.945 and sure[-800:].mean() > 0.55
    said, (sure, right) = served.describe()["quality"]["sure"], served.answer(examples(sort, 2000, seed=1))
    assert said["share"] == pytest.approx(sure.mean(), abs=0.06)
    assert said["overall_accuracy"] == pytest.approx(right.mean(), abs=0.04)


def test_quality_is_that_of_the_traffic_although_the_lessons_are_the_hard_ones(served):
    _, right = served.create().follow(examples("text", 3000, noise=0.07), 0.9, retune=False)
    quality = served.describe()["quality"]
    assert quality["sure"]["overall_accuracy"] == pytest.approx(right[-1500:].mean(), abs=0.04)
    assert quality["recent"]["accuracy"] < right[-1500:].mean() - 0.08


def test_a_higher_target_is_sure_less_often_and_right_more_often(trained):
    rows = examples("text", 3000, seed=1)
    (many, right), (few, _) = trained.answer(rows, 0.9), trained.answer(rows, 0.985)
    assert 0.3 < few.mean() < many.mean() and not (few & ~many).any()
    assert right[many].mean() >= 0.9 and right[few].mean() >= 0.98
    curve = trained.describe()["quality"]["sure"]["curve"]
    assert all(point["accuracy"] >= point["target"] - 0.01 for point in curve)
    assert (np.diff([point["share"] for point in curve]) <= 0).all()


def test_a_few_percent_are_audited_and_always_the_same(trained):
    inputs = inputs_of(examples("text", 3000, seed=1))
    doubts = trained.predict(inputs).doubts()
    assert 0.015 < doubts.count("audit") / len(doubts) < 0.045
    assert trained.predict(inputs[::-1]).doubts() == doubts[::-1]


def test_a_target_that_noise_puts_out_of_reach_is_named(served, tmp_path):
    served.train(tmp_path / "rows.jsonl", examples("text", 1500, noise=0.3))
    assert not served.answer(examples("text", 300, seed=1))[0].any()
    described = served.describe()
    assert 0.7 < (reachable := described["quality"]["sure"]["reachable"]) < 0.87
    assert any("out of reach" in warning for warning in described["warnings"])
    assert served.answer(examples("text", 300, seed=1), reachable)[0].any()


def test_new_topics_are_unfamiliar_and_bring_a_warning_until_they_are_taught(trained):
    trained.answer(examples("text", 1500, seed=1))
    assert trained.describe()["quality"]["sure"]["drift"] == []
    assert set(trained.predict(inputs_of(examples("text", 50, topics=[7]))).doubts()) == {"unfamiliar"}
    trained.answer(examples("text", 1000, seed=2, topics=range(5)))
    described = trained.describe()
    assert described["quality"]["sure"]["drift"][0] in described["warnings"]
    sure, right = trained.follow(examples("text", 3000, seed=3, topics=range(5)), retune=False)
    assert right[sure].mean() >= 0.945 and trained.describe()["quality"]["sure"]["drift"] == []


def test_a_mix_of_classes_that_has_moved_brings_a_warning(trained):
    trained.answer([row for row in examples("text", 2000, seed=1) if row[1] in ("topic 0", "topic 1")])
    assert any("mix of classes" in each for each in trained.describe()["quality"]["sure"]["drift"])


def test_another_replica_agrees_and_asking_changes_no_answer(served):
    served.create().follow(examples("text", 1500))
    inputs, revision = inputs_of(examples("text", 1500, seed=1, topics=range(5))), served.model.revision
    doubts = served.predict(inputs).doubts()
    chores.store_traffic(served.service.registry, "m")
    with service_on(served.service.config.store) as service:
        other = Served(service)
        assert other.describe()["quality"] == served.describe()["quality"]
        assert other.describe()["quality"]["sure"]["drift"]
        assert other.predict(inputs).doubts() == served.predict(inputs).doubts() == doubts
        assert other.model.revision == revision
        other.teach(examples("text", 40, seed=2))
        assert other.predict(inputs).doubts() == served.predict(inputs).doubts()


def test_unlearning_every_example_leaves_nothing_sure(served):
    rows = examples("text", 600)
    ids = served.create().teach(rows).ids
    assert served.answer(rows)[0].any()
    served.service.teach(Unlearning("m", ids=ids[5:]))
    assert not served.answer(rows)[0].any()


@pytest.mark.parametrize("tenant", [None, "a"])
@pytest.mark.parametrize("correct", [False, True])
def test_teaching_only_mistakes_leaves_it_sure_and_calibrated(trained, tenant, correct):
    model, rows = Served(trained.service, tenant=tenant), examples("text", 4000, seed=1)
    for start in range(0, len(rows), 100):
        some = rows[start : start + 100]
        if wrong := [row for row, right in zip(some, model.answer(some)[1], strict=True) if not right]:
            model.teach(wrong, correct=correct)
    sure, right = model.answer(rows := examples("text", 2000, seed=2))
    assert sure.mean() > 0.5 and right[sure].mean() >= 0.945
    confidence = model.predict(inputs_of(rows)).scores.probabilities().max(axis=1)
    assert confidence.mean() == pytest.approx(right.mean(), abs=0.06)


def test_a_model_of_many_classes_that_is_only_ever_taught_its_mistakes_is_calibrated(served):
    rows, test = (rows_in(dataset(f"banking77/{part}.jsonl.gz")) for part in ("train", "test"))
    random.Random(0).shuffle(rows)
    served.create()
    for start in range(0, 5000, 50):
        some = rows[start : start + 50]
        served.teach([row for row, right in zip(some, served.answer(some)[1], strict=True) if not right])
    confidence = served.predict(inputs_of(test)).scores.probabilities().max(axis=1)
    assert confidence.mean() == pytest.approx(served.answer(test)[1].mean(), abs=0.06)


def test_labels_that_have_changed_their_meaning_end_what_is_sure(trained):
    swapped = [(text, f"topic {(int(label[-1]) + 1) % 4}") for text, label in examples("text", 300, seed=1)]
    for start in range(0, 200, 10):
        trained.teach(swapped[start : start + 10])
    assert trained.answer(swapped[200:])[0].mean() < 0.1


def test_a_tenant_starts_from_its_parent_and_has_its_own_quality(trained):
    agreeing, contrary = (Served(trained.service, tenant=name) for name in ("a", "b"))
    rows = examples("text", 600, seed=1)
    agreeing.teach(rows[:5])
    assert agreeing.answer(rows[5:])[0].mean() > 0.7
    contrary.teach(examples("text", 60, seed=2, noise=1))
    assert not contrary.answer(rows)[0].any()
    assert contrary.describe()["quality"]["sure"]["share"] == 0
    assert trained.describe()["quality"]["sure"]["share"] > 0.7


def test_a_tenant_keeps_its_running_accuracy_when_its_parent_is_tuned_again(served):
    served.create().teach(examples("text", 600))
    tenant = Served(served.service, tenant="a")
    tenant.follow(examples("text", 600, seed=1), retune=False)
    before = tenant.describe()["quality"]["all_time"]
    served.rebuild()
    sure, right = tenant.follow(examples("text", 1000, seed=2), retune=False)
    assert right[sure].mean() >= 0.94 and sure.mean() > 0.6
    assert tenant.describe()["quality"]["all_time"]["scored"] == before["scored"] + (~sure).sum()


def test_the_estimator_is_sure_after_fitting_and_after_lessons(tmp_path):
    (inputs, labels), (asked, truth) = (zip(*examples("text", 1000, seed), strict=True) for seed in (0, 1))
    taught = NaiveBayes()
    for start in range(0, 1000, 50):
        taught.partial_fit(inputs[start : start + 50], labels[start : start + 50])
    for model in (NaiveBayes().fit(inputs, labels), taught):
        sure = model.sure(asked)
        assert sure.mean() > 0.6 and (model.predict(asked) == truth)[sure].mean() >= 0.945
        model.save(tmp_path / "model")
        assert list(NaiveBayes.load(tmp_path / "model").doubts(asked)) == list(model.doubts(asked))
    with pytest.raises(Invalid, match="target_accuracy must be"):
        taught.sure(asked, 95)
    with pytest.raises(Invalid, match="named kind"):
        NaiveBayes("multinomial").fit(inputs, labels).sure(asked)


def test_every_way_of_asking_gives_the_same_doubts(trained):
    store, inputs = trained.service.config.store, inputs_of(examples("text", 300, seed=1, topics=range(5)))
    usual, strict = (trained.predict(inputs).doubts(target) for target in (0.95, 0.99))
    assert usual != strict
    with Server(store, starters="off") as server, Client(server.url) as client:
        for ask in (client.predict, client.predict_proba, client.explain):
            said = ask("m", inputs[:100])
            assert said["doubts"] == usual[:100] and said["sure"] == [not doubt for doubt in usual[:100]]
        assert [server.post("/predict", model="m", inputs=[each])["doubts"][0] for each in inputs] == usual
        assert client.predict("m", inputs, target_accuracy=0.99)["doubts"] == strict
        assert server.http.post("/predict", json={"inputs": ["a"], "target_accuracy": 95}).status_code == 422

        metrics = server.http.get("/metrics").text
        close = 3 * usual[:100].count("close") + usual.count("close") + strict.count("close")
        assert f'bayeskeep_answers_total{{doubt="close",model="m"}} {close}.0' in metrics
        assert 'bayeskeep_model_drift{model="m"} 1.0' in metrics
        wait_until(lambda: trained.service.live("m").head.traffic)

        client.create("textbook", "text", kind="multinomial")
        assert "sure" not in client.predict("textbook", "a")
        assert client.model("textbook")["quality"]["sure"] is None
    run(store, "models", "policy", "m", "--target-accuracy", 0.99)
    assert trained.predict(inputs).doubts() == strict
    printed = run(store, "predict", "m", *inputs, "--target-accuracy", 0.95).stdout.splitlines()
    assert [line.split("\t")[1] for line in printed] == [doubt or "sure" for doubt in usual]
