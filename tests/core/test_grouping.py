import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from reins.core.grouping import Grouper
from tests.stack import eventually


def test_each_caller_gets_its_own_result_and_a_key_has_one_worker_at_a_time():
    groups, working = [], [threading.Lock(), threading.Lock()]

    def double(items):
        [key] = {item % 2 for item in items}
        assert working[key].acquire(blocking=False)
        groups.append(items)
        threading.Event().wait(0.001)
        working[key].release()
        return [item * 2 for item in items]

    together = Grouper(double, most=4)
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(lambda item: together(item % 2, item), range(500))) == list(range(0, 1000, 2))
    assert sorted(item for group in groups for item in group) == list(range(500))
    assert max(map(len, groups)) == 4


def test_a_failure_strands_nobody():
    go = threading.Event()

    def work(items):
        go.wait()
        raise OSError

    together = Grouper(work, most=8)
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(together, "key", item) for item in range(4)]
        eventually(lambda: len(together._lines.get("key", ())) == 4)
        go.set()
    assert all(call.exception() or call.result() is None for call in calls)
    with pytest.raises(OSError):  # noqa: PT011
        together("key", 0)
