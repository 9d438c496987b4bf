"""Which streets hang together: the banks that only a ferry joins, and each mode's network on them."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from wayfolk.city.osm.access import WALK
from wayfolk.city.osm.street_tags import Road
from wayfolk.city.streets.arcs import Arcs
from wayfolk.city.streets.edges import Cut
from wayfolk.core.arrays import Bools, Floats, Ints, best_within
from wayfolk.core.geo import to_xyz

_DOT_M = 20.0
_SAME_LAND_M = 30.0
"""Paths this close together are a fault of the map, with no water between them."""
_LANDING_M = 300.0


def find_banks(cut: Cut, ferry_stops: Floats) -> Ints:
    """Number the land that each edge is on: 0 for the largest, and more where a ferry lands off it."""
    edges, lines = cut.edges, cut.lines
    ferries = np.flatnonzero(edges.road == Road.FERRY)
    ends = np.concatenate([lines.offsets[ferries], lines.offsets[ferries + 1] - 1])
    landings = np.vstack([ferry_stops, np.column_stack([lines.lon[ends], lines.lat[ends]])])
    walkable = np.flatnonzero((edges.access & WALK).any(axis=1))
    if not len(landings) or not len(walkable):
        return np.zeros(len(edges), dtype=np.int16)

    part = _components(edges.tail[walkable], edges.head[walkable], len(cut.node_ids), "weak")[edges.tail]
    main = np.bincount(part[walkable], weights=lines.length_m[walkable]).argmax()
    edge, along_m = lines.dots(walkable, _DOT_M)
    xyz, part = to_xyz(*lines.point_at(edge, along_m)), part[edge]
    tree, apart = KDTree(xyz, balanced_tree=False), np.flatnonzero(part != main)
    near = KDTree(xyz[apart]).sparse_distance_matrix(tree, _SAME_LAND_M, output_type="ndarray")
    land = _components(part[apart[near["i"]]], part[near["j"]], part.max() + 1, "weak")
    gap_m, dot = tree.query(to_xyz(*landings.T))
    banks = list(dict.fromkeys([land[main], *land[part[dot[gap_m <= _LANDING_M]]]]))
    if len(banks) == 1:
        return np.zeros(len(edges), dtype=np.int16)

    number = np.full(land.max() + 1, -1, dtype=np.int16)
    number[banks] = np.arange(len(banks))
    bank = number[land[part]]
    middles = to_xyz(*lines.point_at(np.arange(len(edges)), lines.length_m / 2))
    return bank[bank >= 0][KDTree(xyz[bank >= 0], balanced_tree=False).query(middles)[1]]


def main_networks(arcs: Arcs, is_open: Bools, length_m: Floats, bank: Ints) -> Bools:
    """Mark the arcs of the strongly connected component that has the most street on each bank."""
    vertices = max(arcs.tail.max(), arcs.head.max()) + 1
    component = _components(arcs.tail[is_open], arcs.head[is_open], vertices, "strong")
    inside = np.flatnonzero(is_open & (component[arcs.tail] == component[arcs.head]))
    edge, its = arcs.original[inside] // 2, component[arcs.tail[inside]]
    pairs, pair = np.unique(bank[edge].astype(np.int64) * vertices + its, return_inverse=True)
    main = pairs[best_within(pairs // vertices, np.bincount(pair, weights=length_m[edge]))] % vertices
    is_main = np.zeros(len(arcs), dtype=np.bool_)
    is_main[inside[np.isin(its, main)]] = True
    return is_main


def _components(tail: Ints, head: Ints, vertices: int, connection: str) -> Ints:
    graph = coo_array((np.ones(len(tail)), (tail, head)), shape=(vertices, vertices))
    return connected_components(graph, connection=connection)[1]
