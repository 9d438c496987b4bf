"""The check: time each agenda on real itineraries, and mend it until the validator passes it."""

from dataclasses import dataclass, replace

import numpy as np

from wayfolk.core.arrays import Batch, Ints, is_among, is_first, is_last, rank_within
from wayfolk.core.clock import DAY_END_S, DAY_START_S, HOUR_S, MINUTE_S
from wayfolk.core.modes import Mode
from wayfolk.core.vocabulary import Activity, DecidedBy, Term
from wayfolk.people.timing import NOMINAL_TRIP_S
from wayfolk.planning.agenda import Agenda
from wayfolk.planning.days import NO_TRIP, Days, Plans
from wayfolk.planning.journeys import Journeys
from wayfolk.planning.situation import Situation
from wayfolk.planning.validate import Fault, Faults, validate
from wayfolk.routing.itineraries import Itineraries

_AT_THE_STOP_S = 2 * MINUTE_S
"""How long before the first vehicle people mean to be at its stop."""
_WORTHWHILE_STAY_S = 5 * MINUTE_S
_LONGEST_DELAY_S = 2 * HOUR_S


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


def drop_placeless(agenda: Agenda) -> tuple[Agenda, Repairs]:
    """Leave out the activities for which no place was open."""
    lost = agenda[agenda.place < 0]
    fault, remedy = np.full(len(lost), Fault.CLOSED.value), np.full(len(lost), Remedy.DROPPED.value)
    return agenda.without(agenda.place < 0), Repairs(lost.person, lost.activity, lost.place, fault, remedy)


def make_valid(situation: Situation, agenda: Agenda) -> tuple[Plans, Repairs]:
    """Each round mends the first fault of each day. It ends, because a day at home is always valid."""
    valid, repairs = [], []
    while True:
        plans = assemble(situation, agenda, situation.experience.lead_s[agenda.person, agenda.activity])
        faults = validate(plans.days, situation.people, situation.places, situation.hours)
        is_faulty = np.isin(agenda.person, agenda.person[faults.row])
        valid.append(plans[np.flatnonzero(~is_faulty)])
        mended, made = _mend(agenda, faults[is_first(agenda.person[faults.row])], situation.people.home)
        repairs.append(made)
        if not len(made):
            return Plans.merge(valid), Repairs.concat(repairs)
        agenda = mended[np.isin(mended.person, made.person)]


def _mend(agenda: Agenda, faults: Faults, home: Ints) -> tuple[Agenda, Repairs]:
    """Someone without a bus or a vehicle gets a lift. Otherwise the activity goes, or the one before home.

    A night away that has to go is spent at home.
    """
    first, mode = is_first(agenda.person), agenda.mode[faults.row]
    needs_to_get_home = (
        first[faults.row - 1] & (agenda.activity[faults.row] == Activity.HOME) & (mode != Mode.CAR_PASSENGER)
    )
    is_stranded = is_among(faults.fault, (Fault.NO_LICENCE, Fault.NO_VEHICLE, Fault.VEHICLE_ELSEWHERE)) | (
        (faults.fault == Fault.NO_ITINERARY) & ((mode == Mode.TRANSIT) | needs_to_get_home)
    )
    # A day's first row can only be faulted for what follows it.
    at_home = np.where(first[faults.row], 1, -1) * (agenda.activity[faults.row] == Activity.HOME)
    row = faults.row + np.where(is_stranded, 0, at_home)
    remedy = np.where(is_stranded, Remedy.GOT_A_LIFT, Remedy.DROPPED)
    lifted, dropped = (np.isin(np.arange(len(agenda)), row[marked]) for marked in (is_stranded, ~is_stranded))
    is_a_night = dropped & (first | is_last(agenda.person))
    mended = replace(
        agenda,
        activity=np.where(is_a_night, Activity.HOME, agenda.activity),
        place=np.where(is_a_night, home[agenda.person], agenda.place),
        mode=np.where(lifted, Mode.CAR_PASSENGER, agenda.mode),
        decided_by=np.where(lifted, DecidedBy.FALLBACK, agenda.decided_by),
    )
    return mended.without(dropped & ~is_a_night), Repairs(
        agenda.person[row], agenda.activity[row], agenda.place[row], faults.fault, remedy
    )


def assemble(situation: Situation, agenda: Agenda, lead_s: Ints) -> Plans:
    """Time trips up to each day's anchor, and from home, by their arrival; the others by the stay before.

    This judges nothing. What cannot be done is left for the validator to find.
    """
    journeys, hours, count, seq = situation.journeys, situation.hours, len(agenda), rank_within(agenda.person)
    wished_depart_s = _work_back(agenda, journeys, lead_s)
    least_stay_s = np.minimum(agenda.duration_s, _WORTHWHILE_STAY_S)
    depart_s, arrive_s = np.full(count, DAY_START_S), np.full(count, DAY_START_S)
    closes_s, mode, distance_m = np.full(count, DAY_END_S), np.full(count, NO_TRIP), np.zeros(count)
    taken, by_clock = [Itineraries.none()], agenda.chains.ends_by_clock | agenda.on_schedule

    def travel(rows: Ints, wished_s: Ints) -> tuple[Itineraries, Ints]:
        """Set off for these activities. Return the itineraries found, and when each place opens."""
        earliest_s = arrive_s[rows - 1] + least_stay_s[rows - 1]
        latest_s = np.maximum(closes_s[rows - 1], earliest_s)
        depart_s[rows] = np.clip(wished_s, earliest_s, latest_s)
        arrive_s[rows], mode[rows] = depart_s[rows] + NOMINAL_TRIP_S, NO_TRIP
        best = journeys.best(agenda, rows, depart_s[rows])
        found, itineraries = rows[best.query], best.itineraries
        depart_s[found] = np.clip(time_to_leave(itineraries), depart_s[found], latest_s[best.query])
        arrive_s[found], mode[found], distance_m[found] = (
            itineraries.arrive_s,
            itineraries.options.mode,
            itineraries.distance_m,
        )
        opens_s, closes_s[rows] = hours.next_spell(
            agenda.place[rows], agenda.activity[rows], arrive_s[rows] + least_stay_s[rows]
        )
        return itineraries.answering(rows), opens_s

    for step in range(1, seq.max(initial=0) + 1):
        rows = np.flatnonzero(seq == step)
        stay_from_s = np.where(
            by_clock[rows - 1],
            np.maximum(agenda.start_s[rows - 1], arrive_s[rows - 1] - agenda.duration_s[rows - 1] // 2),
            arrive_s[rows - 1],
        )
        after_stay_s = stay_from_s + agenda.duration_s[rows - 1]
        itineraries, opens_s = travel(
            rows, np.where(wished_depart_s[rows] >= 0, wished_depart_s[rows], after_stay_s)
        )
        early_s = opens_s - arrive_s[rows]
        is_early = (early_s > 0) & (early_s <= _LONGEST_DELAY_S)
        taken.append(itineraries[~np.isin(itineraries.options.query, rows[is_early])])
        if is_early.any():
            taken.append(
                travel(rows[is_early], (depart_s[rows] + early_s + _AT_THE_STOP_S + MINUTE_S)[is_early])[0]
            )

    end_s = np.where(is_last(agenda.person), DAY_END_S, np.roll(depart_s, -1))
    on_clock = (agenda.chains.is_duty | agenda.on_schedule) & (wished_depart_s >= 0)
    due_s = np.where(on_clock, np.maximum(agenda.start_s.clip(max=DAY_END_S), arrive_s), arrive_s)
    days = Days(
        person=agenda.person,
        activity=agenda.activity,
        place=agenda.place,
        start_s=arrive_s.copy(),
        end_s=end_s,
        mode=mode,
        depart_s=depart_s,
        arrive_s=arrive_s,
        due_s=due_s,
        distance_m=distance_m,
        decided_by=agenda.decided_by,
        on_clock=on_clock,
        found_closed=np.zeros(count, dtype=np.bool_),
        cut=np.zeros(count, dtype=np.bool_),
    )
    return Plans(days, Itineraries.concat(taken))


def _work_back(agenda: Agenda, journeys: Journeys, lead_s: Ints) -> Ints:
    """Return when to leave for each activity that is timed by its arrival, and -1 for the others."""
    chains, seq = agenda.chains, rank_within(agenda.person)
    due_s, depart_s = agenda.start_s - lead_s, np.full(len(agenda), -1)
    anchor = chains.anchors[chains.day]
    leading = chains.anchors[seq[chains.anchors] > 0]
    is_pinned = agenda.on_schedule & (agenda.activity != Activity.HOME)
    rows = np.union1d(
        leading, np.flatnonzero(is_pinned | (agenda.starts_tour & (np.arange(len(agenda)) > anchor)))
    )
    leading = leading[~agenda.on_schedule[leading]]
    while len(rows):
        best = journeys.best(agenda, rows, due_s[rows], arrive_by=True)
        depart_s[rows] = due_s[rows] - NOMINAL_TRIP_S
        depart_s[rows[best.query]] = time_to_leave(best.itineraries)
        depart_s[rows] = np.maximum(depart_s[rows], DAY_START_S)
        leading = leading[seq[leading] > 1] - 1
        rows = leading = leading[~is_pinned[leading] & ~is_pinned[leading - 1]]
        due_s[rows] = depart_s[rows + 1] - agenda.duration_s[rows]
    return depart_s


def time_to_leave(itineraries: Itineraries) -> Ints:
    return itineraries.depart_s - _AT_THE_STOP_S * (itineraries.options.mode == Mode.TRANSIT)
