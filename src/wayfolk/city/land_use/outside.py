"""Places beyond the map: at the feed's stops, along the roads past its reach, and in the user's zones.

Such a place stands for a whole settlement. Its `draw` and its `jobs` are shares of all those on the map.
"""

from pathlib import Path

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from wayfolk.city.land_use.places import OUTSIDE, Places, as_places, is_off_map
from wayfolk.city.land_use.zones import read_zones
from wayfolk.city.osm.place_tags import ALWAYS, Category
from wayfolk.city.osm.street_tags import Road
from wayfolk.city.streets.gateways import SECTORS, find_gateways, from_middle, metres_a_degree
from wayfolk.city.streets.graph import Streets
from wayfolk.core import keyed
from wayfolk.core.arrays import Floats, Ints, best_within, first_of_each, rank_within, sum_within
from wayfolk.core.errors import InputError
from wayfolk.core.geo import crow_m, to_xyz
from wayfolk.core.text import Reading
from wayfolk.core.vocabulary import Activity

IN_A_ZONE = f"{OUTSIDE}-zone"
"""How the ids of those begin whose sizes are the user's."""

_ANYTHING = Category(OUTSIDE, sum(a.bit for a in Activity if a != Activity.HOME), 1, 1, 0, ALWAYS)
_FARTHEST_M = 110_000.0
_SETTLEMENT_M, _WIDENING = 1000.0, 0.1
"""A settlement is the stops of one square, which is so wide, or this share of its distance from the map."""
_SPOTS_EACH, _SPOTS_APART_M = 3, 150.0  # Someone who works out there also needs places a short way from work.

_ALONG_A_ROAD_M = 1000 * np.array([1, 2, 3, 4.5, 6.5, 9, 12, 16, 21, 28, 38, 52, 75, 110])
_ROADS_REACH_M = {Road.MOTORWAY: 110e3, Road.TRUNK: 110e3, Road.PRIMARY: 52e3, Road.SECONDARY: 38e3}
_NEIGHBOURS_M = np.array([0, 130, 280, 600, 1200])
_BY_A_ROAD = 0.006
"""The share of the map's people and jobs that each settlement along a road has."""


def assumed_outside(streets: Streets, stops: pl.DataFrame) -> pl.DataFrame:
    """`stops` has name, lon, lat and the `calls` of a day."""
    stops = stops.filter(pl.col("calls") > 0)
    is_off = is_off_map(stops["lon"].to_numpy(), stops["lat"].to_numpy(), streets)
    at_stops = _at_stops(stops.filter(is_off), stops.filter(~is_off)["calls"].to_numpy(), streets)
    along = _along_roads(streets, from_middle(stops.filter(is_off).select("lon", "lat").to_numpy(), streets))
    return _as_outside(pl.concat([at_stops, along], how="diagonal"), OUTSIDE)


def with_outside_zones(
    assumed: pl.DataFrame, path: Path, streets: Streets, on_map: tuple[float, float], reading: Reading
) -> pl.DataFrame:
    """Scale the places in each zone to its totals. `on_map` are the map's own residents and jobs.

    A zone with no such place gets one at its own point. Of a zone on the map's edge, only the rest counts.
    """
    zones, shapes = read_zones(path, streets, reading)
    rest = 1 - zones["share_on_map"].fill_null(pl.Series(shapes.shares_on_map())).to_numpy()
    totals = zones.select("population", "jobs").to_numpy() * rest[:, None] / on_map
    if not np.nansum(totals):
        raise InputError(
            f"{path} has no residents or jobs beyond the map. Give zones out there, with population or jobs."
        )
    totals = np.nan_to_num(np.where(np.isnan(totals), totals[:, ::-1], totals))
    is_given = np.append(
        (rest > 0) & ~np.isnan(zones.select("population", "jobs").to_numpy()).all(axis=1), False
    )
    zone = shapes.zone_at(assumed["lon"].to_numpy(), assumed["lat"].to_numpy())
    is_in_one = is_given[zone]
    is_kept = is_in_one & assumed["name"].is_not_null().to_numpy()
    bare = np.setdiff1d(np.flatnonzero(is_given), zone[is_kept])
    own = zones[bare].select("lon", "lat", name="zone_id", draw=1.0, jobs=1.0)
    placed = pl.concat([assumed.filter(is_kept).select(own.columns), own])
    zone, sizes = np.append(zone[is_kept], bare), placed.select("draw", "jobs").to_numpy().T
    draw, jobs = (
        size * total[zone] / sum_within(zone, size, zones.height)[zone]
        for size, total in zip(sizes, totals.T, strict=True)
    )
    placed = placed.with_columns(draw=draw, jobs=jobs).filter(pl.col("draw") + pl.col("jobs") > 0)
    return pl.concat([assumed.filter(~is_in_one), _as_outside(placed, IN_A_ZONE)], how="diagonal_relaxed")


def in_zones(places: Places) -> Ints:
    return np.flatnonzero(
        places.table["place_id"].str.starts_with(IN_A_ZONE).to_numpy() & places.assumed_outside
    )


def _as_outside(points: pl.DataFrame, prefix: str) -> pl.DataFrame:
    return as_places(points, _ANYTHING).with_columns(
        points["draw"],
        points["jobs"],
        place_id=pl.format(f"{prefix}-{{}}-{{}}", pl.col("lon").round(5), pl.col("lat").round(5)),
        outside=True,
    )


def _at_stops(stops: pl.DataFrame, calls_on_map: Floats, streets: Streets) -> pl.DataFrame:
    """Jobs go with the calls at a settlement's stops, and residents with their root, on the map's scale."""
    xyz = to_xyz(stops["lon"].to_numpy(), stops["lat"].to_numpy())
    away_m = KDTree(to_xyz(*streets.junction_positions[::10].T)).query(xyz)[0]
    stops, xyz, away_m = stops.filter(is_near := away_m <= _FARTHEST_M), xyz[is_near], away_m[is_near]
    doublings = np.log2((away_m * _WIDENING / _SETTLEMENT_M).clip(min=1)).astype(np.int64)
    square = keyed.key(doublings, *(xyz.T // (_SETTLEMENT_M * 2**doublings)).astype(np.int64))
    town, calls = np.unique(square, return_inverse=True)[1], stops["calls"].to_numpy()

    order = np.lexsort((crow_m(xyz, xyz[best_within(town, calls)[town]]), town))
    order = order[first_of_each(town[order], keyed.key(*(xyz[order].T // _SPOTS_APART_M).astype(np.int64)))]
    spots = order[rank_within(town[order]) < _SPOTS_EACH]

    def share(power: float) -> Floats:
        total = sum_within(town, calls**power, len(town)) / max((calls_on_map**power).sum(), 1)
        return total[town[spots]] / np.bincount(town[spots])[town[spots]]

    return stops[spots].select("lon", "lat", name="near " + pl.col("name"), draw=share(0.5), jobs=share(1))


def _along_roads(streets: Streets, stops: Floats) -> pl.DataFrame:
    """Scatter settlements in each direction that a main road takes, past the feed's last stop there."""
    gateways = find_gateways(streets)
    offset, width = from_middle(gateways.end, streets), 2 * np.pi / SECTORS
    reach_m = np.array([_ROADS_REACH_M.get(Road(it), 0.0) for it in gateways.road])
    if not reach_m.any():
        reach_m += min(_ROADS_REACH_M.values())
    roads = best_within(np.floor(np.angle(offset) / width).astype(np.int64), reach_m)
    offset, reach_m = offset[roads], reach_m[roads]
    served_m = (np.abs(stops) * (np.abs(np.angle(stops / (offset[:, None] + 1e-9))) < width)).max(
        1, initial=0
    )
    is_unknown = (reach_m[:, None] >= _ALONG_A_ROAD_M) & (
        (served_m - np.abs(offset))[:, None] < _ALONG_A_ROAD_M
    )
    road, ring, neighbour = np.nonzero(is_unknown[..., None] & (_ALONG_A_ROAD_M[:, None] > _NEIGHBOURS_M))

    settlement = keyed.key("outside", road, ring)
    bearing = np.angle(offset[road]) + (keyed.uniform(settlement) - 0.5) * width
    beyond = _ALONG_A_ROAD_M[ring] * np.exp(1j * bearing + 0.1 * keyed.normal(settlement))
    beyond += _NEIGHBOURS_M[neighbour] * np.exp(2j * np.pi * keyed.uniform(keyed.key(settlement, neighbour)))
    lon, lat = (
        gateways.end[roads][road] + np.column_stack([beyond.real, beyond.imag]) / metres_a_degree(streets)
    ).T
    size = np.full(len(road), _BY_A_ROAD / len(_NEIGHBOURS_M))
    return pl.DataFrame(
        {"lon": (lon + 180) % 360 - 180, "lat": lat.clip(-90, 90), "draw": size, "jobs": size}
    )
