"""Changes to the streets themselves: speed limits, lanes, protection for cyclists, and new roads."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from wayfolk.city.city import City
from wayfolk.city.osm.access import BY_CAR, CYCLE, DRIVE, ON_FOOT
from wayfolk.city.osm.street_tags import Level, Road
from wayfolk.city.scenario.targets import Target
from wayfolk.city.streets.arcs import Arcs
from wayfolk.city.streets.edges import Edges
from wayfolk.city.streets.graph import Streets
from wayfolk.core.arrays import Bools, Floats, Ints, matches
from wayfolk.core.errors import InputError
from wayfolk.core.geo import Lines, to_xyz
from wayfolk.core.modes import Mode
from wayfolk.core.settings.changes import AddRoad, Change, CycleRoute, RoadLanes, RoadSpeed

_FARTHEST_END_M, _JOINS_WITHIN_M = 300.0, 25.0
_ACCESS = {"walk": ON_FOOT, "bicycle": CYCLE, "car": BY_CAR}


def with_street_works(city: City, works: Sequence[Target[Change]]) -> City:
    """Edges and junctions keep their numbers, and those of new roads come after them."""
    if not works:
        return city
    streets = city.streets
    for it in works:
        if isinstance(it.change, AddRoad):
            streets = _with_road(streets, it.change, it.points)
        else:
            streets = replace(streets, edges=_changed(streets.edges, it.change, it.rows))
    recipe = [(it.change.model_dump(exclude={"since", "until"}), it.rows.tolist()) for it in works]
    return replace(
        city, streets=streets, map_sha256=hashlib.sha256(repr((city.map_sha256, recipe)).encode()).hexdigest()
    )


def open_to_change(streets: Streets, change: RoadSpeed | RoadLanes | CycleRoute) -> Bools:
    """Mark the edges on which a change would make a difference. A motorway must be named, or its class."""
    edges = streets.edges
    if isinstance(change, CycleRoute):
        return (edges.access & CYCLE).any(axis=1) & (edges.road <= Road.SERVICE)
    is_driven = (edges.access & DRIVE != 0) & (edges.road != Road.FERRY)[:, None]
    if change.classes:
        is_driven &= np.isin(edges.road, [Road[it.upper()] for it in change.classes])[:, None]
    elif not change.road:
        is_driven &= (edges.road > Road.MOTORWAY)[:, None]
    if isinstance(change, RoadLanes):
        is_driven &= edges.lanes > (change.remove or change.to_buses or 0)
    return np.asarray(is_driven.any(axis=1))


def ridden_between(streets: Streets, points: Floats) -> Bools:
    """Mark the edges of the shortest way by bicycle through some points."""
    edges, is_open = streets.edges, np.logical_or(*streets.open_to(Mode.BICYCLE))
    junctions, is_ridden = (
        _junctions_near(streets, points, ["bicycle"])[0],
        np.zeros(streets.junctions, np.bool_),
    )
    before = dijkstra(
        streets.graph(is_open, streets.lines.length_m), False, junctions[:-1], return_predecessors=True
    )[1]
    found = np.zeros(len(edges), dtype=np.bool_)
    for its, junction in zip(before, junctions[1:], strict=True):
        is_ridden[:] = False
        while junction >= 0:
            is_ridden[junction], junction = True, its[junction]
        found |= (is_ridden[edges.head] & (its[edges.head] == edges.tail)) | (
            is_ridden[edges.tail] & (its[edges.tail] == edges.head)
        )
    return found & is_open


def _changed(edges: Edges, change: Change, rows: Ints) -> Edges:
    edges = Edges(**{name: column.copy() for name, column in edges.columns().items()})
    match change:
        case RoadSpeed():  # A limit for a whole class or area speeds up no street that is slower already.
            was_kmh = edges.limit_kmh[rows]
            new_kmh = was_kmh * change.factor if change.factor else change.limit_kmh
            edges.limit_kmh[rows] = new_kmh if change.road or change.factor else np.minimum(was_kmh, new_kmh)
        case RoadLanes():
            lanes = edges.lanes[rows] + (change.add or -(change.remove or change.to_buses or 0))
            edges.lanes[rows] = np.where(lanes > 0, lanes.clip(max=30), edges.lanes[rows])
            edges.has_bus_lane[rows] |= (lanes > 0) & bool(change.to_buses)
        case CycleRoute():
            edges.cycling_weight[rows] = change.weight
    return edges


def _junctions_near(streets: Streets, points: Floats, modes: Sequence[str]) -> tuple[Ints, Floats]:
    """Return the nearest junction that all the modes can use, and how far it is."""
    edges, is_fit = streets.edges, np.ones(streets.junctions, dtype=np.bool_)
    for mode in modes:
        is_open = np.logical_or(*streets.open_to(Mode[mode.upper()]))
        is_fit &= np.isin(np.arange(streets.junctions), [edges.tail[is_open], edges.head[is_open]])
    if not len(junctions := np.flatnonzero(is_fit)):
        raise InputError(f"The map has no street for {' and '.join(modes)}. Give other modes.")
    gap_m, nearest = KDTree(to_xyz(*streets.junction_positions[junctions].T)).query(to_xyz(*points.T))
    return junctions[nearest], gap_m


def _with_road(streets: Streets, road: AddRoad, points: Floats) -> Streets:
    """Its ends join the nearest junctions, and so does any other point that lies on one."""
    junction, gap_m = _junctions_near(streets, points, road.modes)
    if max(gap_m[[0, -1]]) > _FARTHEST_END_M:
        raise InputError(
            f"An end of {road.name} is {max(gap_m[[0, -1]]):,.0f} m from a junction for its modes. "
            f"Put each end within {_FARTHEST_END_M:.0f} m of one."
        )
    joins = np.union1d([0, len(points) - 1], np.flatnonzero(gap_m <= _JOINS_WITHIN_M))
    is_a_way = junction[joins[:-1]] != junction[joins[1:]]
    if not is_a_way.any():
        raise InputError(f"Both ends of {road.name} are nearest to the same junction. Move them apart.")
    starts, ends = joins[:-1][is_a_way], joins[1:][is_a_way]
    points, lines, count = points.copy(), streets.lines, len(starts)
    points[joins] = streets.junction_positions[junction[joins]]
    corners = np.vstack([points[start : end + 1] for start, end in zip(starts, ends, strict=True)])
    counts = np.append(np.diff(lines.offsets), ends - starts + 1)

    def each(value: float, *, ways: int = 0) -> np.ndarray:
        return np.full((count, ways) if ways else count, value)

    is_a_road = "car" in road.modes
    new = Edges(
        tail=junction[starts],
        head=junction[ends],
        way=each(streets.ways.height),
        road=each(Road[road.road_class.upper()] if is_a_road else Road.PATH),
        level=each(Level.RAISED),
        access=each(sum(_ACCESS[it] for it in set(road.modes)), ways=2),
        limit_kmh=each(road.kmh, ways=2),
        lanes=each(road.lanes, ways=2),
        has_bus_lane=each(False, ways=2),
        has_signal=each(False, ways=2),
        is_roundabout=each(False),
        cycling_weight=each(1.0 if is_a_road else CycleRoute.PROTECTED),
    )
    new = Edges(
        *(
            it.astype(old.dtype)
            for it, old in zip(new.columns().values(), streets.edges.columns().values(), strict=True)
        )
    )
    modes = each(sum(Mode[it.upper()].bit for it in set(road.modes))).astype(streets.connected.dtype)
    plain, timed = 2 * len(streets.edges), streets.timed
    return Streets(
        streets.junctions,
        Edges.concat([streets.edges, new]),
        Lines.of(counts, np.append(lines.lon, corners[:, 0]), np.append(lines.lat, corners[:, 1])),
        _with_arcs(streets, new),
        replace(timed, arc=timed.arc + 2 * count * (timed.arc >= plain)),
        np.append(
            streets.bank,
            streets.bank[
                [np.argmax((streets.edges.tail == it) | (streets.edges.head == it)) for it in new.tail]
            ],
        ),
        np.append(streets.connected, modes),
        np.append(streets.always_connected, modes),
        pl.concat([streets.ways, pl.DataFrame({"id": "new", "name": road.name})], how="diagonal"),
        streets.neighbourhoods,
    )


def _with_arcs(streets: Streets, new: Edges) -> Arcs:
    """A junction with banned turns has copies, and the new road leaves each of them too."""
    arcs, plain = streets.arcs, 2 * len(streets.edges)
    ends = np.column_stack([new.tail, new.head])
    added = Arcs(
        ends.ravel(), ends[:, ::-1].ravel(), plain + np.arange(ends.size, dtype=np.int32), new.access.ravel()
    )
    leads_to_a_copy = arcs[arcs.head >= streets.junctions]
    really = np.column_stack([streets.edges.head, streets.edges.tail]).ravel()[leads_to_a_copy.original]
    junction, copy = np.unique(np.column_stack([really, leads_to_a_copy.head]), axis=0).T
    row, its = matches(added.tail, junction)
    return Arcs.concat(
        [arcs[:plain], added, arcs[plain:], replace(added[row], tail=copy[its].astype(arcs.tail.dtype))]
    )
