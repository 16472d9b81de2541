"""An erasure's answer is true, on both stores."""

from contextlib import closing

import psycopg
import pytest

from bayeskeep.errors import Invalid
from bayeskeep.service.lessons.requests import Lesson, Unlabelled
from bayeskeep.spec import resolve
from bayeskeep.store import schema
from bayeskeep.store.receipts import IdempotencyKey
from tests.servers import wait_until
from tests.service.conftest import SPEC
from tests.service.helpers import (
    export,
    fit,
    forget,
    fresh,
    held,
    listed,
    rebuild,
    stored_bytes,
    teach,
    train,
    upload,
)

APPLE, CAR, SECRET = ("apple", "fruit"), ("car", "vehicle"), ("zyzzyva", "fruit")


def test_an_erased_word_is_gone_from_the_stores_bytes_for_good(either, store, request):
    teach(either, (*APPLE, "keep"), ("zyzzyva first" + " and so on" * 500, "fruit", "person"))
    either.versions.freeze("m")
    teach(either, ("zyzzyva quokka", "vehicle", "person"), (*CAR, "other"))
    if store.startswith("postgresql"):
        with psycopg.connect(store, autocommit=True) as connection:
            connection.execute("ANALYZE")
    assert b"zyzzyva" in stored_bytes(store, request)
    answer = either.erase("m", ["person", "nobody"])
    assert (answer["erased"], answer["unknown_ids"], answer["versions_changed"]) == (1, ["nobody"], [1])
    assert (answer["remaining"], answer["versions_holding"]) == ([], [])
    for _ in range(2):
        again = teach(either, (*SECRET, "person"), idempotency=IdempotencyKey.of("k", b""))
        assert again.erased_ids == ["person"]
    remains = stored_bytes(store, request)
    assert [word for word in (b"zyzzyva", b"quokka", b'"person"') if word in remains] == []
    assert held(either) == fresh(APPLE, CAR)
    either.versions.activate("m", 1)
    assert held(either) == fresh(APPLE)


def test_erasing_one_of_our_ids_reaches_every_version_and_bars_the_text_from_files(
    service, store, request, tmp_path
):
    train(service, tmp_path, APPLE, CAR, SECRET)
    train(service, tmp_path, SECRET, APPLE, CAR)
    rebuild(service, {})
    waiting = service.teach(Unlabelled("m", ["quokka"])).ids
    id = listed(service, words="zyzzyva")["examples"][0]["id"]
    answer = service.erase("m", [id, *waiting])
    assert (answer["erased"], answer["versions_changed"]) == (2, [1, 2, 3])
    assert [held(service, version) for version in (1, 2, 3)] == [fresh(APPLE, CAR)] * 3
    train(service, tmp_path, SECRET, APPLE, CAR, ("quokka", "animal"))
    assert held(service) == fresh(APPLE, CAR)
    remains = stored_bytes(store, request)
    assert b"zyzzyva" not in remains
    assert b"quokka" not in remains


def test_an_erased_row_stays_out_of_a_file_that_has_no_ids(either, tmp_path):
    train(either, tmp_path, (*APPLE, "1"), (*CAR, "2"), (*SECRET, "3"))
    either.erase("m", ["3"])
    train(either, tmp_path, APPLE, CAR, SECRET)
    assert held(either) == fresh(APPLE, CAR)


def test_a_person_is_found_in_every_state_and_erased(service, store, request):
    teach(service, (*APPLE, "0"), ("zyzzyva learned", "fruit", "1"), ("zyzzyva unlearned", "rare", "2"))
    service.versions.freeze("m")
    forget(service, "2")
    service.teach(Unlabelled("m", ["zyzzyva waits"], ids=["3"]))
    found = {
        state: sorted(each["id"] for each in listed(service, words="zyzz", state=state)["examples"])
        for state in ("learned", "unlearned", "waiting", "all")
    }
    assert found == {"learned": ["1"], "unlearned": ["2"], "waiting": ["3"], "all": ["1", "2", "3"]}
    assert service.erase("m", found["all"])["erased"] == 3
    assert listed(service, words="zyzz", state="all")["examples"] == []
    assert [word for word in (b"zyzzyva", b'"rare"') if word in stored_bytes(store, request)] == []


def test_a_failed_jobs_record_does_not_outlive_the_example_that_it_quotes(service, store, request):
    service.models.create("t", resolve("table"))
    rows = [{"size": -7654321}, {"size": 3}]
    service.teach(Lesson("t", rows, ["a", "b"], ids=["person", "other"]))
    with pytest.raises(Invalid, match="65432"):
        rebuild(service, {"kind": "multinomial"}, name="t")
    service.erase("t", ["person"])
    assert service.jobs.listed("t", 10) == []
    assert b"65432" not in stored_bytes(store, request)


def test_deleting_a_model_scrubs_it_and_its_tenants(service, store, request):
    teach(service, APPLE, SECRET)
    teach(service, ("quokka", "fruit"), tenant="ann")
    service.versions.freeze("m")
    service.models.delete("m")
    assert [word for word in (b"zyzzyva", b"quokka") if word in stored_bytes(store, request)] == []


def test_a_role_that_cannot_rewrite_the_tables_is_told_so(postgres, open_service, store):
    if not store.startswith("postgresql"):
        pytest.skip("SQLite has no roles")
    open_service().models.create("m", SPEC)
    database = store.rpartition("/")[2]
    postgres.sql(f"CREATE ROLE {database}_app LOGIN")
    postgres.sql(f"GRANT ALL ON ALL TABLES IN SCHEMA public TO {database}_app", database)
    guest = open_service(postgres.url(database, f"{database}_app"))
    teach(guest, (*SECRET, "person"))
    (why,) = guest.erase("m", ["person"])["remaining"]
    assert "own" in why
    assert "pg_dump" not in why


def test_a_long_read_delays_the_last_traces_and_nothing_else(service, store, request):
    teach(service, APPLE, (*SECRET,))
    teach(service, ("quokka", "fruit", "person"))
    with closing(schema.open_store(store)) as other, other.copying() as reading:
        for table in schema.TABLES:  # as a backup does
            reading.rows(f"SELECT * FROM {table}")
        answer = service.erase("m", ["person"])
        assert answer["erased"] == 1
        assert "Traces remain on the disk" in answer["remaining"][0]
        teach(service, CAR)
    assert held(service) == fresh(APPLE, SECRET, CAR)
    service.start()
    wait_until(lambda: not service.live("m").head.maintenance.unscrubbed, 30)
    assert b"quokka" not in stored_bytes(store, request)


def test_a_models_own_export_keeps_its_examples_when_it_comes_back(either):
    teach(either, (*APPLE, "1"), (*SECRET, "person"))
    upload(either, export(either))
    answer = either.erase("m", ["person"], delete_versions=True)
    assert (answer["erased"], answer["remaining"], held(either)) == (1, [], fresh(APPLE))


def test_what_a_foreign_model_file_may_hold_is_not_called_erased(service):
    upload(service, fit(SECRET, APPLE))
    answer = service.erase("m", ["person"])
    assert (answer["erased"], answer["unknown_ids"]) == (0, ["person"])
    assert "came from a model file" in answer["remaining"][0]
