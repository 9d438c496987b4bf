import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.sparse.csgraph import dijkstra

from wayfolk.core.settings.traffic import Roads
from wayfolk.traffic.bushes import Bushes
from wayfolk.traffic.capacity import Supply
from wayfolk.traffic.delay import Curves, hourly_delays, mean_cost_s
from wayfolk.traffic.equilibrium import equilibrate
from wayfolk.traffic.network import Graph


def links_of(free_s, capacity, *, queues=1.0):
    free_s, capacity = np.array(free_s, dtype=float), np.array(capacity, dtype=float)
    return Supply(free_s, capacity, np.full(len(free_s), queues), 0 * free_s)


def settle(graph, links, centroids, demand):
    curves = Curves.of(links, Roads(), np.ones(1), 0 * links.free_s)
    start, _ = Bushes.quickest(graph, np.array(centroids), links.free_s)
    return equilibrate(graph, curves, np.array(demand), start, gap=1e-5, most_steps=200)


def test_drivers_share_two_roads_so_that_both_take_as_long():
    graph, links = (
        Graph.of(np.array([0, 0]), np.array([1, 1]), 2),
        links_of([600, 720], [1000, 2000], queues=0.0),
    )
    on_the_first = brentq(
        lambda it: 600 * (1 + 0.15 * (it / 1000) ** 4) - 720 * (1 + 0.15 * ((3000 - it) / 2000) ** 4), 0, 3000
    )
    found = settle(graph, links, [0, 1], [[0, 3000], [0, 0]])
    assert found.flow == pytest.approx([on_the_first, 3000 - on_the_first], abs=1)


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_nobody_in_a_jammed_grid_could_do_better_and_no_vehicle_is_lost(seed):
    dice, node = np.random.default_rng(seed), np.arange(36).reshape(6, 6)
    pairs = np.hstack([[it[:-1].ravel(), it[1:].ravel()] for it in (node, node.T)])
    tail, head = np.hstack([pairs, pairs[::-1]])
    graph = Graph.of(tail[order := np.argsort(head, kind="stable")], head[order], 36)
    links = links_of(dice.uniform(20, 90, len(tail)), dice.uniform(300, 1500, len(tail)))
    centroids, demand = dice.choice(36, 8, replace=False), dice.uniform(0, 400, (8, 8)) * (1 - np.eye(8))

    found = settle(graph, links, centroids, demand)

    cost_s = links.free_s + hourly_delays(links, Roads(), found.flow[None])[0][0]
    best_s = dijkstra(graph.matrix(cost_s), indices=centroids)[:, centroids]
    assert found.flow @ cost_s == pytest.approx((demand * best_s).sum(), rel=2e-3)
    assert (demand * found.bushes.skim(graph, cost_s[None])[0]).sum() == pytest.approx(
        found.flow @ cost_s, rel=1e-4
    )
    ending = np.bincount(graph.head, found.flow) - np.bincount(graph.tail, found.flow)
    assert ending == pytest.approx(
        np.bincount(centroids, demand.sum(axis=0) - demand.sum(axis=1), 36), abs=0.01
    )


def test_what_a_link_cannot_carry_waits_and_is_there_in_the_next_hour():
    flows = np.array([[500], [1500], [750], [0]], dtype=float)
    delay_s, queues = hourly_delays(links_of([60], [1000]), Roads(alpha=0), flows)
    assert queues[:, 0] == pytest.approx([0, 1, 500, 250], abs=10)
    assert delay_s[:, 0] / 60 == pytest.approx([0, 15, 22.5, 7.5], abs=0.6)


def test_routes_are_chosen_on_the_mean_of_the_hours_times():
    links, profile = links_of([60], [1000]), np.array([0.1, 0.5, 0.3, 0.1])
    delay_s = hourly_delays(links, Roads(), 2600 * profile[:, None])[0][:, 0]
    assert mean_cost_s(Curves.of(links, Roads(), profile, np.zeros(1)), 0, 2600) == pytest.approx(
        60 + profile @ delay_s
    )
