"""Damage is found, named and contained, on both stores."""

from contextlib import closing, suppress
from functools import partial

import pytest

from bayeskeep.errors import Damaged, Invalid
from bayeskeep.model import formats
from bayeskeep.service.lessons.requests import Lesson
from bayeskeep.service.maintenance import backups, checking
from bayeskeep.service.versions import exchange
from bayeskeep.store import claims, heads, imports, schema
from bayeskeep.store.receipts import IdempotencyKey
from tests.release.stores import sqlite_copy
from tests.servers import run
from tests.service.conftest import SPEC
from tests.service.helpers import forget, fresh, held, listed, names, rebuild, teach, train

APPLE, CAR, PEAR, BUS = ("apple", "fruit"), ("car", "vehicle"), ("pear", "fruit"), ("bus", "vehicle")
KEY = IdempotencyKey.of("key", b"body")


@pytest.fixture
def used(service, tmp_path, monkeypatch):
    """A store with a row in every table: `m` has a version and two lessons on top, and `other` is sound."""
    service.erase("m", ["gone"])
    train(service, tmp_path, APPLE, CAR)
    teach(service, (*PEAR, "1"), idempotency=KEY)
    teach(service, (*BUS, "2"))
    service.models.create("other", SPEC)
    teach(service, PEAR, tenant="ann")
    with service.store.write() as tx:
        imports.note(tx, "m sha256:0")
        claims.put(tx, "m", 7, [1])
    service.keys.create("read", ["m"])
    return service


def flip(service, table, where="TRUE", *values):
    """One bit in the middle of the last column of the first such row."""
    size, definition = schema.TABLES[table]
    columns = schema.columns_of(definition)
    with service.store.write() as tx:
        row = tx.one(f"SELECT * FROM {table} WHERE {where} ORDER BY {', '.join(columns[:size])}", *values)
        data = bytearray(row[-1])
        data[len(data) // 2] ^= 4
        key = " AND ".join(f"{column} = ?" for column in columns[:size])
        tx.run(f"UPDATE {table} SET {columns[-1]} = ? WHERE {key}", bytes(data), *row[:size])


def damage(service, what):
    head = service.live("m").head
    if what in ("checkpoint", "holdings"):
        flip(
            service, "blobs", "file = ?", head.journal.file if what == "checkpoint" else head.journal.sidecar
        )
    else:
        flip(service, what, "name = 'm'" if what == "heads" else "model = 'm'")


@pytest.mark.parametrize("table", schema.TABLES)
def test_a_flipped_bit_in_any_table_is_reported_and_other_models_go_on(
    used, open_service, store, table, tmp_path
):
    backups.back_up(store, tmp_path / "backup")
    sound = (tmp_path / "backup").read_bytes()
    flip(used, table)
    assert backups.check_store(store)
    started = open_service()
    started.start()
    assert started.teach(Lesson("other", ["word"], ["a"])).learned == 1
    with suppress(Damaged):
        assert held(started) == fresh(APPLE, CAR, PEAR, BUS)
    with pytest.raises(Damaged, match=r"backup\.damaged"):
        backups.back_up(store, tmp_path / "backup")
    assert (tmp_path / "backup").read_bytes() == sound
    with pytest.raises(Damaged, match="damage"):
        backups.restore(tmp_path / "backup.damaged", str(tmp_path / "new"))


@pytest.mark.parametrize("what", ["heads", "checkpoint", "holdings", "journal"])
@pytest.mark.parametrize("remedy", ["rebuild", "activate", "delete"])
def test_a_damaged_model_is_out_until_it_is_mended(used, open_service, store, what, remedy):
    version = used.live("m").head.versions.based_on
    damage(used, what)
    service = open_service()
    for attempt in (lambda: service.target("m"), lambda: teach(service, APPLE)):
        with pytest.raises(Damaged, match="model 'm' is damaged"):
            attempt()
    assert (names(service), [each["name"] for each in service.catalog()["damaged"]]) == (["other"], ["m"])
    (finding,) = backups.check_store(store)
    assert (finding.model, remedy in finding.actions) == ("m", True)
    if remedy == "rebuild":
        rebuild(service, {})
        assert held(service) == held(used) == fresh(APPLE, CAR, PEAR, BUS)
    elif remedy == "activate":
        service.versions.activate("m", version)
        assert held(service) == held(used) == fresh(APPLE, CAR)
    else:
        service.models.delete("m")
    assert (backups.check_store(store), service.catalog().get("damaged")) == ([], None)


def test_a_running_replica_goes_on_following_other_models(used, open_service):
    replica = open_service()
    replica.live("m")
    revision = teach(used, APPLE).revision
    flip(used, "journal", "model = 'm' AND revision = ?", revision)
    used.teach(Lesson("other", ["word"], ["a"]))
    with pytest.raises(Damaged):
        replica.live("m")
    assert [(each["name"], each["examples"]) for each in replica.catalog()["models"]] == [("other", 1)]


def test_a_model_of_a_newer_format_is_named_and_left_alone(used, open_service, monkeypatch):
    with monkeypatch.context() as patch, used.store.write() as tx:
        head = heads.read(tx, "m")
        patch.setattr(formats, "ROW", formats.ROW + 1)
        heads.save(tx, head)
    service = open_service()
    assert names(service) == ["other"]
    assert "needs a newer Bayeskeep" in service.catalog()["damaged"][0]["error"]


def test_a_damaged_example_is_never_shown_and_a_rebuild_goes_on_without_it(used):
    flip(used, "examples", "revision > 0")
    page = listed(used)
    assert ([each["input"] for each in page["examples"]], len(page["warnings"])) == (
        ["bus", "car", "apple"],
        1,
    )
    with pytest.raises(Damaged, match="an example of model"):
        forget(used, "1")
    assert "1 examples were damaged" in rebuild(used, {})["warnings"][0]
    assert held(used) == fresh(APPLE, CAR, BUS)


def test_a_damaged_version_is_refused_and_can_be_deleted(used, open_service, store):
    number = used.versions.freeze("m").version
    flip(used, "blobs", "file = ?", used.live("m").catalog.rows[number].file)
    service = open_service()
    for attempt in (service.target, service.versions.activate, partial(exchange.export, service)):
        with pytest.raises(Damaged, match=f"version {number} of model 'm'"):
            attempt("m", number)
    service.versions.delete("m", number)
    assert backups.check_store(store) == []


def test_the_command_says_how_to_mend_and_repairs_loose_rows(used, store):
    assert "No damage" in run(store, "check").stdout
    flip(used, "receipts")
    with pytest.raises(Damaged, match="do not send it again"):
        teach(used, (*PEAR, "1"), idempotency=KEY)
    done = run(store, "check", check=False)
    assert (done.returncode, "--repair" in done.stdout) == (1, True)
    assert "No damage" in run(store, "check", "--repair").stdout


def test_a_store_that_is_not_migrated_is_neither_backed_up_nor_changed(tmp_path):
    store = sqlite_copy(tmp_path / "store")
    before = (tmp_path / "store" / "bayeskeep.db").read_bytes()
    with pytest.raises(Invalid, match="older release"):
        backups.back_up(store, tmp_path / "backup")
    assert (tmp_path / "store" / "bayeskeep.db").read_bytes() == before
    with closing(schema.open_store(store)) as migrated:
        assert checking.check(migrated) == []
    backups.back_up(store, tmp_path / "backup")
    assert backups.check_store(store) == backups.check_backup(tmp_path / "backup") == []
