"""One mode's view of the streets: door-to-door paths, their times and their course."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from wayfolk.city.city import City
from wayfolk.city.osm.conditions import minute_of
from wayfolk.city.streets.snapping import Snapper, Snaps
from wayfolk.core import keyed
from wayfolk.core.arrays import Batch, Bools, Floats, Ints, Keys, sum_within
from wayfolk.core.geo import Lines
from wayfolk.core.memo import Memo
from wayfolk.core.modes import Mode
from wayfolk.core.settings.sections import Travel
from wayfolk.routing.streets import speeds
from wayfolk.routing.streets.costs import ArcCosts, Costs
from wayfolk.routing.streets.courses import ArcFigures, Courses
from wayfolk.routing.streets.timed_search import Search

_PATHS_KEPT = 2**21
_HIERARCHIES_KEPT = 6
_MOVES = ((False, False), (False, True), (True, False), (True, True))

Tolls = Sequence[tuple[Ints, float]]


@dataclass(frozen=True)
class Paths(Batch):
    found: Bools
    distance_m: Floats
    free_s: Floats
    """The time on empty roads."""
    peak_delay_s: Floats
    toll: Floats
    eased_s: Floats
    marks: Keys
    """Those of the timed arcs that it uses."""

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
        self._costs = ArcCosts(city.streets, mode, travel, self._is_closed)
        self._edge, backward = np.divmod(self._costs.arcs.original, 2)
        self._arcs = ArcFigures(
            from_m=self._length_m[self._edge] * backward,
            to_m=self._length_m[self._edge] * (1 - backward),
            peak_delay=speeds.peak_delay(mode, city.streets.edges.road[self._edge]),
            weight=self._costs.weight.astype(np.float64),
            marks=self._costs.marks,
        )
        self._known, self._search_for = Memo[Paths](_PATHS_KEPT), lru_cache(_HIERARCHIES_KEPT)(self._prepare)

    @cached_property
    def snapper(self) -> Snapper:
        return Snapper(self._streets, self._mode, self._is_closed)

    @cached_property
    def always_open(self) -> Snapper:
        """Finds the nearest street from which the mode can travel at any time."""
        if not ((self._streets.connected ^ self._streets.always_connected) & self._mode.bit).any():
            return self.snapper
        return Snapper(self._streets, self._mode, self._is_closed, always=True)

    def paths(
        self, origins: Snaps, destinations: Snaps, tolls: Tolls = (), when: When | None = None
    ) -> Paths:
        """Each toll is some edges and the price of using any. Without `when`, every street is at its best.

        A path is first found for its period's bound. Only if it meets a rule that is stricter now is it
        searched for again.
        """
        keys = keyed.of_floats(*origins.columns().values(), *destinations.columns().values())

        def solve(rows: Ints, rules_key: Keys, bound: int, timed: Costs | None = None) -> Paths:
            def work_out(new: Ints) -> Paths:
                return self._paths(origins[rows[new]], destinations[rows[new]], tolls, bound, timed)

            return (
                work_out(np.arange(len(rows))) if tolls else self._known.get(keys[rows] ^ rules_key, work_out)
            )

        if not (when and self._costs.vary and len(keys)):
            return solve(np.arange(len(keys)), np.zeros(1, np.uint64), 0)
        periods = self._costs.periods_on(when.date)
        period = periods.of_minute[minute_of(when.time_s)]
        rows = _alike(periods.bound[period])
        parts = [solve(its, periods.bound[period[its]], int(periods.bound[period[its[0]]])) for its in rows]
        paths = Paths.concat(parts)[np.argsort(np.concatenate(rows))]
        upset = np.flatnonzero(paths.marks & periods.above_bound[period])
        for its in (upset[alike] for alike in _alike(periods.key[period[upset]])):
            one = period[its[0]]
            again = solve(its, periods.key[period[its]], int(periods.bound[one]), periods.costs[one])
            for name, column in again.columns().items():
                getattr(paths, name)[its] = column
        return paths

    def trace(self, origins: Floats, destinations: Floats, when: When | None = None) -> Lines:
        """Return the path between each pair of (lon, lat) points, or else the straight line."""
        starts, ends = self.snapper.find(*origins.T), self.snapper.find(*destinations.T)
        if when and self._costs.vary and len(starts):
            periods, parts = self._costs.periods_on(when.date), []
            period = periods.of_minute[minute_of(when.time_s)]
            for rows in _alike(periods.key[period]):
                one = period[rows[0]]
                timed = periods.costs[one] if periods.above_bound[one] else None
                part, _ = self._search(starts[rows], ends[rows], int(periods.bound[one]), timed)
                parts.append(part._replace(path=rows[part.path]))
            courses = Courses.concat(parts)
        else:
            courses, _ = self._search(starts, ends, 0, None)
        stretches = courses.stretches(self._arcs)
        piece, points = self._streets.lines.cut(self._edge[stretches.arc], stretches.from_m, stretches.to_m)
        return Lines.between(origins, stretches.path[piece], points, destinations)

    def arcs_along(self, origins: Snaps, destinations: Snaps) -> csr_array:
        """Return the share of each arc that each path covers, with every street at its best."""
        stretches = self._search(origins, destinations, 0, None)[0].stretches(self._arcs)
        share = np.abs(stretches.to_m - stretches.from_m) / self._length_m[self._edge[stretches.arc]].clip(
            min=0.01
        )
        where = stretches.path, self._costs.arcs.original[stretches.arc]
        return csr_array((share, where), shape=(len(origins), 2 * len(self._length_m)))

    def _prepare(self, bound: int) -> tuple[Search, Costs]:
        costs = self._costs.bound(bound)
        return Search(self._costs.arcs, costs.cost), costs

    def _paths(
        self, origins: Snaps, destinations: Snaps, tolls: Tolls, bound: int, timed: Costs | None
    ) -> Paths:
        (courses, gap_m), count = self._search(origins, destinations, bound, timed), len(origins)
        pace = (self._costs.with_timed(timed) if timed else self._search_for(bound)[1]).pace
        (metres, seconds, peak_delay_s, eased_s), marks = courses.totals(self._arcs, pace, count)
        found, toll = np.bincount(courses.path, minlength=count) > 0, np.zeros(count)
        gap_m = np.where(found, gap_m, 0)
        off_street_s = gap_m / speeds.metres_per_second(self._travel.walk_kmh)
        off_street_s += self._travel.parking_s * (self._mode == Mode.CAR)
        for edges, price in tolls:
            is_tolled = np.isin(self._edge[courses.arc], edges)
            toll += price * (sum_within(courses.path.repeat(courses.arcs), is_tolled, count) > 0)
        return Paths(found, metres + gap_m, seconds + off_street_s, peak_delay_s, toll, eased_s, marks)

    def _search(
        self, origins: Snaps, destinations: Snaps, bound: int, timed: Costs | None
    ) -> tuple[Courses, Floats]:
        """Return the paths' courses, and how far each path goes off the streets."""
        search, costs = self._search_for(bound)
        costs = self._costs.with_timed(timed) if timed else costs
        rows, gap_m, parts = np.arange(len(origins)), np.zeros(len(origins)), []
        # Someone whose own street is closed goes on foot to or from the nearest that never is.
        for moves in _MOVES if bound or timed else _MOVES[:1]:
            starts, ends = (
                self._moved(it[rows]) if move else it[rows]
                for it, move in zip((origins, destinations), moves, strict=True)
            )
            asked = (starts.edge >= 0) & (ends.edge >= 0)
            edges = np.column_stack([starts.edge, ends.edge]).astype(np.int64)[asked]
            along_m = np.column_stack([starts.along_m, ends.along_m])[asked]
            shares = along_m / self._length_m[edges].clip(min=0.01)
            counts, arc = search.paths(edges, shares, costs.cost if timed else None)
            found = counts > 0
            parts.append(Courses(rows[asked][found], counts[found], along_m[found], arc))
            gap_m[rows] = starts.gap_m + ends.gap_m
            if not len(rows := np.delete(rows, np.flatnonzero(asked)[found])):
                break
        return Courses.concat(parts), gap_m

    def _moved(self, snaps: Snaps) -> Snaps:
        moved = self.always_open.find(*self._streets.lines.point_at(snaps.edge.clip(min=0), snaps.along_m))
        return Snaps(np.where(snaps.edge >= 0, moved.edge, -1), moved.along_m, snaps.gap_m + moved.gap_m)


def _alike(keys: Keys) -> list[Ints]:
    return [np.flatnonzero(keys == key) for key in np.unique(keys)]
