"""The budget of memory, used from several threads at once."""

import sys
from concurrent.futures import ThreadPoolExecutor

from bayeskeep.service.registry.memory import Memory


def test_items_can_be_used_and_listed_while_others_push_them_out():
    memory, usual = Memory(50), sys.getswitchinterval()

    def add():
        for key in range(20_000):
            memory.put(key % 100, "value", 1)

    def use():
        for key in range(100_000):
            memory.get(key % 100)

    def look():
        return max(len(memory.recent(100)) for _ in range(20_000))

    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(3) as pool:
            *_, most = pool.map(lambda work: work(), (add, use, look))
    finally:
        sys.setswitchinterval(usual)
    assert most == memory.used == 50
