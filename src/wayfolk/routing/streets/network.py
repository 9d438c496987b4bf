"""One mode's view of the streets: door-to-door paths, their times and their course."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wayfolk.city.city import City
from wayfolk.city.streets.snapping import Snapper, Snaps
from wayfolk.core import keyed
from wayfolk.core.arrays import Batch, Bools, Floats, Ints, is_first, is_last, sum_within
from wayfolk.core.cache import cached
from wayfolk.core.geo import Lines
from wayfolk.core.memo import Memo
from wayfolk.core.modes import Mode
from wayfolk.core.settings.sections import Travel
from wayfolk.routing.heap import UNREACHED
from wayfolk.routing.streets import speeds
from wayfolk.routing.streets.contraction import Hierarchy, contract
from wayfolk.routing.streets.search import shortest_paths

_COSTS_PER_SECOND = 100
_PATHS_KEPT = 2**21


@dataclass(frozen=True)
class Stretches(Batch):
    """The part of each arc that paths cover, as distances along its edge."""

    path: Ints
    arc: Ints
    from_m: Floats
    to_m: Floats


@dataclass(frozen=True)
class Paths(Batch):
    found: Bools
    distance_m: Floats
    free_s: Floats
    """The time on empty roads."""
    peak_delay_s: Floats
    toll: Floats

    def leaving_at(self, date: dt.date, depart_s: Ints) -> Ints:
        """Return how many seconds each path takes, in the traffic of its departure time."""
        seconds = self.free_s + self.peak_delay_s * speeds.traffic(date, depart_s)
        return np.ceil(seconds).clip(min=1).astype(np.int64)

    def departure_for(self, date: dt.date, arrive_s: Ints) -> Ints:
        """Return a departure that arrives on time, and no more than a moment early."""
        depart_s = arrive_s
        for _ in range(4):  # Traffic changes slowly, so this settles at once.
            depart_s = arrive_s - self.leaving_at(date, depart_s)
        while (late := depart_s + self.leaving_at(date, depart_s) > arrive_s).any():
            depart_s = depart_s - late
        return depart_s


class StreetNetwork:
    def __init__(self, city: City, mode: Mode, travel: Travel, closed: Sequence[Ints] = ()) -> None:
        """`closed` lists edges that the mode may not use after all."""
        self._city, self._mode, self._travel = city, mode, travel
        self._length_m = city.streets.lines.length_m
        self._pace = speeds.arc_pace(city.streets, mode, travel)
        is_closed = np.isin(np.arange(len(self._length_m)), np.concatenate([[], *closed]))
        self._pace[is_closed.repeat(2)], self._closed = np.inf, np.flatnonzero(is_closed).tolist()
        self._peak_delay = speeds.arc_peak_delay(city.streets, mode)
        self.snapper = Snapper(city.streets, mode, is_closed)
        self._known = Memo[Paths](_PATHS_KEPT)

    @cached_property
    def hierarchy(self) -> Hierarchy:
        def build() -> Hierarchy:
            edges = self._city.streets.edges
            ends = np.column_stack([edges.tail, edges.head])
            cost = self._pace * np.repeat(self._length_m.clip(min=0.01), 2) * _COSTS_PER_SECOND
            whole_cost = np.rint(cost).clip(1, UNREACHED).astype(np.int64)
            return contract(self._city.streets.junctions, ends.ravel(), ends[:, ::-1].ravel(), whole_cost)

        recipe = (
            self._city.map_sha256,
            self._mode,
            self._travel.walk_kmh,
            self._travel.bicycle_kmh,
            self._closed,
        )
        return cached(Hierarchy, recipe, build)

    def paths(self, origins: Snaps, destinations: Snaps, tolls: Sequence[tuple[Ints, float]] = ()) -> Paths:
        """Each toll is some edges and the price of using any of them."""
        if tolls:
            return self._paths(origins, destinations, tolls)
        keys = keyed.of_floats(*origins.columns().values(), *destinations.columns().values())
        return self._known.get(keys, lambda rows: self._paths(origins[rows], destinations[rows], ()))

    def _paths(self, origins: Snaps, destinations: Snaps, tolls: Sequence[tuple[Ints, float]]) -> Paths:
        stretches, count = self._stretches(origins, destinations), len(origins)
        metres = np.abs(stretches.to_m - stretches.from_m)
        seconds = metres * self._pace[stretches.arc]
        found = np.bincount(stretches.path, minlength=count) > 0
        gap_m = np.where(found, origins.gap_m + destinations.gap_m, 0)
        off_street_s = gap_m / speeds.metres_per_second(self._travel.walk_kmh)
        off_street_s += self._travel.parking_s * (self._mode == Mode.CAR)
        return Paths(
            found,
            sum_within(stretches.path, metres, count) + gap_m,
            sum_within(stretches.path, seconds, count) + off_street_s,
            sum_within(stretches.path, seconds * self._peak_delay[stretches.arc], count),
            sum(
                (
                    price * (sum_within(stretches.path, np.isin(stretches.arc // 2, edges), count) > 0)
                    for edges, price in tolls
                ),
                np.zeros(count),
            ),
        )

    def trace(self, origins: Floats, destinations: Floats) -> Lines:
        """Return the path between each pair of (lon, lat) points, or else the straight line."""
        stretches = self._stretches(self.snapper.find(*origins.T), self.snapper.find(*destinations.T))
        piece, points = self._city.streets.lines.cut(stretches.arc // 2, stretches.from_m, stretches.to_m)
        return Lines.between(origins, stretches.path[piece], points, destinations)

    def _stretches(self, origins: Snaps, destinations: Snaps) -> Stretches:
        asked = np.flatnonzero((origins.edge >= 0) & (destinations.edge >= 0))
        edges = np.column_stack([origins.edge[asked], destinations.edge[asked]])
        along_m = np.column_stack([origins.along_m[asked], destinations.along_m[asked]])
        counts, arc = shortest_paths(self.hierarchy, edges, along_m / self._length_m[edges].clip(min=0.01))
        path = np.repeat(asked, counts)
        length_m, backward = self._length_m[arc // 2], arc % 2
        from_m = np.where(is_first(path), origins.along_m[path], length_m * backward)
        to_m = np.where(is_last(path), destinations.along_m[path], length_m * (1 - backward))
        return Stretches(path, arc, from_m, to_m)
