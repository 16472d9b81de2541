"""A model with an encoder, in memory."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp

from bayeskeep import limits
from bayeskeep.arrays.batch import Vectors
from bayeskeep.bayes import vector_sources
from bayeskeep.bayes.vectors import VectorRows, VectorTable
from bayeskeep.encoders.loading import runtime_of
from bayeskeep.errors import Conflict, Invalid, TooLarge
from bayeskeep.model import file
from bayeskeep.model.explain import explain
from bayeskeep.model.merging import merged
from bayeskeep.model.model import Model
from bayeskeep.spec import resolve
from tests.core.cases import counts_of
from tests.meaning.conftest import LABELS, QUESTIONS, TEXTS


@pytest.fixture
def model(spec):
    taught = Model(spec)
    taught.learn(TEXTS, LABELS)
    return taught


def answers(model):
    return model.score(list(QUESTIONS)).probabilities()


def test_it_knows_texts_that_share_no_word_with_its_examples(model):
    assert model.score(list(QUESTIONS)).predictions() == list(QUESTIONS.values())
    unrelated = model.score(["the eigenvalues of a symmetric matrix"]).probabilities()
    assert unrelated.max() < answers(model).max(axis=1).min()


def test_the_sources_follow_their_formulas(model, spec):
    table, asked = model.counts.vectors, runtime_of(spec.encoder)(list(QUESTIONS))
    x, ours = (each / np.linalg.norm(each, axis=1, keepdims=True) for each in (asked, table.rows.values))
    classes = table.rows.classes
    densities = [logsumexp((x @ ours[classes == c].T - 0.3) / 0.03, axis=1) for c in range(3)]
    assert vector_sources.neighbours(table, asked, 3) == pytest.approx(np.logaddexp(0, densities).T, abs=5e-3)
    means = np.array([ours[classes == c].mean(axis=0) for c in range(3)])
    within = (ours - means[classes]).T @ (ours - means[classes])
    covariance = (within + 3000 * np.eye(384) * (np.trace(within) + 2.5) / 17 / 384) / 3012
    means = (5 * means + ours.mean(axis=0)) / 6
    distances = np.array([((x - m) * np.linalg.solve(covariance, (x - m).T).T).sum(axis=1) for m in means]).T
    scores = vector_sources.Centres.of(table.sums).scores(asked, 3)[0]
    assert np.diff(scores) == pytest.approx(np.diff(-distances / 2), abs=0.5)


@pytest.mark.parametrize("dimensions", [5, 64, 77])
def test_cosines_are_right_for_any_number_of_dimensions(dimensions):
    values = np.random.default_rng(0).integers(-128, 128, (9, dimensions), np.int8)
    table = VectorTable(dimensions)
    table.add(VectorRows.of(Vectors(values, np.arange(9)), np.zeros(9, np.uint16), np.ones(9)))
    unit = values / np.linalg.norm(values, axis=1, keepdims=True)
    assert vector_sources.cosines(table, values[:1]) == pytest.approx(unit @ unit[0])


def test_unlearning_subtracts_what_was_added_and_encodes_nothing(model, monkeypatch):
    before, sums, scores = counts_of(model), model.counts.vectors.sums, answers(model)
    lesson = (
        ["a bowl of soup", "jazz piano", "jazz piano", "night bus", " "],
        ["travel", *["music"] * 2, *["travel"] * 2],
    )
    model.learn(*lesson, [1, 0.3, 0.3, 7, 1])
    with monkeypatch.context() as patch:
        patch.setattr("bayeskeep.model.encoding.runtime_of", None)
        for one in zip(*lesson, [1, 0.3, 0.3, 7, 1], strict=True):
            model.unlearn(*([each] for each in one))
    assert counts_of(model) == before
    assert np.array_equal(model.counts.vectors.sums.products, sums.products)
    assert answers(model) == pytest.approx(scores, abs=1e-12)


def test_what_was_never_taught_is_refused_even_if_its_words_were(model):
    with pytest.raises(Conflict, match="no vector of that very input"):
        model.unlearn(["Apple pie"], ["food"])


def test_a_correction_takes(model):
    model.learn(["spaghetti dinner"], ["travel"], correct=True)
    assert model.score(list(QUESTIONS)).predictions() == ["travel", "travel", "weather"]


def test_a_file_a_merge_and_a_renaming_keep_the_vectors(model, spec):
    assert answers(file.load(file.dump(model))) == pytest.approx(answers(model), abs=1e-12)
    other = Model(spec)
    other.learn(["jazz piano"], ["music"])
    both = merged([other, model])
    assert counts_of(both)["vectors"] == counts_of(model)["vectors"] | counts_of(other)["vectors"]
    assert answers(model.relabelled("food", "zest"))[:, [2, 0, 1]] == pytest.approx(answers(model))


def test_a_file_whose_vectors_name_no_class_is_refused(model):
    snapshot = model.snapshot()
    rows = snapshot.tally.vectors
    tally = replace(snapshot.tally, vectors=rows._replace(classes=rows.classes + 3))
    with pytest.raises(Invalid, match="wrong vectors"):
        file.load(file.dump(snapshot._replace(tally=tally)))


def test_a_table_has_its_texts_read_together_and_explanations_add_up(spec):
    columns = {"title": "text", "body": "text", "size": "number"}
    model = Model(resolve("table", columns=columns).with_encoder(spec.encoder))
    rows = [{"title" if at % 2 else "body": text, "size": at % 3} for at, text in enumerate(TEXTS)]
    model.learn([*rows, {"size": 2}], [*LABELS, "other"], classes=["declared"])
    asked = [{"title": "soup", "body": "spaghetti dinner"}, {"body": "airport passport \ud800"}, {"size": 1}]
    scores, found = explain(model, asked, 1000)
    assert scores.predictions()[:2] == ["food", "travel"]
    assert [each["remainder"] for each in found] == pytest.approx([each["prior"] for each in found])
    assert (found[0]["for"][0]["feature"], found[0]["neighbours"][0].label) == ("(meaning)", "food")
    assert found[2]["neighbours"] == []


def test_the_number_of_vectors_has_a_limit(model, monkeypatch):
    monkeypatch.setattr(limits, "VECTOR_BYTES", 384 * len(TEXTS))
    with pytest.raises(TooLarge, match="can hold 15 examples"):
        model.learn(["one more"], ["food"])


@pytest.mark.parametrize("named", [("text", "multinomial"), ("numbers",), ("mail",)])
def test_an_encoder_is_refused_where_it_has_no_place(spec, named):
    with pytest.raises(Invalid, match="encoder"):
        resolve(*named).with_encoder(spec.encoder)
