"""Do replicas follow PostgreSQL through failovers to a standby that lags?

    python -m benchmarks.failover [--failovers 50] [--synchronous]

Eight clients teach three replicas. In each round the standby is cut off from the primary, the primary
crashes, and the standby is promoted and gets a standby of its own. In every other round one replica is paused
meanwhile, until the others have taught on. After each round, every replica must equal a batch fit of the
lessons in the database, and only those acknowledged while the standby was cut off may be missing.
With --synchronous, none may be. The tests run a short form.
"""

import argparse
import random
import time
from contextlib import ExitStack, closing, nullcontext

from tests.servers import Postgres, Server, free_port, paused, wait_until

from bayeskeep.store.ledger import Ledger
from bayeskeep.store.schema import open_store
from benchmarks.durability import Pupils, counts_in, create_model, fit

WORDS = 20  # in a lesson


def lessons_in(store: str) -> set[int]:
    """From the ledger's rows, and not from any counts."""
    ledger = Ledger("m")
    with closing(open_store(store)) as database, database.read() as tx:
        entries = ledger.at(tx, range(1, ledger.last_serial(tx) + 1)).values()
    return {int(entry.input.split()[0].removeprefix("lesson")) for entry in entries}


def cut_off(standby: Postgres, primary: Postgres) -> float:
    """Gives a time before which the standby has everything."""
    now, place = time.monotonic(), primary.sql("SELECT pg_current_wal_flush_lsn()::text")
    wait_until(lambda: standby.sql(f"SELECT pg_last_wal_replay_lsn() >= '{place}'"))
    standby.configure("primary_conninfo", "")
    wait_until(lambda: not standby.sql("SELECT count(*) FROM pg_stat_wal_receiver"))
    return now


def agree(servers: list[Server], store: str) -> set[int] | None:
    """A replica that was paused may still be storing a request whose client has given up."""
    lessons = lessons_in(store)
    counts = fit(lessons, WORDS)
    return lessons if all(counts_in(server) == counts for server in servers) else None


def failovers(rounds: int, synchronous: bool) -> str:
    chance, ports = random.Random(0), [free_port(), free_port()]
    acknowledged, kept = set(), set()
    with ExitStack() as stack:
        databases = [stack.enter_context(ExitStack()) for _ in ports]
        primary = databases[0].enter_context(Postgres(ports[0]))
        primary.configure("wal_keep_size", "64MB")
        primary.configure("checkpoint_completion_target", 0)  # or each new standby would wait for a slow one
        if synchronous:
            primary.configure("synchronous_standby_names", "*")
        store = f"postgresql://bayeskeep@127.0.0.1:{ports[0]},127.0.0.1:{ports[1]}/postgres"
        standby = databases[1].enter_context(Postgres(ports[1], primary))
        servers = [stack.enter_context(Server(store, starters="off")) for _ in range(3)]
        create_model(servers[0])
        for round in range(rounds):
            pupils = Pupils(in_rotation := [*servers], round * 1_000_000, WORDS, patience=10)
            pupils.wait_for(chance.randint(5, 20))
            cut = cut_off(standby, primary)
            if synchronous:
                time.sleep(chance.uniform(0.1, 0.5))  # in which no lesson should be acknowledged
            else:
                pupils.wait_for(chance.randint(10, 20))
            victim = in_rotation.pop(chance.randrange(3)) if round % 2 else None  # as a load balancer would
            with paused(victim.process.pid) if victim else nullcontext():
                databases[round % 2].close()
                crashed, primary = time.monotonic(), standby
                primary.sql("SELECT pg_promote()")
                standby = databases[round % 2].enter_context(Postgres(ports[round % 2], primary))
                pupils.wait_for(chance.randint(3, 30))
            in_rotation[:] = servers
            pupils.wait_for(10)
            pupils.stop()
            acknowledged |= pupils.acknowledged.keys()
            safe = {
                number
                for number, (sent, answered) in pupils.acknowledged.items()
                if synchronous or answered < cut or sent > crashed
            }
            lessons = wait_until(lambda: agree(servers, store), 20)
            assert kept | safe <= lessons <= acknowledged, (round, (kept | safe) - lessons)
            kept = lessons
            print(f"failover {round + 1}: {len(acknowledged):,} acknowledged, {len(kept):,} kept", flush=True)
        noticed = sum(server.log.count("the store has lost revisions") for server in servers)
        assert not any("Traceback" in server.log for server in servers)
    return (
        f"{rounds} failovers: {len(acknowledged):,} lessons acknowledged, {len(acknowledged - kept):,} lost "
        f"with a primary, {noticed} losses logged; each replica equalled a fit of the rest every time"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--failovers", type=int, default=50)
    parser.add_argument("--synchronous", action="store_true")
    asked = parser.parse_args()
    print(failovers(asked.failovers, asked.synchronous))
