"""An erasure's answer is true, on both stores."""

from contextlib import closing

import psycopg
import pytest

from bayeskeep.errors import Conflict
from bayeskeep.service.lessons.requests import Unlabelled
from bayeskeep.store import schema
from bayeskeep.store.receipts import IdempotencyKey
from tests.servers import wait_until
from tests.service.helpers import (
    export,
    fit,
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
    teach(either, (*APPLE, "keep"), ("zyzzyva first", "fruit", "person"))
    either.versions.freeze("m")
    teach(either, ("zyzzyva quokka", "vehicle", "person"), (*CAR, "other"))
    if store.startswith("postgresql"):
        with psycopg.connect(store, autocommit=True) as connection:
            connection.execute("ANALYZE")
    assert b"zyzzyva" in stored_bytes(store, request)
    answer = either.erase("m", ["person", "nobody"])
    assert (answer["erased"], answer["unknown_ids"], answer["versions_holding"]) == (1, ["nobody"], [1])
    assert answer["remaining"] == []
    assert b"quokka" not in stored_bytes(store, request)
    with pytest.raises(Conflict, match="erased"):
        either.versions.activate("m", 1)
    assert teach(either, (*SECRET, "person"), idempotency=IdempotencyKey.of("k", b"")).erased_ids == [
        "person"
    ]
    assert teach(either, (*SECRET, "person"), idempotency=IdempotencyKey.of("k", b"")).erased_ids == [
        "person"
    ]
    assert either.erase("m", ["person"], delete_versions=True)["versions_deleted"] == [1]
    remains = stored_bytes(store, request)
    assert b"zyzzyva" not in remains
    assert b'"person"' not in remains
    assert held(either) == fresh(APPLE, CAR)


def test_erasing_one_of_our_ids_reaches_every_version_and_bars_the_text_from_files(
    service, store, request, tmp_path
):
    train(service, tmp_path, APPLE, CAR, SECRET)
    train(service, tmp_path, SECRET, APPLE, CAR)
    rebuild(service, {})
    waiting = service.teach(Unlabelled("m", ["quokka"])).ids
    id = listed(service, words="zyzzyva")["examples"][0]["id"]
    answer = service.erase("m", [id, *waiting], delete_versions=True)
    assert (answer["erased"], answer["versions_deleted"]) == (2, [1, 2, 3])
    train(service, tmp_path, SECRET, APPLE, CAR, ("quokka", "animal"))
    assert held(service) == fresh(APPLE, CAR)
    remains = stored_bytes(store, request)
    assert b"zyzzyva" not in remains
    assert b"quokka" not in remains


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
    wait_until(lambda: not service.live("m").head.unscrubbed, 30)
    assert b"quokka" not in stored_bytes(store, request)


def test_a_models_own_export_keeps_its_examples_when_it_comes_back(either):
    teach(either, (*APPLE, "1"), (*SECRET, "person"))
    upload(either, export(either))
    answer = either.erase("m", ["person"], delete_versions=True)
    assert (answer["erased"], answer["remaining"], held(either)) == (1, [], fresh(APPLE))


def test_what_a_foreign_model_file_may_hold_is_not_called_erased(service):
    teach(service, (*SECRET, "person"))
    upload(service, fit(SECRET, APPLE))
    answer = service.erase("m", ["person"])
    assert (answer["erased"], answer["versions_holding"]) == (0, [1])
    assert "came from a model file" in answer["remaining"][0]
