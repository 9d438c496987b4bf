import numpy as np
import polars as pl
import pytest

from wayfolk.core import keyed
from wayfolk.people.distributions import Quantiles, Shares

LABELS = ["bus", "car", "ferry", "tram"]


@pytest.fixture
def shares():
    counts = {
        "town": {"bus": 40, "car": 30, "ferry": 30, "tram": 10},
        "village": {"car": 48, "bus": 8, "tram": 4},
        "farm": {"car": 5},
    }
    rows = [
        (area, mode) for area, modes in counts.items() for mode, count in modes.items() for _ in range(count)
    ]
    table = pl.DataFrame(rows, ["area", "mode"], orient="row").with_columns(land=pl.lit("x"), weight=1.0)
    return Shares.fit(table.with_row_index("respondent"), ["land", "area"], "mode")


def test_small_group_borrows_the_larger_ones_shares(shares):
    assert shares.matrix(["x", "farm"], 1, LABELS)[0] == pytest.approx(
        np.array([48, 83, 30, 14]) / 175, abs=1e-3
    )


def test_rare_labels_are_pooled_and_shared_out_as_in_the_larger_group(shares):
    assert set(shares.root["x/village"]) == {"car", "*"}
    expected = [0.2 * 48 / 92, 0.8, 0.2 * 30 / 92, 0.2 * 14 / 92]
    assert shares.matrix(["x", "village"], 1, LABELS)[0] == pytest.approx(expected, abs=1e-3)


def test_bounded_draw_takes_the_values_above_the_bound_or_else_the_bound():
    table, keys = Quantiles({"": (list(range(0, 200, 10)), 20)}), keyed.key(np.arange(500))
    assert set(table.draw([], keys, at_least=165)) == {170, 180, 190}
    assert set(table.draw([], keys, at_least=500)) == {500}
