"""The network that traffic is assigned to: the streets that lead somewhere, and zones and gateways on them.

Dead ends are left out, and edges that follow one another with no choice between are joined into one link.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from wayfolk.city.land_use.cells import divide
from wayfolk.city.osm.access import DRIVE
from wayfolk.city.osm.street_tags import Level, Road
from wayfolk.city.streets.gateways import Gateways, find_gateways
from wayfolk.city.streets.graph import Streets
from wayfolk.core.arrays import Bools, Floats, Indices, Ints, best_within, group_offsets, matches, sum_within
from wayfolk.core.geo import crow_m, to_xyz
from wayfolk.core.modes import Mode

_MOST_ZONES, _FEWEST_ZONES, _NODES_A_ZONE = 150, 60, 6
_MOST_ZONES_BY_NODES = 2_000_000
"""Each zone keeps its routes to every node, so a large network has fewer."""
_WORTH_A_CLASS_M = 150.0
"""A zone's traffic starts this much farther from its middle, to be on a road of the next class."""


class Graph(NamedTuple):
    """What the kernels need. Links are in order of their head."""

    tail: Indices
    head: Indices
    first_in: Indices
    first_out: Indices
    leaving: Indices

    @classmethod
    def of(cls, tail: Ints, head: Ints, nodes: int) -> "Graph":
        offsets = group_offsets(head, nodes), group_offsets(tail, nodes)
        return cls(*(it.astype(np.uint32) for it in (tail, head, *offsets, np.argsort(tail, kind="stable"))))

    def matrix(self, cost: Floats) -> csr_array:
        """Return the open links for SciPy. Of parallel ones, the cheapest counts."""
        nodes = len(self.first_in) - 1
        best = best_within(self.tail.astype(np.int64) * nodes + self.head, -cost)
        best = best[np.isfinite(cost[best])]
        return csr_array((cost[best] + 1e-9, (self.tail[best], self.head[best])), shape=(nodes, nodes))


@dataclass(frozen=True)
class RoadNetwork:
    tail: Ints
    head: Ints
    link_of_arc: Ints
    """-1 for an arc that is part of none."""
    junction: Ints
    """Of each node."""
    node_near: Ints
    """For each junction, the node where its trips join the network."""
    arc_toward: Ints
    """For each junction, the first arc on the way there, or -1."""
    centroid: Ints
    """The node of each zone. The map's own zones come first, and then one for each gateway."""
    zone_of_node: Ints
    gateways: Gateways

    @cached_property
    def graph(self) -> Graph:
        return Graph.of(self.tail, self.head, len(self.junction))

    @property
    def inner_zones(self) -> int:
        return len(self.centroid) - len(self.gateways)

    def by_link(self, of_arcs: Floats | Bools) -> Floats:
        """Add up a figure of the arcs."""
        return sum_within(self.link_of_arc + 1, of_arcs, len(self.tail) + 1)[1:]

    def by_arc(self, of_links: Floats) -> Floats:
        """Give each arc its link's figure, or else 0. Links are the last axis."""
        return np.insert(of_links, 0, 0, axis=-1)[..., self.link_of_arc + 1]


def arc_ends(streets: Streets) -> tuple[Ints, Ints]:
    ends = np.column_stack([streets.edges.tail, streets.edges.head])
    return ends.ravel(), ends[:, ::-1].ravel()


def driven_arcs(streets: Streets) -> Bools:
    """A motorway's carriageways lead only off the map or on to it, and count all the same."""
    counts = (streets.connected & Mode.CAR.bit != 0) | (streets.edges.road <= Road.TERTIARY)
    return ((streets.edges.access & DRIVE != 0) & counts[:, None]).ravel()


def chains(streets: Streets, arcs: Ints, breaks: Ints) -> tuple[Ints, Ints, Ints]:
    """Join arcs that follow one another with no way on or off between, except at the junctions `breaks`.

    Return each one's chain, and then the rows of those that begin one and of those that end one.
    """
    tail, head = (it[arcs] for it in arc_ends(streets))
    order = np.argsort(tail, kind="stable")
    before, after = matches(head, tail[order])
    is_turn = arcs[before] ^ 1 != arcs[after := order[after]]
    before, after = before[is_turn], after[is_turn]
    joins = (
        (np.bincount(before)[before] == 1) & (np.bincount(after)[after] == 1) & ~np.isin(head[before], breaks)
    )
    before, after, rows = before[joins], after[joins], np.arange(len(arcs))
    joined = csr_array((np.ones(len(before)), (before, after)), shape=(len(arcs), len(arcs)))
    return (
        connected_components(joined, directed=False)[1],
        np.setdiff1d(rows, after),
        np.setdiff1d(rows, before),
    )


def build_network(streets: Streets, like: RoadNetwork | None = None) -> RoadNetwork:
    """With `like`, which is of the same junctions, it has the same zones."""
    gateways, (tail, head) = like.gateways if like else find_gateways(streets), arc_ends(streets)
    spared = like.junction[like.centroid] if like else gateways.junction
    arcs = np.flatnonzero(_without_dead_ends(streets, spared))
    chain, firsts, lasts = chains(streets, arcs, spared)
    ends = np.full((2, len(arcs)), -1)
    ends[0, chain[firsts]], ends[1, chain[lasts]] = tail[arcs[firsts]], head[arcs[lasts]]
    kept = np.flatnonzero(ends[0] != ends[1])
    kept = kept[np.argsort(ends[1, kept], kind="stable")]
    junction = np.union1d(ends[:, kept], spared)
    link_of_chain, link_of_arc = np.full(len(arcs), -1), np.full(len(tail), -1)
    link_of_chain[kept] = np.arange(len(kept))
    link_of_arc[arcs] = link_of_chain[chain]
    tails, heads = np.searchsorted(junction, ends[:, kept])

    # Trips begin where a door could be, and not on a motorway or a bridge.
    is_open = np.logical_or(*streets.open_to(Mode.CAR))
    road = np.full(streets.junctions, len(Road))
    doors = np.flatnonzero((is_open & (streets.edges.level == Level.GROUND)).repeat(2))
    np.minimum.at(road, tail[doors], streets.edges.road[doors // 2].clip(min=Road.PRIMARY))
    inner = np.flatnonzero(road[junction] < len(Road))
    inner = inner if len(inner) else np.arange(len(junction))
    by_street = streets.graph(is_open, streets.lines.length_m)
    _, toward, nearest = dijkstra(by_street, False, junction[inner], return_predecessors=True, min_only=True)
    node_near = np.where(nearest < 0, inner[0], np.searchsorted(junction, nearest))
    arc_toward, leads = (
        np.full(streets.junctions, -1),
        np.flatnonzero(is_open.repeat(2) & (toward[tail] == head)),
    )
    arc_toward[tail[leads]] = leads

    if like:
        zone_of_node, centroid = (
            like.zone_of_node[like.node_near[junction]],
            np.searchsorted(junction, spared),
        )
        return RoadNetwork(
            tails, heads, link_of_arc, junction, node_near, arc_toward, centroid, zone_of_node, gateways
        )
    street_m = sum_within(node_near[streets.edges.tail], streets.lines.length_m * is_open, len(junction))
    xyz = to_xyz(*streets.junction_positions[junction[inner]].T)
    centroid = inner[_centroids(xyz, street_m[inner] + 1, road[junction[inner]])]
    source = dijkstra(by_street, False, junction[centroid], return_predecessors=True, min_only=True)[2][
        junction
    ]
    zone_of_node = np.searchsorted(junction[centroid], source)
    centroid = np.append(centroid, np.searchsorted(junction, gateways.junction))
    return RoadNetwork(
        tails, heads, link_of_arc, junction, node_near, arc_toward, centroid, zone_of_node, gateways
    )


def _without_dead_ends(streets: Streets, spared: Ints) -> Bools:
    """Mark the arcs that are driven, less the minor streets that lead nowhere."""
    edges, is_driven = streets.edges, driven_arcs(streets)
    kept = is_driven.reshape(-1, 2).any(axis=1) & (edges.tail != edges.head)
    while True:
        degree = np.bincount(
            np.concatenate([edges.tail[kept], edges.head[kept], spared]), minlength=streets.junctions
        )
        is_dead = (
            kept & (edges.road > Road.TERTIARY) & (np.minimum(degree[edges.tail], degree[edges.head]) == 1)
        )
        if not is_dead.any():
            return is_driven & kept.repeat(2)
        kept &= ~is_dead


def _centroids(xyz: Floats, weight: Floats, road: Ints) -> Ints:
    """Return a node for each zone, in order: near the middle of its streets, and on a main one if it can."""
    most = np.clip(_MOST_ZONES_BY_NODES // len(xyz), _FEWEST_ZONES, _MOST_ZONES)
    cell = divide(xyz, weight, min(most, len(xyz) // _NODES_A_ZONE + 1))
    middle = (
        np.column_stack([np.bincount(cell, weight * it) for it in xyz.T]) / np.bincount(cell, weight)[:, None]
    )
    return np.sort(best_within(cell, -crow_m(xyz, middle[cell]) - _WORTH_A_CLASS_M * road))
