"""One contract for every kind."""

import pickle
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayeskeep.model import file
from bayeskeep.model.explain import explain
from bayeskeep.model.merging import merged
from bayeskeep.model.model import Model
from bayeskeep.model.top_features import top_features
from tests.core.cases import ANY_ORDER, CASES, SIZE, WITH_ORACLE, counts_of, make_cases, pick


def fitted(case, indexes=range(SIZE), weights=None):
    model = Model(case.spec)
    if indexes:
        model.learn(
            pick(case.inputs, indexes), pick(case.labels, indexes), weights and pick(weights, indexes)
        )
    return model


@pytest.mark.parametrize("name", WITH_ORACLE)
@pytest.mark.parametrize(
    "options", [{}, {"alpha": 0.01, "fit_prior": False}, {"class_prior": [0.2, 0.7, 0.1]}]
)
@pytest.mark.parametrize("weighted", [False, True])
def test_lessons_in_any_order_give_scikit_learns_batch_answers(name, options, weighted):
    case = make_cases(**options)[name]
    random = np.random.default_rng(1)
    weights = random.uniform(0.1, 3, SIZE).tolist() if weighted else None
    model = Model(case.spec)
    for lesson in np.split(random.permutation(SIZE), [1, 2, 9, 30]):
        model.learn(pick(case.inputs, lesson), pick(case.labels, lesson), weights and pick(weights, lesson))
        assert np.allclose(model.score(case.inputs).probabilities().sum(axis=1), 1)
    case.oracle.fit(case.inputs, case.labels, **{f"{case.oracle.steps[-1][0]}__sample_weight": weights})
    scores = model.score(case.inputs)
    assert scores.info.classes == case.oracle.classes_.tolist()
    expected = case.oracle.predict_proba(case.inputs)
    np.testing.assert_allclose(scores.probabilities(), expected, rtol=0, atol=1e-6 if weighted else 1e-9)
    assert scores.predictions() == case.oracle.predict(case.inputs).tolist()


@pytest.mark.parametrize("name", ANY_ORDER)
@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.sets(st.integers(0, SIZE - 1), min_size=1, max_size=12), max_size=6), st.booleans())
def test_learning_and_unlearning_leave_the_model_of_what_remains(name, steps, undo_first):
    case = CASES[name]
    weights = [0.25 + i / 7 for i in range(SIZE)]
    model, held = Model(case.spec), set()
    for step in steps + steps[: int(undo_first)]:
        for act, chosen in ((model.unlearn, sorted(step & held)), (model.learn, sorted(step - held))):
            if chosen:
                act(pick(case.inputs, chosen), pick(case.labels, chosen), pick(weights, chosen))
                model.score(case.inputs[:2])
        held ^= step
    fresh = fitted(case, sorted(held), weights)
    assert counts_of(model) == counts_of(fresh)
    assert model.counts.labels == fresh.counts.labels
    np.testing.assert_allclose(
        model.score(case.inputs).probabilities(), fresh.score(case.inputs).probabilities(), rtol=0, atol=1e-12
    )


@pytest.mark.parametrize("name", CASES)
def test_a_file_and_a_pickle_bring_back_the_same_model(name):
    model = fitted(CASES[name])
    for copy in (file.load(file.dump(model)), pickle.loads(pickle.dumps(model))):
        assert counts_of(copy) == counts_of(model)
        assert copy.spec == model.spec
        assert np.allclose(
            copy.score(CASES[name].inputs).joint, model.score(CASES[name].inputs).joint, rtol=1e-13
        )


@pytest.mark.parametrize("name", CASES)
def test_one_input_scores_as_it_does_in_a_batch(name):
    case, model = CASES[name], fitted(CASES[name])
    alone = np.concatenate([model.score([each]).joint for each in case.inputs])
    np.testing.assert_allclose(np.tile(alone, (3, 1)), model.score(case.inputs * 3).joint, rtol=1e-13)


@pytest.mark.parametrize("name", CASES)
def test_explanations_add_up_to_the_margin(name):
    case, model = CASES[name], fitted(CASES[name])
    scores, explanations = explain(model, case.inputs, top=1000)
    assert [each["winner"] for each in explanations] == scores.predictions()
    assert any(each["for"] for each in explanations)
    for each, logs in zip(explanations, np.sort(scores.log_probabilities(raw=True)), strict=True):
        assert each["margin"] == pytest.approx(logs[-1] - logs[-2])
        parts = sum(part["weight"] for part in each["for"] + each["against"])
        # Bernoulli also counts what is absent, and an average does not split: the next two tests have those.
        if case.spec.kind not in ("bernoulli", "aode") and parts:
            assert parts + each["prior"] == pytest.approx(logs[-1] - logs[-2], abs=1e-8)


def margin_of(model, input, explanation):
    joint = dict(zip(model.counts.labels, model.score([input]).joint[0], strict=True))
    return joint[explanation["winner"]] - joint[explanation["runner_up"]]


def test_bernoullis_remainder_is_the_margin_of_an_empty_text():
    case = CASES["bernoulli text"]
    model = fitted(case)
    for each in explain(model, case.inputs, top=1000)[1]:
        assert each["remainder"] == pytest.approx(margin_of(model, "", each), abs=1e-8)


def test_a_column_of_aode_weighs_what_the_margin_loses_without_it():
    case = CASES["aode"]
    model = fitted(case)
    for row, each in zip(case.inputs, explain(model, case.inputs, top=1000)[1], strict=True):
        for part in each["for"] + each["against"]:
            without = margin_of(model, row | {part["column"]: None}, each)
            assert part["weight"] == pytest.approx(each["margin"] - without, abs=1e-8)


@pytest.mark.parametrize("name", ANY_ORDER)
@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 2), min_size=SIZE, max_size=SIZE))
def test_shards_merge_into_the_model_of_all_their_examples(name, shards):
    case = CASES[name]
    whole = fitted(case)
    model = merged([fitted(case, [i for i in range(SIZE) if shards[i] == shard]) for shard in range(3)])
    assert counts_of(model) == counts_of(whole)
    np.testing.assert_allclose(model.score(case.inputs).joint, whole.score(case.inputs).joint, atol=1e-9)


@pytest.mark.parametrize("name", CASES)
def test_classes_have_telling_features(name):
    found = top_features(fitted(CASES[name]), 3)
    assert [each["label"] for each in found] == sorted(set(CASES[name].labels))
    assert 0 < max(len(each["features"]) for each in found) <= 3
    assert top_features(Model(CASES[name].spec), 3) == []


def test_threads_lose_no_count_and_see_no_half_lesson():
    model = Model(CASES["multinomial text"].spec)
    model.learn(["left", "right"], ["a", "b"])
    done, seen = threading.Event(), []

    def teach(thread):
        for i in range(150):  # each lesson keeps the two classes alike
            model.learn([f"same t{thread}n{i}", f"same t{thread}n{i}"], ["a", "b"])

    def watch():
        while not done.is_set():
            seen.extend(model.score(["same"] * 200).probabilities()[:, 0].tolist())

    teachers = [threading.Thread(target=teach, args=(n,)) for n in range(4)]
    watchers = [threading.Thread(target=watch) for _ in range(2)]
    for thread in watchers + teachers:
        thread.start()
    for thread in teachers:
        thread.join()
    done.set()
    for thread in watchers:
        thread.join()
    assert set(seen) == {0.5}
    assert counts_of(model)["cells"]["same", "a"] == 600 << 32
