"""Check that days are physically possible, whoever planned them and however they were lived."""

from dataclasses import dataclass

import numpy as np

from wayfolk.city.land_use.hours import OpenHours
from wayfolk.city.land_use.places import Places
from wayfolk.core.arrays import Batch, Bools, Ints, is_among, is_first, is_last, rank_within
from wayfolk.core.clock import DAY_END_S, DAY_START_S, MINUTE_S
from wayfolk.core.geo import crow_m
from wayfolk.core.modes import VEHICLE_MODES, Mode
from wayfolk.core.vocabulary import Activity, Term
from wayfolk.people.classes import OVERNIGHT, Chains
from wayfolk.people.population import People
from wayfolk.planning.days import NO_TRIP, Days

_TIMETABLE_GRAIN_S = MINUTE_S  # A timetable in whole minutes has rides that take no time.


class Fault(Term):
    NO_ITINERARY = 0
    CLOSED = 1
    PAST_END_OF_DAY = 2
    GAP_OR_OVERLAP = 3
    TOO_FAST = 4
    NO_LICENCE = 5
    NO_VEHICLE = 6
    VEHICLE_ELSEWHERE = 7
    WRONG_PLACE = 8
    NOT_HOME_AT_NIGHT = 9
    RUNNING_LATE = 10


@dataclass(frozen=True)
class Faults(Batch):
    """Sorted by row, and then by fault."""

    row: Ints
    fault: Ints


def validate(days: Days, people: People, places: Places, hours: OpenHours) -> Faults:
    first, last = is_first(days.person), is_last(days.person)
    is_trip, is_reached = ~first & (days.mode != NO_TRIP), ~days.cut
    origin, fixed = np.roll(days.place, 1), people.fixed_place(days.person, days.activity)
    opens_s, closes_s = hours.next_spell(days.place, days.activity, days.end_s)
    is_late = np.maximum(days.start_s, days.end_s) > DAY_END_S

    joins_up = np.where(
        first,
        days.start_s == DAY_START_S,
        (days.depart_s == np.roll(days.end_s, 1)) & (days.arrive_s == days.start_s),
    )
    runs_forward = (days.start_s <= days.end_s) & (first | (days.depart_s <= days.arrive_s))
    metres = np.maximum(
        days.distance_m, crow_m(*(places.xyz.take(it, axis=0) for it in (origin, days.place)))
    )
    seconds = days.arrive_s - days.depart_s + _TIMETABLE_GRAIN_S * (days.mode == Mode.TRANSIT)
    top_speed = Mode.column("top_kmh")[days.mode] / 3.6
    drives, lacks_vehicle, left_vehicle = (np.zeros(len(days), dtype=np.bool_) for _ in range(3))
    for mode in VEHICLE_MODES:
        uses = is_trip & (days.mode == mode)
        left_vehicle |= _is_elsewhere(uses, days, people)
        if mode.row.vehicle == "car":
            drives |= uses
        else:
            lacks_vehicle |= uses & ~people.may_use(mode)[days.person]

    found = {
        Fault.NO_ITINERARY: ~first & ~is_trip,
        Fault.CLOSED: is_reached
        & ~is_late
        & np.where(
            days.found_closed, days.end_s > days.start_s, (days.start_s < opens_s) | (days.end_s > closes_s)
        ),
        Fault.PAST_END_OF_DAY: is_late,
        Fault.GAP_OR_OVERLAP: ~is_late & (~joins_up | ~runs_forward | (last & (days.end_s != DAY_END_S))),
        Fault.TOO_FAST: is_trip & is_reached & (metres > seconds * top_speed + 1),
        Fault.NO_LICENCE: drives & ~people.licence[days.person],
        Fault.NO_VEHICLE: lacks_vehicle | (drives & _is_one_driver_too_many(drives, days, people)),
        Fault.VEHICLE_ELSEWHERE: left_vehicle,
        Fault.WRONG_PLACE: (fixed >= 0)
        & (days.place != fixed)
        & ~Chains(days.person, days.activity).repeats_duty,
        Fault.NOT_HOME_AT_NIGHT: (first | (last & is_reached))
        & ~is_among(days.activity, (Activity.HOME, *OVERNIGHT)),
    }
    return Faults(*np.nonzero(np.column_stack(list(found.values()))))


def _is_one_driver_too_many(drives: Bools, days: Days, people: People) -> Bools:
    """Each of a household's cars is one person's for the day."""
    drivers = np.unique(days.person[drives])
    return np.isin(days.person, drivers[rank_within(people.household[drivers]) >= people.cars[drivers]])


def _is_elsewhere(uses: Bools, days: Days, people: People) -> Bools:
    """A vehicle spends each night at home or with its user, and is found where it was left."""
    rows = np.flatnonzero(uses)
    person = days.person[rows]
    home, origin, goal = people.home[person], days.place[rows - 1], days.place[rows]
    woke_at = days.place[np.searchsorted(days.person, person)]
    sleeps_at = days.place[np.searchsorted(days.person, person, side="right") - 1]
    is_there = np.where(is_first(person), (origin == home) | (origin == woke_at), origin == np.roll(goal, 1))
    is_abandoned = (
        is_last(person) & (goal != home) & (goal != sleeps_at) & ~np.isin(person, days.person[days.cut])
    )
    faulty = np.zeros(len(days), dtype=np.bool_)
    faulty[rows] = ~is_there | is_abandoned
    return faulty
