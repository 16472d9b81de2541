"""PostgreSQL as operators really have it: behind a pooler, shared with others, and being dumped."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from bayeskeep import limits
from bayeskeep.store.schema import open_store
from tests.datasets import missing
from tests.servers import PGBOUNCER, Server, pgbouncer, run, wait_until
from tests.service.conftest import SPEC, service_on
from tests.service.helpers import fresh, held, listed, stored_bytes, teach


@pytest.fixture
def pooled(postgres):
    """A new database behind PgBouncer, whose default would acknowledge commits that are not on the disk."""
    if PGBOUNCER is None:
        missing("PgBouncer is not installed")
    name = postgres.new_database().rpartition("/")[2]
    postgres.sql(f"ALTER DATABASE {name} SET synchronous_commit = off")
    with pgbouncer(postgres) as port:
        yield f"postgresql://bayeskeep@127.0.0.1:{port}/{name}"


def test_through_pgbouncer_every_commit_is_synchronous_and_no_setting_is_left_behind(pooled):
    with closing(open_store(pooled)) as store, psycopg.connect(pooled, autocommit=True) as other:
        for _ in range(10):
            with store.write("m") as tx:
                assert tx.one("SELECT current_setting('synchronous_commit')")[0] == "on"
            sql = "SELECT current_setting('synchronous_commit'), current_setting('lock_timeout')"
            assert other.execute(sql, prepare=False).fetchone() == ("off", "0")


@pytest.mark.slow
def test_lessons_erasing_jobs_and_backups_work_through_pgbouncer(pooled, tmp_path):
    def lesson(n):
        server.post("/partial_fit", model=f"m{n % 8}", inputs=[f"a{n}", "b"], labels=["x", "y"], ids=[n, -n])

    with Server(pooled, starters="off") as server, ThreadPoolExecutor(8) as clients:
        for n in range(8):
            server.post("/models", name=f"m{n}", input="text", kind="multinomial")
        job = server.http.post("/models/job/train?mode=retrain", content="text,label\nhi,a\nbye,b\n")
        list(clients.map(lesson, range(1, 161)))
        answer = server.post("/models/m1/erase", ids=[1])
        assert (answer["erased"], answer["remaining"]) == (1, [])
        assert [server.get(f"/models/m{n}")["examples"] for n in range(8)] == [40, 39, *[40] * 6]
        wait_until(lambda: server.get(f"/jobs/{job.json()['job']}")["state"] in ("done", "failed"))
        assert server.get("/models/job")["examples"] == 2
        run(pooled, "backup", tmp_path / "backup")
    run(tmp_path / "restored", "restore", tmp_path / "backup")
    with service_on(str(tmp_path / "restored")) as service:
        assert sum(model["examples"] for model in service.catalog()["models"]) == 321


def test_another_programs_table_is_named_and_the_advice_works(postgres):
    store = postgres.new_database()
    postgres.sql("CREATE TABLE migrations (id int, name text)", name := store.rpartition("/")[2])
    refusal = run(store, "models", "list", check=False).stderr
    assert "another program's table 'migrations'" in refusal
    store += refusal.split()[-1]
    assert "create the one in its search_path" in run(store, "models", "list", check=False).stderr
    postgres.sql("CREATE SCHEMA bayeskeep", name)
    assert_works(store)


def test_a_user_without_rights_is_told_which_to_grant(postgres):
    name = postgres.new_database().rpartition("/")[2]
    postgres.sql(f"CREATE USER {name}")
    postgres.sql("REVOKE CREATE ON SCHEMA public FROM PUBLIC", name)
    store = postgres.url(name, user=name)
    assert "GRANT USAGE, CREATE ON SCHEMA public" in run(store, "models", "list", check=False).stderr
    postgres.sql(f"GRANT USAGE, CREATE ON SCHEMA public TO {name}", name)
    assert_works(store)


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_the_databases_encoding_does_not_matter(postgres, encoding):
    assert_works(postgres.new_database(f"ENCODING '{encoding}' TEMPLATE template0"))


def assert_works(store):
    with service_on(store) as service:
        service.models.create("m", SPEC)
        teach(service, ("crème 日本", "é語", "番号"), ("secret", "b", "2"))
        service.versions.freeze("m", "注")
        assert service.erase("m", ["2"])["remaining"] == []
    with service_on(store) as service:
        assert [example["id"] for example in listed(service)["examples"]] == ["番号"]
    assert run(store, "check").stdout == "No damage found.\n"


def test_lessons_go_on_when_an_erasure_meets_pg_dump_and_the_traces_go_after_it(postgres, request):
    store = postgres.new_database()
    filler = (
        " ".join(f"w{n * 7919}" for n in range(40_000)),
        "b",
    )  # so that the dump fills its pipe, and waits
    with service_on(store) as service:
        service.models.create("m", SPEC)
        teach(service, ("quokka", "a", "person"), (*filler, "1"))
        postgres.sql("ANALYZE", name := store.rpartition("/")[2])
        with subprocess.Popen([postgres.programs / "pg_dump", store], stdout=subprocess.PIPE) as dump:
            dump.stdout.read(1)
            assert "pg_dump" in service.erase("m", ["person"])["remaining"][0]
            service.start()
            teach(service, ("car", "a"))
            assert dump.poll() is None
            dump.stdout.read()
        assert dump.returncode == 0
        wait_until(lambda: not service.live("m").head.maintenance.unscrubbed, 30)
        assert held(service) == fresh(filler, ("car", "a"))
    statistics = postgres.sql(
        "SELECT string_agg(s::text, '') FROM pg_stats s WHERE schemaname = 'public'", name
    )
    assert b"quokka".hex() not in statistics
    assert b"quokka" not in stored_bytes(store, request)


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://u:zyz/zyva@{}/postgres",
        "postgresql://u:zyz@zyva@{}/postgres",
        "host={} password=zyzzyva",
    ],
)
def test_a_password_that_cannot_be_read_is_refused_and_never_shown(postgres, form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    refused = run(form.format(f"127.0.0.1:{postgres.port}"), "models", "list", check=False)
    assert refused.returncode == 1
    assert "zyz" not in refused.stderr and "zyva" not in refused.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_parameter_that_postgresql_does_not_know_is_named(postgres):
    assert "pgbouncer" in run(postgres.url() + "?pgbouncer=true", "models", "list", check=False).stderr


def test_a_burst_leaves_a_bounded_pool(postgres):
    store = postgres.new_database()
    with Server(store, starters="off") as server, ThreadPoolExecutor(40) as clients:
        list(clients.map(lambda n: server.post("/models", name=f"m{n}", input="text"), range(80)))
        sql = f"SELECT count(*) FROM pg_stat_activity WHERE datname = '{store.rpartition('/')[2]}'"
        wait_until(lambda: postgres.sql(sql) <= limits.IDLE_CONNECTIONS + 1, 20)
