"""What ties the days of a household together: its cars, and taking children to school."""

from dataclasses import replace

import numpy as np

from wayfolk.core import keyed
from wayfolk.core.arrays import Bools, Floats, best_within, rank_within, spread, sum_within
from wayfolk.core.clock import HOUR_S
from wayfolk.core.geo import crow_m
from wayfolk.core.modes import Mode
from wayfolk.core.vocabulary import Activity
from wayfolk.people.classes import ADULT_AGE
from wayfolk.people.population import People
from wayfolk.planning.agenda import Agenda

_SCHOOL_RUN_S = 1.5 * HOUR_S


def with_school_runs(stops: Agenda, people: People) -> Agenda:
    """An escort near the time when a child of the household starts or ends school goes to that school."""
    at_school = (stops.activity == Activity.EDUCATION) & (stops.place >= 0)
    lessons = stops[at_school & (people.age[stops.person] < ADULT_AGE)]
    escorts = np.flatnonzero((stops.activity == Activity.ESCORT) & (stops.place < 0))
    first, end = (
        np.searchsorted(people.household[lessons.person], people.household[stops.person[escorts]], side=side)
        for side in ("left", "right")
    )
    owner, lesson = spread(first, end - first)
    row, child = escorts[owner], lessons[lesson]
    apart_s = np.minimum(
        *(np.abs(stops.start_s[row] - child.start_s - at_s) for at_s in (0, child.duration_s))
    )
    is_near = (apart_s <= _SCHOOL_RUN_S) & (child.person != stops.person[row])
    best = np.flatnonzero(is_near)[best_within(row[is_near], -apart_s[is_near])]
    place = stops.place.copy()
    place[row[best]] = child.place[best]
    # Two stops in a row are not for the same school.
    is_repeat = (place == np.roll(place, 1)) | (place == np.roll(place, -1))
    place[(stops.place < 0) & is_repeat] = -1
    return replace(stops, place=place)


def drivers_today(stops: Agenda, people: People, xyz: Floats) -> Bools:
    """Mark the people who have a car for the day. Those with the farthest to go tend to get them."""
    trips = stops.trips
    way_m = sum_within(
        stops.person[trips], crow_m(xyz[stops.place[trips - 1]], xyz[stops.place[trips]]), len(people)
    )
    rivals = np.flatnonzero(people.has_car & (way_m > 0))
    claim = np.log(way_m[rivals]) + keyed.gumbel(keyed.key(people.key[rivals], "claim to the car")) / 2
    claim += 100 * np.isin(rivals, stops.person[stops.mode == Mode.CAR])  # Their plans are made already.
    rivals = rivals[np.lexsort((-claim, people.household[rivals]))]
    return np.isin(
        np.arange(len(people)), rivals[rank_within(people.household[rivals]) < people.cars[rivals]]
    )
