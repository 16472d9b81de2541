"""Ids, retries and corrections, on both stores."""

import time
from concurrent.futures import wait

import pytest

from bayeskeep.errors import Conflict, Invalid, NotFound, TooLarge
from bayeskeep.service.writing.planning import Lesson
from bayeskeep.spec import resolve
from bayeskeep.store import receipts
from bayeskeep.store.receipts import IdempotencyKey
from tests.service.helpers import forget, fresh, held, teach


def test_an_id_counts_once_and_other_content_replaces_it(service):
    first = teach(service, ("red apple", "fruit", "1"))
    again = teach(service, ("red apple", "fruit", "1"))
    assert (again["learned"], again["unchanged"], again["revision"]) == (0, 1, first["revision"])
    replaced = teach(service, ("red car", "vehicle", "1"))
    assert (replaced["replaced"], replaced["revision"]) == (1, first["revision"] + 1)
    assert held(service) == fresh(("red car", "vehicle"))
    assert service.models.example("m", "1")["features"] == {"red": 1, "car": 1}
    assert forget(service, "1", "2")["unknown_ids"] == ["2"]
    assert service.describe("m")["classes"] == []
    with pytest.raises(NotFound):
        service.models.example("m", "1")


@pytest.mark.parametrize("example", [("red pear", "fruit"), ("red", "other"), ("red red red", "fruit")])
def test_unlearning_what_was_never_taught_changes_nothing(service, example):
    teach(service, ("red apple", "fruit"), ("red plum", "fruit"))
    with pytest.raises(Conflict, match="nothing was unlearned"):
        teach(service, example, unlearn=True)
    assert held(service) == fresh(("red apple", "fruit"), ("red plum", "fruit"))


def test_an_id_goes_with_its_example(service):
    teach(service, ("red apple", "fruit", "1"), ("red plum", "fruit", "2"), ("red apple", "fruit", "3"))
    teach(service, ("red apple", "fruit"), unlearn=True)
    assert forget(service, "1", "3")["unknown_ids"] == ["3"]
    assert held(service) == fresh(("red plum", "fruit"))


def test_a_closed_class_outlasts_its_last_example(service):
    teach(service, ("apple", "fruit", "1"), ("car", "vehicle", "2"))
    service.models.set_policy("m", {"closed_classes": True})
    teach(service, ("apple", "vehicle", "1"))
    assert teach(service, ("apple", "fruit", "1"))["replaced"] == 1


def test_a_key_does_not_outlive_its_model(service):
    teach(service, ("apple", "fruit"), retry=IdempotencyKey.of("key", b"body"))
    spec = service.target("m").model.spec
    service.models.delete("m")
    service.models.create("m", spec)
    teach(service, ("apple", "fruit"), retry=IdempotencyKey.of("key", b"body"))
    assert held(service) == fresh(("apple", "fruit"))


def test_unlearning_by_id_works_after_its_counts_went_by_example(service):
    teach(service, ("red apple", "fruit", "1"), ("plum", "fruit", "2"), ("car", "vehicle", "3"))
    teach(service, ("apple", "fruit"), unlearn=True)
    assert forget(service, "1", "2")["unlearned"] == 2
    assert held(service) == fresh(("car", "vehicle"))


def test_a_key_makes_a_retry_harmless_on_any_worker_for_a_day(service, open_service, monkeypatch):
    retry = IdempotencyKey.of("key", b"body")
    first = teach(service, ("apple", "fruit"), retry=retry)
    assert teach(open_service(), ("apple", "fruit"), retry=retry) == first
    with pytest.raises(Conflict, match="different request"):
        teach(service, ("pear", "fruit"), retry=IdempotencyKey.of("key", b"other"))
    assert held(service) == fresh(("apple", "fruit"))
    tomorrow = time.time() + receipts.LIFETIME + 2
    monkeypatch.setattr(receipts.time, "time", lambda: tomorrow)
    assert teach(service, ("apple", "fruit"), retry=retry)["revision"] == first["revision"] + 1


def test_lessons_that_share_a_commit_are_each_judged_after_those_before(service):
    teach(service, ("seed", "a"))
    lessons = [
        Lesson("m", ["one"], ["a"], ids=["x"]),
        Lesson("m", ["one"], ["a"], ids=["x"]),
        Lesson("m", ["two"], [7]),
        Lesson("m", ["two"], ["a"], ids=["x"]),
        Lesson("m", ["three"], ["a"]),
        Lesson("m", ["three"], ["a"], unlearn=True),
        Lesson("m", ["three"], ["a"], unlearn=True),
        Lesson("m", ["big"], ["a"], weights=[9e8]),
        Lesson("m", ["big"], ["a"], weights=[9e8]),
        Lesson("m", ["big"], ["a"], weights=[9e8]),
    ]
    with service.replica.lock("m"):  # so that they queue up
        futures = [service.teacher.submit(lesson) for lesson in lessons]
    wait(futures)
    faults = {place: type(future.exception()) for place, future in enumerate(futures) if future.exception()}
    assert faults == {2: Invalid, 6: Conflict, 9: TooLarge}
    assert held(service)["cells"] == {
        ("seed", "a"): 1 << 32,
        ("two", "a"): 1 << 32,
        ("big", "a"): 1_800_000_000 << 32,
    }


def test_learning_can_be_switched_off_and_classes_closed(service):
    teach(service, ("apple", "fruit"))
    service.models.set_policy("m", {"closed_classes": True})
    with pytest.raises(Invalid, match=r"'friut' is not a class.*'fruit'"):
        teach(service, ("pear", "fruit"), ("plum", "friut"))
    service.models.set_policy("m", {"learning": False})
    with pytest.raises(Conflict, match="switched off"):
        teach(service, ("pear", "fruit"))
    assert held(service) == fresh(("apple", "fruit"))


def test_a_renamed_class_keeps_its_ids(service):
    teach(service, ("apple", "friut", "1"), ("car", "vehicle", "2"))
    service.models.rename_class("m", "friut", "fruit")
    assert held(service) == fresh(("apple", "fruit"), ("car", "vehicle"))
    forget(service, "1")
    assert held(service) == fresh(("car", "vehicle"))


def test_at_the_limit_the_rarest_features_go_on_every_worker(service, open_service):
    other = open_service()
    service.models.set_policy("m", {"max_features": 100})
    for n in range(60):
        teach((service, other)[n % 2], (f"common rare{n}a rare{n}b rare{n}c", "a", str(n)))
        assert service.describe("m")["features"] <= 100
    assert service.describe("m")["evicted_features"] > 0
    assert held(service) == held(other) == held(open_service())
    assert held(service)["cells"]["common", "a"] == 60 << 32
    forget(service, *map(str, range(59)))
    assert held(other) == fresh(("common rare59a rare59b rare59c", "a"))


def test_a_mistaken_row_length_can_be_unlearned(service):
    service.models.create("rows", resolve("numbers", "gaussian"))
    service.teach(Lesson("rows", [[1, 2, 3]], ["a"], ids=["typo"]))
    service.teach(Lesson("rows", ids=["typo"], unlearn=True))
    assert service.teach(Lesson("rows", [[1, 2]], ["a"]))["learned"] == 1
