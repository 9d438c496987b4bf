"""Cycling or driving to a stop. The vehicle can be left at any stop, since maps rarely say where."""

import datetime as dt

import numpy as np
from scipy.spatial import KDTree

from wayfolk.core.arrays import Floats, Ints, best_within, group_offsets, is_last, spread
from wayfolk.core.geo import crow_m, to_xyz
from wayfolk.core.modes import Mode
from wayfolk.routing.itineraries import Queries
from wayfolk.routing.streets.network import StreetNetwork, When
from wayfolk.routing.transit.approaches import Approaches
from wayfolk.routing.transit.network import TransitNetwork

_REACH_M = {Mode.BICYCLE: 5_000.0, Mode.CAR: 15_000.0}


def by_vehicle(
    date: dt.date, queries: Queries, mode: Mode, streets: StreetNetwork, transit: TransitNetwork
) -> Approaches:
    """Return the ways to the nearest entrance of each course, among those less than halfway there."""
    lon, lat = transit.entrances.lon, transit.entrances.lat
    query, stop = _candidates(queries, to_xyz(lon, lat), _REACH_M[mode], transit)
    origins = streets.snapper.find(queries.from_lon, queries.from_lat)
    when = When(date, queries.time_s[query])
    paths = streets.paths(origins[query], streets.snapper.find(lon[stop], lat[stop]), when=when)
    seconds = paths.leaving_at(date, queries.time_s[query])
    ways = Approaches(
        mode, group_offsets(query, len(queries)), stop.astype(np.uint32), seconds, paths.distance_m
    )
    return ways[np.flatnonzero(paths.found)]


def _candidates(
    queries: Queries, stop_xyz: Floats, reach_m: float, transit: TransitNetwork
) -> tuple[Ints, Ints]:
    halts, ways_in = transit.timetable.halts, transit.entrances.ways_in()
    halts = halts[halts.can_board & ~is_last(halts.course)]
    halts = halts[np.argsort(halts.stop, kind="stable")]
    first_at_stop = group_offsets(halts.stop, transit.timetable.stops.height)
    way, halt = spread(first_at_stop[ways_in.stop], np.diff(first_at_stop)[ways_in.stop])
    halts, first_halt = halts[halt], group_offsets(ways_in.entrance[way], len(stop_xyz))

    origins = to_xyz(queries.from_lon, queries.from_lat)
    radius_m = np.minimum(crow_m(origins, to_xyz(queries.to_lon, queries.to_lat)) / 2, reach_m)
    chosen = []
    for origin, near in zip(origins, KDTree(stop_xyz).query_ball_point(origins, radius_m), strict=True):
        stop = np.array(near, dtype=np.int64)
        owner, halt = spread(first_halt[stop], np.diff(first_halt)[stop])
        nearest = best_within(halts.course[halt], -crow_m(stop_xyz[stop], origin)[owner])
        chosen.append(np.unique(stop[owner[nearest]]))
    return np.repeat(np.arange(len(queries)), [len(stops) for stops in chosen]), np.concatenate(chosen)
