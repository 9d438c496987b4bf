"""Trips that cross the map's edge: routed as far as a gateway, and estimated beyond it."""

import datetime as dt
from collections.abc import Container
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from wayfolk.city.city import City
from wayfolk.city.land_use.gateways import find_gateways
from wayfolk.city.land_use.places import is_off_map
from wayfolk.core import keyed
from wayfolk.core.arrays import Bools, Floats, Ints
from wayfolk.core.clock import MINUTE_S
from wayfolk.core.geo import DETOUR, crow_m, to_xyz
from wayfolk.core.modes import Mode
from wayfolk.core.settings.sections import Travel
from wayfolk.routing.itineraries import OUTSIDE, Itineraries, Legs, Options, Queries, Router

# Wayfolk's own rough assumptions: a drive starts at town speed and nears that of the open road.
_TOWN_KMH, _OPEN_ROAD_KMH, _TO_OPEN_ROAD_M = 30.0, 85.0, 30_000.0
_TRANSIT_SHARE_OF_DRIVING_SPEED, _TRANSIT_WAIT_S = 0.7, 6 * MINUTE_S
_INSIDE_SLOWNESS = 1.3


class RegionRouter:
    """Extends any router to points that are marked as off the map."""

    def __init__(
        self, router: Router, city: City, travel: Travel, standstills: Container[dt.date] = ()
    ) -> None:
        self._standstills = standstills
        self._router, self._kmh = router, Mode.column("kmh", travel)[[mode.network for mode in Mode]]
        self.top_speed = np.nan_to_num(np.maximum(self._kmh, travel.walk_kmh), nan=np.inf) / 3.6
        """In metres a second, by mode."""
        roads = np.column_stack(find_gateways(city.streets))
        self._gateways = np.stack([roads, _nearest_busy_stops(city, roads)])
        """By road or by transit, gateway, and longitude or latitude."""

    def route(
        self,
        date: dt.date,
        queries: Queries,
        starts_outside: Bools,
        ends_outside: Bools,
        *,
        alternatives: bool = False,
    ) -> Itineraries:
        if not (starts_outside | ends_outside).any():
            return self._router.route(date, queries, alternatives=alternatives)
        origin, goal = (
            np.column_stack([queries.from_lon, queries.from_lat]),
            np.column_stack([queries.to_lon, queries.to_lat]),
        )
        enters, leaves, stays_out = (
            starts_outside & ~ends_outside,
            ends_outside & ~starts_outside,
            starts_outside & ends_outside,
        )
        far, near = np.where(starts_outside[:, None], (origin, goal), (goal, origin))
        crossing = np.flatnonzero(enters | leaves)
        near[crossing] = self.best_gateway(near[crossing], far[crossing], queries.mode[crossing])
        outside_m = DETOUR * crow_m(to_xyz(*near.T), to_xyz(*far.T))
        outside_s = self._seconds(outside_m, queries.mode)

        origin[enters], goal[leaves] = near[enters], near[leaves]
        time_s = queries.time_s + outside_s * np.where(queries.arrive_by, -1 * leaves, enters)
        inside = replace(
            queries,
            from_lon=origin[:, 0],
            from_lat=origin[:, 1],
            to_lon=goal[:, 0],
            to_lat=goal[:, 1],
            time_s=time_s,
        )
        asked = np.flatnonzero(~stays_out)
        found = self._router.route(date, inside[asked], alternatives=alternatives).answering(asked)
        found = _extended(found, enters, leaves, outside_s, outside_m, queries.mode)

        out = np.flatnonzero(stays_out)
        mode, start_s = queries.mode[out], (queries.time_s - outside_s * queries.arrive_by)[out]
        legs = Legs.along_streets(np.arange(len(out)), OUTSIDE, start_s, outside_s[out], outside_m[out])
        every = Itineraries.concat([found, Itineraries(Options.free(out, mode, keyed.key(mode)), legs)])
        if date in self._standstills:
            is_stranded = (starts_outside | ends_outside) & (queries.mode == Mode.TRANSIT)
            every = every[~is_stranded[every.options.query]]
        return every[np.argsort(every.options.query, kind="stable")]

    def best_gateway(self, inside: Floats, outside: Floats, mode: Ints) -> Floats:
        kind = 1 * (mode == Mode.TRANSIT)
        best = np.zeros_like(inside)
        for its_kind, gateways in enumerate(self._gateways):
            rows, xyz = kind == its_kind, to_xyz(*gateways.T)
            way_m = _INSIDE_SLOWNESS * cdist(to_xyz(*inside[rows].T), xyz) + cdist(
                to_xyz(*outside[rows].T), xyz
            )
            best[rows] = gateways[way_m.argmin(axis=1)]
        return best

    def _seconds(self, metres: Floats, mode: Ints) -> Ints:
        driving_kmh = _OPEN_ROAD_KMH - (_OPEN_ROAD_KMH - _TOWN_KMH) * np.exp(-metres / _TO_OPEN_ROAD_M)
        driving_kmh *= np.where(mode == Mode.TRANSIT, _TRANSIT_SHARE_OF_DRIVING_SPEED, 1)
        kmh = np.where(np.isnan(self._kmh[mode]), driving_kmh, self._kmh[mode])
        return (
            np.ceil(3.6 * metres / kmh + _TRANSIT_WAIT_S * (mode == Mode.TRANSIT))
            .clip(min=1)
            .astype(np.int64)
        )


def _extended(
    found: Itineraries, enters: Bools, leaves: Bools, seconds: Ints, metres: Floats, mode: Ints
) -> Itineraries:
    """Put a leg before each itinerary that enters the map, and after each that leaves it."""
    query = found.options.query
    first, last = np.flatnonzero(enters[query]), np.flatnonzero(leaves[query])
    legs = Legs.concat(
        [
            Legs.along_streets(
                first,
                OUTSIDE,
                found.depart_s[first] - seconds[query[first]],
                seconds[query[first]],
                metres[query[first]],
            ),
            found.legs,
            Legs.along_streets(
                last, OUTSIDE, found.arrive_s[last], seconds[query[last]], metres[query[last]]
            ),
        ]
    )
    # Someone who only walks to the gateway's stop still goes by transit.
    options = replace(found.options, mode=np.where((enters | leaves)[query], mode[query], found.options.mode))
    return Itineraries(options, legs[np.argsort(legs.option, kind="stable")])


def _nearest_busy_stops(city: City, points: Floats) -> Floats:
    """Return, for each point, the nearest among the better-served half of the stops on the map."""
    timetable, halts = city.timetable, city.timetable.halts
    stops = timetable.stops.select("lon", "lat").to_numpy()
    runs = np.bincount(timetable.trips.course[timetable.runs.trip], minlength=len(timetable.courses))
    calls = np.bincount(halts.stop, weights=runs[halts.course] * (halts.can_board & halts.can_alight))
    on_map = ~is_off_map(stops[:, 0], stops[:, 1], city.streets, gap_m=100)
    if not on_map.any():
        return points
    busy = stops[on_map & (calls >= np.median(calls[on_map]))]
    return busy[crow_m(to_xyz(*points.T)[:, None], to_xyz(*busy.T)).argmin(axis=1)]
