"""Widen the quickest itineraries into a real choice: less walking, and other lines."""

from collections.abc import Callable

import numpy as np

from wayfolk.city.transit.timetable import Timetable
from wayfolk.core import keyed
from wayfolk.core.arrays import Ints, Keys, best_within, first_of_each, least_within, rank_within
from wayfolk.core.clock import MINUTE_S
from wayfolk.core.modes import Mode
from wayfolk.routing.itineraries import Itineraries, Queries
from wayfolk.routing.transit.network import Approaches

Search = Callable[[Approaches, Approaches, Ints | None], Itineraries]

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
    nearby = search(_nearest(access, count), _nearest(egress, count), None)
    nearby = nearby[best_within(nearby.options.query, -nearby.metres_by(Mode.WALK))]
    least_m = least_within(quickest.options.query, quickest.metres_by(Mode.WALK), count)
    gentler = nearby[nearby.metres_by(Mode.WALK) <= least_m[nearby.options.query] - _WORTHWHILE_SAVING_M]

    found, latest = [quickest, gentler], quickest
    banned = np.full((count, _OTHER_LINES), -1)
    for column in range(_OTHER_LINES):
        best = latest[best_within(latest.options.query, -latest.seconds_from_asked(queries))]
        banned[best.options.query, column] = _main_line(best, timetable)
        latest = search(access[banned[access.query, column] >= 0], egress, banned)
        found.append(latest)

    every = Itineraries.concat(found)
    query, seconds, row = every.options.query, every.seconds_from_asked(queries), np.arange(len(every))
    limit_s = least_within(query, seconds, count) * (1 + _SLOWER_SHARE) + _SLOWER_S
    has_new_lines = np.isin(row, first_of_each(query, _lines_taken(every, timetable)))
    is_wanted = (row < len(quickest) + len(gentler)) | has_new_lines
    return every[(row < len(quickest)) | (is_wanted & (seconds <= limit_s[query]))]


def _nearest(ways: Approaches, queries: int) -> Approaches:
    least_m = least_within(ways.query, ways.distance_m, queries)
    return ways[(ways.mode != Mode.WALK) | (ways.distance_m <= least_m[ways.query] + _NEAR_STOPS_M)]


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
