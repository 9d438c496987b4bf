"""Read a run folder."""

import datetime as dt
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from wayfolk.core.clock import count_of
from wayfolk.core.errors import InputError, suggest
from wayfolk.core.modes import Mode
from wayfolk.core.parquet import require_whole
from wayfolk.core.settings.study import Study
from wayfolk.core.vocabulary import PANEL_MINDS
from wayfolk.runs.manifest import Manifest
from wayfolk.runs.road_tables import ROAD_TABLES

DAILY_TABLES = (
    "plans",
    "activities",
    "trips",
    "legs",
    "decisions",
    "memories",
    "faults",
    "facts",
    "weather",
    "meetings",
    "reviews",
    "tool_calls",
    *(name for name in ROAD_TABLES if name != "links"),
)
SINGLE_TABLES = ("people", "friends", "zones", "ratings", "knowledge", "links")
_LATER_COLUMNS = {
    "decisions": pl.Schema({"thoughts": pl.List(pl.String), "unshifted_index": pl.Int64()}),
    "trips": pl.Schema({"fare": pl.Float64()}),
}
"""Columns that are null on days of an earlier format."""
_PART = 20_000
IN_PANEL = pl.col("mind").is_in(PANEL_MINDS)


class Run:
    """A run's tables, as Polars frames. Only days that were written in full are read."""

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)
        self.manifest = Manifest.read(self.folder)
        self._checked: set[str] = set()

    @property
    def dates(self) -> list[dt.date]:
        """The days that are finished."""
        return self.manifest.dates

    @cached_property
    def study(self) -> Study:
        """The study as it was run, with every default filled in. Earlier releases kept no holidays."""
        stored = self.manifest.study
        return Study(**stored | {"world": {"holidays": "none"} | stored["world"]})

    def require_inputs(self, inputs: dict[str, str]) -> None:
        """Refuse files that have changed since the run. `inputs` are their hashes now."""
        if changed := self.manifest.changed_inputs(inputs):
            raise InputError(
                f"The {changed[0]} of {self.folder} has changed since it was run. Restore that file."
            )

    def require_dates(self, *dates: dt.date) -> None:
        if not self.dates:
            raise InputError(f"{self.folder} has no finished day yet. Run its command again to carry on.")
        if absent := [date for date in dates if date not in self.dates]:
            raise InputError(
                f"{self.folder} has no day {absent[0]}. It runs from {self.dates[0]} to {self.dates[-1]}."
            )

    @cached_property
    def people(self) -> int:
        """How many there are. Their ids count from 1."""
        return self.scan("people").select(pl.len()).collect().item()

    @cached_property
    def weight(self) -> float:
        """How many real people each one stands for."""
        return self.scan("people").select(pl.col("weight").first()).collect().item()

    @cached_property
    def stand_for(self) -> str:
        """Say whom the totals of this run count."""
        residents = self.scan("people").select(pl.col("resident").sum()).collect().item()
        if self.weight == 1:
            return f"the {count_of(residents, 'simulated resident')} alone"
        how = {"zones": ", the zones' total", "map": ", as estimated from the map's homes"}
        return f"{self.weight * residents:,.0f} residents{how.get(self.manifest.population_from or '', '')}"

    def people_with_places(self) -> pl.DataFrame:
        """Return the people. Before format 4, work or school is placed only if somebody went there."""
        homes = self.scan("activities", self.dates[0]).filter(activity="home").unique("person_id")
        homes = homes.select("person_id", home_place_id="place_id")
        people = self.scan("people").join(homes, on="person_id", how="left", maintain_order="left").collect()
        if "work_lon" in people:
            return people
        visited = self.scan("activities").select("place_id", "lon", "lat").unique("place_id").collect()
        for name in ("work", "school"):
            people = people.join(
                visited.select(pl.all().name.prefix(f"{name}_")),
                on=f"{name}_place_id",
                how="left",
                maintain_order="left",
            )
        return people

    def sampled(self, most: int) -> pl.Expr:
        """Return a filter that keeps no more than this many people, evenly spread."""
        return pl.col("person_id") % -(-self.people // most) == 0

    def in_parts(self) -> list[pl.Expr]:
        """Return filters that take everyone in turn, a part at a time."""
        return [
            pl.col("person_id").is_between(first, first + _PART - 1)
            for first in range(1, self.people + 1, _PART)
        ]

    def scan(self, name: str, *dates: dt.date) -> pl.LazyFrame:
        """Return a table lazily, for runs too large to load whole. Without dates, it has every day."""
        if name not in DAILY_TABLES + SINGLE_TABLES:
            raise InputError(
                f"A run has no table called {name!r}. {suggest(name, DAILY_TABLES + SINGLE_TABLES)}"
            )
        self.require_dates(*dates)
        days = [it for it in dates or self.dates if name not in ROAD_TABLES or it in self.manifest.traffic]
        if not days:
            return pl.LazyFrame(schema=ROAD_TABLES[name])
        files = [f"{name}/{date}.parquet" for date in days] if name in DAILY_TABLES else [f"{name}.parquet"]
        for file in files:
            if file not in self._checked:
                require_whole(self.folder / file, remedy="Restore it, or run the study into a new folder.")
                self._checked.add(file)
        paths = [self.folder / file for file in files]
        if name not in _LATER_COLUMNS:
            return pl.scan_parquet(paths, glob=False)
        # A run that was begun in an earlier format may have been carried on in this one.
        schema = {**pl.scan_parquet(paths[0], glob=False).collect_schema(), **_LATER_COLUMNS[name]}
        return pl.scan_parquet(paths, glob=False, schema=schema, missing_columns="insert")

    def table(self, name: str, *dates: dt.date) -> pl.DataFrame:
        """Return a table, such as "trips". Without dates, it has every day."""
        return self.scan(name, *dates).collect()

    def summary(self) -> dict[str, Any]:
        """Return the run's headline figures, ready for JSON."""
        self.require_dates()
        manifest, counts = self.manifest, dict(self.manifest.counts)
        counts["plans_repaired"] = counts["plans"] - counts["plans_accepted"] - counts["plans_failed"]
        by_mode = (
            self.scan("trips")
            .group_by("mode")
            .agg(
                trips=pl.len(),
                km=pl.col("distance_m").median() / 1000,
                minutes=(pl.col("arrive_s") - pl.col("depart_s")).median() / 60,
            )
            .collect()
            .rows_by_key("mode", unique=True)
        )
        modes = {
            mode: {
                "share": round(trips / counts["trips"], 4),
                "median_km": round(km, 2),
                "median_minutes": round(minutes, 1),
            }
            for mode in Mode.labels()
            for trips, km, minutes in [by_mode.get(mode, (0, 0.0, 0.0))]
            if trips
        }
        roles = dict(self.scan("people").group_by("role", maintain_order=True).len().collect().rows())
        return {
            "folder": str(self.folder),
            "status": manifest.status,
            "people": sum(roles.values()),
            "roles": roles,
            "stand_for": self.stand_for,
            "profile": manifest.study["profile"],
            "calibrated_to": manifest.calibration.get("fitted", []),
            "outside_share": {
                "trips": round(counts["outside_trips"] / max(counts["trips"], 1), 4),
                "distance": round(counts["outside_metres"] / max(counts["metres"], 1), 4),
                "beyond": round(
                    counts.get("trips_beyond", counts["outside_trips"]) / max(counts["trips"], 1), 4
                ),
            },
            "dates": [str(date) for date in self.dates],
            "trips_per_day": round(counts["trips"] / counts["person_days"], 2),
            "modes": modes,
            "decided_by": dict(
                self.scan("decisions").group_by("decided_by").len().sort("decided_by").collect().rows()
            ),
            "panel": self.scan("people").filter(IN_PANEL).select("person_id").collect().to_series().to_list(),
            "counts": counts,
            "model": manifest.versions.get("model"),
            "model_usage": manifest.model_usage,
            "money": manifest.money,
            **manifest.model_dump(mode="json", include={"news", "grounds"}),
            "traffic": manifest.model_dump(mode="json")["traffic"],
            "seconds": manifest.seconds,
            "warnings": [str(warning) for warning in (*manifest.warnings, *manifest.incidents)],
        }


def open_run(folder: Run | Path | str) -> Run:
    """Open a run folder, finished or not."""
    return Run(folder.folder if isinstance(folder, Run) else Path(folder))
