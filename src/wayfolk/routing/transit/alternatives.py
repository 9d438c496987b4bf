"""Widen the quickest itineraries into a real choice: less walking, and other lines."""

from collections.abc import Callable

import numpy as np

from wayfolk.city.transit.timetable import Timetable
from wayfolk.core import keyed
from wayfolk.core.arrays import Ints, Keys, best_within, first_of_each, least_within, rank_within
from wayfolk.core.clock import MINUTE_S
from wayfolk.core.modes import Mode
from wayfolk.routing.itineraries import Itineraries, Queries
from wayfolk.routing.transit.approaches import Approaches

Search = Callable[[Ints, Approaches, Approaches, Ints | None], Itineraries]
"""It is given the longest that each query may take, the access and the egress, and any lines to avoid."""

_OTHER_LINES = 2
_NEAR_STOPS_M = 250.0
_WORTHWHILE_SAVING_M = 150.0
_SLOWER_SHARE, _SLOWER_S = 0.5, 20 * MINUTE_S


def find_alternatives(
    quickest: Itineraries,
    queries: Queries,
    access: Approaches,
    egress: Approaches,
    search: Search,
    timetable: Timetable,
) -> Itineraries:
    """Return `quickest` followed by itineraries that differ from them and are not far slower."""
    count = len(queries)
    least_s = least_within(quickest.options.query, quickest.seconds_from_asked(queries), count)
    within_s = np.minimum(least_s * (1 + _SLOWER_SHARE) + _SLOWER_S, queries.within_s)
    within_s = np.where(np.isfinite(least_s), within_s, 0).astype(np.int64)
    nearby = search(within_s, _nearest(access), _nearest(egress), None)
    nearby = nearby[best_within(nearby.options.query, -nearby.metres_by(Mode.WALK))]
    least_m = least_within(quickest.options.query, quickest.metres_by(Mode.WALK), count)
    gentler = nearby[nearby.metres_by(Mode.WALK) <= least_m[nearby.options.query] - _WORTHWHILE_SAVING_M]

    found, latest = [quickest, gentler], quickest
    banned = np.full((count, _OTHER_LINES), -1)
    for column in range(_OTHER_LINES):
        best = latest[best_within(latest.options.query, -latest.seconds_from_asked(queries))]
        banned[best.options.query, column] = _main_line(best, timetable)
        latest = search(within_s * (banned[:, column] >= 0), access, egress, banned)
        found.append(latest)

    every = Itineraries.concat(found)
    is_wanted = np.arange(len(every)) < len(quickest) + len(gentler)
    is_wanted[first_of_each(every.options.query, _lines_taken(every, timetable))] = True
    return every[is_wanted]


def _nearest(ways: Approaches) -> Approaches:
    if ways.mode != Mode.WALK:
        return ways
    least_m = least_within(query := ways.query, ways.distance_m, len(ways.offsets))
    return ways[np.flatnonzero(ways.distance_m <= least_m[query] + _NEAR_STOPS_M)]


def _main_line(itineraries: Itineraries, timetable: Timetable) -> Ints:
    """Return the line on which each itinerary goes the farthest."""
    rides = itineraries.legs[itineraries.legs.mode == Mode.TRANSIT]
    return timetable.route_line[timetable.route_of(rides.trip[best_within(rides.option, rides.distance_m)])]


def _lines_taken(itineraries: Itineraries, timetable: Timetable) -> Keys:
    rides = itineraries.legs[itineraries.legs.mode == Mode.TRANSIT]
    keys = np.zeros(len(itineraries), dtype=np.uint64)
    np.add.at(
        keys,
        rides.option,
        keyed.key(rank_within(rides.option), timetable.route_line[timetable.route_of(rides.trip)]),
    )
    return keys
