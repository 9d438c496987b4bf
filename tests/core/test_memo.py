from dataclasses import dataclass

import numpy as np
from hypothesis import given
from hypothesis import strategies as some

from wayfolk.core import keyed
from wayfolk.core.arrays import Batch
from wayfolk.core.memo import Memo


@dataclass(frozen=True)
class Powers(Batch):
    square: np.ndarray
    root: np.ndarray


@given(some.lists(some.lists(some.integers(0, 30), max_size=20), max_size=6), some.integers(1, 40))
def test_results_are_right_however_keys_repeat_or_fight_over_slots(batches, slots):
    memo = Memo(slots)
    for numbers in (np.array(batch, dtype=np.int64) for batch in batches):
        found = memo.get(
            keyed.key(numbers), lambda rows, its=numbers: Powers(its[rows] ** 2, its[rows] ** 0.5)
        )
        assert (found.square.tolist(), found.root.tolist()) == (
            (numbers**2).tolist(),
            (numbers**0.5).tolist(),
        )


def test_only_what_is_new_is_worked_out():
    memo, asked = Memo(2**16), []
    for numbers in (np.array([1, 2, 2]), np.array([2, 3, 1])):
        memo.get(
            keyed.key(numbers),
            lambda rows, its=numbers: asked.extend(its[rows]) or Powers(its[rows], its[rows]),
        )
    assert sorted(asked) == [1, 2, 3]


def test_growing_table_keeps_what_it_held():
    memo, asked = Memo(2**20), []
    for numbers in (np.arange(10), np.arange(10, 20_000), np.arange(10)):
        found = memo.get(
            keyed.key(numbers),
            lambda rows, its=numbers: asked.append(len(rows)) or Powers(its[rows] ** 2, its[rows]),
        )
        assert found.square.tolist() == (numbers**2).tolist()
    assert sum(asked[2:]) <= 2  # A newer key may have taken a slot.
