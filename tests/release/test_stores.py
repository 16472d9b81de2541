"""A release's store gives the same answers today, and goes on working, however it arrives."""

import sqlite3
from contextlib import closing

import pytest

from tests.release.answers import replay
from tests.release.stores import (
    FIRST,
    RELEASES,
    backup_copy,
    pinned_json,
    postgres_copy,
    readings,
    sqlite_copy,
)
from tests.servers import Server, run


@pytest.fixture(scope="module", params=RELEASES)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def answers(release):
    return pinned_json("answers", release)


@pytest.fixture(
    scope="module",
    params=[
        "sqlite",
        "postgres",
        pytest.param("backup-to-sqlite", marks=pytest.mark.slow),
        pytest.param("backup-to-postgres", marks=pytest.mark.slow),
    ],
)
def opened(request, release, answers, tmp_path_factory):
    """A server on the release's store, and how its answers differed before any test could change it."""
    folder, on_sqlite = tmp_path_factory.mktemp("release"), request.param.endswith("sqlite")
    store = folder / "store" if on_sqlite else request.getfixturevalue("postgres").new_database()
    if request.param.startswith("backup"):
        run(store, "restore", backup_copy(folder / "backup.db", release))
    else:
        (sqlite_copy if on_sqlite else postgres_copy)(store, release)
    with Server(store, starters="off") as server:
        yield server, replay(server, readings(release))


@pytest.fixture
def differences(opened, answers):
    return lambda part: replay(opened[0], answers["later"][part])


def test_models_versions_examples_and_jobs_answer_as_they_did(opened):
    assert opened[1] == []


def test_a_lesson_sent_again_gets_its_first_answer_and_changes_nothing(opened, answers, release):
    if release == FIRST:
        pytest.skip("receipts last a day, and those of format 1 are not migrated")
    server = opened[0]
    before = server.get("/models")
    assert replay(server, answers["receipts"]) == []
    assert server.get("/models") == before


def test_every_kind_unlearns_an_old_id(differences):
    assert differences("unlearning") == []


def test_tuned_models_learn_on_and_replace_rows_of_their_files(differences):
    assert differences("teaching") == []


def test_policies_still_refuse_lessons(differences):
    assert differences("policy") == []


def test_a_deleted_model_never_reuses_its_revisions_or_version_numbers(differences):
    assert differences("deletion") == []


def test_the_pinned_store_has_rows_in_its_journal_ledger_and_receipts(release, tmp_path):
    with closing(sqlite3.connect(f"{sqlite_copy(tmp_path, release)}/bayeskeep.db")) as store:
        for table in ("journal", "examples", "erased", "receipts", "jobs"):
            assert store.execute(f"SELECT count(*) FROM {table}").fetchone()[0], table
