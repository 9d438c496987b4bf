"""Transit itineraries from door to door: find the stops at each end, search, and lay out the legs."""

import datetime as dt
import math
from copy import copy
from dataclasses import replace
from functools import cache, partial
from threading import Lock
from typing import Self

import numpy as np

from wayfolk.city.city import City
from wayfolk.city.scenario.targets import Scenario
from wayfolk.city.streets.snapping import Snapper, Snaps
from wayfolk.core import keyed
from wayfolk.core.arrays import Floats, Ints, is_first, is_last
from wayfolk.core.cache import cached
from wayfolk.core.clock import MINUTE_S
from wayfolk.core.modes import Mode
from wayfolk.core.settings.changes import Speed
from wayfolk.core.settings.sections import Travel
from wayfolk.routing.itineraries import Itineraries, Legs, Options, identity_of_rides
from wayfolk.routing.streets.speeds import metres_per_second
from wayfolk.routing.transit import raptor
from wayfolk.routing.transit.approaches import Approaches
from wayfolk.routing.transit.bounds import Bounds, lower_bounds
from wayfolk.routing.transit.catchment import Catchment, Walks, build_catchment
from wayfolk.routing.transit.entrances import MAX_GAP_M, Entrances, walking_s
from wayfolk.routing.transit.schedule import DaySchedule, arrange
from wayfolk.routing.transit.transfers import build_transfers

_LONGEST_CHANGE_BEYOND_M = 400.0  # Nothing out there tells of rivers and railways in the way.


class TransitNetwork:
    def __init__(self, city: City, snapper: Snapper, travel: Travel) -> None:
        self.timetable, self._city, self._travel = city.timetable, city, travel
        self.entrances = Entrances(city.timetable, snapper, travel)
        snaps = self.entrances.snaps
        metres_a_minute = metres_per_second(travel.walk_kmh) * MINUTE_S
        self.max_walk_m = travel.max_walk_minutes * metres_a_minute
        max_transfer_m = travel.max_transfer_minutes * metres_a_minute
        reach_m = max(self.max_walk_m, max_transfer_m)
        # Stops are numbered by their feeds' names, so the recipe goes by where they are and not by file.
        spots = self.entrances.lon.tolist(), self.entrances.lat.tolist(), (snaps.edge >= 0).tolist()
        recipe = (city.map_sha256, keyed.text_key(repr((spots, snaps.edge.tolist()))), reach_m)
        self._catchment = cached(Catchment, recipe, lambda: build_catchment(city.streets, snaps, reach_m))
        beyond = self.entrances.changes_beyond(min(max_transfer_m, _LONGEST_CHANGE_BEYOND_M))
        changes = Walks.concat([self._catchment.walks_from(snaps, max_transfer_m), beyond])
        self._transfers = build_transfers(city.timetable, changes, travel)
        self._schedules: dict[tuple[dt.date, bool], DaySchedule] = {}
        self._bounds = cache(partial(lower_bounds, city.timetable, self._transfers))
        self._lock = Lock()

    def under(self, scenario: Scenario) -> Self:
        """Return it with other changes to the service. The stops and the walks between them are shared."""
        other = copy(self)
        other._city, other._schedules, other._lock = replace(self._city, scenario=scenario), {}, Lock()
        return other

    def on_foot(self, points: Snaps, lon: Floats, lat: Floats) -> Approaches:
        more = Walks.none()
        if len(beyond := np.flatnonzero(points.gap_m > MAX_GAP_M)):
            more = self.entrances.walks_beyond(lon[beyond], lat[beyond], self.max_walk_m)
            more = replace(more, point=beyond[more.point])
        offsets, stop, distance_m = self._catchment.around(points, self.max_walk_m, more)
        return Approaches(Mode.WALK, offsets, stop, walking_s(distance_m, self._travel), distance_m)

    def search(
        self,
        date: dt.date,
        time_s: Ints,
        within_s: Ints,
        access: Approaches,
        egress: Approaches,
        *,
        arrive_by: bool,
        banned: Ints | None = None,
    ) -> Itineraries:
        """Return each query's quickest itinerary for each number of rides, avoiding its `banned` lines."""
        day = self._schedule(date, backward=arrive_by)
        access, egress = self._to_platforms(access, inward=True), self._to_platforms(egress, inward=False)
        start, finish = (egress, access) if arrive_by else (access, egress)
        banned = np.zeros((len(time_s), 0), dtype=np.int64) if banned is None else banned
        rides = raptor.search(
            day.schedule,
            self._bounds_on(date, backward=arrive_by),
            -time_s if arrive_by else time_s,
            within_s,
            start.links,
            finish.links,
            banned,
            self._travel.max_rides,
        )
        is_start = rides[:, raptor.ACCESS] >= 0
        query, entered, left = rides[is_start][:, [raptor.QUERY, raptor.ACCESS, raptor.EGRESS]].T
        option: Ints = np.cumsum(is_start) - is_start
        if arrive_by:
            rides[:, [raptor.FROM_CALL, raptor.TO_CALL]] = rides[:, [raptor.TO_CALL, raptor.FROM_CALL]]
            rides[:, raptor.SEATED] = np.roll(rides[:, raptor.SEATED], 1)
            entered, left = left, entered
        else:
            rides = rides[np.lexsort((-np.arange(len(rides)), option))]
        stops = day.schedule.call_stop[rides[:, [raptor.FROM_CALL, raptor.TO_CALL]]].astype(np.int64)
        return self._lay_out(query, self._ride_legs(day, option, rides), stops, access, entered, egress, left)

    def _to_platforms(self, ways: Approaches, *, inward: bool) -> Approaches:
        """Extend ways from their entrances to virtual stops. Several may then reach the same one."""
        if self.entrances.are_the_stops:
            return ways
        row, walks = self.entrances.walks_at(ways.stop, inward=inward)
        ways = ways[row]
        return replace(
            ways,
            stop=walks.stop.astype(np.uint32),
            seconds=ways.seconds + walks.seconds,
            distance_m=ways.distance_m + walks.distance_m,
        )

    def _bounds_on(self, date: dt.date, *, backward: bool) -> Bounds:
        bounds = self._bounds(backward=backward)
        haste = math.prod(max(speed.change.factor, 1) for speed in self._city.scenario.on(date, Speed))
        if (delays := self._city.scenario.road_delays) and (delays.seconds < 0).any():
            haste *= 2  # Street works may give a bus back up to half of its time.
        return bounds if haste == 1 else bounds._replace(least_s=(bounds.least_s / haste).astype(np.int32))

    def _schedule(self, date: dt.date, *, backward: bool) -> DaySchedule:
        with self._lock:
            if (date, backward) not in self._schedules:
                self._schedules = {key: day for key, day in self._schedules.items() if key[0] == date}
                self._schedules[date, backward] = arrange(
                    self.timetable, self._city.service_on(date), self._transfers, backward=backward
                )
            return self._schedules[date, backward]

    def _ride_legs(self, day: DaySchedule, option: Ints, rides: Ints) -> Legs:
        halts, service, run = self.timetable.halts, day.service, day.run[rides[:, raptor.RUN]]
        runs = service.runs[run]
        from_halt, to_halt = (
            day.call_halt[rides[:, raptor.FROM_CALL]],
            day.call_halt[rides[:, raptor.TO_CALL]],
        )
        return Legs(
            option=option,
            mode=np.full(len(option), Mode.TRANSIT.value),
            start_s=service.calls.depart_s[service.call_at(run, from_halt)].astype(np.int64),
            end_s=service.calls.arrive_s[service.call_at(run, to_halt)].astype(np.int64),
            distance_m=halts.along_m[to_halt] - halts.along_m[from_halt],
            from_stop=halts.stop[from_halt],
            to_stop=halts.stop[to_halt],
            trip=runs.trip,
            shift_s=runs.shift_s,
            from_halt=from_halt,
            to_halt=to_halt,
            stays_seated=rides[:, raptor.SEATED] == 1,
        )

    def _lay_out(
        self,
        query: Ints,
        rides: Legs,
        stops: Ints,
        access: Approaches,
        entered: Ints,
        egress: Approaches,
        left: Ints,
    ) -> Itineraries:
        """Add the ways to, between and from the stops. The first ends just as the vehicle leaves.

        `stops` has the two virtual stops of each ride. `entered` and `left` are rows of the approaches.
        """
        options = np.arange(len(query))
        first, last = np.flatnonzero(is_first(rides.option)), np.flatnonzero(is_last(rides.option))
        moves = (rides.to_stop != np.roll(rides.from_stop, -1)) & ~np.roll(rides.stays_seated, -1)
        change = np.flatnonzero(~is_last(rides.option) & moves)
        walks = self._transfers[self._transfers.between(stops[change, 1], stops[change + 1, 0])]
        # A timed transfer needs no time by its rule, so its walk may take what time there is.
        allowed_s = np.where(
            walks.seconds > 0, walks.seconds, rides.start_s[change + 1] - rides.end_s[change]
        )
        walk_s = np.minimum(walks.walk_s, allowed_s)
        leave_s = rides.start_s[first] - access.seconds[entered]
        legs = Legs.concat(
            [
                Legs.along_streets(
                    options,
                    access.mode,
                    leave_s,
                    access.seconds[entered],
                    access.distance_m[entered],
                    to_stop=rides.from_stop[first],
                ),
                rides,
                Legs.along_streets(
                    rides.option[change],
                    Mode.WALK,
                    rides.end_s[change],
                    walk_s,
                    walks.distance_m,
                    rides.to_stop[change],
                    rides.from_stop[change + 1],
                ),
                Legs.along_streets(
                    options,
                    egress.mode,
                    rides.end_s[last],
                    egress.seconds[left],
                    egress.distance_m[left],
                    rides.to_stop[last],
                ),
            ]
        )
        order = np.argsort(np.concatenate([first, np.arange(len(rides)), change, last]), kind="stable")

        identity = identity_of_rides(rides, np.full(len(query), access.mode.value), self.timetable)
        return Itineraries(
            Options.free(query, np.full(len(query), Mode.TRANSIT.value), identity), legs[order]
        )
