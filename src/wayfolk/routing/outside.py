"""Trips that cross the map's edge.

On the road, they are routed as far as a gateway and estimated beyond it. By transit they keep to the feed's
timetable wherever it runs, and only the way to a place that is far from any stop is estimated.
"""

import datetime as dt
from copy import copy
from dataclasses import replace
from typing import Protocol, Self

import numpy as np
from scipy.spatial import KDTree

from wayfolk.city.city import City
from wayfolk.city.land_use.places import MAX_GAP_M
from wayfolk.city.streets.gateways import driving_s_beyond, find_gateways
from wayfolk.city.streets.snapping import Snapper
from wayfolk.core import keyed
from wayfolk.core.arrays import Bools, Floats, Ints, is_among
from wayfolk.core.clock import MINUTE_S
from wayfolk.core.geo import DETOUR, crow_m, distinct_xyz, to_xyz
from wayfolk.core.modes import ROAD_MODES, Mode
from wayfolk.core.settings.sections import Travel
from wayfolk.routing.itineraries import OUTSIDE, Itineraries, Legs, Options, Queries, Router

# Wayfolk's own rough assumptions, for a service that the feed lacks.
_TRANSIT_SHARE_OF_DRIVING_SPEED, _TRANSIT_WAIT_S = 0.7, 6 * MINUTE_S
_STOPS_WEIGHED, _WORTH_A_DETOUR_M = 32, 1500.0
"""Of so many nearest stops, one with e times the calls is worth going this much farther to."""


class DelaysDrives(Protocol):
    def on_drives(
        self, origin: Floats, goal: Floats, is_outside: tuple[Bools, Bools], depart_s: Ints, arrive_by: Bools
    ) -> Ints:
        """Return the seconds that traffic adds to each."""


class RegionRouter:
    """Extends any router to points that are marked as off the map. `beyond` finds the rides out there."""

    def __init__(self, router: Router, beyond: Router, city: City, travel: Travel) -> None:
        self._router, self._beyond = router, beyond
        self._traffic: DelaysDrives | None = None
        self._kmh = Mode.column("kmh", travel)[[mode.network for mode in Mode]]
        self.top_speed = np.nan_to_num(np.maximum(self._kmh, travel.walk_kmh), nan=np.inf) / 3.6
        """In metres a second, by mode."""
        self._walk_m = travel.max_walk_minutes * travel.walk_kmh * 1000 / 60 / DETOUR
        self._gateways, self._streets = find_gateways(city.streets), Snapper(city.streets, Mode.WALK)
        self._stops = city.served_stops.select("lon", "lat").to_numpy()
        self._calls, self._near = city.served_stops["calls"].to_numpy(), KDTree(to_xyz(*self._stops.T))

    def extending(self, router: Router, beyond: Router) -> Self:
        """Return one for other routers on the same map."""
        other = copy(self)
        other._router, other._beyond = router, beyond
        return other

    def in_traffic(self, traffic: DelaysDrives | None) -> Self:
        other = copy(self)
        other._traffic = traffic
        return other

    def is_outside(self, lon: Floats, lat: Floats) -> Bools:
        return self._streets.find(lon, lat).gap_m > MAX_GAP_M

    def route(
        self,
        date: dt.date,
        queries: Queries,
        starts_outside: Bools,
        ends_outside: Bools,
        *,
        alternatives: bool = False,
    ) -> Itineraries:
        found = self._route(date, queries, starts_outside, ends_outside, alternatives=alternatives)
        legs, query = found.legs, found.options.query
        if not self._traffic or not len(drive := found.drives):
            return found
        asked = queries[rows := query[legs.option[drive]]]
        delay_s = self._traffic.on_drives(
            np.column_stack([asked.from_lon, asked.from_lat]),
            np.column_stack([asked.to_lon, asked.to_lat]),
            (starts_outside[rows], ends_outside[rows]),
            legs.start_s[drive],
            asked.arrive_by,
        )
        return found.lengthened(drive, delay_s, asked.arrive_by)

    def _route(
        self,
        date: dt.date,
        queries: Queries,
        starts_outside: Bools,
        ends_outside: Bools,
        *,
        alternatives: bool,
    ) -> Itineraries:
        if not (crosses := starts_outside | ends_outside).any():
            return self._router.route(date, queries, alternatives=alternatives)
        origin = np.column_stack([queries.from_lon, queries.from_lat])
        goal = np.column_stack([queries.to_lon, queries.to_lat])
        apart_m = _apart_m(origin, goal, stays_out := starts_outside & ends_outside)
        mode = np.where(
            stays_out & (queries.mode == Mode.TRANSIT) & (apart_m <= self._walk_m), Mode.WALK, queries.mode
        )
        rides = crosses & (mode == Mode.TRANSIT)

        entry, exit_ = (
            self.doors(origin, goal, starts_outside, mode),
            self.doors(goal, origin, ends_outside, mode),
        )
        ends_m = np.array([_apart_m(origin, entry, starts_outside), _apart_m(exit_, goal, ends_outside)])
        before_s, after_s = ends_s = self._seconds(ends_m, mode)
        time_s = queries.time_s + np.where(queries.arrive_by, -after_s, before_s)
        routed = replace(
            queries,
            from_lon=entry[:, 0],
            from_lat=entry[:, 1],
            to_lon=exit_[:, 0],
            to_lat=exit_[:, 1],
            time_s=time_s,
            within_s=queries.within_s - before_s - after_s,
        )
        by_road, by_feed = (
            router.route(date, routed[rows], alternatives=alternatives).answering(rows)
            for router, rows in (
                (self._router, np.flatnonzero(~rides & ~stays_out)),
                (self._beyond, np.flatnonzero(rides)),
            )
        )
        found = _extended(Itineraries.concat([by_road, by_feed[by_feed.rides > 0]]), ends_s, DETOUR * ends_m)

        out = np.flatnonzero(stays_out & ~rides)
        seconds = self._seconds(apart_m[out], mode[out]).clip(min=1)
        start_s = queries.time_s[out] - seconds * queries.arrive_by[out]
        legs = Legs.along_streets(np.arange(len(out)), OUTSIDE, start_s, seconds, DETOUR * apart_m[out])
        every = Itineraries.concat(
            [found, Itineraries(Options.free(out, mode[out], keyed.key(mode[out])), legs)]
        )
        return every[np.argsort(every.options.query, kind="stable")]

    def doors(self, points: Floats, other_ends: Floats, is_outside: Bools, mode: Ints) -> Floats:
        """Return where routing begins or ends for each point: at a gateway, a stop or the point itself."""
        doors, rides = points.copy(), is_outside & (mode == Mode.TRANSIT)
        for by_car in (True, False):
            rows = np.flatnonzero(is_outside & ~rides & (is_among(mode, ROAD_MODES) == by_car))
            doors[rows] = self._gateways.door[
                self._gateways.best(other_ends[rows], points[rows], by_car=by_car)
            ]
        if rides.any():
            nearest = np.arange(1, min(_STOPS_WEIGHED, len(self._stops)) + 1)
            xyz, place = distinct_xyz(*points[rides].T)
            gap_m, stop = self._near.query(xyz, k=nearest)
            best = (gap_m - _WORTH_A_DETOUR_M * np.log(self._calls[stop] + 1e-9)).argmin(axis=1)
            is_walked = ((gap_m <= self._walk_m) & (self._calls[stop] > 0)).any(axis=1, keepdims=True)
            door = self._stops[stop[np.arange(len(best)), best]]
            doors[rides] = np.where(is_walked[place], points[rides], door[place])
        return doors

    def _seconds(self, crow_flies_m: Floats, mode: Ints) -> Ints:
        driving_s, is_transit = driving_s_beyond(crow_flies_m), mode == Mode.TRANSIT
        driving_s = np.where(
            is_transit, driving_s / _TRANSIT_SHARE_OF_DRIVING_SPEED + _TRANSIT_WAIT_S, driving_s
        )
        seconds = np.where(
            np.isnan(self._kmh[mode]), driving_s, 3.6 * DETOUR * crow_flies_m / self._kmh[mode]
        )
        return np.ceil(seconds * (crow_flies_m > 0)).astype(np.int64)


def _apart_m(points: Floats, others: Floats, is_wanted: Bools) -> Floats:
    """The rest get 0."""
    apart_m = np.zeros(len(points))
    apart_m[is_wanted] = crow_m(to_xyz(*points[is_wanted].T), to_xyz(*others[is_wanted].T))
    return apart_m


def _extended(found: Itineraries, seconds: Ints, metres: Floats) -> Itineraries:
    """Add the estimated legs. `seconds` and `metres` have a row for those before, and one for those after."""
    query = found.options.query
    (before_s, after_s), (before_m, after_m) = seconds[:, query], metres[:, query]
    options = np.arange(len(found))
    legs = Legs.concat(
        [
            Legs.along_streets(options, OUTSIDE, found.depart_s - before_s, before_s, before_m)[before_s > 0],
            found.legs,
            Legs.along_streets(options, OUTSIDE, found.arrive_s, after_s, after_m)[after_s > 0],
        ]
    )
    return replace(found, legs=legs[np.argsort(legs.option, kind="stable")])
