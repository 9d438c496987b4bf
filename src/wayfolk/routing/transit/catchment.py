"""The stops within a walk of every junction, worked out once so that a query needs no street search.

It serves both directions at every hour, so it uses only the streets that are open for that.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from wayfolk.city.streets.graph import Streets
from wayfolk.city.streets.snapping import Snaps
from wayfolk.core.arrays import Batch, Floats, Ints, group_offsets
from wayfolk.core.kernel import kernel, subroutine
from wayfolk.core.modes import Mode
from wayfolk.routing.heap import UNREACHED, pop, push

_UNITS_PER_METRE = 10


@dataclass(frozen=True)
class Walks(Batch):
    """Walks between some points and the stops near them, sorted by point."""

    point: Ints
    stop: Ints
    distance_m: Floats


@dataclass(frozen=True)
class Catchment:
    """Distances are in decimetres."""

    edges: Ints
    """For each edge: tail, head and length."""
    first_near_junction: Ints
    near_junction: Ints
    """For each junction, the stops in reach: stop and distance."""
    first_on_edge: Ints
    on_edge: Ints
    """For each edge, the stops that join the streets on it: stop, distance along, and gap."""

    def walks_from(self, points: Snaps, limit_m: float) -> Walks:
        """Return the walk to each stop within `limit_m`, which must be within the catchment's own limit."""
        spots = _spots(points)
        placed = spots[spots[:, 0] >= 0, 0]
        room = (
            np.diff(self.first_near_junction)[self.edges[placed, :2]].sum()
            + np.diff(self.first_on_edge)[placed].sum()
        )
        walks = np.empty((3, room), dtype=np.int64)
        best = np.full(self.on_edge[:, 0].max(initial=0) + 1, UNREACHED, dtype=np.int64)
        tables = (self.edges, self.first_near_junction, self.near_junction, self.first_on_edge, self.on_edge)
        count = _look_up(*tables, spots, int(limit_m * _UNITS_PER_METRE), best, walks)
        return Walks(walks[0, :count], walks[1, :count], walks[2, :count] / _UNITS_PER_METRE)


def build_catchment(streets: Streets, stops: Snaps, limit_m: float) -> Catchment:
    length = np.ceil(streets.lines.length_m * _UNITS_PER_METRE)
    edges = np.column_stack([streets.edges.tail, streets.edges.head, length]).astype(np.int64)
    walkable = edges[streets.open_to(Mode.WALK, always=True)[0]]
    arcs = np.vstack([walkable, walkable[:, [1, 0, 2]]])
    arcs = arcs[np.argsort(arcs[:, 0], kind="stable")]
    first_arc = group_offsets(arcs[:, 0], streets.junctions)

    spots = _spots(stops)
    placed = np.flatnonzero(spots[:, 0] >= 0)
    limit = int(limit_m * _UNITS_PER_METRE)
    reached = [np.zeros((0, 3), dtype=np.int32)]
    cost = np.full(streets.junctions, UNREACHED, dtype=np.int64)
    heap, found = np.zeros(len(arcs) + 3, dtype=np.int64), np.empty((streets.junctions, 3), dtype=np.int32)
    for stop in placed.tolist():
        count = _spread_out(edges, first_arc, arcs, spots, stop, limit, cost, heap, found)
        reached.append(found[:count].copy())
    junction, near_stop, distance = np.concatenate(reached).T
    near = csr_array((distance, (junction, near_stop)), shape=(streets.junctions, len(stops)))
    on_edge = np.column_stack([placed, spots[placed, 1:]])[np.argsort(spots[placed, 0], kind="stable")]
    return Catchment(
        edges,
        near.indptr.astype(np.int64),
        np.column_stack([near.indices, near.data]).astype(np.int32),
        group_offsets(spots[placed, 0], len(edges)),
        on_edge,
    )


def _spots(points: Snaps) -> Ints:
    along, gap = (np.where(points.edge >= 0, m * _UNITS_PER_METRE, 0) for m in (points.along_m, points.gap_m))
    return np.column_stack([points.edge, along, gap]).astype(np.int64)


@kernel
def _spread_out(
    edges: Ints,
    first_arc: Ints,
    arcs: Ints,
    spots: Ints,
    stop: int,
    limit: int,
    cost: Ints,
    heap: Ints,
    found: Ints,
) -> int:
    """Dijkstra's search from a stop. Write (junction, stop, distance) into `found`, and count the rows."""
    edge, along, gap = spots[stop, 0], spots[stop, 1], spots[stop, 2]
    for side in range(2):
        junction, total = edges[edge, side], gap + abs(side * edges[edge, 2] - along)
        if total <= limit and total < cost[junction]:
            cost[junction] = total
            push(heap, total, junction)
    count = 0
    while heap[0]:
        so_far, junction = pop(heap)
        if so_far > cost[junction]:
            continue
        found[count, 0], found[count, 1], found[count, 2] = junction, stop, so_far
        count += 1
        for arc in range(first_arc[junction], first_arc[junction + 1]):
            head, total = arcs[arc, 1], so_far + arcs[arc, 2]
            if total <= limit and total < cost[head]:
                cost[head] = total
                push(heap, total, head)
    for row in range(count):
        cost[found[row, 0]] = UNREACHED
    return count


@kernel
def _look_up(
    edges: Ints,
    first_near: Ints,
    near: Ints,
    first_on_edge: Ints,
    on_edge: Ints,
    spots: Ints,
    limit: int,
    best: Ints,
    walks: Ints,
) -> int:
    """A walk leaves a point's edge by either end, or stays on it. Keep the shortest to each stop."""
    count = 0
    for point in range(len(spots)):
        edge, along, gap = spots[point, 0], spots[point, 1], spots[point, 2]
        if edge < 0:
            continue
        start = count
        for side in range(2):
            junction, lead = edges[edge, side], gap + abs(side * edges[edge, 2] - along)
            for row in range(first_near[junction], first_near[junction + 1]):
                count = _offer(near[row, 0], lead + near[row, 1], limit, best, walks, count)
        for row in range(first_on_edge[edge], first_on_edge[edge + 1]):
            count = _offer(
                on_edge[row, 0],
                gap + abs(on_edge[row, 1] - along) + on_edge[row, 2],
                limit,
                best,
                walks,
                count,
            )
        for walk in range(start, count):
            walks[0, walk], walks[2, walk] = point, best[walks[1, walk]]
            best[walks[1, walk]] = UNREACHED
    return count


@subroutine
def _offer(stop: int, distance: int, limit: int, best: Ints, walks: Ints, count: int) -> int:
    if distance <= limit and distance < best[stop]:
        if best[stop] == UNREACHED:
            walks[1, count] = stop
            count += 1
        best[stop] = distance
    return count
