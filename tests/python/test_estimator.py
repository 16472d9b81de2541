import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import naive_bayes
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from bayeskeep import Client, Conflict, Invalid, NaiveBayes
from bayeskeep.spec import Settings, Vectorizer
from tests.python.samples import LABELS, TEXTS, counts_of, frame


@pytest.mark.parametrize(
    "kind", [None, "multinomial", "complement", "bernoulli", "gaussian", "categorical", "mixed", "aode"]
)
def test_it_passes_scikit_learns_checks(kind):
    results = check_estimator(NaiveBayes(kind), on_skip=None, on_fail=None)
    assert {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"} == {}
    assert sum(each["status"] == "passed" for each in results) > 50


@pytest.mark.parametrize("kind", ["multinomial", "complement", "bernoulli", "gaussian"])
def test_a_named_kind_gives_scikit_learns_answers(kind):
    X, y = load_digits(return_X_y=True)
    weights = np.arange(len(y)) % 3
    theirs = getattr(naive_bayes, f"{kind.title()}NB")().fit(
        X[weights > 0], y[weights > 0], weights[weights > 0]
    )
    ours = NaiveBayes(kind).fit(X, y, weights)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize(
    "shape", [list, tuple, iter, np.array, pd.Series, lambda texts: pd.DataFrame({"body": texts})]
)
def test_raw_text_gives_count_vectorizers_answers_in_any_container(shape):
    theirs = make_pipeline(CountVectorizer(), naive_bayes.MultinomialNB()).fit(TEXTS, LABELS)
    ours = NaiveBayes("multinomial", vectorizer="classic").fit(shape(TEXTS), pd.Series(LABELS))
    np.testing.assert_allclose(
        ours.predict_log_proba(shape(TEXTS)), theirs.predict_log_proba(TEXTS), atol=1e-9
    )


def test_partial_fit_takes_new_classes_and_unlearn_takes_them_back():
    model = NaiveBayes().partial_fit(TEXTS, LABELS)
    before = counts_of(model)
    model.partial_fit(["zebra giraffe"], ["zoo"], sample_weight=[2.5])
    assert model.predict(["zebra giraffe"]).tolist() == ["zoo"] == model.classes_[-1:].tolist()
    with pytest.raises(Conflict):
        model.unlearn(["never taught"], ["zoo"], [2.5])
    assert counts_of(model.unlearn(["zebra giraffe"], ["zoo"], [2.5])) == before
    with pytest.raises(NotFittedError):
        model.unlearn(TEXTS, LABELS).predict(TEXTS)


def test_a_frame_may_mix_types_and_lack_values():
    X, y = frame()
    model = NaiveBayes().fit(X, y)
    assert model.model_.counts.columns == {
        "age": "number",
        "plan": "category",
        "zone": "category",
        "vip": "category",
    }
    assert model.score(X, y) > 0.9
    as_dicts = model.predict_proba([{"age": 60, "plan": "pro"}])
    np.testing.assert_allclose(
        model.predict_proba(pd.DataFrame([[60, "pro", None, pd.NA]], columns=X.columns)), as_dicts
    )
    with pytest.raises(Invalid, match="feature names should match"):
        model.predict(X.rename(columns={"age": "years"}))


def test_values_may_be_numpys_and_lists_may_hold_none():
    model = NaiveBayes().fit([{0: np.int64(1)}, {0: np.int64(5)}], pd.Series([True, False], dtype="boolean"))
    assert model.predict([{0: np.float32(1.5)}]).tolist()[0] is True
    assert NaiveBayes("multinomial").fit([[9, None], [1, 9]], [0, 1]).predict([[None, 3]]).tolist() == [1]


def test_with_no_kind_a_sparse_matrix_is_tuned_as_counts():
    model = make_pipeline(TfidfVectorizer(), NaiveBayes()).fit(TEXTS[::2], LABELS[::2])
    assert model[-1].model_.spec.kind in ("multinomial", "complement")
    assert model[-1].model_.calibration.examples > 0
    assert model.score(TEXTS[1::2], LABELS[1::2]) > 0.9


def test_grid_search_tunes_it_on_raw_text():
    grid = {"alpha": [0.1, 1e6], "kind": ["multinomial", "bernoulli"], "vectorizer": ["classic", "standard"]}
    search = GridSearchCV(NaiveBayes(), grid, cv=3, scoring="neg_log_loss", error_score="raise")
    assert search.fit(TEXTS, LABELS).best_params_["alpha"] == 0.1
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(TEXTS), search.predict(TEXTS))


@pytest.mark.parametrize("priors", [[0.1, 0.2, 0.7], {2: 0.7, 0: 0.1, 1: 0.2}])
def test_class_priors_go_by_order_or_by_label(priors):
    X, y = load_iris(return_X_y=True)
    theirs = naive_bayes.GaussianNB(priors=[0.1, 0.2, 0.7]).fit(X, y)
    np.testing.assert_allclose(
        NaiveBayes("gaussian", class_prior=priors).fit(X, y).predict_proba(X),
        theirs.predict_proba(X),
        atol=1e-9,
    )


@pytest.mark.parametrize("kind", [None, "mixed"])
def test_what_it_saves_the_server_loads(server, name, tmp_path, kind):
    X, y = frame() if kind else (TEXTS, LABELS)
    model = NaiveBayes(kind).fit(X, y)
    model.save(tmp_path / "model")
    with Client(server.url) as client:
        client.upload(name, tmp_path / "model")
        np.testing.assert_allclose(client.predict_proba(name, X)["probabilities"], model.predict_proba(X))
        (tmp_path / "back").write_bytes(client.download(name))
    loaded = NaiveBayes.load(tmp_path / "back")
    np.testing.assert_allclose(loaded.predict_proba(X), model.predict_proba(X))
    assert counts_of(clone(loaded).fit(X, y)) == counts_of(model)


@pytest.mark.parametrize(
    ("options", "X", "y", "said"),
    [
        ({}, "one text", ["a"], "put a list around"),
        ({}, [], [], "X is empty"),
        ({}, [None, "a"], ["a", "b"], r"inputs\[0\]"),
        ({}, ["a", None], ["a", "b"], r"inputs\[1\]"),
        ({}, ["a", "b"], ["a"], "2 inputs but y has 1"),
        ({}, ["a", "b"], ["a", 1], "one type"),
        ({}, [[1, 2], [3]], [0, 1], "inhomogeneous"),
        ({"kind": "gaussian"}, ["a"], ["a"], "cannot read text"),
        ({"kind": "multinomal"}, ["a"], ["a"], "kind"),
        ({"alpha": 0}, ["a"], ["a"], "alpha"),
    ],
)
def test_bad_input_is_named(options, X, y, said):
    with pytest.raises(Invalid, match=said):
        NaiveBayes(**options).fit(X, y)


def test_a_correction_flips_the_answer_where_a_plain_lesson_does_not():
    texts, labels = ["refund charge"] * 20 + ["log in"] * 20, ["billing"] * 20 + ["access"] * 20
    for correct, answer in ((False, "billing"), (True, "access")):
        model = NaiveBayes("multinomial").fit(texts, labels)
        assert model.partial_fit(["refund now"], ["access"], correct=correct).predict(["refund now"]) == [
            answer
        ]


@pytest.mark.parametrize("shape", [np.array, sparse.csr_matrix, sparse.csr_array, pd.DataFrame])
def test_an_explanation_adds_up_to_the_gap_between_two_classes(shape):
    X, y = load_iris(return_X_y=True)
    model = NaiveBayes("multinomial").fit(shape(X), y)
    for why, row in zip(
        model.explain(shape(X[::50]), top=2), model.predict_log_proba(shape(X[::50])), strict=True
    ):
        shown = sum(part["weight"] for part in why["for"] + why["against"])
        assert shown + why["remainder"] == pytest.approx(row.max() - row[why["runner_up"]])
        assert why["for"]


def test_a_search_can_reach_every_setting():
    names = {*Settings.model_fields, *Vectorizer.model_fields} - {"name", "tfidf"}
    assert names <= NaiveBayes().get_params().keys()
    grid = {"concentration": [0.5], "size_floor": [1.0], "ngram_range": [(1, 1)], "pair_weight": [0.5]}
    spec = GridSearchCV(NaiveBayes("weighted"), grid, cv=2).fit(TEXTS, LABELS).best_estimator_.model_.spec
    assert (spec.settings.concentration, spec.settings.size_floor) == (0.5, 1)
    assert (spec.vectorizer.ngram_range, spec.vectorizer.pair_weight) == ((1, 1), 0.5)
