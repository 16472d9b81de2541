"""Estimates and `sure`, for a model with an encoder."""

import random

import pytest

from tests.accuracy.made_up import examples
from tests.accuracy.served import Served
from tests.datasets import texts_and_labels
from tests.meaning.conftest import add_to
from tests.service.conftest import service_on


@pytest.fixture
def served(tmp_path, downloaded):
    with service_on(str(tmp_path / "store")) as service:
        add_to(service, downloaded)
        yield Served(service)


def queries(name):
    rows = list(zip(*texts_and_labels(f"{name}/train.jsonl.gz"), strict=True))
    return random.Random(0).sample(rows, len(rows))


@pytest.mark.parametrize("sort", ["text", "tags", "table with text"])
def test_random_labels_give_an_estimate_near_chance(served, tmp_path, downloaded, sort):
    report = served.train(tmp_path / "rows.jsonl", examples(sort, 200, noise=1) * 2, encoder=downloaded[1])
    assert report["expected_accuracy"] < 0.38 and served.rebuild()["expected_accuracy"] < 0.38
    assert not served.answer(examples(sort, 50, seed=1, noise=1), 0.8)[0].any()


def test_the_first_answers_of_a_stream_claim_no_more_than_they_get(served, downloaded):
    rows, claimed, right = queries("banking77")[:110], [], []
    served.create(encoder=downloaded[1]).teach(rows[:10])
    for start in range(10, len(rows), 10):
        said = served.predict(text for text, _ in rows[start : start + 10])
        assert None not in said.doubts()
        claimed += said.scores.probabilities().max(axis=1).tolist()
        right += served.answer(rows[start : start + 10])[1].tolist()
        served.teach(rows[start : start + 10])
    assert sum(claimed) < sum(right) + 15


def test_a_stream_meets_the_target_tunes_itself_and_turns_other_topics_away(served, downloaded):
    rows = queries("banking77")
    few = sorted({label for _, label in rows})[::12]
    sure, right = served.create(encoder=downloaded[1]).follow([row for row in rows if row[1] in few])
    assert right[sure].mean() >= 0.945 and sure[-300:].mean() > 0.7
    assert served.model.spec.encoder and served.service.jobs.listed("m", 1)[0]["state"] == "done"
    assert served.answer(queries("hwu64")[:200])[0].mean() <= 0.02
