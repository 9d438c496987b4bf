"""Build a contraction hierarchy (Geisberger, Sanders, Schultes and Delling, 2008).

Junctions are removed one by one, the least important first. Where a shortest path led through the removed
junction, a shortcut takes its place. Any shortest path can then be found by going only up from both ends.
"""

from dataclasses import dataclass

import numpy as np

from wayfolk.core.arrays import Indices, Ints, group_offsets
from wayfolk.core.kernel import kernel, subroutine
from wayfolk.routing.heap import UNREACHED, pop, push

# The columns of an arc. One that is no shortcut has -1 for its halves.
TAIL, HEAD, COST, FIRST_HALF, SECOND_HALF, _NEXT_OUT, _NEXT_IN = range(7)

_WITNESS_JUNCTIONS = 40
"""A search for a detour gives up after these. That costs shortcuts, never correctness."""


@dataclass(frozen=True)
class Hierarchy:
    """Its junctions are numbered from the bottom up."""

    arcs: Ints
    """The given arcs, and then the shortcuts."""
    offsets: Indices
    """Row `2 * junction` spans the arcs that leave it upward, and the next those that enter from above."""
    upward: Indices
    """For each of those: the junction above, the cost, and the arc."""


def contract(junctions: int, tail: Ints, head: Ints, cost: Ints) -> Hierarchy:
    """Arcs that cost `UNREACHED` are closed."""
    room = 4 * len(tail) + 16
    while True:
        arcs = np.full((room, 7), -1, dtype=np.int64)
        arcs[: len(tail), : COST + 1] = np.column_stack([tail, head, cost])
        depth = np.zeros(junctions, dtype=np.int64)
        if (count := _contract_all(arcs, len(tail), depth)) >= 0:
            break
        room *= 2
    arcs = arcs[:count, : SECOND_HALF + 1].astype(np.int32)
    rank = np.argsort(np.argsort(depth, kind="stable"))
    arcs[:, [TAIL, HEAD]] = rank[arcs[:, [TAIL, HEAD]]]
    arc = np.flatnonzero((arcs[:, COST] < UNREACHED) & (arcs[:, TAIL] != arcs[:, HEAD]))
    tail, head = arcs[arc, TAIL], arcs[arc, HEAD]
    descends = tail > head
    row = 2 * np.where(descends, head, tail) + descends
    upward = np.column_stack([np.where(descends, tail, head), arcs[arc, COST], arc]).astype(np.uint32)
    offsets = group_offsets(row, 2 * junctions).astype(np.uint32)
    return Hierarchy(arcs, offsets, upward[np.argsort(row, kind="stable")])


@kernel
def _contract_all(arcs: Ints, count: int, depth: Ints) -> int:
    """Fill in the shortcuts, and how many levels lie below each junction.

    Return the number of arcs, or -1 if `arcs` has too little room.
    """
    junctions = len(depth)
    first = np.full((junctions, 2), -1, np.int64)  # Each junction's linked lists of arcs out and in.
    for arc in range(count):
        if arcs[arc, COST] < UNREACHED and arcs[arc, TAIL] != arcs[arc, HEAD]:
            _link(arcs, first, arc)
    cost, seen = np.full(junctions, UNREACHED, np.int64), np.empty(junctions, np.int64)
    queue, heap = np.zeros(junctions + 1, np.int64), np.zeros(len(arcs) + 2, np.int64)
    for junction in range(junctions):
        push(queue, 0, junction)

    while queue[0]:
        _, junction = pop(queue)
        end, degree = _draft_shortcuts(arcs, count, first, junction, cost, seen, heap)
        if end < 0:
            return -1
        importance = 1 + 24 * (end - count) // max(degree, 1) + 4 * depth[junction] + degree
        if queue[0] and importance > queue[1] >> 32:
            push(queue, importance, junction)
            continue
        for side in range(2):
            arc = first[junction, side]
            while arc >= 0:
                neighbour = arcs[arc, HEAD - side]
                depth[neighbour] = max(depth[neighbour], depth[junction] + 1)
                _unlink(arcs, first, arc, neighbour, 1 - side)
                arc = arcs[arc, _NEXT_OUT + side]
        for shortcut in range(count, end):
            _link(arcs, first, shortcut)
        count = end
    return count


@subroutine
def _draft_shortcuts(
    arcs: Ints, end: int, first: Ints, junction: int, cost: Ints, seen: Ints, heap: Ints
) -> tuple[int, int]:
    """Write the shortcuts for removing a junction from row `end` on. Return the new end, and its degree."""
    degree = longest_out = 0
    out = first[junction, 0]
    while out >= 0:
        degree, longest_out = degree + 1, max(longest_out, arcs[out, COST])
        out = arcs[out, _NEXT_OUT]
    into = first[junction, 1]
    while into >= 0:
        degree += 1
        source = arcs[into, TAIL]
        visited = _search_around(
            arcs, first, source, junction, arcs[into, COST] + longest_out, cost, seen, heap
        )
        out = first[junction, 0]
        while out >= 0:
            through = arcs[into, COST] + arcs[out, COST]
            if through < cost[arcs[out, HEAD]]:
                if end == len(arcs):
                    return -1, degree
                arcs[end, TAIL], arcs[end, HEAD], arcs[end, COST] = source, arcs[out, HEAD], through
                arcs[end, FIRST_HALF], arcs[end, SECOND_HALF] = into, out
                end += 1
            out = arcs[out, _NEXT_OUT]
        for i in range(visited):
            cost[seen[i]] = UNREACHED
        into = arcs[into, _NEXT_IN]
    return end, degree


@subroutine
def _search_around(
    arcs: Ints, first: Ints, source: int, avoid: int, limit: int, cost: Ints, seen: Ints, heap: Ints
) -> int:
    """Set `cost` near `source` without passing `avoid`. List those junctions in `seen`, and count them."""
    heap[0], cost[source], seen[0] = 0, 0, source
    push(heap, cost[source], source)
    visited, settled = 1, 0
    while heap[0] and settled < _WITNESS_JUNCTIONS:
        so_far, junction = pop(heap)
        if so_far > cost[junction]:
            continue
        settled += 1
        arc = first[junction, 0]
        while arc >= 0:
            head, total = arcs[arc, HEAD], so_far + arcs[arc, COST]
            if head != avoid and total <= limit and total < cost[head]:
                if cost[head] == UNREACHED:
                    seen[visited] = head
                    visited += 1
                cost[head] = total
                push(heap, total, head)
            arc = arcs[arc, _NEXT_OUT]
    return visited


@subroutine
def _link(arcs: Ints, first: Ints, arc: int) -> None:
    """Add an arc to the graph. Of two between the same junctions, only the cheaper stays in it."""
    tail, head = arcs[arc, TAIL], arcs[arc, HEAD]
    twin = first[tail, 0]
    while twin >= 0 and arcs[twin, HEAD] != head:
        twin = arcs[twin, _NEXT_OUT]
    if twin >= 0 and arcs[twin, COST] <= arcs[arc, COST]:
        return
    for side in range(2):
        end = arcs[arc, TAIL + side]
        if twin >= 0:
            _unlink(arcs, first, twin, end, side)
        arcs[arc, _NEXT_OUT + side], first[end, side] = first[end, side], arc


@subroutine
def _unlink(arcs: Ints, first: Ints, arc: int, junction: int, side: int) -> None:
    following = _NEXT_OUT + side
    if first[junction, side] == arc:
        first[junction, side] = arcs[arc, following]
        return
    before = first[junction, side]
    while arcs[before, following] != arc:
        before = arcs[before, following]
    arcs[before, following] = arcs[arc, following]
