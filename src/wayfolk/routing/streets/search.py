"""Shortest paths between spots on edges, over a contraction hierarchy.

Edge `e` is the arcs `2 * e`, forward, and `2 * e + 1`, backward. A spot is an edge and a share of its length.
Later arcs are copies for turn restrictions. `next_copy` leads from an arc through its copies, and ends in -1.
"""

from collections.abc import Callable

import numpy as np

from wayfolk.core.arrays import Floats, Indices, Ints
from wayfolk.core.kernel import kernel, subroutine
from wayfolk.routing.bits import SOURCE, label, lowest_bit
from wayfolk.routing.heap import UNREACHED
from wayfolk.routing.streets.contraction import COST, FIRST_HALF, HEAD, SECOND_HALF, Hierarchy

_ARCS_PER_PATH = 128
_UNREACHED, _ON = UNREACHED << 32, 2**31
"""A label's source is the arc that leads to it, plus `_ON` unless the path's spot lies on that arc."""

_Waiting = tuple[Ints, Ints]
"""A bit for each state that is still to be taken, and a bit for each word of those."""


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
    labels, seen, stack = np.full(states, _UNREACHED), np.empty(states, np.uint32), np.empty(states, np.int64)
    waiting = np.zeros(states // 64 + 1, np.int64), np.zeros(states // 64**2 + 1, np.int64)
    used = 0
    for query in range(len(edges)):
        if used + states + 2 > len(path):
            return query, used
        best, direct = UNREACHED, -1
        for backward in range(2):
            for side in range(2):
                arc = 2 * edges[query, side] + backward
                share = shares[query, side] if side != backward else 1 - shares[query, side]
                while arc >= 0:
                    if arcs[arc, COST] < UNREACHED:
                        state, cost = 2 * arcs[arc, HEAD - side] + side, round(share * arcs[arc, COST])
                        _reach(labels, waiting, np.uint32(state), label(cost, arc))
                    arc = next_copy[arc] if side else -1
            arc, ahead = (
                2 * edges[query, 0] + backward,
                (shares[query, 1] - shares[query, 0]) * (1 - 2 * backward),
            )
            if edges[query, 0] == edges[query, 1] and ahead >= 0 and arcs[arc, COST] < UNREACHED:
                best, direct = round(ahead * arcs[arc, COST]), arc

        start, (meeting, visited) = used, _climb(offsets, upward, labels, waiting, seen, best)
        if meeting >= 0:
            used = _unpack(arcs, labels, meeting, stack, path, used)
        elif direct >= 0:
            path[used] = direct
            used += 1
        counts[query] = used - start
        for i in range(visited):
            labels[seen[i]] = _UNREACHED
    return len(edges), used


@subroutine
def _reach(labels: Ints, waiting: _Waiting, state: np.uint32, new: int) -> None:
    labels[state] = min(labels[state], new)
    waiting[0][state >> 6] |= 1 << (state & 63)
    waiting[1][state >> 12] |= 1 << (state >> 6 & 63)


@subroutine
def _climb(
    offsets: Indices, upward: Indices, labels: Ints, waiting: _Waiting, seen: Indices, bound: int
) -> tuple[int, int]:
    """Return the junction where the two sides meet for less than `bound`, or -1, and the count of those seen.

    States are taken from the bottom up. All that leads to one lies below it, so no heap is needed.
    """
    (bits, words), best, meeting, visited = waiting, bound, -1, 0
    for group in range(len(words)):
        while words[group]:
            word = np.uint32(64 * group + lowest_bit(words[group]))
            while bits[word]:
                state = seen[np.uint32(visited)] = np.uint32(64 * word + lowest_bit(bits[word]))
                bits[word], visited, so_far = bits[word] & bits[word] - 1, visited + 1, labels[state] >> 32
                whole = so_far + (labels[state ^ np.uint32(1)] >> 32)
                meeting = int(np.int64(state >> 1)) if whole < best else meeting
                best = min(best, whole)
                if so_far < best:
                    for link in range(offsets[state], offsets[state + np.uint32(1)]):
                        above = np.uint32(2 * upward[link, 0] + (state & 1))
                        _reach(labels, waiting, above, label(so_far + upward[link, 1], _ON + upward[link, 2]))
            words[group] &= words[group] - 1
    return meeting, visited


@subroutine
def _unpack(arcs: Ints, labels: Ints, meeting: int, stack: Ints, path: Indices, used: int) -> int:
    """Append the path through `meeting`, with each shortcut replaced by the arcs that it stands for."""
    for side in range(2):
        start, junction, source = used, meeting, _ON
        while source >= _ON:
            source = labels[2 * junction + side] & SOURCE
            stack[0], depth = source % _ON, 1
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
