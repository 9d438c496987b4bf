"""Match bus lines to the streets, and delay them by whatever a timetable does not allow for."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array

from wayfolk.city.osm.street_tags import Level
from wayfolk.city.scenario.targets import RoadDelays
from wayfolk.city.streets.snapping import Snapper
from wayfolk.city.transit.timetable import Timetable
from wayfolk.core.arrays import Bools, Floats, Ints, is_last, spread
from wayfolk.core.hourly import HOURS, MIDDLES_S
from wayfolk.core.modes import Mode
from wayfolk.core.settings.changes import CloseRoad
from wayfolk.core.vocabulary import Vehicle
from wayfolk.routing.router import BuiltInRouter
from wayfolk.routing.streets import speeds
from wayfolk.traffic.assignment import Changes, RoadSystem, Traffic

ON_THE_ROAD = (Vehicle.BUS, Vehicle.TROLLEYBUS, Vehicle.COACH)

_PIECE_M, _OFF_THE_STREET_M = 400.0, 60.0
_LONGER_THAN_A_SHAPE, _LONGER_THAN_A_LINE, _SLACK_M = 1.3, 2.5, 200.0
"""A drive that is longer than this is not the bus's way, which is then taken to be closed to cars."""
_NOTICED_S = 10.0


class BusRoutes:
    """A hop is the way from one halt to the next."""

    def __init__(self, roads: RoadSystem, timetable: Timetable, router: BuiltInRouter) -> None:
        self._roads, self._timetable, self._router = roads, timetable, router

    @cached_property
    def hops(self) -> csr_array:
        """By halt and arc, the share of the arc that is driven. A shape is followed in short pieces."""
        timetable, streets, halts = self._timetable, self._roads.streets, self._timetable.halts
        vehicle = timetable.routes["vehicle"].to_numpy()[timetable.courses.route[halts.course]]
        is_near = streets.extent.holds(*self._stops.T)
        hop = np.flatnonzero(
            np.isin(vehicle, ON_THE_ROAD) & ~is_last(halts.course) & (is_near | np.roll(is_near, -1))
        )
        course, hop_m = halts.course[hop], halts.along_m[hop + 1] - halts.along_m[hop]
        has_shape = (np.diff(timetable.course_lines.offsets) != timetable.courses.halts)[course]
        pieces = np.where(has_shape, hop_m // _PIECE_M + 1, 1).astype(np.int64)
        owner, nth = spread(0 * pieces, pieces)
        piece_m = (hop_m / pieces)[owner]
        ends = [
            timetable.course_lines.point_at(course[owner], halts.along_m[hop[owner]] + piece_m * (nth + it))
            for it in (0, 1)
        ]
        snapper = Snapper(streets, Mode.CAR, level=Level.CLOSED_IN)
        shares = self._router.streets(Mode.CAR).arcs_along(
            *(snapper.find(*it, within_m=_OFF_THE_STREET_M) for it in ends)
        )
        longest_m = piece_m * np.where(has_shape[owner], _LONGER_THAN_A_SHAPE, _LONGER_THAN_A_LINE) + _SLACK_M
        fits = np.flatnonzero(shares @ streets.lines.length_m.repeat(2) <= longest_m)
        return (
            csr_array((np.ones(len(fits)), (hop[owner[fits]], fits)), shape=(len(halts), len(owner))) @ shares
        )

    def delays(self, traffic: Traffic, ordinary: Traffic, changes: Changes) -> RoadDelays | None:
        """A bus suffers what traffic adds to an ordinary day's, outside its own lanes, and any diversion.

        It gains time only from street works, for which its timetable would be written anew.
        """
        closures = [it for it in changes if isinstance(it.change, CloseRoad) and it.change.stops_buses]
        is_rebuilt = traffic.roads is not ordinary.roads
        if not (closures or is_rebuilt) and (traffic is ordinary or (traffic.flows <= ordinary.flows).all()):
            return None
        now_s, usual_s = (self._seconds(it.roads, it.arc_delay_s) for it in (traffic, ordinary))
        if not closures and np.abs(now_s - usual_s).sum(axis=1).max() < _NOTICED_S:
            return None
        by_hour = [tuple(it for it in closures if it.is_during(MIDDLES_S)[hour]) for hour in range(HOURS)]
        hops = {closed: self._diverted(closed) for closed in by_hour}
        extra_s = np.array(
            [hops[it] @ now_s[hour] - self.hops @ usual_s[hour] for hour, it in enumerate(by_hour)]
        )
        gained_s = self.hops @ (usual_s - self._seconds(traffic.roads, ordinary.arc_delay_s)).T
        extra_s = np.maximum(extra_s, -gained_s.T.clip(min=0))
        halt = np.flatnonzero(np.abs(extra_s).max(axis=0) >= (1 if is_rebuilt else _NOTICED_S))
        return RoadDelays(halt, extra_s[:, halt]) if len(halt) else None

    def _seconds(self, roads: RoadSystem, delay_s: Floats) -> Floats:
        """By hour, and by the arcs that there were before any street works."""
        old = slice(len(self._roads.arcs))
        edges, free_s = roads.streets.edges, roads.arcs.free_s[old]
        peak_s = self._roads.arcs.free_s * speeds.peak_delay(Mode.CAR, edges.road.repeat(2)[old])
        usual_s = np.outer(speeds.weekday_traffic(MIDDLES_S), peak_s)
        return free_s + (delay_s[:, old] + usual_s) * ~edges.has_bus_lane.ravel()[old]

    def _diverted(self, closures: Changes) -> csr_array:
        """A stop on a closed street moves to the nearest open one. With no way round, a bus is let by."""
        if not closures:
            return self.hops
        is_closed = np.isin(
            np.arange(len(self._roads.arcs)) // 2, np.concatenate([it.rows for it in closures])
        )
        hop, streets = np.flatnonzero(self.hops @ is_closed > 0), self._router.streets(Mode.CAR, closures)
        shares = streets.arcs_along(*(streets.snapper.find(*self._stops[it].T) for it in (hop, hop + 1)))
        found: Ints = np.flatnonzero(np.diff(shares.indptr))
        keeps_its_way: Bools = ~np.isin(np.arange(len(self._stops)), hop[found])
        placed = csr_array((np.ones(len(found)), (hop[found], found)), shape=(len(self._stops), len(hop)))
        return csr_array(diags_array(1.0 * keeps_its_way) @ self.hops + placed @ shares)

    @cached_property
    def _stops(self) -> Floats:
        """The position of each halt."""
        return self._timetable.stops.select("lon", "lat").to_numpy()[self._timetable.halts.stop]
