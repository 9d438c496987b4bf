"""Wardrop's user equilibrium, in which no driver could arrive sooner by another route.

This is Dial's Algorithm B (2006). Each zone's bush takes in any shortcut that makes no cycle. Then, at each
node, vehicles are moved from the dearest way there that is in use to the cheapest.
"""

from typing import NamedTuple

import numpy as np

from wayfolk.core.arrays import Bools, Floats, Indices, Ints
from wayfolk.core.kernel import kernel, subroutine
from wayfolk.traffic.bushes import Bushes, load_bush
from wayfolk.traffic.delay import Curves, mean_cost_s
from wayfolk.traffic.network import Graph

_PASSES = 2
_NOTHING = 1e-7
_NUDGE = 0.01
"""The vehicles that are added to a link to find the slope of its cost."""


class Equilibrium(NamedTuple):
    bushes: Bushes
    flow: Floats
    excess_s: float
    """What all drivers together would save on the cheapest routes, if these stayed as cheap."""
    total_s: float


class _Links(NamedTuple):
    flow: Floats
    cost_s: Floats
    slope: Floats


class _Bush(NamedTuple):
    """One zone's, unpacked. The first two are by link, and the others by node."""

    holds: Bools
    flow: Floats
    order: Indices
    rank: Indices
    least_s: Floats
    most_s: Floats
    cheapest: Ints
    dearest: Ints


def equilibrate(
    graph: Graph, curves: Curves, demand: Floats, bushes: Bushes, *, gap: float, most_steps: int
) -> Equilibrium:
    """Improve `bushes` until the excess is at most `gap` of the total. Trips with no route are lost."""
    demand, steps, flow = demand.astype(np.float64), 0, bushes.load(graph, demand)
    links = _Links(flow, np.empty(len(flow)), np.empty(len(flow)))
    _price_all(curves, links)
    while True:
        # The true gap takes as long to measure as a step, so it waits until the bushes' own is small.
        is_due = steps >= most_steps
        if not is_due:
            first, link, share, within_s = _step(
                graph, curves, links, demand, bushes.centroid, bushes.first, bushes.link, bushes.share
            )
            bushes, steps = Bushes(bushes.centroid, first, link.copy(), share.copy()), steps + 1
        total_s = float((flow * np.where(flow > 0, links.cost_s, 0)).sum())
        if is_due or within_s <= 2 * gap * total_s:
            least_s = Bushes.quickest(graph, bushes.centroid, links.cost_s)[1]
            excess_s = max(total_s - float((demand * np.nan_to_num(least_s, posinf=0)).sum()), 0)
            if is_due or excess_s <= gap * total_s:
                return Equilibrium(bushes, flow, excess_s, total_s)


@kernel
def _price_all(curves: Curves, links: _Links) -> None:
    for link in range(len(links.flow)):
        _add(curves, links, link, 0.0)


@subroutine
def _add(curves: Curves, links: _Links, link: int, vehicles: float) -> None:
    links.flow[link] = max(links.flow[link] + vehicles, 0.0)
    links.cost_s[link] = mean_cost_s(curves, link, links.flow[link])
    links.slope[link] = (mean_cost_s(curves, link, links.flow[link] + _NUDGE) - links.cost_s[link]) / _NUDGE


@kernel
def _step(
    graph: Graph, curves: Curves, links: _Links, demand: Floats, centroid: Ints, first: Ints,
    members: Indices, shares: Floats,
) -> tuple[Ints, Indices, Floats, float]:  # fmt: skip
    """Return the new bushes, and what the drivers could have saved within the old ones."""
    nodes, count, zones = len(graph.first_in) - 1, len(graph.tail), len(centroid)
    by_node, last, real = (
        np.empty((2, nodes), np.uint32),
        np.empty((2, nodes), np.int32),
        np.empty((3, nodes)),
    )
    bush = _Bush(
        np.empty(count, np.bool_), np.empty(count), by_node[0], by_node[1], real[0], real[1], last[0], last[1]
    )
    new_first, passing, way = np.zeros(zones + 1, np.int64), real[2], np.empty(2 * nodes, np.int32)
    new_members, new_shares = np.empty(zones * count, np.uint32), np.empty(zones * count, np.float32)
    within_s = 0.0
    for zone in range(zones):
        its = slice(first[zone], first[zone + 1])
        passing[:], bush.flow[:] = 0, 0
        for other in range(zones):
            passing[centroid[other]] += demand[zone, other]
        load_bush(graph, members[its], shares[its], passing, bush.flow)
        _grow(graph, links.cost_s, bush, centroid[zone], members[its])
        reached = _sort(graph, bush, centroid[zone])
        for turn in range(_PASSES):
            _label(graph, links.cost_s, bush, reached)
            for link in members[its][: 0 if turn else count]:
                by_it_s = bush.least_s[graph.tail[link]] + links.cost_s[link]
                within_s += bush.flow[link] * (by_it_s - bush.least_s[graph.head[link]])
            for place in range(reached - 1, 0, -1):
                if bush.cheapest[bush.order[place]] != bush.dearest[bush.order[place]]:
                    _shift(graph, curves, links, bush, bush.order[place], way)
        new_first[zone + 1] = _pack(graph, bush, reached, new_members, new_shares, new_first[zone])
    return new_first, new_members[: new_first[zones]], new_shares[: new_first[zones]], within_s


@subroutine
def _grow(graph: Graph, cost_s: Floats, bush: _Bush, origin: int, members: Indices) -> None:
    """A link toward a node whose dearest way is dearer than its tail's can close no cycle."""
    bush.holds[:], bush.least_s[:], bush.most_s[:] = False, np.inf, 0
    bush.least_s[origin] = 0
    for link in members:
        tail, head, bush.holds[link] = graph.tail[link], graph.head[link], True
        bush.least_s[head] = min(bush.least_s[head], bush.least_s[tail] + cost_s[link])
        bush.most_s[head] = max(bush.most_s[head], bush.most_s[tail] + cost_s[link])
    for link in range(len(cost_s)):
        tail, head = graph.tail[link], graph.head[link]
        if bush.least_s[tail] + cost_s[link] < bush.least_s[head] and bush.most_s[tail] < bush.most_s[head]:
            bush.holds[link] = True


@subroutine
def _sort(graph: Graph, bush: _Bush, origin: int) -> int:
    """Put each node after all that lead to it, and return how many there are."""
    waiting = bush.rank
    waiting[:] = 0
    for link in range(len(graph.head)):
        waiting[graph.head[link]] += bush.holds[link]
    bush.order[0], place, reached = origin, 0, 1
    while place < reached:
        node = bush.order[place]
        for slot in range(graph.first_out[node], graph.first_out[node + 1]):
            if bush.holds[graph.leaving[slot]]:
                head = graph.head[graph.leaving[slot]]
                waiting[head] -= 1
                if not waiting[head]:
                    bush.order[reached] = head
                    reached += 1
        bush.rank[node] = place
        place += 1
    return reached


@subroutine
def _label(graph: Graph, cost_s: Floats, bush: _Bush, reached: int) -> None:
    """Find the last link of the cheapest way to each node, and of the dearest that is in use."""
    for place in range(1, reached):
        node, least_s, most_s = bush.order[place], np.inf, 0.0
        cheapest = dearest = np.int64(-1)
        for link in range(graph.first_in[node], graph.first_in[node + 1]):
            if bush.holds[link]:
                if bush.least_s[graph.tail[link]] + cost_s[link] < least_s:
                    least_s, cheapest = bush.least_s[graph.tail[link]] + cost_s[link], np.int64(link)
                if bush.flow[link] > _NOTHING and bush.most_s[graph.tail[link]] + cost_s[link] > most_s:
                    most_s, dearest = bush.most_s[graph.tail[link]] + cost_s[link], np.int64(link)
        bush.least_s[node], bush.most_s[node] = least_s, max(most_s, least_s)
        bush.cheapest[node], bush.dearest[node] = cheapest, dearest if dearest >= 0 else cheapest


@subroutine
def _shift(graph: Graph, curves: Curves, links: _Links, bush: _Bush, node: int, way: Ints) -> None:
    """Move vehicles between the two ways to a node, back to where they part, by Newton's method.

    The cheap way's links fill `way` from the front, and the dear one's from the back.
    """
    way[0], way[-1], cheap, dear = bush.cheapest[node], bush.dearest[node], 1, len(way) - 1
    while graph.tail[way[cheap - 1]] != graph.tail[way[dear]]:
        if bush.rank[graph.tail[way[cheap - 1]]] > bush.rank[graph.tail[way[dear]]]:
            way[cheap] = bush.cheapest[graph.tail[way[cheap - 1]]]
            cheap += 1
        else:
            way[dear - 1] = bush.dearest[graph.tail[way[dear]]]
            dear -= 1
    saving_s, slope, vehicles = 0.0, 1e-12, np.inf
    for link in way[:cheap]:
        saving_s, slope = saving_s - links.cost_s[link], slope + links.slope[link]
    for link in way[dear:]:
        saving_s, slope = saving_s + links.cost_s[link], slope + links.slope[link]
        vehicles = min(vehicles, bush.flow[link])
    if saving_s <= _NOTHING or vehicles <= 0:
        return
    vehicles = min(vehicles, saving_s / slope)
    left_s = _move(curves, links, bush, way[:cheap], way[dear:], vehicles)
    if left_s < -saving_s / 2:  # A queue sets in sharply, which the slope did not foretell.
        _move(curves, links, bush, way[dear:], way[:cheap], vehicles * left_s / (left_s - saving_s))


@subroutine
def _move(curves: Curves, links: _Links, bush: _Bush, on_to: Ints, off: Ints, vehicles: float) -> float:
    """Return the saving that is left."""
    saving_s = 0.0
    for link in on_to:
        bush.flow[link] += vehicles
        _add(curves, links, link, vehicles)
        saving_s -= links.cost_s[link]
    for link in off:
        bush.flow[link] -= vehicles
        _add(curves, links, link, -vehicles)
        saving_s += links.cost_s[link]
    return saving_s


@subroutine
def _pack(graph: Graph, bush: _Bush, reached: int, members: Indices, shares: Floats, used: int) -> int:
    """Append the links that are in use, and the cheapest to a node that nobody reaches. Return the end."""
    for node in bush.order[1:reached]:
        start, total = used, 0.0
        for link in range(graph.first_in[node], graph.first_in[node + 1]):
            if bush.flow[link] > _NOTHING:
                members[used], total = link, total + bush.flow[link]
                used += 1
        for slot in range(start, used):
            shares[slot] = bush.flow[members[slot]] / total
        if used == start:
            members[used], shares[used] = bush.cheapest[node], 1
            used += 1
    return used
