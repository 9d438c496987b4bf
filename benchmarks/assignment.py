"""Assign one hour's matrix to one network with Wayfolk and with AequilibraE, to the same relative gap.

    python benchmarks/assignment.py MAP.osm.pbf FEED.zip

Both use the Bureau of Public Roads' curve with no queue, and one core. AequilibraE uses its biconjugate
Frank-Wolfe method. Its time includes preparing its graph, and Wayfolk's leaves out compiling.
"""

import os
import sys
import time

import numpy as np
import pandas as pd

import wayfolk
from wayfolk.core.settings.traffic import Roads
from wayfolk.traffic.bushes import Bushes
from wayfolk.traffic.delay import Curves
from wayfolk.traffic.equilibrium import equilibrate

os.environ.setdefault("AEQ_SHOW_PROGRESS", "FALSE")


def main() -> None:
    from aequilibrae.matrix import AequilibraeMatrix
    from aequilibrae.routing.network import Network
    from aequilibrae.traffic import TrafficAssignment, TrafficClass
    from aequilibrae.traffic.vdf import bpr

    osm, gtfs = sys.argv[1:]
    model = wayfolk.TravelModel(wayfolk.Study(osm=osm, gtfs=[gtfs], people=100, mind="rules"))
    roads, day = model.roads.roads, model.roads_on(model.dates[0]).settled
    demand = model.roads.demand(model.first_like(model.dates[0]))
    hours = demand.ours(day.constants, day.expected_s) + demand.others(day.stated, day.expected_s)
    # Two gateways may share a node, and AequilibraE wants each centroid once.
    nodes, zone = np.unique(roads.network.centroid, return_inverse=True)
    peak = np.zeros((len(nodes), len(nodes)))
    np.add.at(peak, (zone[:, None], zone), hours[hours.sum(axis=(1, 2)).argmax()] * np.isfinite(roads.free_s))
    np.fill_diagonal(peak, 0)

    links, graph, settings = roads.links, roads.graph, Roads()
    links = type(links)(links.free_s + links.penalty_s, links.capacity, 0 * links.free_s, 0 * links.free_s)
    table = pd.DataFrame(
        {
            "link_id": np.arange(len(links)) + 1, "a_node": graph.tail + 1, "b_node": graph.head + 1,
            "direction": 1, "modes": "c", "seconds": links.free_s, "capacity": links.capacity,
        }
    )  # fmt: skip
    print(f"{len(links):,} links, {len(nodes)} zones and {peak.sum():,.0f} vehicles in the busiest hour")
    for factor, gap in ((1, 1e-4), (2, 1e-4), (2, 1e-5)):
        started = time.perf_counter()
        curves = Curves.of(links, settings, np.ones(1), 0 * links.free_s)
        empty = Bushes.quickest(graph, nodes, links.free_s)[0]
        ours = equilibrate(graph, curves, factor * peak, empty, gap=gap, most_steps=1000).flow
        our_s = time.perf_counter() - started

        matrix = AequilibraeMatrix(index=nodes + 1)
        matrix["cars"] = factor * peak
        cars = TrafficClass(
            mode="c", cost="seconds", demand=matrix, graph_options={"block_centroid_flows": False}
        )
        peer = TrafficAssignment(
            network=Network(table, centroids=nodes + 1), classes=[cars], time_field="seconds",
            capacity_field="capacity", vdf=bpr, algorithm="bfw",
            name_mapping={"alpha": settings.alpha, "beta": settings.beta},
        )  # fmt: skip
        started = time.perf_counter()
        theirs = (
            peer.execute(max_iterations=5000, rgap=gap, cores=1)["PCE_tot"].loc[table["link_id"]].to_numpy()
        )
        their_s = time.perf_counter() - started

        explained = 1 - ((ours - theirs) ** 2).sum() / ((theirs - theirs.mean()) ** 2).sum()
        print(
            f"{factor} times the demand, gap {gap:g}: R squared {explained:.5f}; Wayfolk {our_s:.2f} s, "
            f"AequilibraE {their_s:.2f} s, {their_s / our_s:.1f} times as long"
        )


if __name__ == "__main__":
    main()
