"""Versions, erasing, checkpoints, imports and backups, on both stores."""

import threading

import pytest

from bayeskeep import limits
from bayeskeep.errors import Conflict, Invalid, NotFound, TooLarge
from bayeskeep.model import file
from bayeskeep.model.model import Model
from bayeskeep.service.lessons.requests import Unlabelled
from bayeskeep.service.maintenance import backups, chores
from bayeskeep.service.versions.activation import NewVersion
from bayeskeep.spec import resolve
from bayeskeep.store import schema
from tests.servers import wait_until
from tests.service.conftest import SPEC, service_on
from tests.service.helpers import export, fit, forget, fresh, held, names, teach, upload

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


def test_lessons_that_are_not_kept_go_only_to_the_same_features(forgetful):
    service = forgetful
    teach(service, (*CAR, "1"))
    other = Model(resolve("text", "multinomial", "standard"))
    with pytest.raises(Conflict, match="other features"):
        service.versions.publish("m", NewVersion(other))
    assert service.describe("m")["versions"] == []
    done = service.versions.publish("m", NewVersion(fit(APPLE)))
    assert (done.lessons_kept, done.lessons_set_aside) == (1, 0)
    assert held(service) == held(service, done.version) == fresh(APPLE, CAR)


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
    revision = teach(service, APPLE).revision
    service.versions.freeze("m")
    assert held(other, 1) == fresh(APPLE)
    service.models.delete("m")
    service.models.create("m", SPEC)
    assert service.versions.freeze("m").version == 2
    assert other.describe("m")["revision"] > revision
    assert held(other) == fresh()


def test_checkpoints_keep_the_journal_short_and_a_late_worker_catches_up(service, open_service, monkeypatch):
    monkeypatch.setattr(chores, "BUSY_BACKLOG", 5000)
    monkeypatch.setattr(chores, "SHORT_BACKLOG", 5000)
    late = open_service()
    assert held(late) == fresh()
    for _ in range(60):
        teach(service, APPLE)

    def is_short():
        service.maintenance.after_change("m")
        with service.store.read() as tx:
            return tx.one("SELECT count(*) FROM journal")[0] <= 30

    wait_until(is_short, 10)
    assert held(late) == fresh(*[APPLE] * 60)


def test_the_ledger_keeps_only_what_something_holds(service):
    for n in range(20):
        teach(service, (f"draft{n}", "a", "same"))
    with service.store.read() as tx:
        assert tx.one("SELECT count(*) FROM examples") == (1 + limits.UNDOABLE,)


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
    assert [(model["name"], model["versions"]) for model in service.catalog()["models"]] == [("m", [1, 2, 3])]
    assert (held(service), held(service, 3)) == (fresh(CAR, PEAR), fresh(PEAR))


def test_a_stores_own_export_does_not_roll_it_back(service, open_service, tmp_path):
    teach(service, APPLE)
    (tmp_path / "m.v1.safetensors").write_bytes(export(service))
    upload(service, fit(CAR), keep_lessons=False)
    restarted = open_service(import_dir=tmp_path)
    restarted.start()
    assert held(restarted) == fresh(CAR)


def test_starters_come_once_and_leave_an_existing_model_alone(open_service):
    service = open_service(starters=True)
    service.models.create("spam", SPEC)
    service.import_files()
    assert (service.describe("spam")["examples"], service.describe("iris")["examples"]) == (0, 150)
    service.models.delete("iris")
    service.import_files()
    assert names(service) == ["spam"]


@pytest.mark.parametrize("into", ["sqlite", "postgres"])
def test_a_backup_restores_into_either_store(service, store, into, tmp_path, request):
    teach(service, (*APPLE, "1"))
    service.versions.freeze("m")
    service.versions.alias("m", "stable", 1)
    teach(service, (*CAR, "2"))
    assert backups.back_up(store, tmp_path / "backup")[0] == 1
    target = str(tmp_path / "new") if into == "sqlite" else request.getfixturevalue("postgres").new_database()
    with service_on(target) as restored:
        backups.restore(tmp_path / "backup", target)
        assert restored.describe("m") == service.describe("m")
        forget(restored, "1")
        assert (held(restored), held(restored, "stable")) == (fresh(CAR), fresh(APPLE))
        with pytest.raises(Conflict, match="in use"):
            backups.restore(tmp_path / "backup", target)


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
        tx.run("INSERT INTO migrations VALUES (?)", schema.SCHEMA + 1)
    with pytest.raises(Invalid, match="upgrade"):
        schema.open_store(store)


def test_a_model_that_was_exported_and_deleted_stays_deleted(service, open_service, tmp_path):
    teach(service, APPLE)
    (tmp_path / "m.safetensors").write_bytes(export(service))
    service.models.delete("m")
    restarted = open_service(import_dir=tmp_path)
    restarted.start()
    assert restarted.catalog()["models"] == []


def test_a_rollback_works_at_the_limit_of_versions(service, monkeypatch):
    monkeypatch.setattr(limits, "VERSIONS", 3)
    teach(service, APPLE)
    for _ in range(3):
        service.versions.freeze("m")
    teach(service, CAR)
    with pytest.raises(TooLarge, match="delete old ones"):
        service.versions.freeze("m")
    assert service.versions.activate("m", 1).previous_version == 4
    assert (held(service), held(service, 4)) == (fresh(APPLE), fresh(APPLE, CAR))


def test_deleting_a_model_leaves_only_its_head(service):
    teach(service, APPLE, CAR)
    service.versions.freeze("m")
    service.teach(Unlabelled("m", ["plum"]))
    service.models.delete("m")
    with service.store.read() as tx:
        sizes = {table: tx.one(f"SELECT count(*) FROM {table}")[0] for table in schema.TABLES}
    assert {table: size for table, size in sizes.items() if size} == {"heads": 1}
