"""Homes, workplaces and the places that people visit."""

import datetime as dt
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from wayfolk.city.land_use.hours import OpenHours, Rule
from wayfolk.city.osm import place_tags
from wayfolk.city.osm.conditions import DEPENDS_ON_POSITION
from wayfolk.city.osm.place_tags import HOME, WORKPLACE, Category
from wayfolk.city.streets.graph import Streets
from wayfolk.city.streets.snapping import Snapper
from wayfolk.core import keyed
from wayfolk.core.arrays import Bools, Floats, Ints, Keys
from wayfolk.core.geo import Extent, to_xyz
from wayfolk.core.modes import Mode
from wayfolk.core.table import Table
from wayfolk.core.vocabulary import Activity

ASSUMED, OUTSIDE = "assumed", "outside"
"""How the ids of places that are only assumed begin, on the map and beyond it."""
DEVELOPMENT = "development"
"""How those of a scenario's new places begin."""

MAX_GAP_M = 400.0


def _usual(key: str, value: str) -> Category:
    category = place_tags.place_category({key: value})
    assert category is not None
    return category


_USUAL = {
    Activity.HOME: HOME,
    Activity.WORK: WORKPLACE,
    Activity.EDUCATION: _usual("amenity", "school"),
    Activity.SHOPPING: _usual("shop", "convenience"),
    Activity.DINING: _usual("amenity", "restaurant"),
    Activity.LEISURE: _usual("leisure", "park"),
    Activity.SERVICES: _usual("amenity", "clinic"),
    Activity.TOURISM: _usual("tourism", "viewpoint"),
}
_LIKE = {
    Activity.ESCORT: Activity.EDUCATION,
    Activity.OTHER: Activity.SERVICES,
    Activity.VISIT: Activity.HOME,
}


@dataclass(frozen=True)
class Places:
    """Arrays elsewhere refer to a place by its row in `table`."""

    table: pl.DataFrame

    def __len__(self) -> int:
        return self.table.height

    @cached_property
    def lon(self) -> Floats:
        return self.table["lon"].to_numpy()

    @cached_property
    def lat(self) -> Floats:
        return self.table["lat"].to_numpy()

    @cached_property
    def xyz(self) -> Floats:
        return to_xyz(self.lon, self.lat)

    @cached_property
    def outside(self) -> Bools:
        return self.table["outside"].to_numpy()

    @cached_property
    def assumed_outside(self) -> Bools:
        return (self.table["category"] == OUTSIDE).to_numpy()

    @cached_property
    def zone(self) -> Ints:
        """-1 for a place in no zone."""
        return self.table["zone"].to_numpy()

    @cached_property
    def identity(self) -> Keys:
        return keyed.text_keys(self.table["place_id"])

    @cached_property
    def label(self) -> pl.Series:
        """The name, or else the category, such as "a playground"."""
        kind = pl.col("category").str.replace_all("_", " ")
        article = pl.when(kind.str.contains("^[aeio]")).then(pl.lit("an ")).otherwise(pl.lit("a "))
        unnamed = pl.when(kind == OUTSIDE).then(pl.lit("somewhere off the map")).otherwise(article + kind)
        return self.table.select(pl.coalesce("name", unnamed)).to_series()

    def position(self, rows: Ints) -> Floats:
        return np.column_stack([self.lon[rows], self.lat[rows]])

    def adding(self, more: pl.DataFrame) -> Self:
        """Append places. Those that are there already keep their rows."""
        table = pl.concat([self.table, more], how="diagonal_relaxed").select(self.table.columns)
        return type(self)(
            table.with_columns(pl.col("outside").fill_null(False), pl.col("zone").fill_null(-1))
        )

    def serving(self, activity: Activity) -> Ints:
        return np.flatnonzero(
            (self.table["serves"].to_numpy() & activity.bit != 0) & (self.size(activity) > 0)
        )

    def size(self, activity: Activity) -> Floats:
        """Return how strongly each place attracts people who come for this activity."""
        return self.table["jobs" if activity == Activity.WORK else "draw"].to_numpy()

    def pull(self, activity: Activity) -> tuple[Ints, Floats]:
        """Return the places for an activity and their sizes, with settlements in the map's own units."""
        rows = self.serving(activity)
        size, is_settlement = self.size(activity)[rows].astype(np.float64), self.assumed_outside[rows]
        return rows, np.where(is_settlement, size * size[~is_settlement].sum(), size)

    def open_on(self, date: dt.date, timezone: str | None = None, *, is_holiday: bool = False) -> OpenHours:
        """The sun's times are on the clock of `timezone`, or without one on that of each place."""
        rules, rule = self._hours
        return OpenHours.on(
            date, [it.on_a_holiday(date) for it in rules] if is_holiday else rules, rule, timezone
        )

    @cached_property
    def _hours(self) -> tuple[list[Rule], Ints]:
        """Places with the same hours share a rule: within about a kilometre, if position matters."""
        position = pl.when(pl.col("hours").str.contains(DEPENDS_ON_POSITION)).then(
            pl.col("lat", "lon").round(2)
        )
        rules = self.table.select("hours", position)
        distinct = rules.unique().sort(pl.all()).with_row_index("rule")
        rule = rules.join(distinct, on=rules.columns, nulls_equal=True, maintain_order="left")["rule"]
        return [Rule(*row) for row in distinct.drop("rule").rows()], rule.to_numpy().astype(np.int64)


def usual_place(activity: Activity) -> Category:
    """Return the kind of place to assume for an activity, where no more is known."""
    category = _USUAL[_LIKE.get(activity, activity)]
    return category._replace(serves=activity.bit, jobs=0) if activity == Activity.ESCORT else category


def is_off_map(lon: Floats, lat: Floats, streets: Streets) -> Bools:
    return Snapper(streets, Mode.WALK).find(lon, lat, within_m=MAX_GAP_M).edge < 0


def read_positions(
    table: Table, lon_column: str, lat_column: str, extent: Extent, *, needed: bool
) -> tuple[pl.Series, pl.Series]:
    """Read two columns of degrees, and refuse them if they look swapped."""
    lon, lat = (table.number(column, -180, 180, needed=needed) for column in (lon_column, lat_column))
    table.refuse(lon.is_null() != lat.is_null(), lon_column, f"Give both it and {lat_column}, or neither.")
    is_swapped = extent.widened(MAX_GAP_M).holds_if_swapped(lon.to_numpy(), lat.to_numpy())
    table.refuse(pl.Series(is_swapped), lon_column, "Longitude and latitude look swapped. Exchange them.")
    return lon, lat


def as_places(points: pl.DataFrame, category: Category) -> pl.DataFrame:
    return points.with_columns(
        category=pl.lit(category.name),
        serves=pl.lit(category.serves, pl.Int64),
        draw=pl.lit(category.draw, pl.Float64),
        jobs=pl.lit(category.jobs, pl.Float64),
        hours=pl.lit(category.hours),
        hours_assumed=True,
    )
