"""Read traffic counts, find their links, and hold a run's flows against them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from wayfolk.city.land_use.places import read_positions
from wayfolk.city.osm.street_tags import Road
from wayfolk.city.streets.gateways import metres_a_degree
from wayfolk.city.streets.graph import Streets
from wayfolk.core.arrays import Bools, Floats, Ints
from wayfolk.core.columns import Columns
from wayfolk.core.errors import InputError
from wayfolk.core.table import read_columns
from wayfolk.core.text import Reading
from wayfolk.traffic.network import driven_arcs

ALL_DAY = -1

_HEADINGS = {"north": 1j, "east": 1, "south": -1j, "west": -1}
_DIRECTIONS = {it + end: it for it in _HEADINGS for end in ("", "bound")} | {it[0]: it for it in _HEADINGS}
_NAMES = {
    **dict.fromkeys(("count", "aadf", "aadt", "all_motor_vehicles", "flow", "volume"), "vehicles"),
    "road_name": "road",
    "ref": "road",
    "count_point_id": "id",
    "direction_of_travel": "direction",
}
_STEP_M, _UPON_M, _NEAR_M = 10.0, 40.0, 150.0
_WORTH_A_CLASS_M = 15.0
_BUSY_HOURS_A_DAY = 10


@dataclass(frozen=True)
class Counts:
    table: pl.DataFrame
    """name, in lower case; vehicles; and the clock's `hour`, or `ALL_DAY`."""
    links: pl.DataFrame
    """A count's `row`, and the link_id of each direction that it covers."""

    @classmethod
    def read(cls, path: Path, streets: Streets, reading: Reading) -> Self:
        columns = Columns(["lon", "lat", "vehicles"], ["id", "road", "direction", "hour"], synonyms=_NAMES)
        given = read_columns(path, columns, reading)
        lon, lat = read_positions(given, "lon", "lat", streets.extent, needed=True)
        direction = given.label("direction", ["both", *_DIRECTIONS]).replace_strict(_DIRECTIONS, default=None)
        table = pl.DataFrame(
            {
                "name": given.text("id")
                .str.to_lowercase()
                .fill_null(pl.Series(map("{:.5f},{:.5f}".format, lon, lat))),
                "vehicles": given.number("vehicles", 0, 1e7, needed=True),
                "hour": given.number("hour", 0, 23).cast(pl.Int64).fill_null(ALL_DAY),
                "direction": direction,
            }
        )
        given.refuse(
            ~table.drop("vehicles").to_struct().is_first_distinct(),
            "vehicles",
            "An earlier row has the same site, direction and hour. Keep one year's, or their mean.",
        )
        finder = _Finder(streets)
        found = [finder.arcs_at(*it) for it in zip(lon, lat, given.text("road"), direction, strict=True)]
        is_found = pl.Series(map(bool, found), dtype=pl.Boolean)
        if not table.filter(is_found)["vehicles"].sum():
            raise InputError(
                f"No count of {path} lies within {_NEAR_M:.0f} m of its road on the map. "
                "Check the positions, and that each `road` is the map's name or number."
            )
        if len(lost := table.filter(~is_found)["name"]):
            reading.warn(
                path.name,
                f"{len(lost)} counts not near their road on the map were left out, such as {lost[0]:.80}",
            )
        links = [(row, arc) for row, its in enumerate(filter(None, found)) for arc in its]
        return cls(
            table.filter(is_found), pl.DataFrame(links, {"row": pl.Int64, "link_id": pl.Int64}, orient="row")
        )

    def among(self, traffic: pl.DataFrame, column: str = "vehicles") -> Floats:
        """Add up a column of a table by link_id and hour, for each count."""
        wanted = self.links.with_columns(counted=self.table["hour"].gather(self.links["row"]))
        its = wanted.join(traffic, on="link_id", maintain_order="left_right")
        its = its.filter((pl.col("counted") == ALL_DAY) | (pl.col("counted") == pl.col("hour")))
        return np.bincount(its["row"], its[column], self.table.height).astype(np.float64)

    def geh(self, simulated: Floats) -> Floats:
        """The statistic is made for an hour's flow, so a day's count takes part with a tenth."""
        observed, hours = (
            self.table["vehicles"].to_numpy(),
            np.where(self.table["hour"] == ALL_DAY, _BUSY_HOURS_A_DAY, 1),
        )
        return np.sqrt(2 * (simulated - observed) ** 2 / (simulated + observed).clip(min=1e-9) / hours)


class _Finder:
    def __init__(self, streets: Streets) -> None:
        lines, self._streets, self._scale = streets.lines, streets, metres_a_degree(streets)
        self._is_driven = driven_arcs(streets).reshape(-1, 2)
        self._edge, along_m = lines.dots(
            np.flatnonzero(self._is_driven.any(axis=1) & (lines.length_m > 0)), _STEP_M
        )
        before, here, after = (
            np.column_stack(lines.point_at(self._edge, (along_m + it).clip(0, lines.length_m[self._edge])))
            * self._scale
            for it in (-_STEP_M, 0, _STEP_M)
        )
        step = (after - before) @ [1, 1j]
        self._heading, self._tree = step / np.abs(step).clip(min=1e-9), KDTree(here)

    def arcs_at(self, lon: float, lat: float, road: str | None, direction: str | None) -> list[int]:
        """With no direction, any arc nearby of the same class that heads the other way counts too."""
        edges, spot = self._streets.edges, np.array([lon, lat]) * self._scale
        dot: Ints = np.array(self._tree.query_ball_point(spot, _NEAR_M, return_sorted=True), dtype=np.int64)
        is_on_it = self._is_on(road, dot) if road else np.ones(len(dot), dtype=np.bool_)
        is_upon = np.linalg.norm(self._tree.data[dot] - spot, axis=1) <= _UPON_M  # Roads are renumbered.
        dot = dot[is_on_it if is_on_it.any() else is_upon]
        row, backward = np.nonzero(self._is_driven[self._edge[dot]])
        edge, heading = self._edge[dot[row]], self._heading[dot[row]] * (1 - 2 * backward)
        # Slip roads and roundabouts carry a road's number too, and are slower or have fewer lanes.
        off_m = np.linalg.norm(self._tree.data[dot[row]] - spot, axis=1) + _WORTH_A_CLASS_M * (
            edges.road[edge].clip(max=Road.SERVICE)
            - edges.lanes[edge, backward]
            + 4 * edges.is_roundabout[edge]
        )

        def best(is_fit: Bools) -> list[int]:
            return [int(np.where(is_fit, off_m, np.inf).argmin())] if is_fit.any() else []

        found = best((heading * np.conj(_HEADINGS[direction])).real > 0 if direction else np.isfinite(off_m))
        if found and not direction:
            is_opposed = (heading * np.conj(heading[found[0]])).real < -0.7
            found += best(is_opposed & (edges.road[edge] == edges.road[edge[found[0]]]))
        return [int(2 * edge[it] + backward[it]) for it in found]

    def _is_on(self, road: str, dot: Ints) -> Bools:
        ways = self._streets.ways[self._streets.edges.way[self._edge[dot]]]
        names = pl.concat_str("ref", "name", "id", separator=";", ignore_nulls=True).str.to_lowercase()
        is_called = names.str.replace_all(" ", "").str.split(";").list.contains(road.lower().replace(" ", ""))
        return ways.select(is_called).to_series().to_numpy()
