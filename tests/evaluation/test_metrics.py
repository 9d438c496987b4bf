"""Each metric against a value worked by hand, SciPy, or a plain version."""

import math

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.spatial.distance import jensenshannon

from wayfolk.core.clock import hhmm, read_clock_s
from wayfolk.evaluation import quality
from wayfolk.evaluation.diversity import diversity, dtw_distances, separation, silhouette
from wayfolk.evaluation.markov import markov_days
from wayfolk.evaluation.scores import js_divergence, ks_statistic, noise_floor, score
from wayfolk.evaluation.spatial import BANDWIDTH_M, Presence, score_places
from wayfolk.people.survey.aggregates import Aggregates, Category, Curve, day_slots
from wayfolk.people.survey.diaries import Survey

from support.maps import lon_lat

WORKER = [("08:00", "08:20", "work", "car", 3000, 3000), ("17:00", "17:20", "home", "car", 3000, 0)]
SHOPPER = [("10:00", "10:05", "shopping", "walk", 400, 400), ("11:00", "11:05", "home", "walk", 400, 0)]


def diaries(*days, weights=None):
    trips = [
        {"person_id": person, "depart_s": read_clock_s(depart), "arrive_s": read_clock_s(arrive)}
        | {"from_activity": "home", "to_activity": goal, "mode": mode, "distance_m": metres}
        | dict(zip(("to_lon", "to_lat"), lon_lat(east_m), strict=True))
        for person, day in enumerate(days)
        for depart, arrive, goal, mode, metres, east_m in day
    ]
    persons = pl.DataFrame({"person_id": range(len(days)), "weight": weights or [1.0] * len(days)})
    return Survey.of(persons, pl.DataFrame(trips))


def curve(values, weights=1.0, least=1):
    return Curve.of(
        pl.DataFrame({"x": values}).with_columns(weight=weights).with_row_index("person_id"), "x", least
    )


def test_ks_is_scipys_and_a_weight_counts_as_repeats():
    rng = np.random.default_rng(0)
    one, other, repeats = rng.integers(0, 40, 300), rng.integers(3, 50, 200), rng.integers(1, 4, 300)
    expected = stats.ks_2samp(one.repeat(repeats), other, method="asymp").statistic
    assert ks_statistic(curve(one, repeats), curve(other)) == pytest.approx(expected)


def test_published_curve_has_no_step_of_fewer_than_ten_people():
    published = curve(np.arange(35), least=10)
    assert (published.values, published.exact) == ([9, 19], False)
    assert ks_statistic(curve(np.arange(35)), published) < 1e-4


def test_js_is_scipys():
    one, other = np.array([5.0, 0, 2, 1]), np.array([1.0, 3, 0, 1])
    assert js_divergence(one, other) == pytest.approx(jensenshannon(one, other) ** 2)
    assert js_divergence(np.array([1.0, 0]), np.array([0, 1.0])) == pytest.approx(math.log(2))


def test_scores_of_two_small_sets_of_days():
    ours, theirs = diaries(WORKER, SHOPPER, weights=[3.0, 1.0]), diaries(WORKER, [], weights=[1.0, 1.0])
    scores = score(Aggregates.of(ours), Aggregates.of(theirs))
    assert scores["mean_ks"] == 0
    assert scores["trips_per_day"] == pytest.approx(100)
    assert scores["chain_jsd"] == pytest.approx(jensenshannon([3, 0, 1], [1, 1, 0], base=2) ** 2)
    assert (scores["trip_length_ks"], scores["gyration_ks"]) == pytest.approx((0.25, 0.25))
    assert (scores["mode/all/walk"], scores["mode/2000-5000/car"]) == pytest.approx((25, 0))
    # A quarter more are out from 08:00 to 17:15, and another quarter at the shop for an hour.
    assert scores["presence"] == pytest.approx((25 * 37 + 25 * 4) / 96, abs=0.01)


def test_radius_of_gyration_of_two_places_is_half_the_way_between():
    assert Aggregates.of(diaries(WORKER)).gyration_m.values == [1500]


def test_slot_takes_the_category_that_fills_most_of_it():
    slots = [Category(code).label for code in day_slots(diaries(WORKER))[0]]
    assert slots[15:19] == ["residence", "travel", "employment", "employment"]


def test_floor_is_scaled_to_the_sample_sizes():
    floor = noise_floor({"mean_ks": 0.08, "chain_jsd": 0.08}, observed=1000, simulated=1000)
    assert floor == pytest.approx({"mean_ks": 0.08 / 2**0.5, "chain_jsd": 0.04})


def test_kernel_density_js_is_that_of_two_gaussians():
    def presence(east_m):
        # Two points of no weight keep the whole of both kernels in view.
        spots = [lon_lat(east_m, 50), lon_lat(-2000, -2000), lon_lat(3000, 2000)]
        table = pl.DataFrame(spots, ["lon", "lat"], orient="row")
        return Presence(table.with_columns(weight=pl.Series([1.0, 0, 0]), start_s=8 * 3600, end_s=9 * 3600))

    x = np.linspace(-3000, 3000, 2000)
    expected = jensenshannon(*(stats.norm.pdf(x, mean, BANDWIDTH_M) for mean in (50, 950))) ** 2
    scores = score_places(presence(50), presence(950))
    assert (scores["spatial_js"], scores["spatial_js/morning"]) == pytest.approx(
        (expected, expected), rel=0.05
    )
    assert "spatial_js/evening" not in scores


def plain_dtw(one, other, band):
    total = np.full((len(one) + 1, len(other) + 1), np.inf)
    total[0, 0] = 0
    for i, j in np.ndindex(len(one), len(other)):
        if band is None or abs(i - j) <= band:
            total[i + 1, j + 1] = (one[i] != other[j]) + min(total[i, j], total[i, j + 1], total[i + 1, j])
    return total[-1, -1]


@pytest.mark.parametrize("band", [None, 0, 1, 4])
def test_dtw_is_the_plain_recurrence(band):
    days = np.random.default_rng(0).integers(4, size=(12, 8)).repeat(3, axis=1)
    expected = [[plain_dtw(one, other, band) for other in days] for one in days]
    np.testing.assert_array_equal(dtw_distances(days, band=band), expected)


def test_silhouette_and_separation_of_points_on_a_line():
    points, cluster = np.array([0, 2, 10, 12]), np.array([0, 0, 1, 1])
    distances = np.abs(points[:, None] - points).astype(float)
    assert silhouette(distances, cluster) == pytest.approx((9 / 11 + 7 / 9) / 2)
    assert separation(distances, cluster) == pytest.approx((10 - 2) / (10 + 2))


def test_two_templates_score_ten_and_one_has_no_score():
    found = diversity(day_slots(diaries(*[WORKER, SHOPPER] * 5)))
    assert (found.score, found.clusters, found.silhouette) == (10, 2, 1)
    assert diversity(day_slots(diaries(*[WORKER] * 5))) is None


def test_quality_follows_the_papers_equations():
    assert quality.objective_quality(math.log(2) / 4, 0.15) == pytest.approx(8)
    assert quality.total_quality(7.61, 9.10) == pytest.approx(8.36, abs=0.006)  # From its Table 1.
    assert quality.trimmed_mean([9, 1, 4, 6, 5]) == 5


def test_markov_chain_keeps_the_rates_of_the_days_it_was_fitted_to():
    commutes = [
        [
            (hhmm(read_clock_s(at) + shift_s), hhmm(read_clock_s(until) + shift_s), *rest)
            for at, until, *rest in WORKER
        ]
        for shift_s in range(-3 * 3600, 3 * 3600, 300)
    ]
    days = Aggregates.of(markov_days(diaries(*commutes, [], weights=[1.0] * 72 + [24.0]), 4000))
    assert days.trips_per_day == pytest.approx(1.5, abs=0.1)
    assert days.presence["employment"][32] == pytest.approx(0.75, abs=0.04)
