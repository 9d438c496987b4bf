"""The zones between which drives are counted, and the delays between them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from wayfolk.city.streets.graph import Streets
from wayfolk.city.streets.snapping import Snapper
from wayfolk.core.arrays import Bools, Floats, Ints
from wayfolk.core.geo import to_xyz
from wayfolk.core.hourly import at_time
from wayfolk.traffic.network import RoadNetwork


class Ends(NamedTuple):
    """Of some trips. Positions are (lon, lat)."""

    origin: Floats
    goal: Floats
    starts_outside: Bools
    ends_outside: Bools


class Zones:
    def __init__(self, streets: Streets, network: RoadNetwork, snapper: Snapper, free_s: Floats) -> None:
        """`free_s` is the time between zones on empty roads."""
        self._edges, self._half_m = streets.edges, streets.lines.length_m / 2
        self._network, self._snapper, inner = network, snapper, network.inner_zones
        # One carriageway leads only in, and the other only out.
        apart_m = cdist(*[to_xyz(*network.gateways.end.T)] * 2)
        self._entry, self._exit = (
            inner + np.where(np.isfinite(its).mean(axis=1) > 0.2, apart_m, np.inf).argmin(axis=1)
            for its in (free_s[inner:, :inner], free_s[:inner, inner:].T)
        )

    def of(self, ends: Ends) -> tuple[Ints, Ints]:
        """Return the zones of the origins and of the destinations."""
        (origin, _), (goal, _) = self.with_junctions(ends)
        return origin, goal

    def with_junctions(self, ends: Ends) -> tuple[tuple[Ints, Ints], tuple[Ints, Ints]]:
        """Return a zone and a junction for the origins, and the same for the destinations."""
        return (
            self._find(ends.origin, ends.goal, ends.starts_outside, self._entry),
            self._find(ends.goal, ends.origin, ends.ends_outside, self._exit),
        )

    def _find(self, points: Floats, others: Floats, is_outside: Bools, gateway: Ints) -> tuple[Ints, Ints]:
        network, junction = self._network, np.zeros(len(points), dtype=np.int64)
        snaps = self._snapper.find(*points[~is_outside].T)
        is_nearer_the_tail = snaps.along_m < self._half_m[snaps.edge]
        junction[~is_outside] = np.where(
            is_nearer_the_tail, self._edges.tail[snaps.edge], self._edges.head[snaps.edge]
        )
        zone = network.zone_of_node[network.node_near[junction]]
        zone[is_outside] = gateway[network.gateways.best(others[is_outside], points[is_outside], by_car=True)]
        junction[is_outside] = network.junction[network.centroid[zone[is_outside]]]
        return zone, junction


@dataclass(frozen=True, eq=False)
class Delays:
    """The seconds that traffic adds to a drive, by the hour in which it starts and by its two zones."""

    zones: Zones
    seconds: Floats

    def of(self, ends: Ends, depart_s: Ints) -> Floats:
        return at_time(self.seconds, depart_s, *self.zones.of(ends))

    def on_drives(
        self, origin: Floats, goal: Floats, is_outside: tuple[Bools, Bools], depart_s: Ints, arrive_by: Bools
    ) -> Ints:
        """Those who must arrive by a time leave earlier, and meet the traffic of that time."""
        zones = self.zones.of(Ends(origin, goal, *is_outside))
        delay_s = at_time(self.seconds, depart_s, *zones)
        for _ in range(3 * arrive_by.any()):
            delay_s = at_time(self.seconds, depart_s - (delay_s * arrive_by).astype(np.int64), *zones)
        return np.rint(delay_s).astype(np.int64)
