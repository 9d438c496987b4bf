"""What each arc of the streets can carry, and how long it takes when it is empty."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wayfolk.city.osm.access import BY_CAR, DRIVE, DRIVE_THROUGH
from wayfolk.city.osm.street_tags import Road
from wayfolk.city.streets.graph import Streets
from wayfolk.city.streets.skims import SHARE_OF_LIMIT
from wayfolk.core.arrays import Batch, Floats, least_within, sum_within
from wayfolk.core.settings.traffic import Roads
from wayfolk.routing.streets.costs import ENTRY_S
from wayfolk.traffic.network import RoadNetwork, arc_ends, chains, driven_arcs

_SHORTEST_STRETCH_M = 400.0
"""Shorter ones, such as the pieces of a roundabout, share a queue with their neighbours."""


@dataclass(frozen=True)
class Supply(Batch):
    """Of arcs, or of links."""

    free_s: Floats
    capacity: Floats
    """In vehicles an hour."""
    queue_share: Floats
    """The part of its stretch's queue that is spent on it."""
    penalty_s: Floats
    """What a driver would rather lose than take it, for a toll or a sign. Infinite where it is closed."""

    @classmethod
    def of_arcs(cls, streets: Streets, settings: Roads) -> Self:
        """A stretch of main road, between two junctions with others, has the capacity of its tightest point.

        It has one queue, however many pieces the map cuts it into.
        """
        edges, is_driven, (tail, head) = streets.edges, driven_arcs(streets), arc_ends(streets)
        road, length_m = edges.road.repeat(2), streets.lines.length_m.repeat(2)
        main = np.flatnonzero(is_driven & (road <= Road.TERTIARY))
        stretch = len(main) + np.arange(len(road))
        stretch[main] = chains(streets, main, main[:0])[0]
        count = len(main) + len(road)
        capacity = least_within(stretch, edges.lanes.ravel() * _lane_capacity(streets, settings), count)[
            stretch
        ]
        stretch_m = sum_within(stretch, length_m, count)[stretch].clip(min=_SHORTEST_STRETCH_M)

        access = edges.access.ravel()
        is_entry = (access & BY_CAR == DRIVE) & np.isin(tail, head[access & DRIVE_THROUGH != 0])
        free_s = (3.6 * length_m / (edges.limit_kmh.ravel() * SHARE_OF_LIMIT[road])).clip(min=0.01)
        return cls(
            free_s, capacity * is_driven, length_m / stretch_m * settings.queues, 1.0 * ENTRY_S * is_entry
        )

    def of_links(self, network: RoadNetwork) -> Self:
        capacity = least_within(network.link_of_arc + 1, self.capacity, len(network.tail) + 1)[1:]
        free_s, queue_share, penalty_s = map(network.by_link, (self.free_s, self.queue_share, self.penalty_s))
        return type(self)(free_s, capacity, queue_share.clip(max=1), penalty_s)


def _lane_capacity(streets: Streets, settings: Roads) -> Floats:
    """That of the arc's class, or of the junction at its end if that is less."""
    edges, is_driven, (tail, head) = streets.edges, driven_arcs(streets), arc_ends(streets)
    road, is_round = edges.road.repeat(2), edges.is_roundabout.repeat(2)
    by_class = np.array(list(settings.lane_capacity.values()))[road.clip(max=Road.SERVICE)]
    greatest = least_within(tail[is_driven], road[is_driven], streets.junctions)
    is_fork = np.bincount(tail[is_driven], minlength=streets.junctions) > 2
    at_the_end = np.select(
        [
            edges.has_signal.ravel() & (road > Road.MOTORWAY),
            ~is_round & np.isin(head, tail[is_round]),
            (road >= Road.SECONDARY) & (greatest[head] < road) & is_fork[head],
        ],
        [settings.signal_capacity, settings.roundabout_capacity, settings.give_way_capacity],
        np.inf,
    )
    return np.minimum(by_class, at_the_end)
