"""A diary day as tours from home, and as the line of text in which a tuned model outlines its own."""

import random
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from wayfolk.core.clock import DAY_END_S, MINUTE_S, hhmm
from wayfolk.core.modes import Mode
from wayfolk.core.vocabulary import DUTIES, Activity
from wayfolk.minds.panel.outline import MOST_OUTINGS
from wayfolk.people.survey.diaries import Survey


class Stay(NamedTuple):
    activity: Activity
    start_s: int
    end_s: int

    def __str__(self) -> str:
        return f"{self.activity.label} {hhmm(self.start_s)}-{hhmm(self.end_s)}"


class Tour(NamedTuple):
    mode: Mode
    stays: tuple[Stay, ...]


class Diary(NamedTuple):
    person: dict[str, Any]
    """A row of the survey's persons."""
    tours: list[Tour]


def in_words(tours: Sequence[Tour]) -> str:
    return f"{'; '.join(f'{it.mode.label}: {_listed(it.stays)}' for it in tours) or 'stay at home'}."


def _listed(stays: Sequence[Stay]) -> str:
    return ", ".join(map(str, stays))


def stays_in(tours: Sequence[Tour]) -> list[Stay]:
    return [stay for tour in tours for stay in tour.stays]


def unrounded(tours: Sequence[Tour], dice: random.Random) -> list[Tour]:
    """Respondents round their hours of work and school. Briefs do not, and a model must copy those."""

    def moved(stay: Stay) -> Stay:
        start_s, end_s = (
            stay.start_s + MINUTE_S * dice.randint(0, 4),
            stay.end_s - MINUTE_S * dice.randint(0, 4),
        )
        return (
            Stay(stay.activity, start_s, max(end_s, start_s + MINUTE_S)) if stay.activity in DUTIES else stay
        )

    return [Tour(mode, tuple(map(moved, stays))) for mode, stays in tours]


def diaries_in(survey: Survey) -> Iterator[Diary]:
    """Leave out the days that an agent could not write: those not from home to home, and the longest."""
    trips_of = survey.trips.rows_by_key("person_id", named=True)
    for person in survey.persons.iter_rows(named=True):
        trips = trips_of.get(person["person_id"], [])
        ends = {trips[0]["from_activity"], trips[-1]["to_activity"]} if trips else {"home"}
        if ends == {"home"} and all(trip["depart_s"] < DAY_END_S for trip in trips):
            tours = _tours_of(trips)
            if sum(stay.activity not in DUTIES for stay in stays_in(tours)) <= MOST_OUTINGS:
                yield Diary(person, tours)


def _tours_of(trips: list[dict[str, Any]]) -> list[Tour]:
    """A tour has one mode: that of its longest trip."""
    tours, stays, legs = [], list[Stay](), trips[:1]
    for trip, onward in pairwise(trips):
        if trip["to_activity"] == "home":
            legs = [onward]
            continue
        end_s = max(onward["depart_s"], trip["arrive_s"] + MINUTE_S)
        stays.append(Stay(Activity[trip["to_activity"].upper()], trip["arrive_s"], end_s))
        legs.append(onward)
        if onward["to_activity"] == "home":
            mode = max(legs, key=lambda leg: leg["arrive_s"] - leg["depart_s"])["mode"]
            tours.append(Tour(Mode.__members__.get(mode.upper(), Mode.CAR_PASSENGER), tuple(stays)))
            stays = []
    return tours
