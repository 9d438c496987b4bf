"""The stops within a walk of every junction, worked out once so that a query needs no street search.

It serves both directions at every hour, so it uses only the streets that are open for that.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from wayfolk.city.streets.graph import Streets
from wayfolk.city.streets.snapping import Snaps
from wayfolk.core.arrays import Batch, Floats, Indices, Ints, group_offsets, owners
from wayfolk.core.kernel import in_place_kernel, subroutine
from wayfolk.core.modes import Mode
from wayfolk.routing.heap import UNREACHED, pop, push

_UNITS_PER_METRE = 10


@dataclass(frozen=True)
class Walks(Batch):
    """Walks between some points and the stops near them, sorted by point."""

    point: Ints
    stop: Ints
    distance_m: Floats

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros(0, dtype=np.int64), np.zeros(0, dtype=np.int64), np.zeros(0))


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
        offsets, stop, distance_m = self.around(points, limit_m, Walks.none())
        return Walks(owners(offsets), stop.astype(np.int64), distance_m)

    def around(self, points: Snaps, limit_m: float, others: Walks) -> tuple[Ints, Indices, Floats]:
        """Return those walks and `others` too, as offsets by point, stops and metres."""
        spots, near, on_edge = _spots(points), self.first_near_junction, self.first_on_edge
        placed = spots[spots[:, 0] >= 0, 0]
        ends = self.edges[placed, :2]
        room = (near[ends + 1] - near[ends]).sum() + (on_edge[placed + 1] - on_edge[placed]).sum()
        offsets = group_offsets(others.point, len(points))
        stop, distance_m = np.empty(room + len(others) + 1, np.uint32), np.empty(room + len(others) + 1)
        best = np.full(self.on_edge[:, 0].max(initial=0) + 1, UNREACHED, dtype=np.int32)
        tables, limit = (
            (self.edges, near, self.near_junction, on_edge, self.on_edge),
            limit_m * _UNITS_PER_METRE,
        )
        _look_up(*tables, spots, int(limit), best, others.stop, others.distance_m, offsets, stop, distance_m)
        return offsets, stop[: offsets[-1]], distance_m[: offsets[-1]]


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


@in_place_kernel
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


@in_place_kernel
def _look_up(
    edges: Ints,
    first_near: Ints,
    near: Ints,
    first_on_edge: Ints,
    on_edge: Ints,
    spots: Ints,
    limit: int,
    best: Ints,
    other_stop: Ints,
    other_m: Floats,
    offsets: Ints,
    stops: Indices,
    metres: Floats,
) -> None:
    """A walk leaves a point's edge by either end, or stays on it. Keep the shortest to each stop.

    `offsets` are those of the other walks at first, and in the end those of all.
    """
    count = other = 0
    for point in range(len(spots)):
        edge, along, gap, start = spots[point, 0], spots[point, 1], spots[point, 2], count
        if edge >= 0:
            for side in range(2):
                junction, lead = edges[edge, side], gap + abs(side * edges[edge, 2] - along)
                rows = near[first_near[junction] : first_near[junction + 1]]
                for row in range(len(rows)):
                    count = _offer(rows[row, 0], lead + rows[row, 1], limit, best, stops, count)
            for row in range(first_on_edge[edge], first_on_edge[edge + 1]):
                distance = gap + abs(on_edge[row, 1] - along) + on_edge[row, 2]
                count = _offer(on_edge[row, 0], distance, limit, best, stops, count)
        for walk in range(np.uint32(start), np.uint32(count)):
            metres[walk], best[stops[walk]] = best[stops[walk]] / _UNITS_PER_METRE, UNREACHED
        while other < offsets[point + 1]:
            stops[count], metres[count] = other_stop[other], other_m[other]
            count, other = count + 1, other + 1
        offsets[point + 1] = count


@subroutine
def _offer(stop: int, distance: int, limit: int, best: Ints, stops: Indices, count: int) -> int:
    """List a stop when it is first within reach. No branch decides that, since none could be foreseen."""
    old, new = best[np.uint32(stop)], distance if distance <= limit else UNREACHED
    best[np.uint32(stop)], stops[np.uint32(count)] = min(old, new), stop
    return count + ((old == UNREACHED) & (distance <= limit))
