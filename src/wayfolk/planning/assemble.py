"""Turn wished-for stops into timed days, with real itineraries between them.

This does its best and judges nothing. What cannot be done is left for the validator to find.
"""

import numpy as np

from wayfolk.city.land_use.hours import OpenHours
from wayfolk.core.arrays import Ints, is_last, rank_within
from wayfolk.core.clock import DAY_END_S, DAY_START_S, HOUR_S, MINUTE_S
from wayfolk.core.modes import Mode
from wayfolk.core.vocabulary import Activity
from wayfolk.people.timing import NOMINAL_TRIP_S
from wayfolk.planning.agenda import Agenda
from wayfolk.planning.days import NO_TRIP, Days, Plans
from wayfolk.planning.journeys import Journeys
from wayfolk.routing.itineraries import Itineraries

_AT_THE_STOP_S = 2 * MINUTE_S
"""How long before the first vehicle people mean to be at its stop."""
_WORTHWHILE_STAY_S = 5 * MINUTE_S
_LONGEST_DELAY_S = 2 * HOUR_S


def assemble(stops: Agenda, journeys: Journeys, hours: OpenHours, lead_s: Ints) -> Plans:
    """Time trips up to each day's anchor, and from home, by their arrival; the others by the stay before."""
    count, seq = len(stops), rank_within(stops.person)
    wished_depart_s = _work_back(stops, journeys, lead_s)
    least_stay_s = np.minimum(stops.duration_s, _WORTHWHILE_STAY_S)
    depart_s, arrive_s = np.full(count, DAY_START_S), np.full(count, DAY_START_S)
    closes_s, mode, distance_m = np.full(count, DAY_END_S), np.full(count, NO_TRIP), np.zeros(count)
    taken, by_clock = [Itineraries.none()], stops.chains.ends_by_clock | stops.on_schedule

    def travel(rows: Ints, wished_s: Ints) -> tuple[Itineraries, Ints]:
        """Set off for these stops. Return the itineraries found, and when each place opens."""
        earliest_s = arrive_s[rows - 1] + least_stay_s[rows - 1]
        latest_s = np.maximum(closes_s[rows - 1], earliest_s)
        depart_s[rows] = np.clip(wished_s, earliest_s, latest_s)
        arrive_s[rows], mode[rows] = depart_s[rows] + NOMINAL_TRIP_S, NO_TRIP
        best = journeys.best(stops, rows, depart_s[rows])
        found, itineraries = rows[best.query], best.itineraries
        depart_s[found] = np.clip(time_to_leave(itineraries), depart_s[found], latest_s[best.query])
        arrive_s[found], mode[found], distance_m[found] = (
            itineraries.arrive_s,
            itineraries.options.mode,
            itineraries.distance_m,
        )
        opens_s, closes_s[rows] = hours.next_spell(
            stops.place[rows], stops.activity[rows], arrive_s[rows] + least_stay_s[rows]
        )
        return itineraries.answering(rows), opens_s

    for step in range(1, seq.max(initial=0) + 1):
        rows = np.flatnonzero(seq == step)
        stay_from_s = np.where(
            by_clock[rows - 1],
            np.maximum(stops.start_s[rows - 1], arrive_s[rows - 1] - stops.duration_s[rows - 1] // 2),
            arrive_s[rows - 1],
        )
        after_stay_s = stay_from_s + stops.duration_s[rows - 1]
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

    end_s = np.where(is_last(stops.person), DAY_END_S, np.roll(depart_s, -1))
    on_clock = (stops.chains.is_duty | stops.on_schedule) & (wished_depart_s >= 0)
    due_s = np.where(on_clock, np.maximum(stops.start_s.clip(max=DAY_END_S), arrive_s), arrive_s)
    days = Days(
        person=stops.person,
        activity=stops.activity,
        place=stops.place,
        start_s=arrive_s.copy(),
        end_s=end_s,
        mode=mode,
        depart_s=depart_s,
        arrive_s=arrive_s,
        due_s=due_s,
        distance_m=distance_m,
        decided_by=stops.decided_by,
        on_clock=on_clock,
        found_closed=np.zeros(count, dtype=np.bool_),
        cut=np.zeros(count, dtype=np.bool_),
    )
    return Plans(days, Itineraries.concat(taken))


def _work_back(stops: Agenda, journeys: Journeys, lead_s: Ints) -> Ints:
    """Return when to leave for each stop that is timed by its arrival, and -1 for the others."""
    chains, seq = stops.chains, rank_within(stops.person)
    due_s, depart_s = stops.start_s - lead_s, np.full(len(stops), -1)
    anchor = chains.anchors[chains.day]
    leading = chains.anchors[seq[chains.anchors] > 0]
    is_pinned = stops.on_schedule & (stops.activity != Activity.HOME)
    rows = np.union1d(
        leading, np.flatnonzero(is_pinned | (stops.starts_tour & (np.arange(len(stops)) > anchor)))
    )
    leading = leading[~stops.on_schedule[leading]]
    while len(rows):
        best = journeys.best(stops, rows, due_s[rows], arrive_by=True)
        depart_s[rows] = due_s[rows] - NOMINAL_TRIP_S
        depart_s[rows[best.query]] = time_to_leave(best.itineraries)
        depart_s[rows] = np.maximum(depart_s[rows], DAY_START_S)
        leading = leading[seq[leading] > 1] - 1
        rows = leading = leading[~is_pinned[leading] & ~is_pinned[leading - 1]]
        due_s[rows] = depart_s[rows + 1] - stops.duration_s[rows]
    return depart_s


def time_to_leave(itineraries: Itineraries) -> Ints:
    return itineraries.depart_s - _AT_THE_STOP_S * (itineraries.options.mode == Mode.TRANSIT)
