"""Ids, retries and corrections, on both stores."""

import time
from concurrent.futures import wait

import pytest

from bayeskeep.errors import Conflict, Invalid, NotFound, TooLarge
from bayeskeep.service.lessons import teaching
from bayeskeep.service.lessons.requests import Lesson, Relabelling, Undoing, Unlearning
from bayeskeep.service.registry.transaction import changing
from bayeskeep.spec import resolve
from bayeskeep.store import heads, receipts
from bayeskeep.store.receipts import IdempotencyKey
from tests.service.conftest import SPEC
from tests.service.helpers import forget, fresh, held, teach, unlearn


def test_an_id_counts_once_and_other_content_replaces_it(either):
    first = teach(either, ("red apple", "fruit", "1"))
    again = teach(either, ("red apple", "fruit", "1"))
    assert (again.learned, again.unchanged, again.revision) == (0, 1, first.revision)
    replaced = teach(either, ("red car", "vehicle", "1"))
    assert (replaced.replaced, replaced.revision) == (1, first.revision + 1)
    assert held(either) == fresh(("red car", "vehicle"))
    assert either.examples.one("m", "1")["features"] == {"red": 1, "car": 1}
    assert forget(either, "1", "2").unknown_ids == ["2"]
    assert either.describe("m")["classes"] == []
    with pytest.raises(NotFound):
        either.examples.one("m", "1")


@pytest.mark.parametrize("example", [("red pear", "fruit"), ("red", "other"), ("red red red", "fruit")])
def test_unlearning_what_was_never_taught_changes_nothing(either, example):
    teach(either, ("red apple", "fruit"), ("red plum", "fruit"))
    with pytest.raises(Conflict, match="nothing was unlearned"):
        unlearn(either, *example)
    assert held(either) == fresh(("red apple", "fruit"), ("red plum", "fruit"))


def test_an_id_goes_with_its_example(either):
    teach(either, ("red apple", "fruit", "1"), ("red plum", "fruit", "2"), ("red apple", "fruit", "3"))
    unlearn(either, "red apple", "fruit")
    assert forget(either, "1", "3").unknown_ids == ["3"]
    assert held(either) == fresh(("red plum", "fruit"))


def test_a_closed_class_outlasts_its_last_example(either):
    teach(either, ("apple", "fruit", "1"), ("car", "vehicle", "2"))
    either.models.set_policy("m", {"closed_classes": True})
    teach(either, ("apple", "vehicle", "1"))
    assert teach(either, ("apple", "fruit", "1")).replaced == 1


def test_a_key_does_not_outlive_its_model(either):
    teach(either, ("apple", "fruit"), idempotency=IdempotencyKey.of("key", b"body"))
    spec = either.target("m").model.spec
    either.models.delete("m")
    either.models.create("m", spec)
    teach(either, ("apple", "fruit"), idempotency=IdempotencyKey.of("key", b"body"))
    assert held(either) == fresh(("apple", "fruit"))


def test_unlearning_by_id_works_after_its_counts_went_by_example(forgetful):
    teach(forgetful, ("red apple", "fruit", "1"), ("plum", "fruit", "2"), ("car", "vehicle", "3"))
    unlearn(forgetful, "apple", "fruit")
    assert forget(forgetful, "1", "2").unlearned == 2
    assert held(forgetful) == fresh(("car", "vehicle"))


def test_a_key_makes_a_retry_harmless_on_any_worker_for_a_day(either, open_service, monkeypatch):
    retry = IdempotencyKey.of("key", b"body")
    first = teach(either, ("apple", "fruit"), idempotency=retry)
    assert teach(open_service(), ("apple", "fruit"), idempotency=retry) == first
    with pytest.raises(Conflict, match="different request"):
        teach(either, ("pear", "fruit"), idempotency=IdempotencyKey.of("key", b"other"))
    assert held(either) == fresh(("apple", "fruit"))
    tomorrow = time.time() + receipts.LIFETIME + 2
    monkeypatch.setattr(receipts.time, "time", lambda: tomorrow)
    assert teach(either, ("apple", "fruit"), idempotency=retry).revision == first.revision + 1


def test_lessons_that_share_a_commit_are_each_judged_after_those_before(either):
    teach(either, ("seed", "a"))
    lessons = [
        Lesson("m", ["one"], ["a"], ids=["x"]),
        Lesson("m", ["one"], ["a"], ids=["x"]),
        Lesson("m", ["two"], [7]),
        Lesson("m", ["two"], ["a"], ids=["x"]),
        Lesson("m", ["three"], ["a"]),
        Unlearning("m", ["three"], ["a"]),
        Unlearning("m", ["three"], ["a"]),
        Lesson("m", ["big"], ["a"], weights=[9e8]),
        Lesson("m", ["big"], ["a"], weights=[9e8]),
        Lesson("m", ["big"], ["a"], weights=[9e8]),
    ]
    with either.registry.lock("m"):  # so that they queue up
        futures = [either.queues.submit(lesson) for lesson in lessons]
    wait(futures)
    faults = {place: type(future.exception()) for place, future in enumerate(futures) if future.exception()}
    assert faults == {2: Invalid, 6: Conflict, 9: TooLarge}
    assert held(either)["cells"] == {
        ("seed", "a"): 1 << 32,
        ("two", "a"): 1 << 32,
        ("big", "a"): 1_800_000_000 << 32,
    }


def test_learning_can_be_switched_off_and_classes_closed(either):
    teach(either, ("apple", "fruit"))
    either.models.set_policy("m", {"closed_classes": True})
    with pytest.raises(Invalid, match=r"'friut' is not a class.*'fruit'"):
        teach(either, ("pear", "fruit"), ("plum", "friut"))
    either.models.set_policy("m", {"learning": False})
    with pytest.raises(Conflict, match="switched off"):
        teach(either, ("pear", "fruit"))
    assert held(either) == fresh(("apple", "fruit"))


def test_a_renamed_class_keeps_its_ids(either):
    teach(either, ("apple", "friut", "1"), ("car", "vehicle", "2"))
    either.models.change_class("m", "friut", "fruit")
    assert held(either) == fresh(("apple", "fruit"), ("car", "vehicle"))
    forget(either, "1")
    assert held(either) == fresh(("car", "vehicle"))


def test_at_the_limit_the_rarest_features_go_on_every_worker(either, open_service):
    other = open_service()
    either.models.set_policy("m", {"max_features": 100})
    for n in range(60):
        teach((either, other)[n % 2], (f"common rare{n}a rare{n}b rare{n}c", "a", str(n)))
        assert either.describe("m")["features"] <= 100
    assert either.describe("m")["evicted_features"] > 0
    assert held(either) == held(other) == held(open_service())
    assert held(either)["cells"]["common", "a"] == 60 << 32
    forget(either, *map(str, range(59)))
    assert held(other) == fresh(("common rare59a rare59b rare59c", "a"))


def test_a_mistaken_row_length_can_be_unlearned(either):
    either.models.create("rows", resolve("numbers", "gaussian"))
    either.teach(Lesson("rows", [[1, 2, 3]], ["a"], ids=["typo"]))
    either.teach(Unlearning("rows", ids=["typo"]))
    assert either.teach(Lesson("rows", [[1, 2]], ["a"])).learned == 1


def test_unlearning_an_evicted_word_leaves_the_count_that_it_got_later(either, open_service):
    either.models.set_policy("m", {"max_features": 100})
    teach(either, ("walrus seal", "a", "1"))
    teach(either, *[(" ".join(f"filler{n}" for n in range(120)) + " seal", "a", id) for id in "xy"])
    assert ("walrus", "a") not in held(either)["cells"]
    teach(either, ("walrus", "a", "2"))
    either.versions.freeze("m")
    for worker in (either, open_service()):
        forget(worker, "1")
        assert (held(worker)["cells"]["walrus", "a"], held(worker)["cells"]["seal", "a"]) == (
            1 << 32,
            2 << 32,
        )
        worker.versions.activate("m", 1)


def test_a_fault_in_planning_fails_that_lesson_alone(service, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(teaching._Planner, "_review", lambda *_: 1 / 0)
        teach(service, ("pear", "fruit"), correct=True)
    teach(service, ("apple", "fruit"))
    assert held(service) == fresh(("apple", "fruit"))


def test_a_model_that_is_being_changed_holds_up_no_other(service):
    service.models.create("other", SPEC)
    with changing(service.registry, "other"):
        waiting = service.queues.submit(Lesson("other", ["car"], ["vehicle"]))
        assert teach(service, ("apple", "fruit")).learned == 1
        assert not waiting.done()
    assert waiting.result().learned == 1


def test_plain_lessons_that_arrive_together_share_a_commit(service, monkeypatch):
    teach(service, ("seed", "a"))
    commits, save = [], heads.save
    monkeypatch.setattr(heads, "save", lambda tx, head: commits.append(save(tx, head)))
    with service.registry.lock("m"):
        futures = [service.queues.submit(Lesson("m", [f"word{n}"], ["a"])) for n in range(50)]
    assert len({future.result().ids[0] for future in futures}) == 50
    assert len(commits) <= 2
    revisions = [future.result().revision for future in futures]
    assert revisions == [*range(revisions[0], revisions[0] + 50)]
    keys = service.examples.keys_of_lesson("m", revisions[7])
    assert service.teach(Undoing("m", keys=keys)).unlearned == 1
    assert held(service) == fresh(("seed", "a"), *[(f"word{n}", "a") for n in range(50) if n != 7])


def test_a_label_that_is_taken_back_leaves_the_running_accuracy(either):
    teach(either, ("apple", "fruit"), ("car", "vehicle"))
    teach(either, ("apple pie", "fruit"))
    before = either.describe("m")["quality"]
    assert before["all_time"]["scored"] == 1
    teach(either, ("apple tart", "vehicle", "1"))
    teach(either, ("apple cake", "vehicle"))
    teach(either, ("apple jam", "vehicle", "2"))
    assert either.describe("m")["quality"]["recent"]["accuracy"] < 1
    forget(either, "1")
    unlearn(either, "apple cake", "vehicle")
    either.teach(Relabelling("m", labels=["fruit"], ids=["2"]))
    assert either.describe("m")["quality"] == before
