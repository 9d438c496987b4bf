"""Assemble days, and mend each that the validator refuses until all pass. Every change is recorded."""

from dataclasses import dataclass, replace

import numpy as np

from wayfolk.city.land_use.hours import OpenHours
from wayfolk.core.arrays import Batch, Ints, is_first
from wayfolk.core.modes import Mode
from wayfolk.core.vocabulary import Activity, DecidedBy, Term
from wayfolk.people.population import People
from wayfolk.planning.agenda import Agenda
from wayfolk.planning.assemble import assemble
from wayfolk.planning.days import Plans
from wayfolk.planning.journeys import Journeys
from wayfolk.planning.validate import Fault, Faults, validate


class Remedy(Term):
    DROPPED = 0
    GOT_A_LIFT = 1
    DROPPED_ON_THE_WAY = 2


@dataclass(frozen=True)
class Repairs(Batch):
    person: Ints
    activity: Ints
    place: Ints
    fault: Ints
    remedy: Ints


def drop_placeless(stops: Agenda) -> tuple[Agenda, Repairs]:
    """Leave out the stops for which no place was open."""
    lost = stops[stops.place < 0]
    fault, remedy = np.full(len(lost), Fault.CLOSED.value), np.full(len(lost), Remedy.DROPPED.value)
    return stops.without(stops.place < 0), Repairs(lost.person, lost.activity, lost.place, fault, remedy)


def make_valid(
    stops: Agenda, people: People, journeys: Journeys, hours: OpenHours, lead_s: Ints
) -> tuple[Plans, Repairs]:
    """Each round mends the first fault of each day. It ends, because a day at home is always valid."""
    valid, repairs = [], []
    while True:
        plans = assemble(stops, journeys, hours, lead_s[stops.person, stops.activity])
        faults = validate(plans.days, people, journeys.places, hours)
        is_faulty = np.isin(stops.person, stops.person[faults.row])
        valid.append(plans[np.flatnonzero(~is_faulty)])
        mended, made = _mend(stops, faults[is_first(stops.person[faults.row])])
        repairs.append(made)
        if not len(made):
            return Plans.merge(valid), Repairs.concat(repairs)
        stops = mended[np.isin(mended.person, made.person)]


def _mend(stops: Agenda, faults: Faults) -> tuple[Agenda, Repairs]:
    """Someone without a bus or a vehicle gets a lift. Otherwise the stop goes, or the one before home."""
    is_stranded = np.isin(faults.fault, (Fault.NO_LICENCE, Fault.NO_VEHICLE, Fault.VEHICLE_ELSEWHERE)) | (
        (faults.fault == Fault.NO_ITINERARY) & (stops.mode[faults.row] == Mode.TRANSIT)
    )
    # A day's first row can only be faulted for what follows it.
    at_home = np.where(is_first(stops.person)[faults.row], 1, -1) * (
        stops.activity[faults.row] == Activity.HOME
    )
    row = faults.row + np.where(is_stranded, 0, at_home)
    remedy = np.where(is_stranded, Remedy.GOT_A_LIFT, Remedy.DROPPED)
    lifted, dropped = (np.isin(np.arange(len(stops)), row[marked]) for marked in (is_stranded, ~is_stranded))
    with_lifts = replace(
        stops,
        mode=np.where(lifted, Mode.CAR_PASSENGER, stops.mode),
        decided_by=np.where(lifted, DecidedBy.FALLBACK, stops.decided_by),
    )
    return with_lifts.without(dropped), Repairs(
        stops.person[row], stops.activity[row], stops.place[row], faults.fault, remedy
    )
