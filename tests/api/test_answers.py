"""The contract of the prediction and lesson routes, and faults that other classifiers have."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline

from tests.datasets import dataset, texts_and_labels
from tests.servers import run


@pytest.fixture
def model(server, name):
    """Makes a model, and gives a function that posts to a route about it."""

    def make(input, kind=None, **more):
        server.post("/models", 201, name=name, input=input, kind=kind, **more)
        return lambda route, status=None, **body: server.post(route, status, model=name, **body)

    return make


def test_the_first_curl_works_with_no_content_type(server):
    answer = server.http.post(
        "/predict", content='{"inputs": ["Claim your free prize now", "Lunch at noon?", "免费领取奖品"]}'
    ).json()
    assert (answer["model"], answer["version"], answer["predictions"]) == (
        "spam",
        None,
        ["spam", "ham", "spam"],
    )
    assert "demonstration" in answer["warnings"][0]
    assert server.post("/predict", model="iris", inputs=[5.1, 3.5, 1.4, 0.2])["predictions"] == ["setosa"]


def test_an_empty_model_predicts_null(model):
    ask = model("text")
    answer = ask("/predict_proba", inputs=["a", "b"], top_k=2, min_confidence=0.5)
    assert (answer["predictions"], answer["classes"], answer["probabilities"]) == ([None, None], [], [[], []])
    assert "learned nothing" in answer["warnings"][0]
    assert ask("/explain", inputs="a")["explanations"] == [None]


def test_a_declared_class_is_impossible_until_taught_and_others_may_still_come(model):
    ask = model("numbers", "multinomial")
    assert ask("/partial_fit", inputs=[1, 1], labels="a", classes=["a", "b"])["new_classes"] == ["a", "b"]
    assert ask("/predict_proba", inputs=[9, 1])["probabilities"] == [[1, 0]]
    assert ask("/predict_log_proba", inputs=[9, 1])["log_probabilities"] == [[0, None]]
    assert ask("/partial_fit", inputs=[6, 1], labels="c")["new_classes"] == ["c"]
    assert ask("/predict", inputs=[9, 1])["predictions"] == ["c"]


def test_unknown_words_give_the_prior_and_a_new_word_counts_at_once(model):
    ask = model("text", "multinomial")
    ask("/partial_fit", inputs=["red apple", "pear", "plum", "car"], labels=[1, 1, 1, 2])
    assert np.allclose(ask("/predict_proba", inputs=["", "zebra"])["probabilities"], [0.75, 0.25])
    ask("/partial_fit", inputs="zebra zebra", labels=2)
    assert ask("/predict", inputs="zebra")["predictions"] == [2]


def test_top_classes_and_a_least_confidence(model):
    ask = model("text", "multinomial")
    ask("/partial_fit", inputs=["apple " * 50, "car " * 50, "dog " * 50], labels=["a", "b", "c"])
    answer = ask("/predict", inputs=["car", "zebra"], top_k=2, min_confidence=0.6)
    assert answer["predictions"] == ["b", None]
    assert [[each["label"] for each in ranked] for ranked in answer["top"]] == [["b", "a"], ["a", "b"]]


def test_gaussian_rows_one_at_a_time_equal_a_batch_fit(model):
    ask, rows, labels = model("numbers", "gaussian"), [[1], [1], [2], [3]], [False, False, True, True]
    for row, label in zip(rows, labels, strict=True):
        ask("/partial_fit", inputs=row, labels=label)
        assert np.isfinite(ask("/predict_proba", inputs=rows)["probabilities"]).all()
    answer = ask("/predict_proba", inputs=rows)
    assert np.allclose(
        answer["probabilities"], GaussianNB().fit(rows, labels).predict_proba(rows), rtol=0, atol=1e-9
    )
    assert answer["predictions"] == labels and answer["classes"][0] is False
    assert np.isclose(sum(ask("/predict_proba", inputs=[1e100])["probabilities"][0]), 1)


def test_gaussian_with_constant_columns_gives_the_prior(model):
    ask = model("numbers", "gaussian")
    ask("/partial_fit", inputs=[[0.1, 7]] * 4, labels=["a", "a", "a", "b"])
    assert np.allclose(ask("/predict_proba", inputs=[[0.1, 7], [5, 5]])["probabilities"], [0.75, 0.25])


def test_unlearning_a_huge_typo_restores_the_variance(model):
    ask, rows = model("numbers", "gaussian"), np.random.default_rng(0).normal(size=(100, 1)).tolist()
    ask("/partial_fit", inputs=rows, labels=[0, 1] * 50)
    before = ask("/predict_proba", inputs=rows)["probabilities"]
    ask("/partial_fit", inputs=[1e9], labels=0)
    ask("/unlearn", inputs=[1e9], labels=0)
    assert ask("/predict_proba", inputs=rows)["probabilities"] == before


@pytest.mark.parametrize("kind", ["categorical", "gaussian", "bernoulli", "mixed", "aode"])
def test_a_null_or_an_unseen_category_leaves_its_column_out(server, model, name, kind):
    ask, labels = model("table", kind), ["x", "x", "y", "y", "y"]
    ask(
        "/partial_fit",
        inputs=[{"a": a, "b": b} for a, b in [(0, 1), (1, None), (1, 0), (2, 3), (3, None)]],
        labels=labels,
    )
    server.post("/models", name=f"{name}-a", input="table", kind=kind)
    server.post("/partial_fit", model=f"{name}-a", inputs=[{"a": a} for a in (0, 1, 1, 2, 3)], labels=labels)
    expected = server.post("/predict_proba", model=f"{name}-a", inputs={"a": 1})["probabilities"]
    unseen = [{"a": 1, "b": "new"}] if kind in ("categorical", "aode") else []
    rows = [{"a": 1, "b": None}, {" A": 1, "b": None, "unknown": 5}, *unseen]
    assert np.allclose(ask("/predict_proba", inputs=rows)["probabilities"], expected, rtol=0, atol=1e-7)


def test_a_mixed_row_is_one_model_with_the_prior_counted_once(server, model, name):
    ask = model("table", "mixed")
    rows = [
        {"age": 31, "plan": "pro", "note": "refund please"},
        {"age": 35, "plan": "pro", "note": "want my money back"},
        {"age": 33, "plan": "free", "note": "a refund now"},
        {"age": 30, "plan": "free", "note": "love it all"},
        {"age": 40, "plan": "free", "note": "great work folks"},
    ]
    ask("/partial_fit", inputs=rows, labels=["churn"] * 3 + ["stay"] * 2)
    types = {key: column["type"] for key, column in server.get(f"/models/{name}")["columns"].items()}
    assert types == {"age": "number", "plan": "category", "note": "text"}
    singles = [{key: value} for key, value in rows[0].items()]
    whole, prior, *parts = (
        a - b for a, b in ask("/predict_log_proba", inputs=[rows[0], {}, *singles])["log_probabilities"]
    )
    assert prior == pytest.approx(np.log(3 / 2))
    assert whole == pytest.approx(prior + sum(part - prior for part in parts))
    shown = {
        (each["column"], each["feature"]): each["spans"]
        for each in ask("/explain", inputs=rows[0])["explanations"][0]["for"]
    }
    assert shown["note", "refund"] == [[0, 6]]


@pytest.mark.parametrize(
    ("route", "body", "status", "said"),
    [
        (
            "/partial_fit",
            {"inputs": [[1, 1], [2, -1]], "labels": ["12", "b"]},
            422,
            "inputs[1]: column '1' is -1",
        ),
        ("/partial_fit", {"inputs": [1, 1], "labels": 12}, 422, "labels are strings"),
        ("/partial_fit", {"inputs": [1, 1], "labels": 1.5}, 422, "a string, an integer or a boolean"),
        ("/partial_fit", {"inputs": [1, 1], "labels": ["a", "b"]}, 422, "1 inputs but 2 labels"),
        ("/partial_fit", {"inputs": [1, 1], "labels": "a", "ids": ["a", "b"]}, 422, "1 inputs but 2 ids"),
        ("/partial_fit", {"inputs": [1, 1], "labels": "a", "weights": -1}, 422, "weights must be"),
        ("/partial_fit", {"inputs": [1, 1e12], "labels": "a"}, 422, "count would pass"),
        ("/partial_fit", {"inputs": [1, 1], "label": "a"}, 422, "label: unknown field"),
        ("/unlearn", {"inputs": [5, 1], "labels": "12"}, 409, "below zero"),
        ("/unlearn", {}, 422, "either `ids`"),
        ("/predict", {"inputs": [1, 2, 3]}, 422, "has 3 values, but this model's rows have 2"),
        ("/predict", {"inputs": [1, "x"]}, 422, "column '1' holds numbers"),
        ("/predict", {"inputs": {"a": 1}}, 422, "rows of numbers"),
        ("/predict", {"inputs": [1, 1], "version": "stable"}, 404, "no version 'stable'"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(server, model, name, route, body, status, said):
    ask = model("numbers", "multinomial")
    revision = ask("/partial_fit", inputs=[1, 1], labels="12")["revision"]
    assert said in ask(route, status, **body)["error"]
    assert server.get(f"/models/{name}")["revision"] == revision


@pytest.mark.parametrize(
    "body",
    [
        b'{"inputs": "\\ud800"}',
        b'{"inputs": NaN}',
        b'{"model":"iris","inputs":[Infinity,1,1,1]}',
        b"\xff",
        b"",
        b"[" * 10**5,
    ],
    ids=range(6),
)
def test_odd_json_is_a_422(server, body):
    response = server.http.post("/predict", content=body)
    assert (response.status_code, set(response.json()) - {"fields"}) == (422, {"error", "message", "code"})


def test_alpha_0_is_refused_with_the_reason(server):
    assert "smoothing" in server.post("/models", 422, name="x", input="text", settings={"alpha": 0})["error"]


def test_teaching_never_creates_a_model(server):
    answer = server.post("/partial_fit", 404, model="absent", inputs="a", labels="b")
    assert answer["code"] == "model_not_found" and "POST /models" in answer["error"]


def test_an_idempotency_key_replays_the_answer(server, model, name):
    model("text")
    send = [{"model": name, "inputs": text, "labels": "a"} for text in ("one", "one", "two")]
    first, again, other = (
        server.http.post("/partial_fit", json=body, headers={"Idempotency-Key": name}) for body in send
    )
    assert (again.json(), other.status_code) == (first.json(), 409)
    assert server.get(f"/models/{name}")["examples"] == 1


@pytest.mark.slow
def test_20_newsgroups_label_for_label_as_scikit_learn(server, model, name):
    (texts, labels), (tests, truth) = (
        texts_and_labels(f"20newsgroups/{part}.jsonl.gz") for part in ("train", "test")
    )
    expected = make_pipeline(CountVectorizer(), MultinomialNB()).fit(texts, labels).predict(tests).tolist()
    assert sum(map(str.__eq__, expected, truth)) == 3957
    run(
        server.store,
        "train",
        "news",
        dataset("20newsgroups/train.jsonl.gz"),
        "--kind",
        "multinomial",
        "--vectorizer",
        "classic",
    )
    assert (
        "0.83977 (3,957 of 4,712)"
        in run(server.store, "evaluate", "news", dataset("20newsgroups/test.jsonl.gz")).stdout
    )
    assert server.post("/predict", model="news", inputs=tests)["predictions"] == expected
    ask = model("text", "multinomial", vectorizer="classic")
    for start in range(0, len(texts), 1000):
        ask("/partial_fit", inputs=texts[start : start + 1000], labels=labels[start : start + 1000])
    assert ask("/predict", inputs=tests)["predictions"] == expected
    assert server.get(f"/models/{name}")["quality"]["all_time"]["scored"] == len(texts) - 1000


def test_a_model_named_in_the_query_of_a_json_request_is_refused(server):
    assert "in the body" in server.post("/partial_fit?model=iris", 422, inputs="hi", labels="x")["error"]


def test_columns_match_in_any_case_and_an_unknown_one_draws_a_warning(server, name):
    server.post("/models", name=name, input="table")
    server.post("/partial_fit", model=name, inputs=[{"Plan": "pro"}, {"plan ": "free"}], labels=["a", "b"])
    answer = server.post("/predict", model=name, inputs={"PLAN": "free", "aeg": 3}, version="live")
    assert answer["predictions"] == ["b"] and "no column 'aeg'" in answer["warnings"][-1]


def test_a_timestamp_does_not_drown_the_other_columns(server, name):
    server.post("/models", name=name, input="table")
    rows = [{"size": n % 2 + n / 100, "at": 1.7e12 + n // 2 * 1e10} for n in range(20)]
    server.post("/partial_fit", model=name, inputs=rows, labels=[0, 1] * 10)
    assert server.post("/predict", model=name, inputs=rows, min_confidence=0.9)["predictions"] == [0, 1] * 10


def test_calibration_leaves_the_prior_of_an_unknown_text_alone(server, name):
    server.post("/models", name=name, input="text")
    server.post("/partial_fit", model=name, inputs=["pear", "plum", "fig", "car"], labels=list("bbba"))
    answer = server.post("/predict_proba", model=name, inputs=["", "你好"])
    np.testing.assert_allclose(answer["probabilities"], [[0.25, 0.75]] * 2)


def test_a_third_class_is_refused_by_a_mail_filter_and_warned_of_by_a_text_one(server, name):
    for input in ("mail", "text"):
        server.post("/models", name=f"{name}-{input}", input=input)
        server.post("/partial_fit", model=f"{name}-{input}", inputs=["hi", "win"], labels=["ham", "spam"])
    typo = {"inputs": "prize", "labels": "Spam"}
    assert server.post("/partial_fit", 422, model=f"{name}-mail", **typo)["code"] == "unknown_class"
    assert "no verdicts" in server.post("/partial_fit", model=f"{name}-text", **typo)["warnings"][0]
    assert "'Spam'" in server.get(f"/models/{name}-text")["warnings"][-1]
