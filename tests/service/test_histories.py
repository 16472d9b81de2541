"""Whatever has happened to a model, it equals a fresh fit on what should remain."""

import itertools

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bayeskeep.model.model import Model
from bayeskeep.service.writing import upkeep
from bayeskeep.service.writing.planning import Lesson
from tests.core.cases import CASES, SIZE, counts_of
from tests.service.conftest import service_on

example = st.tuples(
    st.integers(0, SIZE - 1), st.sampled_from(["a", "b", "c"]), st.sampled_from([1.0, 0.3, 2.5])
)
ids = st.sampled_from(["i1", "i2", "i3", "i4", "i5"])
number = st.integers(0, 20)
step = st.one_of(
    st.tuples(st.just("learn"), st.lists(example, min_size=1, max_size=3)),
    st.tuples(st.just("learn ids"), st.lists(st.tuples(ids, example), min_size=1, max_size=3)),
    st.tuples(st.just("unlearn"), number),
    st.tuples(st.just("unlearn ids"), st.lists(ids, min_size=1, max_size=3)),
    st.tuples(st.sampled_from(["freeze", "roll back", "roll back keeping", "restart", "merge"]), number),
)
names = (f"m{n}" for n in itertools.count())


class History:
    """Two workers take turns, beside a plain account of what the model should hold."""

    def __init__(self, store, case):
        self.store, self.case, self.name = store, case, next(names)
        self.workers = [service_on(store), service_on(store)]
        self.workers[0].models.create(self.name, case.spec)
        self.anonymous, self.named, self.frozen = [], {}, {}  # named: id → (example or None, revision)

    def lesson(self, examples, **more):
        indexes, labels, weights = zip(*examples, strict=True)
        return Lesson(self.name, [self.case.inputs[i] for i in indexes], labels, weights, **more)

    def take(self, action, argument):
        self.workers.reverse()
        service = self.workers[0]
        if action == "learn":
            service.teach(self.lesson(argument))
            self.anonymous += argument
        elif action == "learn ids":
            answer = service.teach(
                self.lesson([each for _, each in argument], ids=[id for id, _ in argument])
            )
            for id in dict(argument):
                entry = service.models.example(self.name, id)
                assert entry["revision"] <= answer["revision"]
                self.named[id] = dict(argument)[id], entry["revision"]
        elif action == "unlearn" and self.anonymous:
            service.teach(self.lesson([self.anonymous.pop(argument % len(self.anonymous))], unlearn=True))
        elif action == "unlearn ids":
            answer = service.teach(Lesson(self.name, ids=argument, unlearn=True))
            known = {id for id in argument if self.named.get(id, (None,))[0]}
            assert set(answer["unknown_ids"]) == set(argument) - known
            self.named |= dict.fromkeys(known, (None, answer["revision"]))
        elif action == "freeze":
            version = service.versions.freeze(self.name)
            self.frozen[version.version] = list(self.anonymous), dict(self.named), version.revision
        elif action.startswith("roll back") and self.frozen:
            version = sorted(self.frozen)[argument % len(self.frozen)]
            anonymous, named, revision = self.frozen[version]
            keep = {id: each for id, each in self.named.items() if each[1] > revision and "keeping" in action}
            done = service.versions.activate(self.name, version, revision if "keeping" in action else None)
            assert done.lessons_kept == len(keep)
            self.anonymous, self.named = list(anonymous), named | keep
        elif action == "restart":
            service.__exit__()
            self.workers[0] = service_on(self.store)
        elif action == "merge" and "c" in service.describe(self.name)["classes"]:
            service.models.rename_class(self.name, "c", "a")
            self.anonymous = [merged(each) for each in self.anonymous]
            self.named = {
                id: (each and merged(each), revision) for id, (each, revision) in self.named.items()
            }

    def check(self, service):
        expected = Model(self.case.spec)
        if remaining := self.anonymous + [each for each, _ in self.named.values() if each]:
            lesson = self.lesson(remaining)
            expected.learn(lesson.inputs, lesson.labels, lesson.weights)
        model = service.target(self.name).model
        assert counts_of(model) == counts_of(expected)
        assert model.counts.labels == expected.counts.labels
        ours, theirs = (
            each.score(self.case.inputs[:4]).probabilities(raw=True) for each in (model, expected)
        )
        assert ours == pytest.approx(theirs, abs=1e-9)


def merged(example):
    return example[0], "a" if example[1] == "c" else example[1], example[2]


@pytest.mark.parametrize("kind", ["default text", "bernoulli text", "gaussian", "mixed", "aode"])
@settings(max_examples=10, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(steps=st.lists(step, min_size=8, max_size=30))
def test_any_history_equals_a_fresh_fit(store, monkeypatch, kind, steps):
    monkeypatch.setattr(upkeep, "SHORTEST_BACKLOG", 3000)
    history = History(store, CASES[kind])
    try:
        for each in steps:
            history.take(*each)
            history.check(history.workers[0])
        history.check(history.workers[1])
    finally:
        for worker in history.workers:
            worker.__exit__()
