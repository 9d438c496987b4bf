"""Shortest paths while some arcs cost more than the hierarchy was built for.

This is A* over the plain arcs. Its estimate is the hierarchy's own cost to the end, which is worked out only
for the junctions that the search comes to (Strasser and Zeitz, 2021). So one hierarchy serves many hours.
"""

import hashlib

import numpy as np

from wayfolk.city.streets.arcs import Arcs
from wayfolk.core.arrays import Floats, Indices, Ints, group_offsets, is_last
from wayfolk.core.cache import cached
from wayfolk.core.kernel import kernel, subroutine
from wayfolk.routing.heap import UNREACHED, pop, push
from wayfolk.routing.streets.contraction import COST, HEAD, TAIL, Hierarchy, contract
from wayfolk.routing.streets.search import in_batches, shortest_paths

_UNKNOWN = -1


class Search:
    """Both searches, over the hierarchy for some costs."""

    def __init__(self, arcs: Arcs, cost: Ints) -> None:
        vertices = max(arcs.tail.max(), arcs.head.max()) + 1
        recipe = hashlib.sha256(b"".join(it.tobytes() for it in (arcs.tail, arcs.head, cost))).hexdigest()
        self._hierarchy = cached(Hierarchy, recipe, lambda: contract(vertices, arcs.tail, arcs.head, cost))
        order = np.argsort(arcs.original, kind="stable")
        self._next_copy = np.empty(len(order), dtype=np.int64)
        self._next_copy[order] = np.where(is_last(arcs.original[order]), -1, np.roll(order, -1))
        usable = np.flatnonzero(cost < UNREACHED)
        tail = self._hierarchy.arcs[usable, TAIL]
        self._leaving, self._first_leaving = (
            usable[np.argsort(tail, kind="stable")],
            group_offsets(tail, vertices),
        )

    def paths(self, edges: Ints, shares: Floats, price: Ints | None) -> tuple[Ints, Indices]:
        """Do as `shortest_paths`. A `price` for each arc, of at least its cost, replaces that cost."""
        it = self._hierarchy
        if price is None:
            return shortest_paths(it, self._next_copy, edges, shares)
        graph = (it.arcs, it.offsets, it.upward, self._next_copy, self._first_leaving, self._leaving, price)
        return in_batches(_search_all, graph, len(it.offsets), edges, shares)


@kernel
def _search_all(
    arcs: Ints,
    offsets: Indices,
    upward: Indices,
    next_copy: Ints,
    first_leaving: Ints,
    leaving: Ints,
    price: Ints,
    edges: Ints,
    shares: Floats,
    counts: Ints,
    path: Indices,
) -> tuple[int, int]:
    junctions = len(first_leaving) - 1
    cost, via = np.full(junctions, UNREACHED, np.int64), np.empty(junctions, np.int64)
    descent, estimate = np.full(junctions, UNREACHED, np.int64), np.full(junctions, _UNKNOWN, np.int64)
    # Slot 0 of `seen` counts the junctions that are listed after it, to be cleared for the next query.
    seen, stack = np.zeros(2 * junctions + 1, np.int64), np.empty(len(upward) + 1, np.int64)
    heap = np.zeros(len(upward) + 2 * len(price) + 4, np.int64)
    used = 0
    for query in range(len(edges)):
        if used + junctions + 2 > len(path):
            return query, used
        start, end = edges[query, 0], edges[query, 1]
        best, last, is_direct = UNREACHED, -1, False
        if min(price[2 * end], price[2 * end + 1]) < UNREACHED:
            _descend(arcs, offsets, upward, next_copy, end, shares[query, 1], descent, seen, heap)
        for backward in range(2):
            arc = 2 * start + backward
            if price[arc] == UNREACHED:
                continue
            head = arcs[arc, HEAD]
            total = round((shares[query, 0] if backward else 1 - shares[query, 0]) * price[arc])
            if (
                total < cost[head]
                and _estimate(offsets, upward, head, descent, estimate, seen, stack) < UNREACHED
            ):
                cost[head], via[head] = total, ~arc
                push(heap, total + estimate[head], head)
            ahead = (shares[query, 1] - shares[query, 0]) * (1 - 2 * backward)
            if start == end and ahead >= 0:
                best, last, is_direct = round(ahead * price[arc]), arc, True

        while heap[0]:
            least, junction = pop(heap)
            if least >= best:
                break
            if least > cost[junction] + estimate[junction]:
                continue
            for row in range(first_leaving[junction], first_leaving[junction + 1]):
                arc = leaving[row]
                head, total = arcs[arc, HEAD], cost[junction] + price[arc]
                if (
                    total < cost[head]
                    and _estimate(offsets, upward, head, descent, estimate, seen, stack) < UNREACHED
                ):
                    cost[head], via[head] = total, arc
                    push(heap, total + estimate[head], head)
            for backward in range(2 * (descent[junction] < UNREACHED)):
                arc = 2 * end + backward
                while arc >= 0:
                    share = 1 - shares[query, 1] if backward else shares[query, 1]
                    total = cost[junction] + round(share * price[arc])
                    if arcs[arc, TAIL] == junction and price[arc] < UNREACHED and total < best:
                        best, last, is_direct = total, arc, False
                    arc = next_copy[arc]

        counts[query] = _follow_back(arcs, via, ~last if is_direct else last, path[used:]) if last >= 0 else 0
        used += counts[query]
        for junction in seen[1 : seen[0] + 1]:
            cost[junction], descent[junction], estimate[junction] = UNREACHED, UNREACHED, _UNKNOWN
        seen[0] = heap[0] = 0
    return len(edges), used


@subroutine
def _descend(
    arcs: Ints,
    offsets: Indices,
    upward: Indices,
    next_copy: Ints,
    edge: int,
    share: float,
    descent: Ints,
    seen: Ints,
    heap: Ints,
) -> None:
    """Set the usual cost of going only down the hierarchy to the end, from each junction that can."""
    for backward in range(2):
        arc = 2 * edge + backward
        while arc >= 0:
            if arcs[arc, COST] < UNREACHED:
                _lower(
                    arcs[arc, TAIL],
                    round((1 - share if backward else share) * arcs[arc, COST]),
                    descent,
                    seen,
                    heap,
                )
            arc = next_copy[arc]
    while heap[0]:
        so_far, junction = pop(heap)
        if so_far == descent[junction]:
            for link in range(offsets[2 * junction + 1], offsets[2 * junction + 2]):
                _lower(upward[link, 0], so_far + upward[link, 1], descent, seen, heap)


@subroutine
def _lower(junction: int, total: int, descent: Ints, seen: Ints, heap: Ints) -> None:
    if total < descent[junction]:
        if descent[junction] == UNREACHED:
            seen[0] += 1
            seen[seen[0]] = junction
        descent[junction] = total
        push(heap, total, junction)


@subroutine
def _estimate(
    offsets: Indices, upward: Indices, junction: int, descent: Ints, estimate: Ints, seen: Ints, stack: Ints
) -> int:
    """Return the usual cost to the end: straight down, or by the best of the junctions above."""
    stack[0], depth = junction, 1
    while depth:
        top, waiting = stack[depth - 1], depth
        if estimate[top] != _UNKNOWN:
            depth -= 1
            continue
        least = descent[top]
        for link in range(offsets[2 * top], offsets[2 * top + 1]):
            above = upward[link, 0]
            if estimate[above] == _UNKNOWN:
                stack[depth] = above
                depth += 1
            else:
                least = min(least, upward[link, 1] + estimate[above])
        if depth == waiting:
            seen[0] += 1
            estimate[top], seen[seen[0]] = least, top
    return estimate[junction]


@subroutine
def _follow_back(arcs: Ints, via: Ints, arc: int, path: Indices) -> int:
    """Write the path that ends with `arc`, and return its length. A first arc is given as its complement."""
    count = 1
    path[0] = max(arc, ~arc)
    while arc >= 0:
        arc = via[arcs[arc, TAIL]]
        path[count] = max(arc, ~arc)
        count += 1
    for i in range(count // 2):
        path[i], path[count - 1 - i] = path[count - 1 - i], path[i]
    return count
