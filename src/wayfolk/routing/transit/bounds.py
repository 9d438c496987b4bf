"""Lower bounds on the time from any stop to any district, with which a search skips what cannot help."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from wayfolk.city.transit.timetable import Timetable
from wayfolk.core.arrays import Floats, Ints, best_within, rank_within, spread
from wayfolk.core.clock import DAY_S
from wayfolk.core.geo import to_xyz
from wayfolk.routing.transit.transfers import Transfers
from wayfolk.routing.transit.virtual_stops import VirtualStops

_HALVINGS = 6


class Bounds(NamedTuple):
    district: Ints
    """By virtual stop."""
    least_s: Ints
    """By district and virtual stop: the time to that district if one never waited."""


def lower_bounds(timetable: Timetable, transfers: Transfers, *, backward: bool) -> Bounds:
    """With `backward`, the times are from each district."""
    courses, count = timetable.courses[timetable.trips.course], timetable.stops.height
    trip, halt = spread(courses.first_halt, courses.halts - 1)
    time = halt + (timetable.trips.first_time - courses.first_halt)[trip]
    hop_s = np.full(len(timetable.halts), DAY_S)
    np.minimum.at(hop_s, halt, timetable.arrive_s[time + 1].astype(np.int64) - timetable.depart_s[time])

    hops, stop = np.flatnonzero(hop_s < DAY_S), timetable.halts.stop
    real = VirtualStops.of(timetable).stop
    ending, going_on = courses[timetable.continuations.from_trip], courses[timetable.continuations.to_trip]
    tail = np.concatenate([stop[hops], real[transfers.from_stop], stop[ending.first_halt + ending.halts - 1]])
    head = np.concatenate([stop[hops + 1], real[transfers.to_stop], stop[going_on.first_halt]])
    seconds = np.concatenate([hop_s[hops], transfers.seconds, np.zeros_like(ending.halts)])
    quickest = best_within(tail * count + head, -seconds)
    ends = (tail[quickest], head[quickest]) if backward else (head[quickest], tail[quickest])
    graph = csr_array((seconds[quickest].astype(np.float64), ends), shape=(count, count))

    district = _districts(to_xyz(timetable.stops["lon"].to_numpy(), timetable.stops["lat"].to_numpy()))
    least_s = [
        dijkstra(graph, indices=np.flatnonzero(district == number), min_only=True)
        for number in range(district.max() + 1)
    ]
    return Bounds(district[real], np.minimum(least_s, DAY_S).astype(np.int32).take(real, axis=1))


def _districts(xyz: Floats) -> Ints:
    """Halve the stops again and again, by turns from east to west and from north to south."""
    across = (xyz - xyz.mean(axis=0)) @ np.linalg.eigh(np.cov(xyz.T, bias=True))[1][:, 1:]
    district = np.zeros(len(xyz), dtype=np.int64)
    for halving in range(_HALVINGS):
        order = np.lexsort((across[:, halving % 2], district))
        is_upper = 2 * rank_within(district[order]) >= np.bincount(district)[district[order]]
        district[order] = 2 * district[order] + is_upper
    return np.unique(district, return_inverse=True)[1]
