"""What a MATSim scenario needs beside its plans: a network, a schedule, vehicles and a configuration."""

import datetime as dt
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from wayfolk.city.city import City
from wayfolk.city.streets.gateways import driving_s_beyond, find_gateways
from wayfolk.city.streets.snapping import Snapper
from wayfolk.core.arrays import Floats, is_first
from wayfolk.core.clock import DAY_END_S, DAY_START_S
from wayfolk.core.geo import DETOUR, crow_m, to_xyz
from wayfolk.core.modes import Mode
from wayfolk.core.settings.study import Study
from wayfolk.core.vocabulary import Activity, Vehicle
from wayfolk.export.markup import SCHEMAS, clock, escaped, write_xml
from wayfolk.simulation.vehicles import CAPACITY
from wayfolk.traffic.capacity import Supply
from wayfolk.traffic.network import arc_ends

Project = Callable[[Floats, Floats], tuple[Floats, Floats]]
FILES = ("network.xml.gz", "transitSchedule.xml.gz", "transitVehicles.xml.gz", "config.xml")

_AMPLE = 100_000.0
_NODE = '    <node id="{}" x="{}" y="{}"/>'
_LINK = (
    '    <link id="{}" from="{}" to="{}" length="{}" freespeed="{}" capacity="{}" permlanes="{}" modes="{}"/>'
)
_ABOUT = """  <attributes>
    <attribute name="coordinateReferenceSystem" class="java.lang.String">{}</attribute>
  </attributes>"""
_TYPICAL_HOURS = {Activity.HOME: 12, Activity.WORK: 8, Activity.EDUCATION: 6}


class MatsimSupply:
    """`places` are those that the plans use, with place_id, lon, lat and outside."""

    def __init__(
        self, city: City, study: Study, date: dt.date, places: pl.DataFrame, project: Project
    ) -> None:
        self._city, self._study, self._places, self._project = city, study, places, project
        service = city.service_on(date).in_sections()
        calls, timetable = service.calls, city.timetable
        start_s = calls.depart_s[service.first_call[:-1]][calls.run]
        stop = timetable.halts.stop[calls.halt]
        table = pl.DataFrame(
            {
                "run": calls.run,
                "start_s": start_s,
                "route": timetable.route_of(service.runs.trip)[calls.run],
                "stop": stop,
                "before": np.where(is_first(calls.run), stop, np.roll(stop, 1)),
                "along_m": timetable.halts.along_m[calls.halt],
                "arrive_s": (calls.arrive_s - start_s).clip(min=0),
                "depart_s": calls.depart_s - start_s,
                "can_board": calls.can_board,
                "can_alight": calls.can_alight,
            }
        )
        is_todays = pl.col("start_s").is_between(DAY_START_S, DAY_END_S, closed="left")
        self._calls = table.filter(is_todays).with_columns(link=pl.format("pt_{}_{}", "before", "stop"))

    @property
    def links_of_places(self) -> pl.DataFrame:
        """A place beyond the map has a link of its own, from its gateway."""
        streets, places = self._city.streets, self._places
        edge = (
            Snapper(streets, Mode.CAR)
            .find(places["lon"].to_numpy(), places["lat"].to_numpy(), within_m=np.inf)
            .edge
        )
        arc = pl.Series(2 * edge + ~streets.open_to(Mode.CAR)[0][edge]).cast(pl.String)
        return places.select(
            "place_id",
            link=pl.when("outside").then(pl.format("out_{}", pl.int_range(pl.len()))).otherwise(arc),
        )

    def write(self, folder: Path, crs: str, weight: float) -> None:
        network, schedule, vehicles, config = (folder / it for it in FILES)
        about = _ABOUT.format(crs)
        nodes, links = (
            pl.concat(it, how="vertical_relaxed") for it in zip(self._roads(), self._tracks(), strict=True)
        )
        x, y = self._project(nodes["lon"].to_numpy(), nodes["lat"].to_numpy())
        rows = [
            nodes.select(pl.format(_NODE, "id", pl.Series(x.round(1)), pl.Series(y.round(1)))).to_series(),
            pl.Series(['  </nodes>\n  <links capperiod="01:00:00">']),
            links.with_columns(pl.col(pl.Float64).round(2))
            .select(pl.format(_LINK, *links.columns))
            .to_series(),
        ]
        head = f'<!DOCTYPE network SYSTEM "{SCHEMAS}/network_v2.dtd">\n<network>\n{about}\n  <nodes>'
        write_xml(network, head, rows, "  </links>\n</network>")
        head = f'<!DOCTYPE transitSchedule SYSTEM "{SCHEMAS}/transitSchedule_v2.dtd">\n<transitSchedule>'
        write_xml(schedule, f"{head}\n{about}\n  <transitStops>", self._schedule(), "</transitSchedule>")
        head = f'<vehicleDefinitions xmlns="{SCHEMAS}" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" '
        write_xml(
            vehicles,
            head + f'xsi:schemaLocation="{SCHEMAS} {SCHEMAS}/vehicleDefinitions_v2.0.xsd">',
            self._vehicles(weight),
            "</vehicleDefinitions>",
        )
        head = f'<!DOCTYPE config SYSTEM "{SCHEMAS}/config_v2.dtd">\n<config>'
        write_xml(config, head, [pl.Series(list(self._config(crs, weight)))], "</config>")

    def _roads(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Links have the ids of links.parquet, and only those are written that a car can reach and leave."""
        streets, gateways = self._city.streets, find_gateways(self._city.streets)
        arc, supply = (
            np.flatnonzero(np.column_stack(streets.open_to(Mode.CAR))),
            Supply.of_arcs(streets, self._study.roads),
        )
        (tail, head), metres = (it[arc] for it in arc_ends(streets)), streets.lines.length_m[arc // 2]
        used = np.union1d(tail, head)
        at, row = streets.junction_positions[used], np.flatnonzero(self._places["outside"])
        points = self._places[row].select("lon", "lat").to_numpy()
        doors = gateways.door[gateways.best(np.tile(at.mean(axis=0), (len(row), 1)), points, by_car=True)]
        door = KDTree(to_xyz(*at.T)).query(to_xyz(*doors.T))[1]
        far_m, names = crow_m(to_xyz(*at[door].T), to_xyz(*points.T)).clip(min=1), [f"out_{it}" for it in row]
        beyond = DETOUR * far_m, DETOUR * far_m / driving_s_beyond(far_m), _AMPLE, 10, "car"
        inside = (
            metres.clip(min=1),
            (metres / supply.free_s[arc]).clip(min=2),
            supply.capacity[arc],
            streets.edges.lanes.ravel()[arc],
            "car",
        )
        links = [
            _links(arc, tail, head, *inside),
            _links(names, used[door], names, *beyond),
            _links([f"in_{it}" for it in row], names, used[door], *beyond),
        ]
        return _nodes([*used.tolist(), *names], np.vstack([at, points])), pl.concat(links)

    def _tracks(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Vehicles have links of their own from stop to stop, fast enough for the quickest of them."""
        hops = self._calls.select(
            "link", "before", "stop", metres=pl.col("along_m").diff().over("run").fill_null(0).clip(1),
            seconds=(pl.col("arrive_s") - pl.col("depart_s").shift()).over("run").fill_null(1).clip(1),
        )  # fmt: skip
        hops = hops.group_by("link", "before", "stop", maintain_order=True).agg(
            pl.col("metres").max(), pl.col("seconds").min()
        )
        stops, ends = (
            hops["stop"].unique().sort(),
            ("pt_" + hops[it].cast(pl.String) for it in ("before", "stop")),
        )
        speed = (hops["metres"] / (hops["seconds"] - 1).clip(1)).clip(1)
        nodes = _nodes(
            [f"pt_{it}" for it in stops], self._city.timetable.stops[stops].select("lon", "lat").to_numpy()
        )
        return nodes, _links(hops["link"], *ends, hops["metres"], speed, _AMPLE, 1, "pt")

    def _schedule(self) -> Iterator[pl.Series]:
        """A stop has a facility on each link that leads to it."""
        timetable, calls = self._city.timetable, self._calls
        each = calls.unique("link", maintain_order=True)
        stops = timetable.stops[each["stop"]]
        x, y = (
            pl.Series(it.round(1)) for it in self._project(stops["lon"].to_numpy(), stops["lat"].to_numpy())
        )
        facility = '    <stopFacility id="{}" x="{}" y="{}" linkRefId="{}" name="{}" stopAreaId="{}"/>'
        yield each.select(
            pl.format(facility, "link", x, y, "link", escaped(stops["name"]), "stop")
        ).to_series()
        yield pl.Series(["  </transitStops>"])

        stop = (
            '        <stop refId="{}" arrivalOffset="{}" departureOffset="{}" '
            'allowBoarding="{}" allowAlighting="{}" awaitDeparture="true"/>'
        )
        runs = calls.group_by("run", "route", "start_s", maintain_order=True).agg(
            profile=pl.format(
                stop, "link", clock(pl.col("arrive_s")), clock(pl.col("depart_s")), "can_board", "can_alight"
            ).str.join("\n"),
            links=pl.format('<link refId="{}"/>', "link").str.join(""),
        )
        departure = pl.format(
            '        <departure id="{}" departureTime="{}" vehicleRefId="pt_{}"/>',
            "run",
            clock(pl.col("start_s")),
            "run",
        )
        alike = (
            runs.sort("start_s", "run")
            .group_by("route", "profile", "links", maintain_order=True)
            .agg(departures=departure.str.join("\n"))
        )
        route = (
            '    <transitRoute id="{}">\n      <transportMode>{}</transportMode>\n'
            "      <routeProfile>\n{}\n      </routeProfile>\n"
            "      <route>{}</route>\n      <departures>\n{}\n      </departures>\n    </transitRoute>"
        )
        vehicle = Vehicle.spell(timetable.routes["vehicle"].to_numpy()).gather(alike["route"])
        lines = alike.select(
            "route", text=pl.format(route, pl.int_range(pl.len()), vehicle, "profile", "links", "departures")
        )
        lines = lines.group_by("route", maintain_order=True).agg(pl.col("text").str.join("\n"))
        name = escaped(timetable.routes["name"].gather(lines["route"]))
        yield lines.select(
            pl.format('  <transitLine id="{}" name="{}">\n{}\n  </transitLine>', "route", name, "text")
        ).to_series()

    def _vehicles(self, weight: float) -> Iterator[pl.Series]:
        """Their room is scaled to the sample."""
        kind = (
            '  <vehicleType id="{}"><capacity seats="{}" standingRoomInPersons="0"/>'
            '<networkMode networkMode="pt"/></vehicleType>'
        )
        yield pl.Series([kind.format(it.label, int(np.ceil(CAPACITY[it] / weight)) + 1) for it in Vehicle])
        runs = self._calls.unique("run", maintain_order=True)
        vehicle = Vehicle.spell(self._city.timetable.routes["vehicle"].to_numpy()).gather(runs["route"])
        yield runs.select(pl.format('  <vehicle id="pt_{}" type="{}"/>', "run", vehicle)).to_series()

    def _config(self, crs: str, weight: float) -> Iterator[str]:
        travel, (network, schedule, vehicles, _) = self._study.travel, FILES
        yield _module("global", {"coordinateSystem": crs})
        yield _module("network", {"inputNetworkFile": network})
        yield _module("plans", {"inputPlansFile": "population.xml.gz"})
        yield _module("households", {"inputFile": "households.xml.gz"})
        yield _module(
            "transit", {"useTransit": "true", "transitScheduleFile": schedule, "vehiclesFile": vehicles}
        )
        yield _module("controller", {"outputDirectory": "output", "lastIteration": 0})
        yield _module(
            "qsim",
            {"flowCapacityFactor": 1 / weight, "storageCapacityFactor": weight**-0.75, "endTime": "30:00:00"},
        )
        steady = {"walk": travel.walk_kmh, "non_network_walk": travel.walk_kmh, "bike": travel.bicycle_kmh}
        modes: list[Mapping[str, object]] = [
            {"mode": it, "teleportedModeSpeed": kmh / 3.6, "beelineDistanceFactor": DETOUR}
            for it, kmh in steady.items()
        ]
        yield _module(
            "routing",
            {},
            "teleportedModeParameters",
            [*modes, {"mode": "ride", "teleportedModeFreespeedFactor": 1}],
        )
        kinds = [
            {"activityType": it.label, "typicalDuration": f"{_TYPICAL_HOURS.get(it, 1):02}:00:00"}
            for it in Activity
        ]
        yield _module("scoring", {}, "activityParams", kinds)
        strategies = [
            {"strategyName": name, "weight": it} for name, it in (("ChangeExpBeta", 0.9), ("ReRoute", 0.1))
        ]
        yield _module("replanning", {}, "strategysettings", strategies)


def _module(
    name: str, own: Mapping[str, object], kind: str = "", sets: Sequence[Mapping[str, object]] = ()
) -> str:
    def params(values: Mapping[str, object], indent: str) -> list[str]:
        return [f'{indent}<param name="{key}" value="{value}"/>' for key, value in values.items()]

    lines = (
        line
        for it in sets
        for line in (f'    <parameterset type="{kind}">', *params(it, " " * 6), "    </parameterset>")
    )
    return "\n".join([f'  <module name="{name}">', *params(own, " " * 4), *lines, "  </module>"])


def _nodes(ids: Sequence[object], points: Floats) -> pl.DataFrame:
    return pl.DataFrame(
        {"id": pl.Series(map(str, ids), dtype=pl.String), "lon": points[:, 0], "lat": points[:, 1]}
    )


def _links(*columns: object) -> pl.DataFrame:
    schema = pl.Schema(
        dict.fromkeys(("id", "from", "to"), pl.String())
        | dict.fromkeys(("length", "speed", "capacity", "lanes"), pl.Float64())
        | {"modes": pl.String()}
    )  # fmt: skip
    return pl.DataFrame(dict(zip(schema, columns, strict=True))).cast(schema)
