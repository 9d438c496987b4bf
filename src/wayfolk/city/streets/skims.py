"""Driving times on empty roads between many points at once."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from wayfolk.city.osm.street_tags import Level, Road
from wayfolk.city.streets.gateways import driving_s_beyond, find_gateways
from wayfolk.city.streets.graph import Streets
from wayfolk.core.arrays import Bools, Floats
from wayfolk.core.geo import DETOUR, crow_m, to_xyz
from wayfolk.core.modes import Mode

SHARE_OF_LIMIT = np.array([0.9, 0.8, 0.7, 0.7, 0.7, *[0.6] * (len(Road) - 6), 1.0])
"""By `Road`: the share of the speed limit that is driven on an empty one. Wayfolk's own rough assumption."""

_SIDE_STREET_S_PER_M = 0.2
_ORIGINS_AT_ONCE = 50


@dataclass(frozen=True)
class Skim:
    seconds: Floats


def driving_skim(streets: Streets, points: Floats, is_outside: Bools) -> Skim:
    """Take (lon, lat) points. One-way streets count in both directions, since people come back."""
    edges, xyz, gateways = streets.edges, to_xyz(*points.T), find_gateways(streets)
    is_open = np.logical_or(*streets.open_to(Mode.CAR))
    seconds = driving_s_beyond(cdist(xyz, xyz))
    if not len(doors := np.unique(edges.tail[is_open & (edges.level == Level.GROUND)])):
        return Skim(seconds)
    graph = streets.graph(
        is_open, 3.6 * streets.lines.length_m / (edges.limit_kmh.max(axis=1) * SHARE_OF_LIMIT[edges.road])
    )
    inside, outside = np.flatnonzero(~is_outside), np.flatnonzero(is_outside)
    ends, count = np.vstack([xyz[inside], exits := to_xyz(*gateways.door.T)]), len(inside)
    gap_m, door = KDTree(to_xyz(*streets.junction_positions[doors].T)).query(ends)
    parts = np.array_split(doors[door[:count]], -(-count // _ORIGINS_AT_ONCE))
    driven_s = np.vstack([dijkstra(graph, False, part)[:, doors[door]] for part in parts])
    driven_s += _SIDE_STREET_S_PER_M * (gap_m + gap_m[:count, None])
    # Where no road joins two points, or they are close, the way is as long as by side streets.
    by_side_streets_s = _SIDE_STREET_S_PER_M * 2 * DETOUR * crow_m(ends[:count, None], ends)
    driven_s = np.minimum(driven_s, by_side_streets_s)

    seconds[np.ix_(inside, inside)], across_s = driven_s[:, :count], np.full((count, len(outside)), np.inf)
    for to_exit_s, beyond_s in zip(
        driven_s[:, count:].T, driving_s_beyond(cdist(exits, xyz[outside])), strict=True
    ):
        np.minimum(across_s, to_exit_s[:, None] + beyond_s, out=across_s)
    seconds[np.ix_(inside, outside)], seconds[np.ix_(outside, inside)] = across_s, across_s.T
    return Skim(seconds)
