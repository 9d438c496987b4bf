import numpy as np
import polars as pl
import pytest

from wayfolk.evaluation.intervals import Difference, difference_of


def households(random, count, seed=0, effect=0.1):
    trips = random.integers(1, 12, count)
    liking = random.beta(1, 3, count)
    moves = random.random(count) < effect
    rides = random.binomial(trips, liking)
    return pl.DataFrame(
        {"seed": seed, "rides": rides, "trips": trips, "rides_other": rides * ~moves, "trips_other": trips}
    )


def test_interval_covers_the_truth_nineteen_times_in_twenty_though_whole_households_move():
    random = np.random.default_rng(0)
    found = [difference_of(households(random, 1500), "rides", "trips", is_paired=True) for _ in range(400)]
    assert np.mean([abs(it.change + 0.025) <= it.margin for it in found]) == pytest.approx(0.95, abs=0.03)


def test_seeds_that_disagree_widen_it():
    random = np.random.default_rng(0)
    table = pl.concat(households(random, 2000, seed, effect) for seed, effect in enumerate((0.02, 0.1, 0.3)))
    apart, pooled = (
        difference_of(it, "rides", "trips", is_paired=True) for it in (table, table.with_columns(seed=0))
    )
    assert (apart.change, apart.margin > 5 * pooled.margin) == (pooled.change, True)


@pytest.mark.parametrize(
    ("base", "change", "is_clear"), [(2e9, 5e-7, False), (0, -1e-15, False), (2e6, 1, True), (0, -1e-4, True)]
)
def test_rounding_is_no_change_though_there_is_no_margin(base, change, is_clear):
    assert Difference(base, base + change, change, 0.0).is_clear == is_clear
