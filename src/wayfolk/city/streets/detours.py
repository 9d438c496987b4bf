"""How much longer than the straight line a way through this city is."""

import numpy as np
from scipy.sparse.csgraph import dijkstra

from wayfolk.city.streets.graph import Streets
from wayfolk.core import keyed
from wayfolk.core.arrays import Floats
from wayfolk.core.geo import DETOUR, crow_m, to_xyz
from wayfolk.core.modes import Mode

_ORIGINS = 40
_DOORS_TO_STREETS_M = 80.0
_FARTHEST_MEASURED_M = 6000.0
_HALF_ARE_DRIVEN_M = 1000.0


def as_the_crow_flies(travelled_m: Floats, streets: Streets) -> Floats:
    """Return the straight distances that usually take so many metres here.

    They go by sampled walks and drives. The longer a trip is, the more the drives count.
    """
    walked, driven = (_by(mode, travelled_m, streets) for mode in (Mode.WALK, Mode.CAR))
    share_driven = travelled_m / (travelled_m + _HALF_ARE_DRIVEN_M)
    return walked + share_driven * (driven - walked)


def _by(mode: Mode, travelled_m: Floats, streets: Streets) -> Floats:
    (forward, backward), length_m = streets.open_to(mode), streets.lines.length_m
    if not (usable := forward | backward).any():
        return travelled_m / DETOUR
    graph, tail = (
        streets.graph(forward, length_m).maximum(streets.graph(backward, length_m).T),
        streets.edges.tail[usable],
    )
    origins, xyz = (
        keyed.pick(keyed.key("detour", np.arange(_ORIGINS)), length_m[usable]),
        to_xyz(*streets.junction_positions[tail].T),
    )
    way_m = dijkstra(graph, indices=tail[origins], limit=_FARTHEST_MEASURED_M)[:, tail] + _DOORS_TO_STREETS_M
    straight_m = crow_m(xyz[origins, None], xyz)

    def usual_m(metres: float) -> float:
        measured_m = min(metres, _FARTHEST_MEASURED_M / 2)
        alike = straight_m[np.abs(way_m - measured_m) < 0.15 * measured_m]
        usual = np.median(alike) if len(alike) >= _ORIGINS else measured_m / DETOUR
        return usual + (metres - measured_m) / DETOUR

    return np.array([usual_m(metres) for metres in travelled_m])
