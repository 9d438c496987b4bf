import numpy as np
from hypothesis import given
from hypothesis import strategies as some

from wayfolk.core.arrays import best_within, count_below, is_among

SCORES = some.sampled_from([-np.inf, -1.0, 0.0, 2.5, np.inf, np.nan])


@given(some.lists(some.tuples(some.integers(-2, 4), SCORES), max_size=30))
def test_best_of_each_group_is_the_first_row_of_a_plain_sort(rows):
    group, score = np.reshape(rows, (-1, 2)).T
    order = np.lexsort((-score, group))
    firsts = order[np.unique(group[order], return_index=True)[1]]
    assert best_within(group.astype(int), score).tolist() == firsts.tolist()


@given(some.lists(some.integers(-1, 5)), some.lists(some.integers(-1, 5), max_size=4).map(sorted))
def test_counting_a_few_below_is_a_bisection(values, few):
    assert count_below(few, np.array(values, dtype=int)).tolist() == np.searchsorted(few, values).tolist()


@given(some.lists(some.integers(-1, 5)), some.lists(some.integers(-1, 5), max_size=3))
def test_being_among_a_few_is_as_numpy_has_it(values, few):
    assert is_among(np.array(values, dtype=int), few).tolist() == np.isin(values, few).tolist()
