"""One mode's view of the streets: door-to-door paths, their times and their course."""

import datetime as dt
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wayfolk.city.city import City
from wayfolk.city.streets.snapping import Snapper, Snaps
from wayfolk.core import keyed
from wayfolk.core.arrays import Batch, Bools, Floats, Ints, Keys, is_first, is_last, sum_within
from wayfolk.core.cache import cached
from wayfolk.core.geo import Lines
from wayfolk.core.memo import Memo
from wayfolk.core.modes import Mode
from wayfolk.core.settings.sections import Travel
from wayfolk.routing.streets import speeds
from wayfolk.routing.streets.contraction import Hierarchy, contract
from wayfolk.routing.streets.costs import ArcCosts, Costs
from wayfolk.routing.streets.search import shortest_paths
from wayfolk.routing.streets.timed_search import TimedSearch

_PATHS_KEPT = 2**21


@dataclass(frozen=True)
class Stretches(Batch):
    """The part of each arc that paths cover, as distances along its edge."""

    path: Ints
    arc: Ints
    from_m: Floats
    to_m: Floats
    pace: Floats


@dataclass(frozen=True)
class Paths(Batch):
    found: Bools
    distance_m: Floats
    free_s: Floats
    """The time on empty roads."""
    peak_delay_s: Floats
    toll: Floats
    is_timed: Bools
    """It uses a street or a turn whose rules change with the time."""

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


class When(NamedTuple):
    """The times whose rules each of some paths must obey."""

    date: dt.date
    time_s: Ints


class StreetNetwork:
    def __init__(self, city: City, mode: Mode, travel: Travel, closed: Sequence[Ints] = ()) -> None:
        """`closed` lists edges that the mode may not use after all."""
        self._streets, self._mode, self._travel = city.streets, mode, travel
        self._length_m = city.streets.lines.length_m
        self._is_closed = np.isin(np.arange(len(self._length_m)), np.concatenate([[], *closed]))
        self._peak_delay = speeds.arc_peak_delay(city.streets, mode)
        self._known = Memo[Paths](_PATHS_KEPT)

    @cached_property
    def snapper(self) -> Snapper:
        return Snapper(self._streets, self._mode, self._is_closed)

    @cached_property
    def always_open(self) -> Snapper:
        """Finds the nearest street from which the mode can travel at any time."""
        if not ((self._streets.connected ^ self._streets.always_connected) & self._mode.bit).any():
            return self.snapper
        return Snapper(self._streets, self._mode, self._is_closed, always=True)

    @cached_property
    def hierarchy(self) -> Hierarchy:
        arcs, cost = self._costs.arcs, self._costs.best.cost
        vertices = max(arcs.tail.max(), arcs.head.max()) + 1
        recipe = hashlib.sha256(b"".join(it.tobytes() for it in (arcs.tail, arcs.head, cost))).hexdigest()
        return cached(Hierarchy, recipe, lambda: contract(vertices, arcs.tail, arcs.head, cost))

    @cached_property
    def _costs(self) -> ArcCosts:
        return ArcCosts(self._streets, self._mode, self._travel, self._is_closed)

    @cached_property
    def _next_copy(self) -> Ints:
        original = self._costs.arcs.original
        order = np.argsort(original, kind="stable")
        next_copy = np.empty(len(order), dtype=np.int64)
        next_copy[order] = np.where(is_last(original[order]), -1, np.roll(order, -1))
        return next_copy

    @cached_property
    def _timed_search(self) -> TimedSearch:
        return TimedSearch(self.hierarchy, self._next_copy)

    def paths(
        self,
        origins: Snaps,
        destinations: Snaps,
        tolls: Sequence[tuple[Ints, float]] = (),
        when: When | None = None,
    ) -> Paths:
        """Each toll is some edges and the price of using any. Without `when`, every street is at its best."""

        def solve(rows: Ints, when: When | None, period_key: Keys | int) -> Paths:
            starts, ends = origins[rows], destinations[rows]

            def work_out(new: Ints) -> Paths:
                its_time = when and When(when.date, when.time_s[rows[new]])
                return self._paths(starts[new], ends[new], tolls, its_time)

            if tolls:
                return work_out(np.arange(len(rows)))
            keys = keyed.of_floats(*starts.columns().values(), *ends.columns().values())
            return self._known.get(keys ^ period_key, work_out)

        paths = solve(np.arange(len(origins)), None, 0)
        if when and len(rows := np.flatnonzero(paths.is_timed)):
            _, key = self._costs.periods_at(when.date, when.time_s[rows])
            if len(rows := rows[key != 0]):
                for name, column in solve(rows, when, key[key != 0]).columns().items():
                    getattr(paths, name)[rows] = column
        return paths

    def trace(self, origins: Floats, destinations: Floats, when: When | None = None) -> Lines:
        """Return the path between each pair of (lon, lat) points, or else the straight line."""
        ends = self.snapper.find(*origins.T), self.snapper.find(*destinations.T)
        stretches, _ = self._search(*ends, when if self._costs.is_timed.any() else None)
        edge = self._costs.arcs.original[stretches.arc] // 2
        piece, points = self._streets.lines.cut(edge, stretches.from_m, stretches.to_m)
        return Lines.between(origins, stretches.path[piece], points, destinations)

    def _paths(
        self, origins: Snaps, destinations: Snaps, tolls: Sequence[tuple[Ints, float]], when: When | None
    ) -> Paths:
        (stretches, gap_m), count = self._search(origins, destinations, when), len(origins)
        path, original = stretches.path, self._costs.arcs.original[stretches.arc]
        metres = np.abs(stretches.to_m - stretches.from_m)
        seconds = metres * stretches.pace
        found = np.bincount(path, minlength=count) > 0
        gap_m = np.where(found, gap_m, 0)
        off_street_s = gap_m / speeds.metres_per_second(self._travel.walk_kmh)
        off_street_s += self._travel.parking_s * (self._mode == Mode.CAR)
        return Paths(
            found,
            sum_within(path, metres, count) + gap_m,
            sum_within(path, seconds, count) + off_street_s,
            sum_within(path, seconds * self._peak_delay[original], count),
            sum(
                (
                    price * (sum_within(path, np.isin(original // 2, edges), count) > 0)
                    for edges, price in tolls
                ),
                np.zeros(count),
            ),
            np.bincount(path[self._costs.is_timed[stretches.arc]], minlength=count) > 0,
        )

    def _search(self, origins: Snaps, destinations: Snaps, when: When | None) -> tuple[Stretches, Floats]:
        """Return the paths' stretches, and how far each path goes off the streets."""
        rows, gap_m = np.arange(len(origins)), origins.gap_m + destinations.gap_m
        if when is None:
            return self._stretches(rows, origins, destinations, None), gap_m
        parts = [self._stretches(rows[:0], origins[:0], destinations[:0], None)]
        period, _ = self._costs.periods_at(*when)
        for number in np.unique(period):
            its, costs = rows[period == number], self._costs.during(when.date, number)
            parts.append(self._stretches(its, origins[its], destinations[its], costs))
            # Someone whose own street is closed goes on foot to the nearest that is not.
            for moves in ((False, True), (True, False), (True, True)):
                if not len(its := np.setdiff1d(its, parts[-1].path)):
                    break
                starts, ends = (
                    self._moved(it[its]) if move else it[its]
                    for it, move in zip((origins, destinations), moves, strict=True)
                )
                parts.append(self._stretches(its, starts, ends, costs))
                gap_m[its] = starts.gap_m + ends.gap_m
        return Stretches.concat(parts), gap_m

    def _moved(self, snaps: Snaps) -> Snaps:
        moved = self.always_open.find(*self._streets.lines.point_at(snaps.edge.clip(min=0), snaps.along_m))
        return Snaps(np.where(snaps.edge >= 0, moved.edge, -1), moved.along_m, snaps.gap_m + moved.gap_m)

    def _stretches(self, rows: Ints, origins: Snaps, destinations: Snaps, costs: Costs | None) -> Stretches:
        asked = np.flatnonzero((origins.edge >= 0) & (destinations.edge >= 0))
        edges = np.column_stack([origins.edge[asked], destinations.edge[asked]]).astype(np.int64)
        along_m = np.column_stack([origins.along_m[asked], destinations.along_m[asked]])
        shares = along_m / self._length_m[edges].clip(min=0.01)
        if costs:
            counts, arc = self._timed_search.shortest_paths(costs.cost, edges, shares)
        else:
            counts, arc = shortest_paths(self.hierarchy, self._next_copy, edges, shares)
        path, original = np.repeat(asked, counts), self._costs.arcs.original[arc]
        length_m, backward = self._length_m[original >> 1], original & 1
        from_m = np.where(is_first(path), origins.along_m[path], length_m * backward)
        to_m = np.where(is_last(path), destinations.along_m[path], length_m * (1 - backward))
        return Stretches(rows[path], arc, from_m, to_m, (costs or self._costs.best).pace[arc])
