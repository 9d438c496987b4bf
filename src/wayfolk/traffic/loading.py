"""Load single drives on to the streets, from door to door, by the routes of an assignment."""

import numpy as np

from wayfolk.core import keyed
from wayfolk.core.arrays import Floats, Indices, Ints, Keys
from wayfolk.core.hourly import HOURS
from wayfolk.core.kernel import kernel
from wayfolk.traffic.assignment import Traffic
from wayfolk.traffic.bushes import search
from wayfolk.traffic.network import Graph, arc_ends
from wayfolk.traffic.zones import Ends


def load_drives(traffic: Traffic, ends: Ends, hour: Ints, keys: Keys) -> tuple[Ints, Ints]:
    """Count the drives by hour: on each link, and on each of the arcs that are part of none."""
    roads, network, luck = traffic.roads, traffic.roads.network, keyed.uniform(keys)
    (zone, start), (_, end) = roads.zones.with_junctions(ends)
    origin, goal = (
        np.where(is_outside, np.searchsorted(network.junction, junction), network.node_near[junction])
        for junction, is_outside in ((start, ends.starts_outside), (end, ends.ends_outside))
    )
    on_links = np.zeros((HOURS, len(roads.links)), dtype=np.int64)
    for period in traffic.assignment.periods:
        rows, bushes = np.flatnonzero((period.start <= hour) & (hour < period.end)), period.bushes
        rows = rows[np.lexsort((origin[rows], zone[rows]))]
        cost_s = roads.links.free_s + period.penalty_s + traffic.link_delay_s[period.hours].mean(axis=0)
        drives = np.column_stack([zone, period.open_node[origin], period.open_node[goal], hour])[rows]
        _follow(
            roads.graph,
            cost_s,
            bushes.centroid,
            bushes.first,
            bushes.link,
            bushes.share,
            drives,
            luck[rows],
            on_links,
        )

    on_arcs, head = np.zeros((HOURS, len(roads.arcs)), dtype=np.int64), arc_ends(roads.streets)[1]
    for junction, is_outside, backward in ((start, ends.starts_outside, 0), (end, ends.ends_outside, 1)):
        arc, its_hour = network.arc_toward[junction[~is_outside]], hour[~is_outside]
        while (goes_on := arc >= 0).any():
            arc, its_hour = arc[goes_on], its_hour[goes_on]
            np.add.at(on_arcs, (its_hour, arc ^ backward), 1)
            arc = network.arc_toward[head[arc]]
    return on_links, on_arcs * ((network.link_of_arc < 0) & (roads.arcs.capacity > 0))


@kernel
def _follow(
    graph: Graph, cost_s: Floats, centroid: Ints, first: Ints, links: Indices, shares: Floats, drives: Ints,
    luck: Floats, counts: Ints,
) -> None:  # fmt: skip
    """Each row of `drives` has a zone, two nodes and an hour.

    A drive's route is drawn from its zone's bush, back from its goal. The driver joins it where that is
    quickest from their own node, and so need not pass the centroid.
    """
    nodes, head, tail = len(graph.first_in) - 1, graph.head, graph.tail
    label, heap = np.full(nodes, np.inf), np.empty(4 * len(cost_s) + 4, np.int64)
    via, reached, first_slot = np.empty(nodes, np.int32), np.empty(nodes, np.int32), np.empty(nodes, np.int64)
    way, labelled = np.empty(nodes, np.int32), 0
    for row in range(len(drives)):
        zone, origin, node, hour = drives[row, 0], drives[row, 1], drives[row, 2], drives[row, 3]
        if row == 0 or zone != drives[row - 1, 0]:
            first_slot[:] = -1
            for slot in range(first[zone + 1] - 1, first[zone] - 1, -1):
                first_slot[head[links[slot]]] = slot
        if row == 0 or zone != drives[row - 1, 0] or origin != drives[row - 1, 1]:
            for it in reached[:labelled]:
                label[it] = np.inf
            labelled = search(graph, cost_s, origin, centroid[zone], label, via, reached, heap)

        draw, behind_s, steps = luck[row], 0.0, 0
        best_s, joins, kept = label[node], node, 0
        while first_slot[node] >= 0:
            slot = first_slot[node]
            while draw > shares[slot] and slot + 1 < first[zone + 1] and head[links[slot + 1]] == node:
                draw, slot = draw - shares[slot], slot + 1
            draw, way[steps], steps = min(draw / shares[slot], 1.0), links[slot], steps + 1
            node, behind_s = tail[links[slot]], behind_s + cost_s[links[slot]]
            if label[node] + behind_s <= best_s:
                best_s, joins, kept = label[node] + behind_s, node, steps
        if best_s < np.inf:
            for link in way[:kept]:
                counts[hour, link] += 1
            while via[joins] >= 0:
                counts[hour, via[joins]] += 1
                joins = tail[via[joins]]
