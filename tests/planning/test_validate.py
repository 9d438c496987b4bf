from dataclasses import replace

import numpy as np
import pytest

from wayfolk.core.clock import DAY_END_S, DAY_START_S, HOUR_S
from wayfolk.core.modes import Mode
from wayfolk.core.vocabulary import Activity
from wayfolk.planning.days import NO_TRIP, Days
from wayfolk.planning.validate import Fault, validate


@pytest.fixture(scope="module")
def faults_of(populated, town_files):
    """Judge a driver's day of work and shopping, after changes such as `mode={2: Mode.WALK}`."""
    settled = populated(people=50, bicycle_share=0)
    town, people = settled.city, settled.population.people
    driver = people[people.has_car & (people.work >= 0) & ~town.places.outside[people.work]][:1]
    shop = np.flatnonzero(town.places.table["hours"] == "Mo-Sa 09:00-18:00")[0]
    start_s = np.array([DAY_START_S, 8 * HOUR_S, 16 * HOUR_S, 18 * HOUR_S])
    end_s = np.array([7 * HOUR_S, 15 * HOUR_S, 17 * HOUR_S, DAY_END_S])
    day = Days(
        person=np.zeros(4, dtype=int),
        activity=np.array([Activity.HOME, Activity.WORK, Activity.SHOPPING, Activity.HOME]),
        place=np.array([driver.home[0], driver.work[0], shop, driver.home[0]]),
        start_s=start_s,
        end_s=end_s,
        mode=np.array([NO_TRIP, Mode.CAR, Mode.CAR, Mode.CAR]),
        depart_s=np.roll(end_s, 1),
        arrive_s=start_s,
        due_s=start_s,
        distance_m=np.full(4, 9000.0),
        decided_by=np.zeros(4, dtype=int),
        on_clock=np.zeros(4, dtype=bool),
        found_closed=np.zeros(4, dtype=bool),
        cut=np.zeros(4, dtype=bool),
    )

    def faults_of(person=None, **changes):
        columns = {name: column.copy() for name, column in day.columns().items()}
        for name, cells in changes.items():
            columns[name][list(cells)] = list(cells.values())
        changed = replace(driver, **{name: np.array([value]) for name, value in (person or {}).items()})
        faults = validate(Days(**columns), changed, town.places, town.places.open_on(town_files.start))
        return set(map(Fault, faults.fault))

    return faults_of


def test_ordinary_day_passes(faults_of):
    assert faults_of() == set()


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"end_s": {1: 15 * HOUR_S - 1}}, Fault.GAP_OR_OVERLAP),
        ({"start_s": {1: 8 * HOUR_S - 1}}, Fault.GAP_OR_OVERLAP),
        ({"end_s": {3: DAY_END_S - 1}}, Fault.GAP_OR_OVERLAP),
        ({"end_s": {3: DAY_END_S + 1}}, Fault.PAST_END_OF_DAY),
        ({"distance_m": {1: 200_000}}, Fault.TOO_FAST),
        ({"start_s": {1: 7 * HOUR_S}, "arrive_s": {1: 7 * HOUR_S}, "distance_m": {1: 0}}, Fault.TOO_FAST),
        (
            {"end_s": {2: 19 * HOUR_S}, "depart_s": {3: 19 * HOUR_S}}
            | {"arrive_s": {3: 20 * HOUR_S}, "start_s": {3: 20 * HOUR_S}},
            Fault.CLOSED,
        ),
        ({"person": {"licence": False}}, Fault.NO_LICENCE),
        ({"person": {"cars": 0}}, Fault.NO_VEHICLE),
        ({"mode": dict.fromkeys((1, 2, 3), Mode.BICYCLE)}, Fault.NO_VEHICLE),
        ({"mode": {1: Mode.TRANSIT}}, Fault.VEHICLE_ELSEWHERE),
        ({"mode": {3: Mode.TRANSIT}}, Fault.VEHICLE_ELSEWHERE),
        ({"mode": dict.fromkeys((1, 2, 3), NO_TRIP)}, Fault.NO_ITINERARY),
        ({"person": {"work": 0}}, Fault.WRONG_PLACE),
        ({"activity": {3: Activity.ESCORT}}, Fault.NOT_HOME_AT_NIGHT),
    ],
)
def test_each_impossibility_is_found(faults_of, changes, fault):
    assert faults_of(**changes) == {fault}
