"""Assign a day's drives to the roads, period by period, and say what they do to the time between zones."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.sparse.csgraph import connected_components, dijkstra

from wayfolk.city.city import City
from wayfolk.city.scenario.targets import Target
from wayfolk.city.streets.snapping import Snapper
from wayfolk.core.arrays import Bools, Floats, Ints
from wayfolk.core.cache import cached
from wayfolk.core.clock import HOUR_S
from wayfolk.core.hourly import HOURS, MIDDLES_S
from wayfolk.core.settings.changes import Change, CloseRoad, Toll
from wayfolk.core.settings.traffic import Roads
from wayfolk.traffic.bushes import Bushes
from wayfolk.traffic.capacity import Supply
from wayfolk.traffic.delay import Curves, hourly_delays
from wayfolk.traffic.equilibrium import Equilibrium, equilibrate
from wayfolk.traffic.network import RoadNetwork, build_network
from wayfolk.traffic.zones import Zones

Changes = tuple[Target[Change], ...]

_PERIODS = np.array([4, 10, 15, 19]) - 4
_MOST_STEPS = 30
_LONGEST_DELAY_S = 2 * HOUR_S
_FEWEST_NODES = 10
"""A closure that leaves a smaller island has shut it in, and its trips begin at the nearest open street."""


@dataclass(frozen=True)
class Period:
    """Hours in which drivers take the same routes. They count from the day's start."""

    start: int
    end: int
    penalty_s: Floats
    open_node: Ints
    """For each node, itself, or the nearest that is not shut in."""
    bushes: Bushes

    @property
    def hours(self) -> slice:
        return slice(self.start, self.end)


@dataclass(frozen=True)
class Assignment:
    periods: list[Period]
    flows: Floats
    """Vehicles by hour and link."""
    gap: float
    """The share of their time that drivers could save by other routes."""


class RoadSystem:
    """A city's roads. Demand is in vehicles, by hour, origin zone and destination zone."""

    def __init__(
        self,
        city: City,
        snapper: Snapper,
        settings: Roads,
        *,
        congests: bool = True,
        threads: int = 1,
        before: "RoadSystem | None" = None,
    ) -> None:
        """`before` is that of the same city without its street works."""
        self.before = before or self
        self.streets, self.congests, self._threads = city.streets, congests, threads
        self.settings = settings if congests else settings.model_copy(update={"alpha": 0.0, "queues": False})
        recipe = city.map_sha256, city.feed_sha256
        self.network = cached(
            RoadNetwork, recipe, lambda: build_network(city.streets, before.network if before else None)
        )
        self.graph, self.arcs = self.network.graph, Supply.of_arcs(city.streets, self.settings)
        self.links = self.arcs.of_links(self.network)
        self.free_s = Bushes.quickest(
            self.graph, self.network.centroid, self.links.free_s + self.links.penalty_s
        )[1]
        """Between zones."""
        self.zones = Zones(city.streets, self.network, snapper, self.free_s)
        self._empty_s = lru_cache(8)(self._search_empty)

    def rebuilt(self, city: City, snapper: Snapper) -> "RoadSystem":
        return RoadSystem(
            city, snapper, self.settings, congests=self.congests, threads=self._threads, before=self
        )

    def closed(self, changes: Changes) -> Bools:
        """Mark the arcs that cars may not use, by hour. An hour goes by its middle."""
        is_closed = np.zeros((HOURS, len(self.arcs) // 2, 2), dtype=np.bool_)
        for it in changes:
            if isinstance(it.change, CloseRoad) and "car" in it.change.modes:
                is_closed[np.ix_(it.is_during(MIDDLES_S), it.rows)] = True
        return is_closed.reshape(HOURS, -1)

    def penalties(self, changes: Changes, value_of_time: float) -> Floats:
        """Return each link's by hour. A road's toll is spread along it."""
        penalty_s, length_m = np.tile(self.links.penalty_s, (HOURS, 1)), self.streets.lines.length_m
        for it in changes:
            if isinstance(it.change, Toll) and len(it.rows):
                metres = (np.isin(np.arange(len(length_m)), it.rows) * length_m).repeat(2) * (
                    self.arcs.capacity > 0
                )
                share = self.network.by_link(metres) / max(metres.sum() / 2, metres.max(), 1)
                penalty_s[it.is_during(MIDDLES_S)] += share * HOUR_S * it.change.price / value_of_time
        return np.where([self.network.by_link(it) > 0 for it in self.closed(changes)], np.inf, penalty_s)

    def assign(
        self, demand: Floats, penalty_s: Floats, earlier: Assignment | None, most_steps: int | None = None
    ) -> Assignment:
        """Drivers start from their `earlier` routes, or where the roads have changed from its times."""
        starts = np.union1d(_PERIODS, np.flatnonzero((penalty_s[1:] != penalty_s[:-1]).any(axis=1)) + 1)
        spans = list(pairwise([*starts.tolist(), HOURS]))
        flows = earlier.flows if earlier else np.zeros((HOURS, len(self.links)))
        delay_s, queues = hourly_delays(self.links, self.settings, flows)

        def in_period(span: tuple[int, int]) -> tuple[Period, Floats, Equilibrium]:
            """Each begins with the queues of the `earlier` flows, so none need wait for another."""
            period = self._period(*span, penalty_s[span[0]], earlier, delay_s)
            by_hour = demand[period.hours].sum(axis=(1, 2)) + 1e-9
            links, profile = replace(self.links, penalty_s=period.penalty_s), by_hour / by_hour.sum()
            curves = Curves.of(links, self.settings, profile, queues[period.start])
            found = equilibrate(
                self.graph, curves, demand[period.hours].sum(axis=0), period.bushes,
                gap=self.settings.gap, most_steps=most_steps or _MOST_STEPS,
            )  # fmt: skip
            return replace(period, bushes=found.bushes), np.outer(profile, found.flow), found

        with ThreadPoolExecutor(self._threads) as pool:
            periods, parts, found = zip(*pool.map(in_period, spans), strict=True)
        gap = sum(it.excess_s for it in found) / max(sum(it.total_s for it in found), 1)
        return Assignment(list(periods), np.concatenate(parts), gap)

    def load(self, assignment: Assignment, demand: Floats) -> Floats:
        """Return the flows of a part of the assigned demand, by hour and link."""
        flows = np.zeros_like(assignment.flows)
        for it in assignment.periods:
            share = it.bushes.load(self.graph, demand[it.hours].sum(axis=0))
            flows[it.hours] = (
                assignment.flows[it.hours] * share / assignment.flows[it.hours].sum(axis=0).clip(min=1e-9)
            )
        return flows

    def empty_s(self, period: Period) -> Floats:
        """Return the cost between zones on empty roads, with a period's closures and tolls."""
        if np.array_equal(period.penalty_s, self.links.penalty_s):
            return self.free_s
        return self._empty_s(period.penalty_s.astype(np.float64).tobytes())

    def _search_empty(self, penalties: bytes) -> Floats:
        penalty_s = np.frombuffer(penalties)
        centroid = self._open_nodes(penalty_s)[self.network.centroid]
        return Bushes.quickest(self.graph, centroid, self.links.free_s + penalty_s)[1]

    def _period(
        self, start: int, end: int, penalty_s: Floats, earlier: Assignment | None, delay_s: Floats
    ) -> Period:
        before = earlier and next(it for it in earlier.periods if it.end > start)
        if before and np.array_equal(before.penalty_s, penalty_s):
            return replace(before, start=start, end=end)
        open_node = self._open_nodes(penalty_s)
        cost_s = self.links.free_s + penalty_s + delay_s[start:end].mean(axis=0)
        bushes, _ = Bushes.quickest(self.graph, open_node[self.network.centroid], cost_s)
        return Period(start, end, penalty_s, open_node, bushes)

    def _open_nodes(self, penalty_s: Floats) -> Ints:
        def island_size(cost: Floats) -> Ints:
            island = connected_components(self.graph.matrix(cost), connection="strong")[1]
            return np.bincount(island)[island]

        usual, now = island_size(self.links.free_s), island_size(penalty_s)
        is_shut_in, nodes = (now < usual) & (now < min(_FEWEST_NODES, now.max())), np.arange(len(now))
        if not is_shut_in.any():
            return nodes
        others, matrix = nodes[(usual > 1) & ~is_shut_in], self.graph.matrix(self.links.free_s)
        nearest = dijkstra(matrix, False, others, return_predecessors=True, min_only=True)[2]
        return np.where(is_shut_in & (nearest >= 0), nearest, nodes)


@dataclass(frozen=True, eq=False)
class Traffic:
    """Some flows on an assignment's routes, which need not be those that it was made for."""

    roads: RoadSystem
    assignment: Assignment
    flows: Floats

    def times(self, factor: float) -> Self:
        return self if factor == 1 else replace(self, flows=self.flows * factor)

    @cached_property
    def link_delay_s(self) -> Floats:
        """By hour and link."""
        return hourly_delays(self.roads.links, self.roads.settings, self.flows)[0]

    @cached_property
    def arc_delay_s(self) -> Floats:
        """By hour and arc."""
        return self.roads.network.by_arc(self.link_delay_s / self.roads.links.free_s) * self.roads.arcs.free_s

    @cached_property
    def delay_s(self) -> Floats:
        """By hour and zones: the time in this traffic, less that by the best route on empty roads."""
        roads = self.roads
        each = (
            it.bushes.skim(roads.graph, roads.links.free_s + it.penalty_s + self.link_delay_s[it.hours])
            - empty_s
            for it, empty_s in zip(self.assignment.periods, self._empty_s, strict=True)
        )
        return np.concatenate(list(each)).clip(0, _LONGEST_DELAY_S * roads.congests).astype(np.float32)

    @cached_property
    def detour_s(self) -> Floats:
        """By hour and zones: what closures, tolls and street works add to the best route on empty roads."""
        usual_s = np.nan_to_num(self.roads.before.free_s, posinf=0)
        each = ((it - usual_s).clip(max=_LONGEST_DELAY_S) * (usual_s > 0) for it in self._empty_s)
        hours = [it.end - it.start for it in self.assignment.periods]
        return np.array(list(each), dtype=np.float32).repeat(hours, axis=0)

    @cached_property
    def _empty_s(self) -> list[Floats]:
        return [self.roads.empty_s(it) for it in self.assignment.periods]
