"""The tables of links, of their traffic, and of the loads of transit, all in real vehicles and people."""

import datetime as dt
import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
import shapely

from wayfolk.city.city import City
from wayfolk.city.osm.street_tags import Road
from wayfolk.city.streets.graph import Streets
from wayfolk.city.transit.timetable import Timetable
from wayfolk.core.arrays import NORMAL, Floats, Ints, spread, sum_within
from wayfolk.core.clock import DAY_END_S, DAY_START_S, HOUR_S
from wayfolk.core.hourly import CLOCK_HOURS, HOURS, MIDDLES_S, hour_of
from wayfolk.core.modes import Mode
from wayfolk.core.settings.traffic import Roads, Screenline
from wayfolk.planning.days import Days
from wayfolk.planning.situation import Situation
from wayfolk.routing.router import BuiltInRouter
from wayfolk.routing.streets import speeds
from wayfolk.routing.tracks import with_halts
from wayfolk.simulation.road_day import drives_on_the_roads
from wayfolk.simulation.road_model import RoadsOnADay
from wayfolk.traffic.assignment import Traffic
from wayfolk.traffic.buses import ON_THE_ROAD
from wayfolk.traffic.capacity import Supply

RIDE_COLUMNS = ("feed", "trip_id", "from_stop_id", "to_stop_id", "distance_m")
"""Those of the legs that the loads of transit go by."""


def links_table(streets: Streets, settings: Roads) -> pl.DataFrame:
    """A link here is one direction of a street between two junctions, that cars or bicycles may take."""
    arcs, lines = Supply.of_arcs(streets, settings), streets.lines
    arc = np.flatnonzero((arcs.capacity > 0) | np.column_stack(streets.open_to(Mode.BICYCLE)).ravel())
    edge, backward = np.divmod(arc, 2)
    owner, nth = spread(0 * edge, np.diff(lines.offsets)[edge])
    point = np.where(
        backward[owner], lines.offsets[edge + 1][owner] - 1 - nth, lines.offsets[edge][owner] + nth
    )
    geometry = (
        shapely.linestrings(lines.lon[point].round(6), lines.lat[point].round(6), indices=owner)
        if len(arc)
        else []
    )
    ways, is_driven = streets.ways[streets.edges.way[edge]], arcs.capacity[arc] > 0
    ends = np.column_stack([streets.edges.tail, streets.edges.head])
    return pl.DataFrame(
        {
            "link_id": arc,
            "osm_way_id": ways["id"].str.strip_prefix("w").cast(pl.Int64, strict=False),
            "name": ways["name"],
            "ref": ways["ref"],
            "class": Road.spell(streets.edges.road[edge]),
            "from_node": ends[edge, backward].astype(np.int64),
            "to_node": ends[edge, 1 - backward].astype(np.int64),
            "length_m": lines.length_m[edge].round(1),
            "lanes": (streets.edges.lanes.ravel()[arc] * is_driven).astype(np.int64),
            "capacity": arcs.capacity[arc],
            "free_seconds": pl.Series(arcs.free_s[arc].round(2)).set(pl.Series(~is_driven), None),
            "geometry": pl.Series(shapely.to_wkb(geometry).tolist(), dtype=pl.Binary),
        }
    )


def traffic_tables(
    situation: Situation, today: RoadsOnADay, traffic: Traffic, days: Days, city: City, router: BuiltInRouter
) -> Iterator[tuple[str, pl.DataFrame]]:
    roads, weight, streets = traffic.roads, situation.town.weight, city.streets
    _, on_links, on_arcs = drives_on_the_roads(situation, today.traffic, days)
    bicycles = _bicycles(situation, days, streets, router)

    def widened(of_arcs: Floats) -> Floats:
        """A new path is no part of the roads."""
        return np.pad(of_arcs, ((0, 0), (0, bicycles.shape[1] - of_arcs.shape[1])))

    ours = widened(roads.network.by_arc(1.0 * on_links) + on_arcs * ~roads.closed(today.changes))
    others = widened(roads.network.by_arc(today.settled.others * today.level))
    likely = (
        widened(roads.network.by_arc(traffic.flows)) - others
    )  # A sample that misses a link is unsure of it.
    free_s, capacity = widened(np.array([roads.arcs.free_s, roads.arcs.capacity]))
    hour, arc = np.nonzero((ours + bicycles > 0) | (others >= 0.5))
    usual = (
        1
        + speeds.peak_delay(Mode.CAR, streets.edges.road[arc // 2])
        * speeds.traffic(situation.date, MIDDLES_S)[hour]
    )
    cycling_s = streets.lines.length_m[arc // 2] / speeds.metres_per_second(
        situation.study.travel.bicycle_kmh
    )
    driving_s = free_s[arc] * usual + widened(traffic.arc_delay_s)[hour, arc]
    table = pl.DataFrame(
        {
            "link_id": arc,
            "hour": CLOCK_HOURS[hour],
            "vehicles": (weight * ours[hour, arc] + others[hour, arc]).round(1),
            "bicycles": (weight * bicycles[hour, arc]).round(1),
            "seconds": np.where(capacity[arc] > 0, driving_s, cycling_s).round(2).clip(min=0.01),
            "other_vehicles": others[hour, arc].round(1),
            "margin": (NORMAL * np.sqrt(weight * np.maximum(weight * ours, likely)[hour, arc])).round(1),
        }
    )
    yield "traffic", table
    crossing = _crossings(streets, situation.study.roads.screenlines).join(
        table, on="link_id", maintain_order="right"
    )
    totals = pl.col("vehicles", "bicycles", "other_vehicles").sum(), (pl.col("margin") ** 2).sum().sqrt()
    totals_of = crossing.group_by("screenline", "direction", "hour", maintain_order=True).agg(*totals)
    yield "screenlines", totals_of.with_columns(pl.col(pl.Float64).round(1))


def transit_tables(
    rides: pl.DataFrame, timetable: Timetable, weight: float
) -> Iterator[tuple[str, pl.DataFrame]]:
    rides, halts = with_halts(rides, timetable), timetable.halts
    on, off = (np.bincount(rides[f"{end}_halt"], minlength=len(halts)) for end in ("from", "to"))
    aboard, stops = np.cumsum(on - off), timetable.stops

    def at(halt: Ints, **counts: Ints) -> pl.DataFrame:
        route = timetable.courses.route[halts.course[halt]]
        line = timetable.routes[route].select(
            line=timetable.line_names.gather(route), feed="feed", route_id="route_id"
        )
        return line.with_columns(**{name: pl.Series(it[halt]) for name, it in counts.items()})

    def stop(halt: Ints, prefix: str = "") -> pl.DataFrame:
        return (
            stops[halts.stop[halt]]
            .select("stop_id", stop_name="name", lon="lon", lat="lat")
            .select(pl.all().name.prefix(prefix))
        )

    def added_up(parts: list[pl.DataFrame], *counts: str) -> pl.DataFrame:
        table = pl.concat(parts, how="horizontal")
        totals = table.group_by(pl.exclude(*counts), maintain_order=True).sum()
        return totals.with_columns((pl.col(*counts) * float(weight)).round(1))

    ridden, used = np.flatnonzero(aboard), np.flatnonzero(on + off)
    yield (
        "line_loads",
        added_up([at(ridden, riders=aboard), stop(ridden, "from_"), stop(ridden + 1, "to_")], "riders"),
    )
    yield (
        "boardings",
        added_up([at(used, boardings=on, alightings=off), stop(used)], "boardings", "alightings"),
    )


def service_run(city: City, date: dt.date) -> dict[str, float]:
    """Add up the runs that begin in the day, over the whole of each feed."""
    service, timetable = city.service_on(date).in_sections(), city.timetable
    first, last = (service.calls[it] for it in (service.first_call[:-1], service.first_call[1:] - 1))
    is_todays = (first.depart_s >= DAY_START_S) & (first.depart_s < DAY_END_S)
    is_a_bus = np.isin(
        timetable.routes["vehicle"].to_numpy()[timetable.route_of(service.runs.trip)], ON_THE_ROAD
    )
    metres = timetable.halts.along_m[last.halt] - timetable.halts.along_m[first.halt]
    return {
        "vehicle_hours": round(float((last.arrive_s - first.depart_s)[is_todays].sum()) / HOUR_S, 2),
        "bus_km": round(float(metres[is_todays & is_a_bus].sum()) / 1000, 1),
    }


def _bicycles(situation: Situation, days: Days, streets: Streets, router: BuiltInRouter) -> Floats:
    """Count them by hour and arc. They take the shortest way that is open."""
    rows, count = (
        days.trips[days.mode[days.trips] == Mode.BICYCLE],
        2 * len(streets.edges),
    )
    journeys, counted = situation.really or situation.journeys, np.zeros((HOURS, count))
    origin, goal, *outside = journeys.ends(days.place[rows - 1], days.place[rows])
    ends = [
        journeys.router.doors(here, there, is_outside, days.mode[rows])
        for here, there, is_outside in zip((origin, goal), (goal, origin), outside, strict=True)
    ]
    hour = np.where(outside[0] & outside[1], -1, hour_of((days.depart_s + days.arrive_s)[rows] // 2))
    for one in np.unique(hour[hour >= 0]):
        closed = journeys.city.scenario.closed_to(Mode.BICYCLE, situation.date, MIDDLES_S[[one]])
        ways = router.streets(Mode.BICYCLE, closed)
        shares = ways.arcs_along(*(ways.snapper.find(*it[hour == one].T) for it in ends))
        counted[one] = sum_within(shares.indices, shares.data >= 0.5, count)
    return counted


def _crossings(streets: Streets, screenlines: Sequence[Screenline]) -> pl.DataFrame:
    """A link's direction is to the left or to the right, for someone who follows the line's points."""
    lines, found = streets.lines, list[tuple[str, str, int]]()
    edge = np.repeat(np.arange(len(lines)), np.diff(lines.offsets))
    points, is_a_step = lines.lon + 1j * lines.lat, edge[1:] == edge[:-1]

    def is_left(start: Floats, end: Floats, point: Floats) -> Ints:
        return 1 * ((np.conj(end - start) * (point - start)).imag > 0)

    for screenline in screenlines:
        corners, net = np.array(screenline.points) @ [1, 1j], np.zeros(len(lines))
        for start, end in itertools.pairwise(corners):
            meets = is_left(points[:-1], points[1:], start) != is_left(points[:-1], points[1:], end)
            net += sum_within(
                edge[1:], np.diff(is_left(start, end, points)) * (meets & is_a_step), len(lines)
            )
        found += [
            (screenline.name, "left" if (net[it] > 0) != backward else "right", 2 * it + backward)
            for it in np.flatnonzero(net).tolist()
            for backward in (False, True)
        ]
    return pl.DataFrame(
        found, {"screenline": pl.String, "direction": pl.String, "link_id": pl.Int64}, orient="row"
    )
