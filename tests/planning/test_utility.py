"""Utilities, against values worked out by hand."""

import numpy as np
import pytest

from wayfolk.core.modes import Mode
from wayfolk.core.settings.sections import Prior
from wayfolk.planning import utility
from wayfolk.routing.itineraries import Itineraries, Legs, Options

A_MINUTE = -0.0175


def worth(*legs, waits_first=0, price=0.0, **prior):
    """Each leg is a mode, and the minutes at which it starts and ends. Return minutes of riding."""
    mode, start_s, end_s = np.array(legs).T * [[1], [60], [60]]
    one = np.zeros(1, dtype=np.int64)
    steps = Legs.along_streets(0 * mode, mode, start_s, end_s - start_s, 0.0 * mode)
    itinerary = Itineraries(Options.free(one, mode[-1:], one.astype(np.uint64)), steps)
    seconds = np.array([end_s[-1] - start_s[0] + 60 * waits_first])
    return utility.of_itineraries(itinerary, seconds, np.array([price]), Prior(**prior))[0] / A_MINUTE


@pytest.mark.parametrize(("mode", "minutes"), [(Mode.WALK, 20), (Mode.BICYCLE, 40), (Mode.CAR, 10)])
def test_ten_minutes_are_weighted_by_their_mode(mode, minutes):
    assert worth((mode, 0, 10)) == pytest.approx(minutes)


def test_walks_waits_rides_changes_and_the_fare_add_up():
    legs = (Mode.WALK, 0, 5), (Mode.TRANSIT, 5, 15), (Mode.TRANSIT, 18, 30)
    assert worth(*legs, price=2) == pytest.approx(2 * 5 + 10 + 2 * 3 + 12 + 10 + 12)
    assert worth(*legs, walk_weight=3, change_minutes=0) == pytest.approx(3 * 5 + 10 + 2 * 3 + 12)


def test_only_ten_minutes_of_a_first_wait_are_felt_as_waiting():
    assert worth((Mode.TRANSIT, 0, 10), waits_first=30) == pytest.approx(10 + 2 * 10 + 20)


def test_tour_gets_the_mean_of_its_trips_constants():
    constants = np.array([[1.0, 0.0], [3.0, 0.0], [5.0, 1.0]])
    assert utility.of_tours(np.array([[-1, -2], [-3, -4]]), np.array([0, 0, 1]), constants).tolist() == [
        [1, -2],
        [2, -3],
    ]


def test_shares_come_back_as_probabilities_whose_logsum_is_zero():
    choice, prior = np.array([0, 0, 1]), utility.of_shares(np.array([0.2, 0.8, 1.0]))
    assert utility.probabilities(choice, prior) == pytest.approx([0.2, 0.8, 1.0])
    assert utility.logsums(choice, prior) == pytest.approx([0, 0])
