"""Models with tags, over HTTP, from files and in the estimator. The examples are model-written."""

import json
import math
import pickle
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayeskeep import NaiveBayes
from bayeskeep.model import file
from bayeskeep.model.merging import merged
from bayeskeep.model.model import Model
from bayeskeep.spec import resolve
from tests.core.cases import counts_of
from tests.servers import run, wait_until

WORDS = {"billing": "invoice refund charge", "access": "login password locked", "urgent": "asap outage today"}


def tickets(size, seed=0):
    chance, rows = random.Random(seed), []
    for n in range(size):
        tags = sorted(chance.sample(sorted(WORDS), chance.choice([1, 1, 2])))
        words = [word for tag in tags for word in chance.sample(WORDS[tag].split(), 2)]
        rows.append((" ".join([*words, chance.choice(["hello", "please", "thanks"]), f"n{n}"]), tags))
    return [text for text, _ in rows], [tags for _, tags in rows]


def fit(texts, labels):
    model = Model(resolve("text", multilabel=True))
    model.learn(texts, labels)
    return model


@pytest.fixture
def tagger(server, name):
    server.post("/models", name=name, input="text", multilabel=True)
    texts, labels = tickets(90)
    assert server.post("/partial_fit", model=name, inputs=texts, labels=labels)["learned"] == 90
    return name


def live(server, name):
    return file.load(server.http.get(f"/models/{name}/file").content)


def test_answers_are_lists_with_a_probability_for_each_tag(server, tagger):
    asked = {"model": tagger, "inputs": ["refund invoice asap outage", "password locked"]}
    answer = server.post("/predict_proba", **asked)
    assert answer["predictions"] == [["billing", "urgent"], ["access"]]
    assert answer["classes"] == ["access", "billing", "urgent"]
    assert sum(answer["probabilities"][0]) > 1.5
    assert server.post("/predict", min_confidence=1, **asked)["predictions"] == [[], []]
    described = server.get(f"/models/{tagger}")
    assert (described["multilabel"], described["examples"], described["kept_examples"]) == (True, 90, 90)
    tensor = {"name": "input", "shape": [1], "datatype": "BYTES", "data": asked["inputs"][:1]}
    assert server.post(f"/v2/models/{tagger}/infer", inputs=[tensor])["outputs"][0]["data"] == [
        False,
        True,
        True,
    ]
    top = server.get(f"/models/{tagger}/features?top=3")["classes"]
    assert {each["label"]: {f["feature"] for f in each["features"]} for each in top} == {
        tag: set(words.split()) for tag, words in WORDS.items()
    }


def test_each_tag_is_explained_by_its_own_words_and_its_log_odds(server, tagger):
    asked = {"model": tagger, "inputs": "refund invoice asap outage"}
    (why,), answer = server.post("/explain", **asked)["explanations"], server.post("/predict_proba", **asked)
    assert {each["winner"] for each in why["tags"]} == {"billing", "urgent"}
    for each in why["tags"]:
        assert each["for"][0]["feature"] in WORDS[each["winner"]]
        probability = answer["probabilities"][0][answer["classes"].index(each["winner"])]
        assert 1 / (1 + math.exp(-each["margin"])) == pytest.approx(probability)


def test_tags_are_corrected_relabelled_merged_dropped_and_rebuilt(server, tagger):
    route = f"/models/{tagger}"
    fixed = server.post(
        "/partial_fit", model=tagger, inputs="refund charge", labels=["access", "vip"], correct=True
    )
    assert (fixed["predictions"], fixed["new_classes"]) == ([["access", "vip"]], ["vip"])
    assert [each["label"] for each in server.get(f"{route}/examples?label=vip")["examples"]] == [
        ["access", "vip"]
    ]
    assert server.get(f"{route}/examples?order=suspect")["examples"][0]["id"] == fixed["ids"][0]
    server.post(f"{route}/relabel", ids=fixed["ids"], label=["billing"])
    server.post("/unlearn", model=tagger, inputs=["refund charge"], labels=[["billing"]])
    texts, labels = tickets(90)
    assert counts_of(live(server, tagger)) == counts_of(fit(texts, labels))
    server.post(f"{route}/rename_class", old="urgent", new="billing")
    server.post(f"{route}/drop_class", label="access")
    left = [["billing"] * (tags != ["access"]) for tags in labels]
    assert counts_of(live(server, tagger)) == counts_of(fit(texts, left))
    job = server.post(f"{route}/rebuild")["status_url"]
    assert wait_until(lambda: (state := server.get(job)["state"]) in ("done", "failed") and state) == "done"
    assert server.post("/predict", model=tagger, inputs=["login locked", "asap"])["predictions"] == [
        [],
        ["billing"],
    ]


def test_evaluation_counts_each_tag(server, tagger):
    asked = {"inputs": ["refund invoice asap outage", "password locked"], "labels": [["billing"], ["access"]]}
    report = server.post(f"/models/{tagger}/evaluate", **asked)["results"][0]
    assert (report["accuracy"], report["micro_f1"], report["macro_f1"]) == (0.5, 0.8, pytest.approx(2 / 3))
    assert report["mistakes"][0]["predicted"] == ["billing", "urgent"]


@pytest.mark.parametrize(
    "labels", [[["a", 1]], [[["a"]]], [[""]], [[None]], [[1]], [[f"t{n}" for n in range(300)]]]
)
def test_bad_tags_are_refused(server, tagger, labels):
    answer = server.http.post("/partial_fit", json={"model": tagger, "inputs": ["text"], "labels": labels})
    assert answer.status_code in (413, 422)
    assert server.get(f"/models/{tagger}")["examples"] == 90


def test_a_model_without_tags_refuses_them(server, name):
    assert (
        "multilabel"
        in server.post("/partial_fit", 422, model="spam", inputs="x", labels=[["a", "b"]])["error"]
    )
    assert (
        "leave the kind out" in server.post("/models", 422, name=name, input="mail", multilabel=True)["error"]
    )


@pytest.mark.parametrize("keep", ["--keep-examples", "--no-keep-examples"])
def test_every_way_to_write_tags_gives_the_same_model(tmp_path, keep):
    rows = list(zip(*tickets(60), strict=True))
    files = {
        "lists.jsonl": [json.dumps({"text": text, "label": tags}) for text, tags in rows],
        "fasttext.txt": [" ".join([*(f"__label__{tag}" for tag in tags), text]) for text, tags in rows],
        "pandas.csv": ["text,label", *(f'{text},"{tags}"' for text, tags in rows)],
        "joined.csv": [
            "key,text,label",
            *(f"k{n},{text},{'; '.join(tags)}" for n, (text, tags) in enumerate(rows)),
        ],
    }
    for place, (name, lines) in enumerate(files.items()):
        (tmp_path / name).write_text("\n".join(lines))
        flags = ["--label-separator", ";", "--id-column", "key"] * (name == "joined.csv")
        run(tmp_path, "train", f"m{place}", tmp_path / name, keep, *flags)
        run(tmp_path, "models", "export", f"m{place}", tmp_path / "out")
        assert counts_of(file.load((tmp_path / "out").read_bytes())) == counts_of(fit(*tickets(60)))
    assert run(tmp_path, "predict", "m3", "refund invoice asap outage").stdout == "billing, urgent\n"
    evaluated = run(tmp_path, "evaluate", "m3", tmp_path / "lists.jsonl", "--include-learned", "--json")
    assert json.loads(evaluated.stdout)["results"][0]["micro_f1"] == 1
    run(tmp_path, "relabel", "m3", "k0", "--label", "vip", "--label", "access")
    run(tmp_path, "unlearn", "m3", "k0")
    run(tmp_path, "models", "export", "m3", tmp_path / "out")
    assert counts_of(file.load((tmp_path / "out").read_bytes())) == counts_of(
        fit(*(each[1:] for each in tickets(60)))
    )


def test_the_estimator_takes_lists_of_tags_for_texts_and_rows():
    texts, labels = tickets(120)
    model = pickle.loads(pickle.dumps(NaiveBayes().fit(texts, labels)))
    assert model.predict(["refund invoice asap outage"]).tolist() == [["billing", "urgent"]]
    assert model.score(*tickets(50, seed=1)) > 0.9
    rows = [{"body": text, "plan": ["free", "gold"][n % 2], "seats": n % 7} for n, text in enumerate(texts)]
    model = NaiveBayes().fit(rows, [[*tags, *["vip"] * (n % 2)] for n, tags in enumerate(labels)])
    assert model.predict([{"body": "login locked", "plan": "gold", "seats": 3}]).tolist() == [
        ["access", "vip"]
    ]


examples = st.lists(
    st.tuples(st.text("ab c", max_size=12), st.lists(st.integers(0, 4), max_size=3)), min_size=1
)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(examples, examples)
def test_counts_with_tags_add_up_and_come_apart_exactly(first, second):
    a, b, both = (fit(*map(list, zip(*rows, strict=True))) for rows in (first, second, first + second))
    assert counts_of(merged([a, b])) == counts_of(both) == counts_of(file.load(file.dump(both)))
    assert both.counts.class_examples() == {
        tag: sum(tag in tags for _, tags in first + second) for _, tags in first + second for tag in tags
    }
    both.unlearn(*map(list, zip(*second, strict=True)))
    assert (counts_of(both), both.counts.total_examples) == (counts_of(a), len(first))
    assert both.score(["ab c"]).probabilities() == pytest.approx(a.score(["ab c"]).probabilities())
