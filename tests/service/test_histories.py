"""Whatever has happened to a model of any kind, its counts equal a fresh fit on what should remain."""

import itertools
import time
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bayeskeep.model.model import Model
from bayeskeep.service.examples.listing import Query
from bayeskeep.service.lessons.requests import Lesson, Relabelling, Unlearning
from bayeskeep.service.maintenance import checking, chores
from tests.core.cases import CASES, SIZE, counts_of
from tests.service.conftest import service_on
from tests.service.helpers import rebuild

DAY = 86_400
NOW = int(time.time())


class Example(NamedTuple):
    index: int
    label: str
    weight: float
    age: int  # in days


label = st.sampled_from(["a", "b", "c"])
example = st.builds(
    Example, st.integers(0, SIZE - 1), label, st.sampled_from([1.0, 0.3, 2.5]), st.integers(0, 9)
)
examples = st.lists(example, min_size=1, max_size=3)
ids = st.sampled_from(["i1", "i2", "i3", "i4", "i5"])
number = st.integers(0, 20)
EITHER = [
    st.tuples(st.just("learn"), examples),
    st.tuples(st.just("learn_ids"), st.lists(st.tuples(ids, example), min_size=1, max_size=3)),
    st.tuples(st.just("unlearn_ids"), st.lists(ids, min_size=1, max_size=3)),
    st.tuples(st.just("relabel"), st.tuples(number, label)),
    st.tuples(st.sampled_from(["unlearn", "freeze", "roll_back", "restart"]), number),
    st.tuples(st.sampled_from(["merge", "erase", "drop", "delete_version"]), number),
]
KEPT = [st.tuples(st.just("correct"), examples), st.tuples(st.sampled_from(["forget", "rebuild"]), number)]
names = (f"m{n}" for n in itertools.count())


class History:
    """Two workers take turns, beside a plain account of what the model should hold."""

    def __init__(self, store, case, keep):
        self.store, self.case, self.keep, self.name = store, case, keep, next(names)
        self.workers = [service_on(store), service_on(store)]
        self.service = self.workers[0]
        self.service.models.create(self.name, case.spec, keep_examples=keep)
        self.anonymous = []
        self.named = {}  # id → the example, or None once it is unlearned; and the revision
        self.frozen, self.erased = {}, set()

    def take(self, action, argument):
        self.workers.reverse()
        self.service = self.workers[0]
        getattr(self, action)(argument)

    def request(self, kind, examples, **more):
        indexes, labels, weights, ages = zip(*examples, strict=True)
        if self.keep and kind is Lesson:
            more["times"] = [NOW - age * DAY for age in ages]
        return self.service.teach(
            kind(self.name, [self.case.inputs[i] for i in indexes], labels, weights, **more)
        )

    def held(self):
        return {id: each for id, (each, _) in self.named.items() if each}

    def pick(self, values, number):
        return sorted(values)[number % len(values)]

    def learn(self, examples, correct=False):
        result = self.request(Lesson, examples, correct=correct)
        if self.keep:
            self.named |= {id: (each, result.revision) for id, each in zip(result.ids, examples, strict=True)}
        else:
            self.anonymous += examples

    def correct(self, examples):
        self.learn(examples, correct=True)

    def learn_ids(self, pairs):
        self.request(Lesson, [each for _, each in pairs], ids=[id for id, _ in pairs])
        for id, each in dict(pairs).items():
            if id not in self.erased:
                self.named[id] = each, self.service.examples.one(self.name, id)["revision"]

    def unlearn(self, number):
        """By content, and only where no other example could be taken for it."""
        everything = [*self.anonymous, *self.held().values()]
        if not everything:
            return
        chosen = self.pick(everything, number)
        alone = Model(self.case.spec)

        def counts(each):
            alone.learn([self.case.inputs[each.index]], [each.label], [each.weight])
            found = counts_of(alone)
            alone.unlearn([self.case.inputs[each.index]], [each.label], [each.weight])
            return found

        if [*map(counts, everything)].count(counts(chosen)) == 1:
            revision = self.request(Unlearning, [chosen]).revision
            self.anonymous = [each for each in self.anonymous if each != chosen]
            self.named |= {id: (None, revision) for id, each in self.held().items() if each == chosen}

    def unlearn_ids(self, ids):
        result, known = self.service.teach(Unlearning(self.name, ids=ids)), self.held().keys() & set(ids)
        assert set(result.unknown_ids) == set(ids) - known
        self.named |= dict.fromkeys(known, (None, result.revision))

    def relabel(self, argument):
        if held := self.held():
            id, label = self.pick(held, argument[0]), argument[1]
            result = self.service.teach(Relabelling(self.name, labels=[label], ids=[id]))
            if held[id].label != label:
                self.named[id] = held[id]._replace(label=label), result.revision

    def erase(self, number):
        if self.named:
            id = self.pick(self.named, number)
            answer = self.service.erase(self.name, [id])
            holding = {version for version, (_, named) in self.frozen.items() if named.get(id, [None])[0]}
            assert holding <= set(answer["versions_changed"])
            self.erased.add(id)
            for named in (self.named, *(named for _, named in self.frozen.values())):
                named.pop(id, None)

    def freeze(self, _):
        self.note(self.service.versions.freeze(self.name).version)

    def note(self, version):
        if version is not None:
            self.frozen.setdefault(version, (list(self.anonymous), dict(self.named)))

    def delete_version(self, number):
        if self.frozen:
            version = self.pick(self.frozen, number)
            self.service.versions.delete(self.name, version)
            del self.frozen[version]

    def roll_back(self, number):
        if self.frozen:
            version = self.pick(self.frozen, number)
            self.note(self.service.versions.activate(self.name, version, keep_lessons=False).previous_version)
            self.anonymous, self.named = (each.copy() for each in self.frozen[version])

    def rebuild(self, _):
        if self.held():
            result = rebuild(self.service, name=self.name)
            self.note(result["previous_version"])
            self.note(result["version"])

    def forget(self, number):
        """The record of an unlearning is as old as its example, which this account does not follow."""
        if all(each for each, _ in self.named.values()):
            days = number % 10 + 0.5
            self.service.models.set_policy(self.name, {"forget_after_days": days})
            self.service.models.set_policy(self.name, {"forget_after_days": None})
            self.named = {id: pair for id, pair in self.named.items() if pair[0].age < days}

    def restart(self, _):
        self.service.__exit__()
        self.workers[0] = self.service = service_on(self.store)

    def merge(self, _):
        if "c" in self.service.describe(self.name)["classes"]:
            self.service.models.change_class(self.name, "c", "a")
            self.anonymous = [merged(each) for each in self.anonymous]
            self.named = {
                id: (each and merged(each), revision) for id, (each, revision) in self.named.items()
            }

    def drop(self, _):
        """Which columns an example without an entry had is not known, so this waits until there is none."""
        if "b" in self.service.describe(self.name)["classes"] and all(e.label != "b" for e in self.anonymous):
            self.service.models.change_class(self.name, "b", None)
            self.named = {id: pair for id, pair in self.named.items() if not pair[0] or pair[0].label != "b"}

    def check(self, service):
        model, held = service.target(self.name).model, self.held()
        rows = [(self.case.inputs[e.index], e.label, e.weight) for e in (*self.anonymous, *held.values())]
        if self.keep:
            listed = service.examples.page(self.name, Query(), 1000)["examples"]
            shown = {each["id"]: (each["input"], each["label"], each["weight"]) for each in listed}
            assert shown == dict(zip(held, rows, strict=True))
            rows = [(each["input"], each["label"], each["weight"] * each["amount"]) for each in listed]
        expected = Model(model.spec)
        if rows:
            expected.learn(*map(list, zip(*rows, strict=True)))
        assert counts_of(model) == counts_of(expected)
        assert model.counts.labels == expected.counts.labels
        ours, theirs = (
            each.score(self.case.inputs[:4]).probabilities(raw=True) for each in (model, expected)
        )
        assert ours == pytest.approx(theirs, abs=1e-9)


def merged(example):
    return example._replace(label="a") if example.label == "c" else example


def live_through(store, kind, keep, steps):
    history = History(store, CASES[kind], keep)
    try:
        for each in steps:
            history.take(*each)
            history.check(history.workers[0])
        history.check(history.workers[1])
        history.service.maintenance.close()
        assert checking.check(history.service.store) == []
        history.service.models.delete(history.name)
    finally:
        for worker in history.workers:
            worker.__exit__()


# A store keeps every kind's rows alike, so the slower one gets a text and a table.
KINDS = [
    *(("sqlite", kind) for kind in ("default text", "bernoulli text", "gaussian", "mixed", "aode")),
    *(("postgres", kind) for kind in ("default text", "mixed")),
]
seeded = settings(max_examples=4, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))


@pytest.fixture(autouse=True)
def frequent_checkpoints(monkeypatch):
    monkeypatch.setattr(chores, "BUSY_BACKLOG", 3000)
    monkeypatch.setattr(chores, "SHORT_BACKLOG", 3000)


@pytest.mark.parametrize(("store", "kind"), KINDS, indirect=["store"])
@seeded
@given(steps=st.lists(st.one_of(EITHER), min_size=15, max_size=30))
def test_any_history_equals_a_fresh_fit(store, kind, steps):
    live_through(store, kind, False, steps)


@pytest.mark.parametrize(("store", "kind"), KINDS, indirect=["store"])
@seeded
@given(steps=st.lists(st.one_of(*EITHER, *KEPT, *KEPT), min_size=15, max_size=30))
def test_any_history_equals_a_fresh_fit_on_what_is_listed(store, kind, steps):
    live_through(store, kind, True, steps)


@pytest.mark.parametrize("keep", [True, False])
@seeded
@given(steps=st.lists(st.tuples(st.integers(0, 7), st.sets(st.integers(0, 400), max_size=60)), min_size=25))
def test_under_eviction_each_count_is_that_of_the_examples_since(open_service, keep, steps):
    """An empty set of words unlearns the id."""
    name, workers = next(names), [open_service(), open_service()]
    workers[0].models.create(name, CASES["multinomial text"].spec, keep_examples=keep)
    workers[0].models.set_policy(name, {"max_features": 100})
    counted, taught = {}, {}  # for each id, its words that have not been evicted; and all its words
    evicted = 0
    for turn, (id, words) in enumerate(steps):
        worker, words = workers[turn % 2], {f"w{word}" for word in words}
        if not words:
            worker.teach(Unlearning(name, ids=[str(id)]))
        elif words != taught.get(id):
            worker.teach(Lesson(name, [" ".join(sorted(words))], ["a"], ids=[str(id)]))
        if words != taught.get(id):
            counted[id] = taught[id] = words
        model = worker.target(name).model
        cells = {word: amount >> 32 for (word, _), amount in counts_of(model)["cells"].items()}
        if model.evicted > evicted:
            evicted = model.evicted
            counted = {id: words & cells.keys() for id, words in counted.items()}
        assert cells == {
            w: sum(w in each for each in counted.values()) for w in set().union(*counted.values())
        }
