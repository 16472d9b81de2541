"""Rebuilding from kept examples, and retraining without losing a lesson, on both stores."""

from contextlib import contextmanager
from dataclasses import replace

import pytest

from bayeskeep.errors import Conflict, Invalid
from bayeskeep.service.lessons.requests import Relabelling
from bayeskeep.service.versions import rebuilding
from bayeskeep.service.versions.evaluating import candidate
from bayeskeep.spec import resolve
from bayeskeep.training.recipe import Recipe
from tests.core.cases import counts_of
from tests.service.helpers import forget, fresh, held, listed, rebuild, teach, train

APPLE, CAR, PEAR, BUS = ("apple", "fruit"), ("car", "vehicle"), ("pear", "fruit"), ("bus", "vehicle")


def rows(service):
    with service.store.read() as tx:
        return tx.one("SELECT count(*) FROM examples")[0]


def id_of(service, text):
    return listed(service, words=text)["examples"][0]["id"]


def rebuild_while(service, action, changes=None):
    """Something happens after the rebuild has counted its examples, and before it goes live."""

    @contextmanager
    def meter(stage, size):
        if stage == "correcting":
            action()
        yield None

    def work(service, job):
        return rebuilding.rebuild(service, replace(job, meter=meter), "m", changes or {})

    return service.jobs.run("m", "rebuild", work)


def test_lessons_sent_during_a_rebuild_are_all_there_once(service, open_service):
    other = open_service()
    teach(service, (*APPLE, "1"), (*CAR, "2"), ("bus", "fruit", "3"))

    def meanwhile():
        teach(other, PEAR)
        forget(other, "1")
        other.teach(Relabelling("m", labels=["vehicle"], ids=["3"]))

    result = rebuild_while(service, meanwhile, {"settings": {"alpha": 0.5}})
    assert (result["examples"], result["lessons_set_aside"]) == (3, 0)
    assert held(service) == held(other) == fresh(CAR, BUS, PEAR)
    assert service.describe("m")["settings"]["alpha"] == 0.5
    assert service.versions.describe("m", result["version"])["report"]["examples"] == 3


def test_a_rebuilt_version_is_evaluated_as_it_would_go_live_and_can_go_live_without_the_lessons(service):
    teach(service, APPLE, CAR)
    version = rebuild(service, {}, activate=False)["version"]
    teach(service, PEAR)
    service.models.change_class("m", "vehicle", "thing")
    expected = fresh(APPLE, ("car", "thing"), PEAR)
    assert counts_of(candidate(service, "m", version).model) == expected
    assert held(service, version) == fresh(APPLE, CAR)
    service.versions.activate("m", version)
    assert held(service) == expected
    service.versions.activate("m", version, keep_lessons=False)
    assert held(service) == fresh(APPLE, CAR)


def test_a_rebuild_tunes_only_what_was_never_named_and_ends_the_warning(open_service):
    service = open_service()
    named = {"settings": {"alpha": 0.2}}
    service.models.create("m", resolve("text", vectorizer="standard/1", settings={"alpha": 0.2}), named=named)
    teach(service, *[(f"word{n % 17} kind{n % 3} item{n}", f"c{n % 3}") for n in range(210)])
    assert service.describe("m")["outgrown"]
    assert rebuild(service, {})["expected_accuracy"] > 0.9
    after = service.describe("m")
    assert (after["outgrown"], after["tuned_on"], after["settings"]["alpha"]) == (False, 210, 0.2)
    assert after["vectorizer"]["name"] == "standard/2"


def test_a_rebuild_works_out_the_amounts_of_corrections_again(service):
    ids = teach(service, *[("orange juice", "fruit")] * 20, ("red paint", "colour")).ids
    assert teach(service, ("orange", "colour", "fix"), correct=True).amounts[0] > 2
    forget(service, *ids[1:20])
    rebuild(service, {})
    assert service.examples.one("m", "fix")["amount"] <= 2
    assert service.target("m").model.score(["orange"]).predictions() == ["colour"]


def test_a_rebuild_that_cannot_be_true_is_refused(service, open_service):
    with pytest.raises(Conflict, match="no examples"):
        rebuild(service, {})
    teach(service, (*APPLE, "1"))
    teach(service, CAR)
    with pytest.raises(Invalid, match="cannot read text"):
        rebuild(service, {"kind": "gaussian"})
    with pytest.raises(Conflict, match="erased while"):
        rebuild_while(service, lambda: open_service().erase("m", ["1"]))
    assert (service.describe("m")["versions"], held(service)) == ([], fresh(CAR))


def test_retraining_shares_the_rows_that_a_file_had_before(service, tmp_path):
    train(service, tmp_path, APPLE, APPLE, CAR)
    car = id_of(service, "car")
    train(service, tmp_path, APPLE, APPLE, APPLE, ("car", "thing"), PEAR)
    assert (rows(service), id_of(service, "car")) == (5, car)
    assert held(service) == fresh(APPLE, APPLE, APPLE, ("car", "thing"), PEAR)
    train(service, tmp_path, PEAR, BUS, force=True)
    for version in (1, 2):
        service.versions.delete("m", version)
    assert rows(service) == 2


def test_a_new_file_keeps_the_lessons_in_place_of_its_own_rows(service, tmp_path):
    file = [APPLE, ("car", "fruit"), ("bus", "fruit"), ("junk", "vehicle")]
    train(service, tmp_path, *file)
    service.teach(Relabelling("m", labels=["vehicle"], ids=[id_of(service, "car")]))
    forget(service, id_of(service, "junk"))
    teach(service, PEAR, ("van", "vehicle"))
    result = train(service, tmp_path, *file, ("van", "fruit"))
    assert (result["lessons_kept"], result["lessons_set_aside"]) == (3, 0)
    assert held(service) == fresh(APPLE, CAR, ("bus", "fruit"), PEAR, ("van", "vehicle"))


def test_a_version_that_waits_takes_the_lessons_when_it_goes_live(service, tmp_path):
    teach(service, PEAR)
    version = train(service, tmp_path, APPLE, CAR, activate=False)["version"]
    teach(service, (*BUS, "1"))
    assert counts_of(candidate(service, "m", version).model) == fresh(APPLE, CAR, PEAR, BUS)
    service.versions.activate("m", version)
    assert held(service) == fresh(APPLE, CAR, PEAR, BUS)


def test_lessons_that_were_set_aside_come_back(service, tmp_path):
    teach(service, PEAR)
    done = train(service, tmp_path, APPLE, CAR, keep_lessons=False)
    assert (done["lessons_set_aside"], held(service)) == (1, fresh(APPLE, CAR))
    teach(service, BUS)
    service.versions.activate("m", done["version"], lessons_from=done["previous_version"])
    assert held(service) == fresh(APPLE, CAR, PEAR, BUS)


def test_a_vectorizer_is_honoured_with_kept_lessons(service, tmp_path):
    teach(service, ("ripe pear", "fruit", "1"))
    train(service, tmp_path, APPLE, CAR, recipe=Recipe("multinomial", {"name": "standard"}))
    assert ("ripe pear", "fruit") in held(service)["cells"]


def test_lessons_that_are_not_kept_refuse_what_would_lose_them(forgetful, tmp_path):
    teach(forgetful, (*PEAR, "1"))
    with pytest.raises(Conflict, match="vectorizer must stay"):
        train(forgetful, tmp_path, APPLE, CAR, recipe=Recipe("multinomial", {"name": "standard"}))
    teach(forgetful, BUS)
    with pytest.raises(Conflict, match="had no ids"):
        train(forgetful, tmp_path, APPLE, CAR)
    assert (forgetful.describe("m")["versions"], rows(forgetful)) == ([], 1)


def test_a_class_that_is_lost_or_alone_is_named(service, tmp_path):
    with pytest.raises(Invalid, match="every example has the label 'fruit'"):
        train(service, tmp_path, APPLE, PEAR, recipe=Recipe())
    result = train(service, tmp_path, APPLE, CAR, ("rose", "plant"), recipe=Recipe(test_size=1, seed=0))
    assert any("was held out" in warning for warning in result["warnings"])
