"""No estimate or probability promises more than later inputs get.

The files in `cases` are model-written and model-labelled.
"""

import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from bayeskeep import NaiveBayes
from bayeskeep.service.examples.listing import Query
from bayeskeep.service.lessons.requests import Relabelling
from bayeskeep.traits import kinds_for
from tests.accuracy.made_up import SORTS, empty, examples, word
from tests.accuracy.served import rows_in

CASES = Path(__file__).parent / "cases"
NEAR_CHANCE = 0.36  # of four classes, in a few hundred examples


def assert_modest(served, sort):
    """On more noise it is never sure, and its probabilities are near chance."""
    rows = examples(sort, 200, seed=1, noise=1)
    assert not served.answer(rows, 0.8)[0].any()
    confidence = served.predict(input for input, _ in rows).scores.probabilities().max(axis=1).mean()
    assert confidence < (0.7 if sort == "tags" else 0.45)  # half of the examples have each "odd" tag
    assert served.describe()["quality"]["sure"]["overall_accuracy"] < NEAR_CHANCE


@pytest.mark.parametrize("way", ["train", "train on copies", "rebuild", "retune", "teach"])
@pytest.mark.parametrize("sort", SORTS)
def test_random_labels_give_an_estimate_near_chance(served, tmp_path, sort, way):
    rows = examples(sort, 300, noise=1)
    if way.startswith("train"):
        report = served.train(tmp_path / "rows.jsonl", rows * (3 if "copies" in way else 1))
    else:
        empty(served, sort)
        for start in range(0, len(rows), 50):
            served.teach(rows[start : start + 50], weights=[3] * 50)
        assert served.describe()["quality"]["recent"]["accuracy"] < NEAR_CHANCE
        report = served.rebuild() if way == "rebuild" else way == "retune" and served.retune()
    if way not in ("teach", "retune"):
        assert report["expected_accuracy"] < NEAR_CHANCE and 0.25 <= report["baseline_accuracy"] < NEAR_CHANCE
        assert any("no better than always guessing" in note for note in report["notes"])
    assert_modest(served, sort)


@pytest.mark.parametrize(
    ("sort", "kind"),
    [(sort, kind) for sort in ("text", "table") for kind in kinds_for(sort) if kind != "tagger"],
)
def test_a_named_kind_finds_nothing_in_random_labels(served, tmp_path, sort, kind):
    rows = examples(sort, 600, noise=1)
    if sort == "table":
        rows = [({name: round(abs(row[name])) for name in ("n0", "n1")}, label) for row, label in rows]
    report = served.train(tmp_path / "rows.jsonl", rows, kind=kind, test_size=0.4, seed=0)
    assert report["expected_accuracy"] is None and report["held_out"]["accuracy"] < NEAR_CHANCE
    assert served.predict([rows[0][0]]).doubts() is None


def test_mail_with_random_labels_has_a_running_accuracy_near_chance(served):
    rows = examples("text", 300, topics=range(2), noise=1)
    served.create("mail")
    for start in range(0, len(rows), 30):
        some = rows[start : start + 30]
        served.teach([(f"Subject: {t}\n\n{t}".encode(), "spam" if "1" in x else "ham") for t, x in some])
    assert served.describe()["quality"]["recent"]["accuracy"] < 0.6


@pytest.mark.parametrize("sort", ["text", "table", "numbers", "sparse"])
def test_the_estimator_is_modest_about_random_labels(sort):
    inputs, labels = zip(*examples(sort, 500, noise=1), strict=True)
    X = {"table": pd.DataFrame, "numbers": np.array, "sparse": CountVectorizer().fit_transform}.get(
        sort, list
    )(list(inputs))
    model = NaiveBayes().fit(X[:300], labels[:300], sample_weight=[3] * 300)
    assert model.predict_proba(X[300:]).max(axis=1).mean() < 0.45
    assert not model.sure(X[300:], 0.8).any()


def test_rows_with_the_same_text_do_not_score_each_other(served):
    assert served.train(CASES / "copies.csv")["expected_accuracy"] < 0.5


@pytest.mark.parametrize("input", [None, "table"])
def test_a_column_that_follows_the_order_of_the_file_is_not_read(served, input):
    report = served.train(CASES / "time-leak.csv", input=input)
    later = pd.read_csv(CASES / "time-leak-new.csv")
    inputs = later.drop(columns="label").to_dict("records") if input else later["text"]
    assert served.predict(inputs).labels == list(later["label"])
    assert report["expected_accuracy"] < 0.97  # its timestamps would give that much


@pytest.mark.parametrize("sort", ["table", "table with text"])
@pytest.mark.parametrize("clock", [lambda n: 1_772_000_000 + 37 * n, lambda n: 500 + 3 * n])
def test_a_number_that_only_counts_on_is_not_read_whatever_its_name(served, tmp_path, sort, clock):
    rows = sorted(examples(sort, 300, noise=1), key=lambda row: row[1])
    timed = [(row | {"score": clock(place)}, label) for place, (row, label) in enumerate(rows)]
    assert served.train(tmp_path / "rows.jsonl", timed)["expected_accuracy"] < NEAR_CHANCE


def test_a_model_is_no_worse_than_guessing_and_says_so(served):
    report = served.train(CASES / "below-baseline.csv")
    assert report["baseline_accuracy"] == pytest.approx(0.61, abs=0.015)
    assert report["expected_accuracy"] >= report["baseline_accuracy"]
    assert any("no better than always guessing" in note for note in report["notes"])


def test_questions_whose_first_words_decide_are_learned_nearly_as_well_as_by_an_svm():
    openings = {
        "person": ["who", "who was", "what author", "which actor", "what company"],
        "place": ["where", "where is", "what city", "in what state", "which river"],
        "number": ["how many", "when", "what year", "how long", "how far"],
        "reason": ["why", "how do", "how does", "what is", "what causes"],
    }
    chance = random.Random(0)
    labels = chance.choices([*openings], k=1500)
    rest = [" ".join(word("any", int(3000 ** chance.random())) for _ in range(8)) for _ in labels]
    texts = [f"{chance.choice(openings[label])} {words}" for label, words in zip(labels, rest, strict=True)]
    svm = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LinearSVC())
    ours, theirs = (
        x.fit(texts[:500], labels[:500]).score(texts[500:], labels[500:]) for x in (NaiveBayes(), svm)
    )
    assert ours >= theirs - 0.01


def test_two_examples_give_a_modest_probability(served):
    served.create().teach([("I want my money back", "refund"), ("cannot log in", "access")])
    said = served.predict(["I want a new laptop"])
    assert said.scores.probabilities().max() < 0.8 and said.doubts() != [None]


def test_an_input_off_the_topic_is_unfamiliar(served):
    served.train(CASES / "off-topic.csv")
    assert served.predict(["are you a robot"]).doubts() == ["unfamiliar"]


def test_no_one_number_overrules_a_known_payee(served):
    served.create("table").teach(rows_in(CASES / "number-overrules.csv"))
    assert served.answer(rows_in(CASES / "number-overrules-new.csv"))[1].all()


def test_a_column_that_training_did_not_need_can_decide_later(served):
    served.train(CASES / "dropped-column.csv")
    served.teach(rows_in(CASES / "dropped-column-lessons.csv"))
    asked = [{"payee": "Sunny Camp Club", "amount": amount} for amount in (-90, 2000)]
    assert served.predict(asked).labels == ["kids", "salary"]


def test_a_correction_that_older_examples_outweigh_offers_them_to_relabel(served):
    served.train(CASES / "correction.csv")
    result = served.teach([("CARD PAYMENT 1234 DAILY BREAD REF 1234567", "dining")], correct=True)
    (ids,) = result.contradicting
    listed = served.service.examples.page("m", Query(words="DAILY BREAD", label="groceries"), 100, None)
    assert {*ids} == {each["id"] for each in listed["examples"]}
    served.service.teach(Relabelling("m", labels=["dining"], ids=ids))
    assert served.predict(["CARD PAYMENT 8765 DAILY BREAD REF 7654321"]).labels == ["dining"]


def test_classes_of_one_size_do_not_give_the_prior_a_wild_weight(served, tmp_path):
    tickets = pd.read_csv(Path(__file__).parents[2] / "examples" / "tickets.csv").groupby("label").head(12)
    rows = [
        ({"user": f"User {n}", "text": row.text}, row.label) for n, row in enumerate(tickets.itertuples())
    ]
    assert served.train(tmp_path / "rows.jsonl", rows)["expected_accuracy"] > 0.7
    served.teach([({"text": f"invoice {n}"}, "billing") for n in range(12)])
    assert served.predict([{"text": "Where is my parcel?"}]).labels == ["delivery"]


def test_a_text_that_another_column_repeats_still_answers_by_itself(served, tmp_path):
    rows = examples("text", 300)
    both = [({"summary": text, "description": f"Hi, {text} Thanks"}, label) for text, label in rows]
    served.train(tmp_path / "rows.jsonl", both)
    for column in ("summary", "description"):
        assert served.answer([({column: text}, label) for text, label in rows])[1].mean() > 0.8
