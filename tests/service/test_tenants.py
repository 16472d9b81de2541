"""A tenant is answered from the shared examples and its own, and from nobody else's. On both stores."""

import itertools
import time

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from sklearn.base import clone

from bayeskeep.errors import Conflict, Invalid, NotFound
from bayeskeep.model.explain import explain
from bayeskeep.model.model import Model
from bayeskeep.service.lessons.requests import Lesson, Relabelling, Unlabelled, Unlearning
from bayeskeep.service.maintenance import backups
from bayeskeep.service.models import tenants
from bayeskeep.spec import resolve
from bayeskeep.store import heads, schema
from bayeskeep.store.ledger import Ledger
from bayeskeep.training.recipe import Recipe
from tests.core.cases import CASES, SIZE, WITH_ORACLE, pick
from tests.service.conftest import SPEC
from tests.service.helpers import fit, fresh, held, listed, rebuild, stored_bytes, teach, train

APPLE, CAR, PEAR, ROSE = ("apple", "fruit"), ("car", "vehicle"), ("pear", "fruit"), ("rose", "plant")
ASKED = ["apple", "car pear", "rose", "nothing"]
names = (f"t{n}" for n in itertools.count())


def answers(model, inputs=ASKED):
    scores = model.score(inputs)
    return scores.info.classes, pytest.approx(scores.probabilities(raw=True), abs=1e-9)


def same(service, tenant, *examples):
    scores = service.target("m", tenant=tenant).model.score(ASKED)
    return (scores.info.classes, scores.probabilities(raw=True)) == answers(fit(*examples))


@pytest.mark.parametrize("kind", WITH_ORACLE)
def test_a_tenant_of_a_textbook_kind_equals_scikit_learns_fit_on_both(tmp_path, kind):
    from tests.service.conftest import service_on

    case = CASES[kind]
    shared, own, others = range(SIZE - 30), range(SIZE - 30, SIZE - 10), range(SIZE - 10, SIZE)
    with service_on(str(tmp_path)) as service:
        service.models.create("m", case.spec)
        for tenant, which in (("ann", own), (None, shared), ("bob", others)):
            service.teach(Lesson("m", pick(case.inputs, which), pick(case.labels, which), tenant=tenant))
        both = [*shared, *own]
        oracle = clone(case.oracle).fit(pick(case.inputs, both), pick(case.labels, both))
        asked = pick(case.inputs, both[::7])
        ours = service.target("m", tenant="ann").model.score(asked).probabilities(raw=True)
        assert ours == pytest.approx(oracle.predict_proba(asked), abs=1e-7)


@pytest.fixture
def workers(open_service):
    return [open_service(), open_service()]


step = st.tuples(
    st.sampled_from([None, "ann", "bob"]),
    st.sampled_from(["i1", "i2", "i3", "i4"]),
    st.integers(0, SIZE - 1),
    st.sampled_from(["a", "b", "c", None]),
)


@pytest.mark.parametrize("kind", ["default text", "mixed", "aode"])
@settings(
    max_examples=3,
    deadline=None,
    derandomize=True,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(steps=st.lists(step, min_size=20, max_size=30), keep=st.booleans())
def test_any_history_leaves_each_tenant_a_fit_on_what_it_can_see(workers, kind, steps, keep):
    """A label of None unlearns the id."""
    case, name, taught = CASES[kind], next(names), {}
    workers[0].models.create(name, case.spec, keep_examples=keep)
    for turn, (tenant, id, index, label) in enumerate(steps):
        if label is None:
            workers[turn % 2].teach(Unlearning(name, ids=[id], tenant=tenant))
            taught.pop((tenant, id), None)
        else:
            workers[turn % 2].teach(Lesson(name, [case.inputs[index]], [label], ids=[id], tenant=tenant))
            taught[tenant, id] = case.inputs[index], label
        for asking in (None, "ann", "bob", "nobody"):
            expected, asked = Model(case.spec), case.inputs[turn : turn + 3]
            if seen := [example for (whose, _), example in taught.items() if whose in (None, asking)]:
                expected.learn(*map(list, zip(*seen, strict=True)))
            scores = workers[turn // 2 % 2].target(name, tenant=asking).model.score(asked)
            assert (scores.info.classes, scores.probabilities(raw=True)) == answers(expected, asked)


def test_nothing_of_one_tenant_shows_to_another(either):
    teach(either, (*APPLE, "1"), (*CAR, "2"))
    version = either.versions.freeze("m").version
    teach(either, (*ROSE, "1"), tenant="ann")
    teach(either, PEAR, tenant="bob")
    assert same(either, "ann", APPLE, CAR, ROSE)
    assert same(either, "bob", APPLE, CAR, PEAR)
    assert (held(either), either.describe("m")["live_version"]) == (fresh(APPLE, CAR), version)
    for tenant, words in (("ann", ["rose"]), ("bob", [])):
        (why,) = explain(either.target("m", tenant=tenant).model, ["rose"], 5)[1]
        assert [part["feature"] for part in why["for"] + why["against"]] == words
    assert either.teach(Unlearning("m", ids=["1"], tenant="bob")).unknown_ids == ["1"]
    with pytest.raises(Conflict, match="this tenant holds no such"):
        either.teach(Unlearning("m", ["apple"], ["fruit"], tenant="bob"))
    either.teach(Unlearning("m", ["pear"], ["fruit"], tenant="bob"))
    assert tenants.page(either.registry, "m", 10)["tenants"] == [{"tenant": "ann", "examples": 1}]
    with pytest.raises(Invalid, match="leave out"):
        either.target("m", version, "ann")


def test_a_tenant_corrects_lists_and_labels_its_own_examples(service):
    teach(service, *[("orange juice", "fruit")] * 20, ("red paint", "colour"))
    assert teach(service, ("orange", "colour"), correct=True, tenant="ann").predictions == ["colour"]
    assert service.target("m", tenant="ann").model.score(["orange"]).predictions() == ["colour"]
    assert service.target("m", tenant="bob").model.score(["orange"]).predictions() == ["fruit"]
    waiting = service.teach(Unlabelled("m", ["green paint"], tenant="ann")).ids
    assert (
        listed(service, order="unsure")["total"],
        listed(service, order="unsure", tenant="ann")["total"],
    ) == (0, 1)
    service.teach(Relabelling("m", labels=["colour"], ids=waiting, tenant="ann"))
    totals = [listed(service, tenant=tenant)["total"] for tenant in (None, "ann", "bob")]
    assert (totals, listed(service, words="green", tenant="ann")["total"]) == ([21, 2, 0], 1)
    assert listed(service, order="suspect", tenant="ann")["examples"][0]["input"] == "orange"
    assert [e["input"] for e in service.similar("m", ["paint"], 5, "ann")["similar"][0]] == ["green paint"]


def test_tenants_outlast_rollbacks_renames_rebuilds_and_backups(service, open_service, store, tmp_path):
    teach(service, APPLE, CAR)
    service.versions.freeze("m")
    teach(service, ("ripe pear", "fruit"), tenant="ann")
    service.versions.activate("m", 1)
    service.models.change_class("m", "fruit", "food")
    rebuild(service, {"vectorizer": {"ngram_range": [1, 2]}})
    backups.back_up(store, tmp_path / "backup")
    backups.restore(tmp_path / "backup", str(tmp_path / "restored"))
    expected = Model(service.target("m").model.spec)
    expected.learn(["apple", "car", "ripe pear"], ["food", "vehicle", "food"])
    for worker in (service, open_service(str(tmp_path / "restored"))):
        scores = worker.target("m", tenant="ann").model.score(["ripe pear car"])
        assert (scores.info.classes, scores.probabilities()) == answers(expected, ["ripe pear car"])


def test_other_features_are_refused_while_a_tenants_inputs_are_not_kept(forgetful, tmp_path):
    teach(forgetful, PEAR, tenant="ann")
    with pytest.raises(Conflict, match="not kept"):
        train(forgetful, tmp_path, APPLE, CAR, recipe=Recipe("multinomial", {"name": "standard"}))
    train(forgetful, tmp_path, APPLE, CAR)
    assert same(forgetful, "ann", APPLE, CAR, PEAR)


def test_erasing_a_tenant_or_its_ids_leaves_no_trace(either, open_service, store, request):
    other = open_service()
    teach(either, (*APPLE, "1"), (*CAR, "2"))
    teach(either, ("quokka", "plant", "1"), (*PEAR, "2"), tenant="ann")
    teach(either, ("zyzzyva", "plant"), tenant="bob@example.org")
    assert same(other, "bob@example.org", APPLE, CAR, ("zyzzyva", "plant"))
    assert either.erase("m", ["1"], tenant="ann")["erased"] == 1
    assert tenants.erase(either.registry, "m", "bob@example.org")["remaining"] == []
    remains = stored_bytes(store, request)
    assert [word for word in (b"quokka", b"zyzzyva", b"bob@") if word in remains] == []
    assert teach(either, (*ROSE, "1"), tenant="ann").erased_ids == ["1"]
    assert same(other, "ann", APPLE, CAR, PEAR)
    assert same(other, "bob@example.org", APPLE, CAR)
    with pytest.raises(NotFound):
        tenants.erase(either.registry, "m", "bob@example.org")


def test_the_policy_reaches_tenants(service, open_service, store, request):
    teach(service, APPLE, CAR)
    teach(service, ("Pear, SAID Somebody", "fruit"), ROSE, tenant="ann", times=[int(time.time()), 1000])
    service.models.set_policy("m", {"forget_after_days": 30})
    service.models.set_policy("m", {"forget_after_days": None, "keep_examples": False})
    assert b"SAID" not in stored_bytes(store, request)
    for worker in (service, open_service()):
        assert same(worker, "ann", APPLE, CAR, ("pear said somebody", "fruit"))


def test_many_tenants_fit_a_small_memory_and_go_with_their_model(service):
    teach(service, APPLE, CAR)
    service.registry.memory.budget = service.registry.memory.used + 200_000
    futures = [service.queues.submit(Lesson("m", ["rose"], ["plant"], tenant=f"u{n:03}")) for n in range(120)]
    assert [future.result().learned for future in futures] == [1] * 120
    assert len(service.registry.memory.recent(1000)) < 60
    assert same(service, "u000", APPLE, CAR, ROSE)
    first = tenants.page(service.registry, "m", 100)
    assert (
        first["total"],
        tenants.page(service.registry, "m", 100, first["next"])["tenants"][0]["tenant"],
    ) == (120, "u100")
    service.models.delete("m")
    with service.store.read() as tx:
        assert {table for table in schema.TABLES if tx.one(f"SELECT 1 FROM {table}")} <= {"heads", "totals"}
    service.models.create("m", SPEC)
    assert service.target("m", tenant="u000").model.counts.labels == []


def test_a_tenant_renames_and_drops_its_own_classes(service):
    teach(service, APPLE, CAR)
    teach(service, ROSE, ("junk", "junk"), tenant="ann")
    service.models.change_class("m", "plant", "flower", "ann")
    service.models.change_class("m", "junk", None, "ann")
    assert same(service, "ann", APPLE, CAR, ("rose", "flower"))
    assert service.describe("m", "ann")["own"]["classes"] == ["flower"]
    assert held(service) == fresh(APPLE, CAR)


def test_a_rollback_that_undoes_a_merge_undoes_it_for_the_tenants(either, open_service):
    teach(either, (*APPLE, "1"), (*CAR, "2"), (*ROSE, "3"))
    teach(either, ("tulip", "plant"), PEAR, tenant="ann")
    version = either.versions.freeze("m").version
    either.models.change_class("m", "plant", "fruit")
    assert same(either, "ann", APPLE, CAR, ("rose", "fruit"), ("tulip", "fruit"), PEAR)
    either.versions.activate("m", version)
    for worker in (either, open_service()):
        assert same(worker, "ann", APPLE, CAR, ROSE, ("tulip", "plant"), PEAR)


@pytest.mark.parametrize(
    ("own", "shared"),
    [(({"size": "large"}, "a"), ({"size": 3.5}, "a")), (({"kind": "x"}, "a"), ({"kind": "y"}, 1))],
    ids=["column types", "label types"],
)
def test_a_shared_lesson_of_another_type_never_locks_a_tenant_out(open_service, own, shared):
    workers = [open_service(), open_service()]
    workers[0].models.create("m", resolve("table"))
    teach(workers[0], (*own, "1"), tenant="ann")
    teach(workers[0], shared)
    first, second = (w.target("m", tenant="ann").model.score([shared[0]]).predictions() for w in workers)
    assert first == second == [shared[1]]
    assert teach(workers[1], shared, tenant="ann").learned == 1
    assert workers[1].erase("m", ["1"], tenant="ann")["erased"] == 1


def test_a_replica_follows_a_tenants_lesson_without_reading_its_examples(service, open_service, monkeypatch):
    other = open_service()
    teach(service, APPLE, CAR)
    teach(service, *[ROSE] * 50, tenant="ann")
    before = other.target("m", tenant="ann").model
    teach(service, PEAR, tenant="ann")
    monkeypatch.delattr(Ledger, "at")
    assert same(other, "ann", APPLE, CAR, *[ROSE] * 50, PEAR)
    assert other.target("m", tenant="ann").model is before


def test_a_damaged_tenant_does_not_stop_forgetting_for_the_others(service, open_service):
    teach(service, APPLE, CAR)
    for tenant in ("ann", "bob", "cat"):
        teach(service, ROSE, tenant=tenant, times=[1000])
    with service.store.write() as tx:
        tx.run("UPDATE journal SET change = ? WHERE model = ?", b"damaged", heads.name_of("m", "bob"))
    other = open_service()
    other.models.set_policy("m", {"forget_after_days": 30})
    assert same(other, "ann", APPLE, CAR)
    assert same(other, "cat", APPLE, CAR)


def test_a_tenant_reads_a_column_that_its_parent_has_just_gained(open_service):
    service = open_service()
    service.models.create("m", resolve("table", "categorical"))
    teach(service, ({"shop": "x"}, "a"), ({"shop": "x"}, "a"), ({"shop": "x"}, "b"), tenant="ann")
    tenant = service.target("m", tenant="ann").model
    teach(service, *[({"town": "north"}, "a"), ({"town": "south"}, "b")] * 5)
    assert tenant.score([{"town": "south"}]).predictions() == ["b"]
