import joblib
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris
from sklearn.feature_extraction.text import (
    CountVectorizer,
    HashingVectorizer,
    TfidfTransformer,
    TfidfVectorizer,
)
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline

from bayeskeep import Invalid, NaiveBayes
from bayeskeep.model import file
from bayeskeep.training.scikit import convert, load_joblib
from tests.python.samples import LABELS, TEXTS
from tests.servers import run

DIGITS, IRIS = load_digits(return_X_y=True), load_iris(return_X_y=True)
NAMED = load_iris(return_X_y=True, as_frame=True)
CODES = np.random.default_rng(0).integers(4, size=(150, 3)), IRIS[1] > 0
WORDS = TEXTS, LABELS


def imported(fitted):
    """Through a model file, as the store would keep it."""
    estimator = NaiveBayes()
    estimator.model_ = file.load(file.dump(convert(fitted)))
    return estimator


def assert_same_answers(ours, theirs, X):
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize(
    ("estimator", "data"),
    [
        (MultinomialNB(alpha=0.3), DIGITS),
        (MultinomialNB(fit_prior=False), NAMED),
        (ComplementNB(), DIGITS),
        (BernoulliNB(binarize=7.5), DIGITS),
        (GaussianNB(), DIGITS),
        (GaussianNB(priors=[0.5, 0.3, 0.2]), NAMED),
        (CategoricalNB(), CODES),
        (make_pipeline(CountVectorizer(), MultinomialNB(class_prior=[0.2, 0.3, 0.5])), WORDS),
        (make_pipeline(CountVectorizer(ngram_range=(1, 3), stop_words="english"), ComplementNB()), WORDS),
        (make_pipeline(CountVectorizer(binary=True), "passthrough", BernoulliNB(binarize=None)), WORDS),
    ],
)
def test_an_import_gives_the_same_answers_and_goes_on_learning(estimator, data):
    X, y = data
    half = clone(estimator).fit(X[::2], y[::2])
    ours = imported(half)
    assert_same_answers(ours, half, X)
    assert_same_answers(ours.partial_fit(X[1::2], y[1::2]), clone(estimator).fit(X, y), X)


UNUSUAL = ["", "zzz qqq", f"{TEXTS[0]} {TEXTS[0]} unheard of {TEXTS[1]}".upper()]


@pytest.mark.parametrize(
    "steps",
    [
        [TfidfVectorizer(), MultinomialNB()],
        [
            TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2), stop_words="english"),
            ComplementNB(alpha=0.1),
        ],
        [TfidfVectorizer(norm="l1", smooth_idf=False, min_df=2, max_df=0.3), MultinomialNB(alpha=0.01)],
        [TfidfVectorizer(norm=None, binary=True, max_features=15), MultinomialNB()],
        [TfidfVectorizer(use_idf=False, ngram_range=(2, 2), dtype=np.float32), MultinomialNB()],
        [TfidfVectorizer(vocabulary=["goal", "yak", "the", "goal,the"]), MultinomialNB()],
        [TfidfVectorizer(), BernoulliNB()],
        [CountVectorizer(max_features=20), TfidfTransformer(sublinear_tf=True), MultinomialNB()],
        [make_pipeline(CountVectorizer(), TfidfTransformer(use_idf=False)), ComplementNB()],
    ],
)
def test_a_tfidf_pipeline_gives_the_same_answers_and_unlearns_exactly(steps):
    fitted = make_pipeline(*steps).fit(*WORDS)
    ours = imported(fitted)
    assert_same_answers(ours, fitted, [*TEXTS, *UNUSUAL])
    before = ours.predict_proba([*TEXTS, *UNUSUAL])
    ours.partial_fit(UNUSUAL, LABELS[:3]).partial_fit(TEXTS, LABELS)
    ours.unlearn(UNUSUAL[::-1], LABELS[:3][::-1])
    ours.unlearn(TEXTS, LABELS)
    np.testing.assert_allclose(ours.predict_proba([*TEXTS, *UNUSUAL]), before, atol=1e-12)
    assert ours.model_.counts.cells.features == fitted[-1].n_features_in_


@pytest.mark.parametrize("estimator", [MultinomialNB(alpha=0.1), ComplementNB(), BernoulliNB()])
def test_a_tfidf_import_learns_known_words_as_scikit_learn_does(estimator):
    vectorizer = TfidfVectorizer(sublinear_tf=True).fit(TEXTS)  # it has words that the estimator never saw
    fitted = make_pipeline(vectorizer, estimator.fit(vectorizer.transform(TEXTS[:4]), LABELS[:4]))
    ours = imported(fitted)
    assert_same_answers(ours, fitted, TEXTS)
    estimator.partial_fit(vectorizer.transform(TEXTS[4:]), LABELS[4:])
    assert_same_answers(ours.partial_fit(TEXTS[4:], LABELS[4:]), fitted, TEXTS)


def test_a_served_tfidf_import_learns_new_words_and_does_not_list_its_terms(server, name):
    fitted = make_pipeline(TfidfVectorizer(), MultinomialNB(alpha=0.1, fit_prior=False)).fit(*WORDS)
    assert server.http.put(f"/models/{name}/file", content=file.dump(convert(fitted))).is_success
    assert server.get(f"/models/{name}")["vectorizer"]["tfidf"].keys() == {"sublinear_tf", "norm", "new_idf"}
    server.post("/partial_fit", model=name, inputs=["yaks graze"], labels=["farming"])
    assert server.post("/predict", model=name, inputs=["two yaks"])["predictions"] == ["farming"]


def test_pruned_vocabularies_weights_searches_and_partial_fits_give_the_same_answers():
    pruned = make_pipeline(CountVectorizer(min_df=3, max_features=20), MultinomialNB())
    search = GridSearchCV(pruned, {"multinomialnb__alpha": [0.1, 1]}).fit(*WORDS)
    assert_same_answers(imported(search), search, TEXTS)
    X, y = IRIS
    weighted = GaussianNB(var_smoothing=0.01).fit(X, y, np.linspace(0.1, 3, len(y)))
    assert_same_answers(imported(weighted), weighted, X)
    stepwise = GaussianNB().partial_fit(X[::2], y[::2], [0, 1, 2]).partial_fit(X[1::2], y[1::2])
    assert_same_answers(imported(stepwise), stepwise, X)


@pytest.mark.parametrize(
    ("estimator", "data", "reason"),
    [
        (
            make_pipeline(HashingVectorizer(alternate_sign=False, n_features=8), MultinomialNB()),
            WORDS,
            "HashingVectorizer then",
        ),
        (make_pipeline(TfidfVectorizer(), BernoulliNB(binarize=0.3)), WORDS, "binarize=0.3"),
        (make_pipeline(CountVectorizer(analyzer="char"), MultinomialNB()), WORDS, "analyzer='word'"),
        (make_pipeline(CountVectorizer(lowercase=False), MultinomialNB()), WORDS, "lowercase=True"),
        (make_pipeline(CountVectorizer(), BernoulliNB(binarize=1)), WORDS, "binarize=1"),
        (LogisticRegression(), CODES, "LogisticRegression"),
        (ComplementNB(norm=True), IRIS, "norm=True"),
        (MultinomialNB(alpha=0), IRIS, "alpha is below"),
        (MultinomialNB(alpha=[1, 2, 3, 4]), IRIS, "alpha for each feature"),
        (CategoricalNB(min_categories=5), CODES, "never held category 4"),
        (MultinomialNB(), None, "not fitted"),
    ],
)
def test_what_cannot_be_reproduced_is_refused_with_the_reason(estimator, data, reason):
    with pytest.raises(Invalid, match=reason):
        convert(estimator.fit(*data) if data else estimator)


def test_an_empty_class_is_kept_unless_scikit_learn_would_score_it():
    with np.errstate(divide="ignore"):
        declared = MultinomialNB().partial_fit(*IRIS, classes=[0, 1, 2, 3])
    assert_same_answers(imported(declared), declared, IRIS[0])
    with pytest.raises(Invalid, match="class that has no examples"):
        convert(MultinomialNB(fit_prior=False).partial_fit(*IRIS, classes=[0, 1, 2, 3]))


def test_a_damaged_file_or_estimator_is_refused(tmp_path):
    fitted, path = MultinomialNB().fit(*IRIS), tmp_path / "model.joblib"
    joblib.dump(fitted, path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(Invalid, match="cannot load"):
        load_joblib(path)
    del fitted.feature_count_
    with pytest.raises(Invalid, match="incomplete"):
        convert(fitted)


def test_the_command_loads_joblib_only_when_allowed_and_http_never_does(server, name, tmp_path):
    fitted, path = make_pipeline(CountVectorizer(), MultinomialNB()).fit(*WORDS), tmp_path / "model.joblib"
    joblib.dump(fitted, path, compress=3)
    assert "--allow-pickle" in run(server.store, "models", "import", name, path, check=False).stderr
    assert server.http.put(f"/models/{name}/file", content=path.read_bytes()).status_code == 422
    server.get(f"/models/{name}", 404)
    run(server.store, "models", "import", name, path, "--allow-pickle")
    answer = server.post("/predict_proba", model=name, inputs=TEXTS)
    np.testing.assert_allclose(answer["probabilities"], fitted.predict_proba(TEXTS), atol=1e-9)
