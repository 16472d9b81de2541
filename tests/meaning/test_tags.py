"""A model with both tags and an encoder."""

import json

import pytest

from bayeskeep import tags
from bayeskeep.model import file
from bayeskeep.model.explain import explain
from bayeskeep.model.model import Model
from bayeskeep.service.lessons.requests import Lesson
from bayeskeep.spec import TagMeaning, resolve
from tests.datasets import texts_and_labels
from tests.meaning.conftest import LABELS, QUESTIONS, TEXTS, add_to
from tests.servers import run
from tests.service.conftest import service_on
from tests.service.helpers import export, forget, held, listed, rebuild

BOTH = "dinner on the night train", ["food", "travel"]


@pytest.fixture
def service(tmp_path, downloaded):
    with service_on(str(tmp_path / "store")) as opened:
        add_to(opened, downloaded)
        opened.models.create("m", resolve("text", multilabel=True).with_encoder(downloaded[1]))
        opened.teach(Lesson("m", TEXTS, [[label] for label in LABELS], ids=TEXTS))
        yield opened


def best(model):
    scores = model.score(list(QUESTIONS))
    return [scores.info.classes[winner] for winner in scores.winners()]


def test_it_tags_texts_that_share_no_word_with_its_examples_also_from_its_file(service):
    assert best(service.live("m").model) == list(QUESTIONS.values())
    loaded = file.load(export(service))
    assert isinstance(loaded.spec.meaning, TagMeaning)
    assert best(loaded) == list(QUESTIONS.values())


def test_lessons_and_corrections_are_taken_back_exactly(service):
    before = held(service)
    service.teach(Lesson("m", [BOTH[0], "jazz piano", " "], [BOTH[1], [], ["food"]], ids=["a", "b", "c"]))
    corrected = service.teach(Lesson("m", ["spaghetti dinner"], [["weather"]], ids=["d"], correct=True))
    assert corrected.predictions == [["weather"]]
    assert listed(service, order="suspect")["examples"][0]["id"] in "abcd"
    forget(service, "a", "b", "c", "d")
    assert held(service) == before


def test_a_tag_is_dropped_or_merged_with_no_new_vector(service, monkeypatch):
    service.teach(Lesson("m", [BOTH[0]], [BOTH[1]], ids=["a"]))
    monkeypatch.setattr("bayeskeep.model.encoding.runtime_of", None)
    service.models.change_class("m", "travel", "food")
    service.models.change_class("m", "weather", None)
    assert service.describe("m")["class_examples"] == [11]
    forget(service, "a", *TEXTS)
    assert service.live("m").model.counts.vectors.size == 0


def test_neighbours_show_each_example_once_and_explanations_add_up(service):
    service.teach(Lesson("m", [BOTH[0]], [BOTH[1]], ids=["a"]))
    (similar,) = service.similar("m", ["supper on a sleeper train"], 5, None)["similar"]
    assert (similar[0]["id"], similar[0]["label"], len({each["id"] for each in similar})) == ("a", BOTH[1], 5)
    _, (why,) = explain(service.live("m").model, ["supper on a sleeper train"], 1000)
    assert "(meaning)" in [part["feature"] for part in why["for"]]
    assert service.neighbours(service.target("m"), why["neighbours"], True)[0]["input"] == BOTH[0]


@pytest.mark.parametrize("labels", [[[]], [["a"]], [["a"], []]])
def test_a_model_that_has_hardly_begun_answers(downloaded, labels):
    model = Model(resolve("text", multilabel=True).with_encoder(downloaded[1]))
    model.learn(["a bowl of soup", " "][: len(labels)], labels)
    scores = model.score(["hot soup", ""])
    assert ((scores.probabilities() >= 0) & (scores.probabilities() <= 1)).all()
    assert {*(tags.shown(scores.predictions()[0]) or ())} <= {"a"}


@pytest.mark.slow
def test_training_and_rebuilding_fit_its_weights_and_beat_words_alone(tmp_path, downloaded):
    rows = [
        {"text": text[:300], "label": label}
        for text, label in zip(*texts_and_labels("reuters/train.jsonl.gz"), strict=True)
    ]
    for name, some in (("train", rows[0::40]), ("check", rows[7::40])):
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, some)))

    def f1():
        answer = json.loads(run(store, "evaluate", "m", tmp_path / "check.jsonl", "--json").stdout)
        return answer["results"][0]["micro_f1"]

    run(store := str(tmp_path / "store"), "train", "m", tmp_path / "train.jsonl")
    alone = f1()
    with service_on(store) as service:
        add_to(service, downloaded)
        rebuild(service, {"encoder": downloaded[1].name})
        assert service.live("m").model.spec.meaning != TagMeaning()
    assert f1() > alone
