import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from wayfolk.llm.grouped import Grouped


def test_those_who_wait_are_served_together_and_each_gets_its_own_result():
    groups, all_wait = [], threading.Event()

    def double(items):
        all_wait.wait()
        groups.append(items)
        return [2 * it for it in items]

    grouped = Grouped(double, most=4)
    with ThreadPoolExecutor(9) as pool:
        results = pool.map(grouped, range(9))
        while len(grouped._waiting) < 9:
            time.sleep(0.001)
        all_wait.set()
        assert list(results) == list(range(0, 18, 2))
    assert sorted(it for group in groups for it in group) == list(range(9))
    assert (len(groups), max(map(len, groups))) == (3, 4)


def test_item_that_failed_does_not_spoil_the_next():
    grouped = Grouped(lambda items: [1 / it for it in items], most=4)
    with pytest.raises(ZeroDivisionError):
        grouped(0)
    assert grouped(2) == 0.5
