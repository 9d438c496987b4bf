"""Where roads leave the map, and how long a drive beyond it takes."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import shapely
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

from wayfolk.city.osm.access import DRIVE
from wayfolk.city.osm.street_tags import Level, Road
from wayfolk.city.streets.graph import Streets
from wayfolk.core.arrays import Batch, Floats, Ints, best_within
from wayfolk.core.geo import DETOUR, METRES_PER_DEGREE, to_xyz
from wayfolk.core.modes import Mode

SECTORS = 12

_RIM_M, _RIM_SHARE = 300.0, 0.1
"""A road was cut if it ends so near the outline of the map's junctions, or this share of its width."""
_FEWEST_CUT_ROADS = 3
# Wayfolk's own rough assumptions: a drive starts at town speed and nears that of the open road.
_TOWN_KMH, _OPEN_ROAD_KMH, _TO_OPEN_ROAD_M = 30.0, 85.0, 30_000.0
_SLOWNESS = np.array([0.8, 0.9, 1.0, 1.1, 1.25, *[1.4] * (len(Road) - 5)])
"""By `Road`: what a metre beyond a gateway on it counts for, when a driver picks one."""
_INSIDE_SLOWNESS = 1.5
_COMPASS = ("east", "north-east", "north", "north-west", "west", "south-west", "south", "south-east")


@dataclass(frozen=True)
class Gateways(Batch):
    junction: Ints
    """Where the map's street ends."""
    road: Ints
    """The class of the main road that goes on from there, or `Road.RESIDENTIAL` if none does."""
    end: Floats
    door: Floats
    """The nearest junction at which a trip can end. This and `end` are longitude and latitude."""

    def best(self, inside: Floats, outside: Floats, *, by_car: bool) -> Ints:
        """Return the gateway for each trip between two points."""
        if not len(inside):
            return np.zeros(0, dtype=np.int64)
        doors = to_xyz(*self.door.T)
        beyond_m = cdist(to_xyz(*outside.T), doors) * (_SLOWNESS[self.road] if by_car else 1)
        return (_INSIDE_SLOWNESS * cdist(to_xyz(*inside.T), doors) + beyond_m).argmin(axis=1)


def find_gateways(streets: Streets) -> Gateways:
    """Return the main roads that the map's edge cuts, and the outermost junction in each direction.

    A map that was drawn whole has no cut roads, so there the main roads are taken to go on from the latter.
    """
    cut, (outermost, its_road) = _cut_roads(streets), _outermost(streets)
    edges, at = streets.edges, streets.junction_positions
    road = np.full(streets.junctions, Road.FERRY.value)
    np.minimum.at(road, np.append(edges.tail, edges.head), np.tile(edges.road, 2))
    lanes = np.full(len(outermost), Road.RESIDENTIAL.value)
    its_road = lanes if len(cut) >= _FEWEST_CUT_ROADS else np.minimum(its_road, lanes)

    has_doors = np.logical_or(*streets.open_to(Mode.CAR)) & (edges.level == Level.GROUND)
    door = cut
    if len(cut) and has_doors.any():
        graph = streets.graph((edges.access & DRIVE).max(axis=1) > 0, streets.lines.length_m)
        doors = np.unique([edges.tail[has_doors], edges.head[has_doors]])
        door = dijkstra(graph, False, doors, return_predecessors=True, min_only=True)[2][cut]
    cut, door = cut[door >= 0], door[door >= 0]
    junction = np.append(cut, outermost)
    return Gateways(junction, np.append(road[cut], its_road), at[junction], at[np.append(door, outermost)])


def driving_s_beyond(crow_flies_m: Floats) -> Floats:
    metres = DETOUR * crow_flies_m
    return 3.6 * metres / (_OPEN_ROAD_KMH - (_OPEN_ROAD_KMH - _TOWN_KMH) * np.exp(-metres / _TO_OPEN_ROAD_M))


def from_middle(points: Floats, streets: Streets) -> Floats:
    """Return metres east and north of the map's middle, as complex numbers."""
    middle = np.median(streets.junction_positions, axis=0)
    east_m, north_m = ((points - middle) * metres_a_degree(streets)).T
    return east_m + 1j * north_m


def compass_of(offset: Floats) -> pl.Series:
    """Name the direction of each offset from the map's middle."""
    return pl.Series(_COMPASS).gather(np.rint(np.angle(offset) / np.pi * 4).astype(np.int64) % len(_COMPASS))


def metres_a_degree(streets: Streets) -> Floats:
    return METRES_PER_DEGREE * np.array([np.cos(np.radians(streets.lines.lat.mean())), 1])


def _cut_roads(streets: Streets) -> Ints:
    """Extracts keep ways whole, so a road that goes on ends in the open, at or beyond the last junctions."""
    edges = streets.edges
    is_road = (edges.access & DRIVE).any(axis=1) & (edges.road != Road.FERRY)
    degree = np.bincount(np.append(edges.tail[is_road], edges.head[is_road]), minlength=streets.junctions)
    main = edges[is_road & (edges.road <= Road.TERTIARY)]
    ends = np.unique([main.tail, main.head])
    ends, xy_m = ends[degree[ends] == 1], streets.junction_positions * metres_a_degree(streets)
    outline = shapely.convex_hull(shapely.multipoints(xy_m[degree > 2]))
    core = outline.buffer(-max(_RIM_M, _RIM_SHARE * np.sqrt(outline.area)))
    return ends[~shapely.contains_xy(core, xy_m[ends])]


def _outermost(streets: Streets) -> tuple[Ints, Ints]:
    """Return a junction in each direction, on a main road where there is one, and the class of its road."""
    usable = np.logical_or(*streets.open_to(Mode.WALK)) & (streets.bank == 0)
    drivable, edges = np.logical_or(*streets.open_to(Mode.CAR))[usable], streets.edges[usable]
    junction, road = np.append(edges.tail, edges.head), np.tile(edges.road, 2)
    offset = from_middle(streets.junction_positions[junction], streets)
    merit = np.abs(offset) * (1 + np.tile(drivable, 2) * (2 + (road <= Road.TERTIARY)))
    best = best_within(np.floor(np.angle(offset) / (2 * np.pi) * SECTORS).astype(np.int64), merit)
    return junction[best], road[best]
