"""A day that a model wrote itself: made into an agenda, and put to the same validator as any other."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wayfolk.core.clock import DAY_END_S, DAY_START_S, MINUTE_S, hhmm
from wayfolk.core.modes import Mode
from wayfolk.core.vocabulary import Activity, DecidedBy
from wayfolk.people.timing import NOMINAL_TRIP_S
from wayfolk.planning.agenda import Agenda
from wayfolk.planning.schedules import Remedy, Repairs, assemble
from wayfolk.planning.situation import Situation
from wayfolk.planning.validate import Fault, validate

_BEARABLE_LATENESS_S = 15 * MINUTE_S
_OBJECTIONS = {
    Fault.NO_ITINERARY: "there is no bearable way to {place} by {mode} at that time, so choose a faster mode",
    Fault.CLOSED: "{place} is closed then, so choose another place or leave it out",
    Fault.PAST_END_OF_DAY: "the day would run past 04:00",
    Fault.NO_LICENCE: "Sam has no driving licence, so use walk, transit or car_passenger",
    Fault.NO_VEHICLE: "Sam has no {mode}, so use walk, transit or car_passenger",
    Fault.VEHICLE_ELSEWHERE: "the {mode} must leave home with Sam and come back, so keep to one mode",
}


class PlanEntry(NamedTuple):
    """One activity as it was written."""

    activity: Activity
    place: int
    """-1 where it is not known."""
    start_s: int
    end_s: int
    mode: Mode
    objection: str = ""
    """Why its place or its times could not be read."""


class Draft(NamedTuple):
    agenda: Agenda
    dropped: Repairs
    """The entries that could not even be made into activities."""
    objections: list[str]

    @property
    def merit(self) -> int:
        """Roughly how many activities will be left after repair."""
        return len(self.agenda) + len(self.dropped) - len(self.objections)


def draft_day(situation: Situation, person: int, entries: Sequence[PlanEntry]) -> Draft:
    """The day starts and ends at home whether or not the entries say so, and goes home as it came."""
    kept: list[PlanEntry] = []
    dropped, objections = [], []
    for entry in dict.fromkeys(entries):
        fault, objection = Fault.WRONG_PLACE, entry.objection
        if entry.activity == Activity.HOME:
            if kept and kept[-1].activity != Activity.HOME:
                kept.append(
                    entry._replace(
                        start_s=kept[-1].end_s, end_s=max(entry.end_s, kept[-1].end_s), mode=kept[-1].mode
                    )
                )
            continue
        earlier = next((other for other in reversed(kept) if other.activity != Activity.HOME), None)
        if not objection and entry.end_s <= entry.start_s:
            fault, objection = Fault.GAP_OR_OVERLAP, "it must end after it starts"
        elif not objection and earlier and entry.start_s < earlier.end_s:
            fault, objection = Fault.GAP_OR_OVERLAP, f"the stop before it ends only at {hhmm(earlier.end_s)}"
        if objection:
            dropped.append((person, entry.activity, entry.place, fault, Remedy.DROPPED))
            objections.append(f"{entry.activity.label} at {hhmm(entry.start_s)}: {objection.rstrip('.')}.")
        elif kept and kept[-1][:2] == entry[:2]:
            kept[-1] = kept[-1]._replace(end_s=entry.end_s)
        else:
            kept.append(entry)
    agenda = as_agenda(person, kept, int(situation.people.home[person]))
    return Draft(agenda, Repairs.of_rows(dropped), objections + _objections_to(situation, agenda))


def as_agenda(person: int, entries: list[PlanEntry], home: int) -> Agenda:
    day = [PlanEntry(Activity.HOME, home, DAY_START_S, DAY_START_S, Mode.WALK), *entries]
    if day[-1].activity != Activity.HOME:
        day.append(PlanEntry(Activity.HOME, home, day[-1].end_s, DAY_END_S, day[-1].mode))
    activity, place, start_s, end_s, mode = np.array([entry[:5] for entry in day]).T
    start_s[1:] += NOMINAL_TRIP_S * (activity[1:] == Activity.HOME)
    everyone, by = np.full(len(day), person), np.full(len(day), DecidedBy.WRITTEN_PLAN.value)
    duration_s = np.maximum(end_s - start_s, MINUTE_S)
    agenda = Agenda(
        everyone, activity, place, start_s, duration_s, np.ones(len(day), dtype=np.bool_), mode, by
    )
    return agenda.without(np.zeros(len(day), dtype=np.bool_))


def _objections_to(situation: Situation, agenda: Agenda) -> list[str]:
    days = assemble(situation, agenda, np.zeros(len(agenda), dtype=np.int64)).days
    faults = validate(days, situation.people, situation.places, situation.hours)
    found = {}
    for row in np.flatnonzero(
        (days.arrive_s > agenda.start_s + _BEARABLE_LATENESS_S) & (days.activity != Activity.HOME)
    ):
        found[row] = (
            f"Sam cannot be there before {hhmm(days.arrive_s[row])}, so go faster or leave a stop out"
        )
    # Of an activity's faults, the first is the cause of the others.
    for row, fault in zip(faults.row[::-1], map(Fault, faults.fault[::-1]), strict=True):
        words = {
            "place": situation.places.label[int(agenda.place[row])],
            "mode": Mode(agenda.mode[row]).label,
        }
        found[row] = _OBJECTIONS.get(fault, fault.label.replace("_", " ")).format(**words)
    return [
        f"{Activity(agenda.activity[row]).label} at {hhmm(agenda.start_s[row])}: {found[row]}."
        for row in sorted(found)
    ]
