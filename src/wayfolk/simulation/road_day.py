"""Load the people's own trips on to the roads, and judge from them how busy the day is.

A sample's flows are noisy, and delay grows steeply with flow, so times that were worked out from them would
be too long on average. Times therefore follow the settled flows, except where the day's own differ from
those by more than chance.
"""

from dataclasses import dataclass, replace
from typing import Protocol, runtime_checkable

import numpy as np

from wayfolk.city.scenario.targets import RoadDelays
from wayfolk.core import keyed
from wayfolk.core.arrays import Floats, Ints, is_among, rank_within
from wayfolk.core.hourly import HOURS, hour_of
from wayfolk.core.modes import TRAFFIC_MODES
from wayfolk.planning.days import Days
from wayfolk.planning.situation import Situation
from wayfolk.simulation.road_model import RoadsOnADay
from wayfolk.traffic.assignment import Traffic
from wayfolk.traffic.buses import BusRoutes
from wayfolk.traffic.loading import load_drives
from wayfolk.traffic.zones import Delays

_SIGMAS = 3.0
_SLACK_OF_A_DAY, _SLACK_OF_A_LINK = 0.05, 0.25
"""How far the flows may differ for other reasons than chance, since the sample's day is only an outline."""
_FEWEST_DRIVES = 30
"""A handful of people say nothing about a city's traffic."""


@dataclass(frozen=True)
class MetOnTheRoad:
    traffic: Traffic
    expected: Delays | None
    delays: Delays | None
    buses: RoadDelays | None


@runtime_checkable
class MeetsTraffic(Protocol):
    def meet(self, roads: MetOnTheRoad) -> None:
        """Take note of the day's traffic. A world that has this is called just before `begin`."""


def drives_on_the_roads(situation: Situation, traffic: Traffic, days: Days) -> tuple[Ints, Ints, Ints]:
    """Count the drives by hour: in all, on each link, and on each arc that is part of none."""
    rows, outside = (
        np.flatnonzero(is_among(days.mode, TRAFFIC_MODES) & (rank_within(days.person) > 0)),
        situation.places.outside,
    )
    hour = hour_of((days.depart_s + days.arrive_s)[rows] // 2)
    is_on_the_map = ~(outside[days.place[rows - 1]] & outside[days.place[rows]])
    origin, goal, person = (
        it[is_on_the_map] for it in (days.place[rows - 1], days.place[rows], days.person[rows])
    )
    identity = situation.places.identity
    keys = keyed.key(situation.people.key[person], "road", identity[origin], identity[goal])
    on_links, on_arcs = load_drives(traffic, situation.journeys.ends(origin, goal), hour[is_on_the_map], keys)
    return np.bincount(hour, minlength=HOURS), on_links, on_arcs


def meet_traffic(situation: Situation, today: RoadsOnADay, buses: BusRoutes, planned: Days) -> MetOnTheRoad:
    traffic, roads = today.traffic, today.traffic.roads
    if roads.congests:
        drives, on_links, _ = drives_on_the_roads(situation, traffic, planned)
        if today.settled.drives.sum() >= _FEWEST_DRIVES * situation.town.weight:
            traffic = _corrected(today, drives.sum(), on_links, situation.town.weight)
    delays = Delays(roads.zones, traffic.delay_s) if roads.congests else None
    return MetOnTheRoad(traffic, today.expected, delays, buses.delays(traffic, today.ordinary, today.changes))


def _corrected(today: RoadsOnADay, drives: int, on_links: Ints, weight: float) -> Traffic:
    def beyond_chance(counted: Floats, expected: Floats, slack: float, clustering: float) -> Floats:
        variance = clustering * (weight * np.maximum(counted, expected) + today.sample_weight * expected)
        excess = np.abs(counted - expected) - slack * expected - _SIGMAS * np.sqrt(variance)
        return np.sign(counted - expected) * excess.clip(min=0)

    others, total = today.settled.others * today.level, np.array(today.settled.drives.sum() * today.level)
    factor = 1 + beyond_chance(np.array(weight * drives), total, _SLACK_OF_A_DAY, 4) / total
    ours = (today.traffic.flows - others).clip(min=0) * factor
    surplus = beyond_chance(weight * on_links, ours, _SLACK_OF_A_LINK, 1)
    return (
        replace(today.traffic, flows=others + ours + surplus)
        if factor != 1 or surplus.any()
        else today.traffic
    )
