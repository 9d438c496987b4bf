"""What ties the days of a household together: its cars, and taking children to school."""

from dataclasses import replace

import numpy as np

from wayfolk.core import keyed
from wayfolk.core.arrays import Bools, Floats, best_within, matches, rank_within, sum_within
from wayfolk.core.clock import HOUR_S
from wayfolk.core.geo import crow_m
from wayfolk.core.modes import Mode
from wayfolk.core.vocabulary import Activity
from wayfolk.people.classes import ADULT_AGE
from wayfolk.people.population import People
from wayfolk.planning.agenda import Agenda

_SCHOOL_RUN_S = 1.5 * HOUR_S


def with_school_runs(agenda: Agenda, people: People) -> Agenda:
    """An escort near the time when a child of the household starts or ends school goes to that school."""
    at_school = (agenda.activity == Activity.EDUCATION) & (agenda.place >= 0)
    lessons = agenda[at_school & (people.age[agenda.person] < ADULT_AGE)]
    escorts = np.flatnonzero((agenda.activity == Activity.ESCORT) & (agenda.place < 0))
    owner, lesson = matches(people.household[agenda.person[escorts]], people.household[lessons.person])
    row, child = escorts[owner], lessons[lesson]
    apart_s = np.minimum(
        *(np.abs(agenda.start_s[row] - child.start_s - at_s) for at_s in (0, child.duration_s))
    )
    is_near = (apart_s <= _SCHOOL_RUN_S) & (child.person != agenda.person[row])
    best = np.flatnonzero(is_near)[best_within(row[is_near], -apart_s[is_near])]
    place = agenda.place.copy()
    place[row[best]] = child.place[best]
    # Two activities in a row are not for the same school.
    is_repeat = (place == np.roll(place, 1)) | (place == np.roll(place, -1))
    place[(agenda.place < 0) & is_repeat] = -1
    return replace(agenda, place=place)


def drivers_today(agenda: Agenda, people: People, xyz: Floats) -> Bools:
    """Mark the people who have a car for the day. Those with the farthest to go tend to get them."""
    trips = agenda.trips
    way_m = sum_within(
        agenda.person[trips], crow_m(xyz[agenda.place[trips - 1]], xyz[agenda.place[trips]]), len(people)
    )
    rivals = np.flatnonzero(people.has_car & (way_m > 0))
    claim = np.log(way_m[rivals]) + keyed.gumbel(keyed.key(people.key[rivals], "claim to the car")) / 2
    claim += 100 * np.isin(rivals, agenda.person[agenda.mode == Mode.CAR])  # Their plans are made already.
    rivals = rivals[np.lexsort((-claim, people.household[rivals]))]
    drives = np.zeros(len(people), dtype=np.bool_)
    drives[rivals[rank_within(people.household[rivals]) < people.cars[rivals]]] = True
    return drives
