"""What everyone learns from a lived day, in arrays."""

from dataclasses import dataclass

import numpy as np

from wayfolk.city.city import City
from wayfolk.core.arrays import Batch, Floats, Ints, Keys, is_among, is_last
from wayfolk.core.clock import DAY_END_S, MINUTE_S
from wayfolk.core.vocabulary import Activity
from wayfolk.memory.experience import Experience
from wayfolk.planning.habits import Lessons, reinforce
from wayfolk.planning.situation import Nights, Situation
from wayfolk.simulation.travel import LivedDay
from wayfolk.simulation.world import MISHAPS, Event

SURPRISING_S = 5 * MINUTE_S
_USUAL_DELAY_MINUTES = 2.0
_MISHAP_MINUTES = 12.0
_SEATS_TAKEN = 0.5


@dataclass(frozen=True)
class Encounters(Batch):
    """With lines, each from one observation."""

    observation: Ints
    person: Ints
    line: Keys
    minutes_lost: Floats
    crowding: Floats


def learn(situation: Situation, lived: LivedDay, lessons: list[Lessons]) -> Experience:
    """Habits form for those who are content: not late, left behind or locked out."""
    experience, days, seen = situation.experience.copy(), lived.days, lived.observations
    rides, shut, fixed = encounters(lived, situation.town.city), days[days.found_closed], days[days.on_clock]
    experience.meet(rides.person, rides.line, rides.minutes_lost, rides.crowding)
    wasted = np.full(len(shut), 2 * _MISHAP_MINUTES)
    experience.meet(shut.person, situation.places.identity[shut.place], wasted, np.zeros(len(shut)))
    experience.arrive(fixed.person, fixed.activity, fixed.arrive_s - fixed.due_s)
    late = days.trips[(days.arrive_s - days.due_s)[days.trips] > SURPRISING_S]
    upset = np.concatenate([shut.person, days.person[late], seen.person[np.isin(seen.event, MISHAPS)]])
    reinforce(experience, lessons, ~np.isin(np.arange(len(situation.people)), upset))
    return experience


def nights_after(lived: LivedDay) -> Nights:
    """Whoever is still under way at 04:00, or has not got as far as they meant to, wakes at home."""
    days = lived.days
    last = days[
        is_last(days.person)
        & (days.activity != Activity.HOME)
        & ~days.cut
        & (lived.planned.end_s == DAY_END_S)
    ]
    return Nights(*np.array([last.person, last.activity, last.place, last.mode], dtype=np.int64))


def encounters(lived: LivedDay, city: City) -> Encounters:
    rows = np.flatnonzero(is_among(lived.observations.event, (Event.RODE, Event.CANCELLED, Event.REFUSED)))
    seen = lived.observations[rows]
    rode = seen.event == Event.RODE
    minutes = np.where(rode, (seen.end_s - seen.scheduled_end_s) / MINUTE_S, _MISHAP_MINUTES)
    fullness = np.where(rode, seen.crowding, seen.event == Event.REFUSED)
    line = city.timetable.route_identity[city.timetable.route_of(seen.trip)]
    return Encounters(
        rows,
        seen.person,
        line,
        minutes - _USUAL_DELAY_MINUTES,
        ((fullness - _SEATS_TAKEN) / (1 - _SEATS_TAKEN)).clip(0, 1),
    )
