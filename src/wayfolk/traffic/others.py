"""Traffic that is not the people's own: vans and lorries within the map, and what else crosses its edge.

The figures here are Wayfolk's own assumptions. Counts can correct them.
"""

import numpy as np
import polars as pl
from scipy.spatial.distance import cdist

from wayfolk.city.osm.street_tags import Road
from wayfolk.city.streets.gateways import compass_of, from_middle
from wayfolk.core.arrays import Floats, Ints, best_within
from wayfolk.core.clock import MINUTE_S
from wayfolk.core.geo import to_xyz
from wayfolk.traffic.assignment import RoadSystem
from wayfolk.traffic.network import arc_ends

GOODS = "goods"

_BY_HOUR = {
    "weekday": [1, 2, 4.5, 7, 7, 6, 5.5, 6, 6, 6, 6.5, 7, 7.5, 7.5, 6, 4, 3, 2, 1.5, 1, 1, 0.5, 0.5, 1],
    "weekend": [
        0.5,
        1,
        1.5,
        2,
        3.5,
        5,
        6,
        7,
        7,
        6.5,
        6,
        6,
        6,
        5.5,
        4.5,
        3.5,
        2.5,
        2,
        1.5,
        1,
        1,
        0.5,
        0.5,
        0.5,
    ],
}
"""From 04:00, in percent of a weekday's."""
_NEAR_S = 5 * MINUTE_S
"""Those who come in stop near their gateway, since other gateways serve the rest of the map."""
_PUT_UP_WITH_S, _PUT_OFF_BY_S = 5 * MINUTE_S, 30 * MINUTE_S
_PAIRING_ROUNDS, _OPEN_ROAD_KMH, _HALF_PAIRED = 100, 80.0, 100.0
"""So many spare vehicles at a gateway, reached at this speed as the crow flies, pair half of another's."""


def stated_traffic(roads: RoadSystem, ours: Floats, outsiders: float) -> Floats:
    """Take the people's drives of a day, by origin and destination, and return the others' of a weekday.

    `outsiders` is the share of the people's drives across the map's edge that are not its residents'.
    """
    inner, settings, road = roads.network.inner_zones, roads.settings, roads.network.gateways.road
    by_class = {Road[name.upper()]: it for name, it in settings.gateway_vehicles.items()}
    a_lane = np.array([by_class.get(it, 0) if it <= Road.TERTIARY else 0 for it in road])
    coming, going = (
        (a_lane * _lanes(roads, end) - ours.sum(axis=axis)[inner:]).clip(min=0)
        for end, axis in ((0, 1), (1, 0))
    )
    others, share = np.zeros(ours.shape), settings.through * 0.5**road
    others[inner:, inner:] = _through(roads, coming * share, going * share)
    others[:inner, :inner] = settings.goods * (ours + ours.T)[:inner, :inner] / 2

    # The neighbours come in about as often as the residents go out, and goods go both ways.
    most = ours[inner:].sum() * max((1 - outsiders) * (1 + 2 * settings.goods) - outsiders, 0)
    busy = (ours + ours.T)[:inner].sum(axis=1)
    for its, spare, seconds in ((others, coming, roads.free_s), (others.T, going, roads.free_s.T)):
        pull, stopping = busy * np.exp(-seconds[inner:, :inner] / _NEAR_S), spare * (1 - share)
        stopping *= min(1, most / max(stopping.sum(), 1e-9))
        its[inner:, :inner] = stopping[:, None] * pull / pull.sum(axis=1, keepdims=True).clip(min=1e-9)
    return others


def by_hour(daily: Floats, day_type: str, lost_s: Floats) -> Floats:
    """Traffic that loses much time here goes round the map, or stays away. `lost_s` is by hour and zones."""
    staying = np.exp(-(lost_s - _PUT_UP_WITH_S).clip(min=0) / _PUT_OFF_BY_S)
    return (
        np.multiply.outer(np.array(_BY_HOUR[day_type], np.float32) / 100, daily.astype(np.float32)) * staying
    )


def parts_of(roads: RoadSystem) -> dict[str, Floats]:
    """Name the parts that a calibration scales, each with its share of the traffic between any two zones.

    They are the goods within the map, and each road that leaves it, such as "a48 east".
    """
    network, streets = roads.network, roads.streets
    way = streets.ways[streets.edges.way[_best_arcs(roads) // 2]]
    side = compass_of(from_middle(network.gateways.end, streets))
    names = way.select(pl.coalesce("ref", "name", "id")).to_series() + " " + side
    name = np.append([GOODS] * network.inner_zones, names.str.to_lowercase().to_numpy())
    gateways = np.add.outer(*[1.0 * (name != GOODS)] * 2)
    main = sorted(set(name[network.inner_zones :][network.gateways.road <= Road.TERTIARY]))
    return {GOODS: 1.0 * (gateways == 0)} | {
        it: np.add.outer(*[1.0 * (name == it)] * 2) / gateways.clip(min=1) for it in main
    }


def calibrated(daily: Floats, roads: RoadSystem, factors: dict[str, float]) -> Floats:
    parts = parts_of(roads) if factors else {}
    return daily * (1 + sum((it - 1) * parts[name] for name, it in factors.items() if name in parts))


def _best_arcs(roads: RoadSystem) -> Ints:
    """Return an arc of the greatest road at each gateway."""
    tail, streets = arc_ends(roads.streets)[0], roads.streets
    return best_within(tail, -streets.edges.road.repeat(2))[roads.network.gateways.junction]


def _lanes(roads: RoadSystem, end: int) -> Ints:
    """Count each gateway's lanes on to the map, or with `end` 1 those off it."""
    most, is_open = np.zeros(roads.streets.junctions, dtype=np.int64), roads.arcs.capacity > 0
    np.maximum.at(most, arc_ends(roads.streets)[end][is_open], roads.streets.edges.lanes.ravel()[is_open])
    return most[roads.network.gateways.junction]


def _through(roads: RoadSystem, coming: Floats, going: Floats) -> Floats:
    """Pair gateways that are far apart and joined by a fast road. What finds no partner is left out."""
    inner, apart_m = roads.network.inner_zones, cdist(*[to_xyz(*roads.network.gateways.end.T)] * 2)
    kmh = 3.6 * apart_m / (roads.free_s[inner:, inner:] + 1)
    affinity = (apart_m > apart_m.max() / 4) * (kmh / _OPEN_ROAD_KMH) ** 6 / _HALF_PAIRED
    left_coming, left_going = coming, going
    for _ in range(_PAIRING_ROUNDS):
        left_coming = coming / (1 + affinity @ left_going)
        left_going = going / (1 + left_coming @ affinity)
    return left_coming[:, None] * affinity * left_going
