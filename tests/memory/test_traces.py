from statistics import mean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as some

from wayfolk.memory.traces import Traces

KEYS = [2**64 - 1, 5, 0, 2**63, 17]
DAYS = some.lists(
    some.lists(some.tuples(some.sampled_from(KEYS), some.sampled_from([-2.0, 0.0, 1.0, 2.0])), max_size=6),
    max_size=4,
)


@given(DAYS)
def test_each_trace_moves_toward_the_mean_of_its_own_values(days):
    traces, expected = Traces.none(), dict.fromkeys(KEYS, 0.0)
    for day in days:
        keys, values = [key for key, _ in day], [value for _, value in day]
        traces = traces.toward(np.array(keys, dtype=np.uint64), np.array(values), rate=0.25)
        for key in set(keys):
            expected[key] += 0.25 * (mean(value for its, value in day if its == key) - expected[key])
    assert traces.at(np.array(KEYS, dtype=np.uint64)).tolist() == pytest.approx(list(expected.values()))
