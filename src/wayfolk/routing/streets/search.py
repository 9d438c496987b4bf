"""Shortest paths between spots on edges, over a contraction hierarchy.

Edge `e` is the arcs `2 * e`, forward, and `2 * e + 1`, backward. A spot is an edge and a share of its length.
Later arcs are copies for turn restrictions. `next_copy` leads from an arc through its copies, and ends in -1.
"""

from collections.abc import Callable

import numpy as np

from wayfolk.core.arrays import Floats, Indices, Ints
from wayfolk.core.kernel import kernel, subroutine
from wayfolk.routing.heap import UNREACHED, pop, push
from wayfolk.routing.streets.contraction import COST, FIRST_HALF, HEAD, SECOND_HALF, Hierarchy

_ARCS_PER_PATH = 128


def shortest_paths(
    hierarchy: Hierarchy, next_copy: Ints, edges: Ints, shares: Floats
) -> tuple[Ints, Indices]:
    """Return how many arcs each path has, 0 where there is none, and all those arcs in order.

    `edges` and `shares` have a row for each path, with its start and its end. A path begins with the arc
    that it starts on, and closes with the arc that it ends on.
    """
    graph = (hierarchy.arcs, hierarchy.offsets, hierarchy.upward, next_copy)
    return in_batches(_search_all, graph, 2 * len(hierarchy.offsets), edges, shares)


def in_batches(
    search: Callable[..., tuple[int, int]],
    graph: tuple[Ints | Indices, ...],
    longest: int,
    edges: Ints,
    shares: Floats,
) -> tuple[Ints, Indices]:
    """Call a search until it has solved every query, each time with room for a path of `longest` arcs."""
    counts = np.zeros(len(edges), dtype=np.int64)
    parts, done = [np.zeros(0, dtype=np.uint32)], 0
    while done < len(edges):
        path = np.empty(_ARCS_PER_PATH * (len(edges) - done) + longest, dtype=np.uint32)
        solved, used = search(*graph, edges[done:], shares[done:], counts[done:], path)
        parts.append(path[:used])
        done += solved
    return counts, np.concatenate(parts)


@kernel
def _search_all(
    arcs: Ints,
    offsets: Indices,
    upward: Indices,
    next_copy: Ints,
    edges: Ints,
    shares: Floats,
    counts: Ints,
    path: Indices,
) -> tuple[int, int]:
    """Solve queries while `path` has room for the longest possible. Return how many, and the room used."""
    states = len(offsets) - 1  # A state is a junction and a side: 0 from the start, 1 from the end.
    cost, via = np.full(states, UNREACHED, np.int64), np.empty(states, np.int64)
    seen, heap = np.empty(states + 4, np.int64), np.zeros(len(upward) + states + 8, np.int64)
    used = 0
    for query in range(len(edges)):
        if used + states + 2 > len(path):
            return query, used
        best, direct, meeting, visited = UNREACHED, -1, -1, 0
        heap[0] = 0
        for backward in range(2):
            for side in range(2):
                arc = 2 * edges[query, side] + backward
                share = shares[query, side] if side != backward else 1 - shares[query, side]
                while arc >= 0:
                    state, total = 2 * arcs[arc, HEAD - side] + side, round(share * arcs[arc, COST])
                    if arcs[arc, COST] < UNREACHED and total < cost[state]:
                        if cost[state] == UNREACHED:
                            seen[visited] = state
                            visited += 1
                        cost[state], via[state] = total, ~arc
                        push(heap, total, state)
                    arc = next_copy[arc] if side else -1
            arc, ahead = (
                2 * edges[query, 0] + backward,
                (shares[query, 1] - shares[query, 0]) * (1 - 2 * backward),
            )
            if edges[query, 0] == edges[query, 1] and ahead >= 0 and arcs[arc, COST] < UNREACHED:
                best, direct = round(ahead * arcs[arc, COST]), arc

        while heap[0]:
            so_far, state = pop(heap)
            if so_far >= best:
                break
            if so_far > cost[state] or _is_stalled(offsets, upward, cost, state):
                continue
            if so_far + cost[state ^ 1] < best:
                best, meeting = so_far + cost[state ^ 1], state >> 1
            for link in range(offsets[state], offsets[state + 1]):
                above, total = 2 * upward[link, 0] + (state & 1), so_far + upward[link, 1]
                if total < cost[above]:
                    if cost[above] == UNREACHED:
                        seen[visited] = above
                        visited += 1
                    cost[above], via[above] = total, upward[link, 2]
                    push(heap, total, above)

        start = used
        if meeting >= 0:
            used = _unpack(arcs, via, meeting, heap, path, used)
        elif direct >= 0:
            path[used] = direct
            used += 1
        counts[query] = used - start
        for i in range(visited):
            cost[seen[i]] = UNREACHED
    return len(edges), used


@subroutine
def _is_stalled(offsets: Indices, upward: Indices, cost: Ints, state: int) -> bool:
    """A junction that is cheaper to reach from above is on no shortest upward path."""
    for link in range(offsets[state ^ 1], offsets[(state ^ 1) + 1]):
        if cost[2 * upward[link, 0] + (state & 1)] + upward[link, 1] < cost[state]:
            return True
    return False


@subroutine
def _unpack(arcs: Ints, via: Ints, meeting: int, stack: Ints, path: Indices, used: int) -> int:
    """Append the path through `meeting`, with each shortcut replaced by the arcs that it stands for."""
    for side in range(2):
        start, junction, at_spot = used, meeting, False
        while not at_spot:
            arc = via[2 * junction + side]
            at_spot = arc < 0
            stack[0], depth = max(arc, ~arc), 1
            junction = arcs[stack[0], side]
            while depth:
                depth -= 1
                arc = stack[depth]
                if arcs[arc, FIRST_HALF] < 0:
                    path[used] = arc
                    used += 1
                else:  # The half nearer to the meeting goes on top.
                    stack[depth], stack[depth + 1] = (
                        arcs[arc, FIRST_HALF + side],
                        arcs[arc, SECOND_HALF - side],
                    )
                    depth += 2
        if side == 0:
            for i in range((used - start) // 2):
                path[start + i], path[used - 1 - i] = path[used - 1 - i], path[start + i]
    return used
