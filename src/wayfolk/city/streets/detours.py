"""How much longer than the straight line a way through this city is."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from wayfolk.city.streets.graph import Streets
from wayfolk.core import keyed
from wayfolk.core.arrays import Floats, Ints, best_within
from wayfolk.core.geo import DETOUR, crow_m, to_xyz
from wayfolk.core.modes import Mode

_ORIGINS = 40
_DOORS_TO_STREETS_M = 50.0
_FARTHEST_MEASURED_M = 6000.0


def as_the_crow_flies(travelled_m: Ints, streets: Streets) -> Floats:
    """Return the straight distances that usually take so many metres here, going by sampled walks."""
    walkable = np.flatnonzero(np.logical_or(*streets.open_to(Mode.WALK)))
    edges, length_m, lines = streets.edges[walkable], streets.lines.length_m[walkable], streets.lines
    shortest = best_within(edges.tail.astype(np.int64) * streets.junctions + edges.head, -length_m)
    graph = csr_array(
        (length_m[shortest], (edges.tail[shortest], edges.head[shortest])), shape=(streets.junctions,) * 2
    )
    xyz = to_xyz(lines.lon[lines.offsets[walkable]], lines.lat[lines.offsets[walkable]])

    origins = keyed.pick(keyed.key("detour", np.arange(_ORIGINS)), length_m)
    walked_m = dijkstra(graph, directed=False, indices=edges.tail[origins], limit=_FARTHEST_MEASURED_M)
    walked_m = walked_m[:, edges.tail] + _DOORS_TO_STREETS_M
    straight_m = crow_m(xyz[origins, None], xyz)

    def usual_m(metres: float) -> float:
        measured_m = min(metres, _FARTHEST_MEASURED_M / 2)
        alike = straight_m[np.abs(walked_m - measured_m) < 0.15 * measured_m]
        return (np.median(alike) if len(alike) >= _ORIGINS else measured_m / DETOUR) + (
            metres - measured_m
        ) / DETOUR

    return np.maximum.accumulate([usual_m(metres) for metres in travelled_m])
