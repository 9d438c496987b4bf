"""Drivers' routes from each zone, as a bush: for every node, the share of its arrivals that each link brings.

A bush has no cycles, so one pass through it loads any demand, or gives the mean cost to everywhere.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wayfolk.core.arrays import Floats, Indices, Ints
from wayfolk.core.kernel import kernel, subroutine
from wayfolk.routing.heap import UNREACHED, pop, push
from wayfolk.traffic.network import Graph

_KEYS_A_SECOND = 100


@dataclass(frozen=True)
class Bushes:
    centroid: Ints
    first: Ints
    """Where each zone's links begin. Those into one node lie together, after all that lead to their tails."""
    link: Indices
    share: Floats

    @classmethod
    def quickest(cls, graph: Graph, centroid: Ints, cost_s: Floats) -> tuple[Self, Floats]:
        """Return everyone on the cheapest route, and its cost between zones, which is infinite for none."""
        first, link, between_s = _trees(graph, centroid, cost_s)
        return cls(centroid, first, link, np.ones(len(link), dtype=np.float32)), between_s

    def load(self, graph: Graph, demand: Floats) -> Floats:
        """Take vehicles by origin and destination, and return them by link."""
        return _load(graph, self.centroid, self.first, self.link, self.share, demand.astype(np.float64))

    def skim(self, graph: Graph, of_links: Floats) -> Floats:
        """Take rows of figures by link. For each, return the mean sum on the way between any two zones."""
        figures = np.ascontiguousarray(of_links.T, dtype=np.float64)
        return _skim(graph, self.centroid, self.first, self.link, self.share, figures)


@subroutine
def search(
    graph: Graph, cost_s: Floats, origin: int, goal: int, label: Floats, via: Ints, reached: Ints, heap: Ints
) -> int:
    """Dijkstra's search, as far as `goal` or with -1 to the end. Every `label` must be infinite.

    Return how many nodes it has labelled, which are listed in `reached`.
    """
    heap[0], label[origin], via[origin], reached[0], count = 0, 0.0, -1, origin, 1
    push(heap, 0, origin)
    while heap[0]:
        key, node = pop(heap)
        if node == goal:
            break
        if key > _key(label[node]):
            continue
        for slot in range(graph.first_out[node], graph.first_out[node + 1]):
            link = graph.leaving[slot]
            head, total = graph.head[link], label[node] + cost_s[link]
            if total < label[head]:
                if label[head] == np.inf:
                    reached[count] = head
                    count += 1
                label[head], via[head] = total, link
                push(heap, _key(total), head)
    return count


@subroutine
def _key(seconds: float) -> int:
    return int(min(seconds * _KEYS_A_SECOND, UNREACHED))


@kernel
def _trees(graph: Graph, centroid: Ints, cost_s: Floats) -> tuple[Ints, Indices, Floats]:
    nodes, zones = len(graph.first_in) - 1, len(centroid)
    label, via, reached = np.empty(nodes), np.empty(nodes, np.int32), np.empty(nodes, np.int32)
    heap, between_s = np.empty(4 * len(cost_s) + 4, np.int64), np.empty((zones, zones))
    first, links, used = np.zeros(zones + 1, np.int64), np.empty(zones * nodes, np.uint32), 0
    for zone in range(zones):
        label[:] = np.inf
        search(graph, cost_s, centroid[zone], -1, label, via, reached, heap)
        for other in range(zones):
            between_s[zone, other] = label[centroid[other]]
        node, done = centroid[zone], used
        while node >= 0:  # Breadth first, so that every link comes after the one before it.
            for slot in range(graph.first_out[node], graph.first_out[node + 1]):
                link = graph.leaving[slot]
                if label[graph.head[link]] < np.inf and via[graph.head[link]] == link:
                    links[used] = link
                    used += 1
            node = graph.head[links[done]] if done < used else -1
            done += 1
        first[zone + 1] = used
    return first, links[:used], between_s


@subroutine
def load_bush(graph: Graph, links: Indices, shares: Floats, passing: Floats, flow: Floats) -> None:
    """Add to `flow` the vehicles that end at each node, which `passing` holds and is used up."""
    for slot in range(len(links) - 1, -1, -1):
        vehicles = passing[graph.head[links[slot]]] * shares[slot]
        flow[links[slot]] += vehicles
        passing[graph.tail[links[slot]]] += vehicles


@kernel
def _load(
    graph: Graph, centroid: Ints, first: Ints, links: Indices, shares: Floats, demand: Floats
) -> Floats:
    flow, passing = np.zeros(len(graph.tail)), np.empty(len(graph.first_in) - 1)
    for zone in range(len(centroid)):
        passing[:] = 0
        for other in range(len(centroid)):
            passing[centroid[other]] += demand[zone, other]
        its = slice(first[zone], first[zone + 1])
        load_bush(graph, links[its], shares[its], passing, flow)
    return flow


@kernel
def _skim(
    graph: Graph, centroid: Ints, first: Ints, links: Indices, shares: Floats, figures: Floats
) -> Floats:
    zones, rows = len(centroid), figures.shape[1]
    between, label = np.empty((rows, zones, zones)), np.empty((len(graph.first_in) - 1, rows))
    for zone in range(zones):
        label[:] = 0
        for slot in range(first[zone], first[zone + 1]):
            link = links[slot]
            tail, head = graph.tail[link], graph.head[link]
            for row in range(rows):
                label[head, row] += shares[slot] * (label[tail, row] + figures[link, row])
        for row in range(rows):
            for other in range(zones):
                between[row, zone, other] = label[centroid[other], row]
    return between
