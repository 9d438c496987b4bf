"""How many use each street, line and stop on a mean day, and where two runs differ beyond chance."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from wayfolk.city.streets.graph import Streets
from wayfolk.core.arrays import NORMAL, Floats, sum_within
from wayfolk.core.clock import DAY_START_S, HOUR_S
from wayfolk.core.hourly import HOURS
from wayfolk.report.map.background import edges_shown
from wayfolk.report.map.encoding import Layers
from wayfolk.report.map.transit import Sections
from wayfolk.runs.run import Run


@dataclass(frozen=True)
class Loads:
    """In real vehicles and people. Several runs are repeats with other seeds."""

    vehicles: Floats
    """By edge shown, direction and hour of the simulated day."""
    vehicle_margin: Floats
    """Of each edge's day."""
    riders: pl.DataFrame
    """line, section, riders."""
    rider_margin: Floats
    """By section."""
    boardings: pl.DataFrame
    """stop, line, boardings, alightings."""
    rides: dict[str, float]

    @classmethod
    def of(cls, runs: Sequence[Run], dates: Sequence[dt.date], streets: Streets, sections: Sections) -> Self:
        timetable, days = sections.timetable, len(runs) * len(dates)
        lines = timetable.routes.select("feed", "route_id", line=timetable.route_line)
        stops = timetable.stops.select("feed", "stop_id").with_row_index("stop")

        def mean_day(name: str, keys: list[str], *figures: str | pl.Expr) -> pl.DataFrame:
            tenths = (pl.all() * 10).round().cast(pl.Int64)  # Whole numbers add up alike in any order.
            rows = pl.concat(run.scan(name, *dates).select(*keys, *figures) for run in runs)
            return rows.group_by(keys).agg(tenths.sum() / 10 / days).sort(keys).collect()

        def of_lines(name: str, ends: list[str], *figures: str) -> pl.DataFrame:
            table = mean_day(name, ["feed", "route_id", *(f"{end}stop_id" for end in ends)], *figures)
            for end in ends:
                # A scenario's own line may call at any feed's stop.
                numbers = stops.sort(pl.col("feed")).rename(
                    {"stop_id": f"{end}stop_id", "stop": f"{end}stop"}
                )
                table = table.with_row_index().join(numbers, on=f"{end}stop_id", suffix="_of_stop")
                table = table.sort("index", pl.col("feed") != pl.col("feed_of_stop"), maintain_order=True)
                table = table.unique("index", keep="first", maintain_order=True).drop("index", "feed_of_stop")
            keys = ["line", *(f"{end}stop" for end in ends)]
            table = table.join(lines, on=["feed", "route_id"], maintain_order="left")
            return table.group_by(keys, maintain_order=True).agg(pl.col(*figures).sum())

        traffic = mean_day("traffic", ["link_id", "hour"], "vehicles", pl.col("margin") ** 2)
        link, hour, flow, square = (
            it.to_numpy() for it in traffic.filter(pl.col("link_id") < 2 * len(streets.edges))
        )
        vehicles, shown = np.zeros((2 * len(streets.edges), HOURS), np.float32), edges_shown(streets)
        vehicles[link, (hour - DAY_START_S // HOUR_S) % HOURS] = flow

        ends = pl.DataFrame(sections.stops, dict.fromkeys(("from_stop", "to_stop"), pl.UInt32), orient="row")
        riders = of_lines("line_loads", ["from_", "to_"], "riders").join(
            ends.with_row_index("section"), on=ends.columns, maintain_order="left"
        )
        total = sum_within(riders["section"].to_numpy(), riders["riders"].to_numpy(), ends.height)
        return cls(
            vehicles.reshape(-1, 2, HOURS)[shown],
            np.sqrt(sum_within(link // 2, square, len(streets.edges))[shown] / len(runs)),
            riders.select("line", "section", "riders"),
            NORMAL * np.sqrt(runs[0].weight * total / len(runs)),
            of_lines("boardings", [""], "boardings", "alightings").select(
                "stop", "line", "boardings", "alightings"
            ),
            rides_a_day(runs, dates),
        )

    @property
    def riders_by_section(self) -> Floats:
        section, riders = (self.riders[it].to_numpy() for it in ("section", "riders"))
        return sum_within(section, riders, len(self.rider_margin))

    def as_layer(self, label: str) -> Layers:
        """Most streets carry the same as the next, so each day's profile of hours is given once."""
        hourly = np.ascontiguousarray(np.rint(self.vehicles).astype(np.int32).reshape(-1, HOURS))
        _, first, profile = np.unique(hourly.view(f"V{4 * HOURS}"), return_index=True, return_inverse=True)
        whole = pl.col(pl.Float64).round().cast(pl.Int64)
        return {
            "label": label,
            "profiles": hourly[first].tolist(),
            "profile": profile.ravel().tolist(),
            "riders": self.riders.with_columns(whole).rows(),
            "boardings": self.boardings.with_columns(whole).rows(),
            "rides": {line: round(rides) for line, rides in self.rides.items()},
        }


def rides_a_day(runs: Sequence[Run], dates: Sequence[dt.date]) -> dict[str, float]:
    """By line, the busiest first."""
    legs = pl.concat(run.scan("legs", *dates).select("line").drop_nulls() for run in runs)
    counts = legs.group_by("line").len().sort("len", "line", descending=True).collect()
    return {line: count * runs[0].weight / len(runs) / len(dates) for line, count in counts.rows()}


def clear_differences(base: Loads, other: Loads) -> Layers:
    """The margins are those of two separate samples, which are wider than a pair's."""

    def clear(change: Floats, *margins: Floats) -> list[list[int]]:
        rows = np.flatnonzero(np.abs(change) > np.hypot(*margins) + 1)
        return np.column_stack([rows, np.rint(change[rows])]).astype(int).tolist()

    return {
        "streets": clear(
            (other.vehicles - base.vehicles).sum(axis=(1, 2)), base.vehicle_margin, other.vehicle_margin
        ),
        "sections": clear(
            other.riders_by_section - base.riders_by_section, base.rider_margin, other.rider_margin
        ),
    }
