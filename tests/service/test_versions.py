"""Versions, erasing, checkpoints, imports and backups, on both stores."""

import threading
from contextlib import closing
from pathlib import Path

import pytest

from bayeskeep.errors import Conflict, Invalid, NotFound
from bayeskeep.model import file
from bayeskeep.model.model import Model
from bayeskeep.service.writing import upkeep
from bayeskeep.spec import resolve
from bayeskeep.store import backup, schema
from tests.service.conftest import SPEC, service_on
from tests.service.helpers import fit, forget, fresh, held, teach

APPLE, CAR, PEAR = ("apple", "fruit"), ("car", "vehicle"), ("pear", "fruit")


def test_a_rollback_can_be_undone(service):
    teach(service, APPLE)
    service.versions.freeze("m")
    teach(service, CAR)
    teach(service, PEAR)
    done = service.versions.activate("m", 1)
    assert (done.lessons_set_aside, held(service)) == (2, fresh(APPLE))
    service.versions.activate("m", done.previous_version)
    assert held(service) == fresh(APPLE, CAR, PEAR)


def test_retraining_can_keep_corrections_but_not_across_vectorizers(service):
    teach(service, (*CAR, "1"))
    teach(service, PEAR)
    other = Model(resolve("text", "multinomial", "standard"))
    with pytest.raises(Conflict, match="other features"):
        service.versions.publish("m", other, keep_after=0)
    assert service.describe("m")["versions"] == []
    done = service.versions.publish("m", fit(APPLE), keep_after=0)
    assert (done.lessons_kept, done.lessons_set_aside) == (1, 1)
    assert (held(service), held(service, done.version)) == (fresh(APPLE, CAR), fresh(APPLE))


def test_an_alias_protects_its_version(service):
    service.versions.freeze("m")
    service.versions.alias("m", "stable", 1)
    with pytest.raises(Conflict, match="stable"):
        service.versions.delete("m", 1)
    service.versions.alias("m", "stable", None)
    service.versions.delete("m", 1)
    with pytest.raises(NotFound):
        service.target("m", 1)


def test_numbers_are_not_used_again_after_deletion(service, open_service):
    other = open_service()
    revision = teach(service, APPLE)["revision"]
    service.versions.freeze("m")
    assert held(other, 1) == fresh(APPLE)
    service.models.delete("m")
    service.models.create("m", SPEC)
    assert service.versions.freeze("m").version == 2
    assert other.describe("m")["revision"] > revision
    assert held(other) == fresh()


def stored_bytes(store, request):
    if store.startswith("postgresql"):
        with closing(schema.open_store(store)) as database, database.transaction("CHECKPOINT") as tx:
            folder = request.getfixturevalue("postgres").folder / "data" / "base"
            store = folder / str(tx.one("SELECT oid FROM pg_database WHERE datname = current_database()")[0])
    return b"".join(path.read_bytes() for path in Path(store).iterdir())


def test_an_erased_word_is_gone_from_the_stores_bytes_for_good(service, store, request):
    teach(service, (*APPLE, "keep"), ("zyzzyva first", "fruit", "person"))
    service.versions.freeze("m")
    teach(service, ("zyzzyva quokka", "vehicle", "person"), (*CAR, "other"))
    assert b"zyzzyva" in stored_bytes(store, request)
    answer = service.erase("m", ["person", "nobody"])
    assert (answer["erased"], answer["unknown_ids"], answer["versions_holding"]) == (1, ["nobody"], [1])
    assert b"quokka" not in stored_bytes(store, request)
    with pytest.raises(Conflict, match="erased"):
        service.versions.activate("m", 1)
    assert teach(service, ("zyzzyva", "fruit", "person"))["erased_ids"] == ["person"]
    assert service.erase("m", ["person"], delete_versions=True)["versions_deleted"] == [1]
    assert b"zyzzyva" not in stored_bytes(store, request)
    assert held(service) == fresh(APPLE, CAR)


def test_checkpoints_keep_the_journal_short_and_a_late_worker_catches_up(service, open_service, monkeypatch):
    monkeypatch.setattr(upkeep, "SHORTEST_BACKLOG", 5000)
    late = open_service()
    assert held(late) == fresh()
    for _ in range(60):
        teach(service, APPLE)
    with service.store.read() as tx:
        assert tx.one("SELECT count(*) FROM journal")[0] <= 12
    assert held(late) == fresh(*[APPLE] * 60)


def test_the_ledger_keeps_only_what_something_holds(service):
    for n in range(20):
        teach(service, (f"draft{n}", "a", "same"))
    with service.store.read() as tx:
        assert tx.one("SELECT count(*) FROM examples") == (1,)


def test_files_are_imported_once_and_never_over_lessons(open_service, tmp_path):
    def started():
        service = open_service(import_dir=tmp_path)
        service.start()
        return service

    (tmp_path / "m.v2.safetensors").write_bytes(file.dump(fit(APPLE)))
    (tmp_path / "m.v10.safetensors").write_bytes(file.dump(fit(CAR)))
    (tmp_path / "broken.safetensors").write_bytes(b"not a model")
    assert held(started()) == fresh(CAR)
    teach(started(), PEAR)
    (tmp_path / "m.v11.safetensors").write_bytes(file.dump(fit(PEAR)))
    service = started()
    assert [(model["name"], model["versions"]) for model in service.describe_all()] == [("m", [1, 2, 3])]
    assert (held(service), held(service, 3)) == (fresh(CAR, PEAR), fresh(PEAR))


def test_a_stores_own_export_does_not_roll_it_back(service, open_service, tmp_path):
    teach(service, APPLE)
    (tmp_path / "m.v1.safetensors").write_bytes(service.versions.export("m"))
    service.versions.publish("m", fit(CAR))
    restarted = open_service(import_dir=tmp_path)
    restarted.start()
    assert held(restarted) == fresh(CAR)


def test_ids_that_a_version_holds_do_not_count_as_carried(service):
    teach(service, ("apple", "fruit", "1"))
    service.versions.freeze("m")
    teach(service, ("car", "vehicle"))
    done = service.versions.activate("m", 1, keep_after=0)
    assert (done.lessons_set_aside, done.lessons_kept) == (1, 0)


def test_starters_come_once_and_leave_an_existing_model_alone(open_service):
    service = open_service(starters=True)
    service.models.create("spam", SPEC)
    service.import_files()
    assert (service.describe("spam")["examples"], service.describe("iris")["examples"]) == (0, 150)
    service.models.delete("iris")
    service.import_files()
    assert [model["name"] for model in service.describe_all()] == ["spam"]


@pytest.mark.parametrize("into", ["sqlite", "postgres"])
def test_a_backup_restores_into_either_store(service, into, tmp_path, request):
    teach(service, (*APPLE, "1"))
    service.versions.freeze("m")
    service.versions.alias("m", "stable", 1)
    teach(service, (*CAR, "2"))
    assert backup.back_up(service.store, tmp_path / "backup") == 1
    target = str(tmp_path / "new") if into == "sqlite" else request.getfixturevalue("postgres").new_database()
    with service_on(target) as restored:
        backup.restore(tmp_path / "backup", restored.store)
        assert restored.describe("m") == service.describe("m")
        forget(restored, "1")
        assert (held(restored), held(restored, "stable")) == (fresh(CAR), fresh(APPLE))
        with pytest.raises(Conflict, match="in use"):
            backup.restore(tmp_path / "backup", restored.store)


def test_replicas_that_start_together_migrate_once(store):
    gate, opened = threading.Barrier(6), []

    def start():
        gate.wait()
        with service_on(store, starters=True) as service:
            service.import_files()
            opened.append(service.describe("iris")["versions"])

    threads = [threading.Thread(target=start) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert opened == [[1]] * 6


def test_a_newer_store_is_refused(service, store):
    with service.store.write() as tx:
        tx.run("INSERT INTO migrations VALUES (?)", len(schema.MIGRATIONS) + 1)
    with pytest.raises(Invalid, match="upgrade"):
        schema.open_store(store)
