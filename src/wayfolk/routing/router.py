"""The built-in router: sorts a batch of queries by what they ask, and answers them on several threads."""

import datetime as dt
from functools import cache, lru_cache
from threading import RLock
from typing import Any

import numpy as np

from wayfolk.city.city import City
from wayfolk.city.osm.street_tags import Level
from wayfolk.city.scenario.targets import Target
from wayfolk.city.streets.snapping import Snapper, Snaps
from wayfolk.core import keyed
from wayfolk.core.arrays import Floats, Ints, first_of_each, least_within, rank_within
from wayfolk.core.clock import HOUR_S
from wayfolk.core.geo import Lines, crow_m, to_xyz
from wayfolk.core.modes import Mode
from wayfolk.core.settings.changes import TIMETABLED, Change, CloseRoad, Toll
from wayfolk.core.settings.sections import Travel
from wayfolk.core.threads import spare_threads, worker_pool
from wayfolk.routing.itineraries import NOWHERE, Itineraries, Legs, Options, Queries
from wayfolk.routing.streets.network import Paths, StreetNetwork, Tolls, When
from wayfolk.routing.transit.alternatives import find_alternatives
from wayfolk.routing.transit.approaches import Approaches
from wayfolk.routing.transit.network import TransitNetwork
from wayfolk.routing.transit.park_and_ride import by_vehicle

MOST_OPTIONS = 5

_CHUNK, _WORTH_A_THREAD, _CLOSURES_KEPT = 16_000, 100, 16
_LONGEST_TRADE_S = 2 * HOUR_S  # Nobody arrives this much later to save a change.


class BuiltInRouter:
    """Prepares each mode when it is first asked for, and keeps what it prepared in the cache."""

    def __init__(self, city: City, travel: Travel, *, threads: int = 1) -> None:
        self._city, self._travel, self._threads = city, travel, threads
        self._open, self._with_closures = (
            cache(self._street_network),
            lru_cache(_CLOSURES_KEPT)(self._street_network),
        )
        self._network: TransitNetwork | None = None
        self._lock, self._service_on = RLock(), lru_cache(2)(city.service_on)
        self._usual: BuiltInRouter | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker that is sent a router prepares its own."""
        return BuiltInRouter, (self._city, self._travel)

    def for_city(self, city: City) -> "BuiltInRouter":
        """Return a router for the same map under another scenario, which shares this one's streets."""
        if city.scenario.is_empty and city.streets is self._city.streets:
            return self
        other = BuiltInRouter(city, self._travel, threads=self._threads)
        other._usual = self if city.streets is self._city.streets else None
        return other

    def route(self, date: dt.date, queries: Queries, *, alternatives: bool = False) -> Itineraries:
        def answer(rows: Ints) -> Itineraries:
            return self._answer(date, queries[rows], alternatives=alternatives).answering(rows)

        spells = (
            it.is_during(queries.time_s)
            for kind in (CloseRoad, Toll)
            for it in self._city.scenario.on(date, kind)
        )
        is_backward = queries.arrive_by & (queries.mode == Mode.TRANSIT)
        kind = keyed.key(queries.mode, queries.access, is_backward, *spells)
        alike = [np.flatnonzero(kind == value) for value in np.unique(kind)]
        threads = spare_threads(self._threads)
        chunks = [chunk for rows in alike for chunk in _chunks(rows, Mode(queries.mode[rows[0]]), threads)]
        if threads > 1 and sum(len(it) >= _WORTH_A_THREAD for it in chunks) > 1:
            with worker_pool(threads) as pool:
                parts = list(pool.map(answer, chunks))
        else:
            parts = [answer(chunk) for chunk in chunks]
        every = Itineraries.concat(parts) if parts else Itineraries.none()
        if (np.diff(every.options.query) > 0).all():
            return every
        # The parts are nearly in order, which one key lets the sort use.
        order = (every.options.query << 40) + (every.seconds_from_asked(queries) << 8) + every.rides
        return every[np.argsort(order, kind="stable")]

    def trace(self, queries: Queries, itineraries: Itineraries, date: dt.date | None = None) -> list[Floats]:
        """Return the (lon, lat) points of every leg. Without a date, streets that close at times are open."""
        timetable, legs = self._city.timetable, itineraries.legs
        stops = timetable.stops.select("lon", "lat").to_numpy()
        asked = queries[itineraries.options.query[legs.option]]
        starts = np.where(
            legs.from_stop[:, None] == NOWHERE,
            np.column_stack([asked.from_lon, asked.from_lat]),
            stops[legs.from_stop],
        )
        ends = np.where(
            legs.to_stop[:, None] == NOWHERE,
            np.column_stack([asked.to_lon, asked.to_lat]),
            stops[legs.to_stop],
        )
        traces: list[Floats] = [np.zeros((0, 2))] * len(legs)
        for mode in map(Mode, np.unique(legs.mode)):
            rows = np.flatnonzero(legs.mode == mode)
            if mode == Mode.TRANSIT:
                on, off = timetable.halts[legs.from_halt[rows]], timetable.halts[legs.to_halt[rows]]
                lines = Lines.between(
                    starts[rows], *timetable.course_lines.cut(on.course, on.along_m, off.along_m), ends[rows]
                )
            else:
                lines = self.streets(mode).trace(
                    starts[rows], ends[rows], When(date, asked.time_s[rows]) if date else None
                )
            for line, row in enumerate(rows.tolist()):
                traces[row] = lines.points(line)
        return traces

    def streets(self, mode: Mode, closed: tuple[Target[Change], ...] = ()) -> StreetNetwork:
        if self._usual:
            return self._usual.streets(mode, closed)
        edges = frozenset(edge for it in closed for edge in it.rows.tolist())
        with self._lock:
            return (self._with_closures if edges else self._open)(mode.network, edges)

    def _street_network(self, mode: Mode, closed: frozenset[int]) -> StreetNetwork:
        return StreetNetwork(self._city, mode, self._travel, [np.fromiter(closed, np.int64)])

    @property
    def _transit(self) -> TransitNetwork:
        with self._lock:
            if not self._network and self._usual and self._usual._city.timetable is self._city.timetable:
                self._network = self._usual._transit.under(self._city.scenario)
            elif not self._network:
                for_stops = Snapper(self._city.streets, Mode.WALK, always=True, level=Level.RAISED)
                self._network = TransitNetwork(self._city, for_stops, self._travel)
            return self._network

    def _answer(self, date: dt.date, queries: Queries, *, alternatives: bool) -> Itineraries:
        """Answer queries that have the same mode and access, and by transit the same direction in time."""
        mode = Mode(queries.mode[0])
        if mode != Mode.TRANSIT:
            return self._by_road(date, queries, mode)
        changes = [
            it.change for it in self._city.scenario.on(date, Change) if isinstance(it.change, TIMETABLED)
        ]
        only_closes = all(it.options_added == -1 for it in changes) and not self._city.scenario.road_delays
        if not (self._usual and only_closes):
            return self._door_to_door(date, queries, alternatives=alternatives)
        # A new search could turn up a way that a quicker one had hidden, and so move people whom no closure
        # touches. Answers that still hold are therefore kept.
        usual = self._usual._door_to_door(date, queries, alternatives=alternatives)
        rides = usual.legs[usual.legs.mode == Mode.TRANSIT]
        is_made = self._service_on(date).carries(
            rides.runs, rides.from_halt, rides.to_halt, rides.stays_seated
        )
        if not len(upset := np.unique(usual.options.query[rides.option[~is_made]])):
            return usual
        again = self._door_to_door(date, queries[upset], alternatives=alternatives).answering(upset)
        return Itineraries.concat([usual[~np.isin(usual.options.query, upset)], again])

    def _door_to_door(self, date: dt.date, queries: Queries, *, alternatives: bool) -> Itineraries:
        streets = self.streets(Mode.WALK)
        origins, destinations = _snapped(queries, streets.always_open)
        rides = self._by_transit(date, queries, origins, destinations, alternatives=alternatives)
        longest_m = 2 * self._transit.max_walk_m  # As much as an itinerary with rides may walk.
        apart_m = crow_m(to_xyz(queries.from_lon, queries.from_lat), to_xyz(queries.to_lon, queries.to_lat))
        near = np.flatnonzero((apart_m <= longest_m) & (queries.access == Mode.WALK))
        paths = streets.paths(origins[near], destinations[near], when=When(date, queries.time_s[near]))
        walks = _along(paths, date, queries[near], Mode.WALK).answering(near)
        walks = walks[walks.distance_m <= longest_m]
        walk_s = least_within(walks.options.query, walks.arrive_s - walks.depart_s, len(queries))
        every = Itineraries.concat(
            [walks, rides[rides.arrive_s - rides.depart_s < walk_s[rides.options.query]]]
        )

        query, seconds = every.options.query, every.seconds_from_asked(queries)
        kept = np.flatnonzero(seconds <= least_within(query, seconds, len(queries))[query] + _LONGEST_TRADE_S)
        kept = kept[first_of_each(query[kept], every.options.identity[kept])]
        if alternatives:
            is_quickest = seconds[kept] == least_within(query, seconds, len(queries))[query[kept]]
            kept = kept[np.lexsort((~is_quickest, query[kept]))]
            kept = kept[rank_within(query[kept]) < MOST_OPTIONS]
        return every[kept]

    def _by_road(self, date: dt.date, queries: Queries, mode: Mode) -> Itineraries:
        """A driver who would pay a toll is also offered the quickest way round it."""
        scenario, time_s = self._city.scenario, queries.time_s[:1]
        closed = scenario.closed_to(mode, date, time_s)
        tolls = [
            it
            for it in scenario.on(date, Toll)
            if mode.row.is_traffic and len(it.rows) and it.is_during(time_s)
        ]
        paths = _paths(
            self.streets(mode, closed), date, queries, [(it.rows, it.change.price) for it in tolls]
        )
        found = _along(paths, date, queries, mode)
        if not len(pays := np.flatnonzero(paths.toll > 0)):
            return found
        ways_round = _paths(self.streets(mode, (*closed, *tolls)), date, queries[pays], [])
        return Itineraries.concat([found, _along(ways_round, date, queries[pays], mode).answering(pays)])

    def _by_transit(
        self, date: dt.date, queries: Queries, origins: Snaps, destinations: Snaps, *, alternatives: bool
    ) -> Itineraries:
        transit, first_mode = self._transit, Mode(queries.access[0])

        def search(
            within_s: Ints, access: Approaches, egress: Approaches, banned: Ints | None
        ) -> Itineraries:
            return transit.search(
                date, queries.time_s, within_s, access, egress, arrive_by=queries.arrive_by[0], banned=banned
            )

        if first_mode == Mode.WALK:
            access = transit.on_foot(origins, queries.from_lon, queries.from_lat)
        else:
            access = by_vehicle(date, queries, first_mode, self.streets(first_mode), transit)
        egress = transit.on_foot(destinations, queries.to_lon, queries.to_lat)
        quickest = search(queries.within_s, access, egress, None)
        return (
            find_alternatives(quickest, queries, access, egress, search, transit.timetable)
            if alternatives
            else quickest
        )


def _chunks(rows: Ints, mode: Mode, threads: int) -> list[Ints]:
    """Rides take so long to search that even a few hundred are worth sharing out."""
    shares = min(threads, len(rows) // (_WORTH_A_THREAD * (1 if mode == Mode.TRANSIT else 10)))
    return np.array_split(rows, max(shares, -(-len(rows) // _CHUNK)))


def _snapped(queries: Queries, snapper: Snapper) -> tuple[Snaps, Snaps]:
    return snapper.find(queries.from_lon, queries.from_lat), snapper.find(queries.to_lon, queries.to_lat)


def _paths(streets: StreetNetwork, date: dt.date, queries: Queries, tolls: Tolls) -> Paths:
    return streets.paths(*_snapped(queries, streets.snapper), tolls, When(date, queries.time_s))


def _along(paths: Paths, date: dt.date, queries: Queries, mode: Mode) -> Itineraries:
    depart_s, is_due = queries.time_s.copy(), queries.arrive_by
    if is_due.any():
        depart_s[is_due] = paths[is_due].departure_for(date, depart_s[is_due])
    query, modes = np.arange(len(queries)), np.full(len(queries), mode.value)
    legs = Legs.along_streets(query, mode, depart_s, paths.leaving_at(date, depart_s), paths.distance_m)
    return Itineraries(Options(query, modes, keyed.key(modes), paths.toll, paths.eased_s), legs)[paths.found]
