"""Homes, workplaces and the places that people visit."""

import datetime as dt
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from wayfolk.city.land_use.hours import DEPENDS_ON_POSITION, OpenHours, Rule, is_readable, knows_holidays
from wayfolk.city.osm import place_tags
from wayfolk.city.osm.place_tags import FLOOR_M2_PER_JOB, HOME, HOME_STOREYS, WORKPLACE, Category
from wayfolk.city.osm.street_tags import Road
from wayfolk.city.streets.graph import Streets
from wayfolk.city.streets.snapping import Snapper
from wayfolk.core import keyed
from wayfolk.core.arrays import Bools, Floats, Ints, Keys
from wayfolk.core.clock import count_of
from wayfolk.core.geo import METRES_PER_DEGREE, Extent, to_xyz
from wayfolk.core.modes import Mode
from wayfolk.core.problems import Problems
from wayfolk.core.table import Table
from wayfolk.core.vocabulary import Activity

ASSUMED, OUTSIDE = "assumed", "outside"
"""How the ids of places that are only assumed begin, on the map and beyond it."""

_COLUMNS = ("place_id", "name", "category", "lon", "lat", "serves", "draw", "jobs", "hours", "hours_assumed")
_MAX_GAP_M = 400.0
_SAME_PLACE_M = 150.0
_SMALLEST_HOME_M2, _LARGEST_HOUSE_M2, _HOME_FLOOR_M2 = 30.0, 500.0, 100.0
_MOST_JOBS_IN_A_BUILDING = 500.0
_FLOOR_M2_A_PERSON = 45.0
_PEOPLE_A_STREET_KM2 = 40.0
"""A square kilometre holds this many people, times the square of its kilometres of street."""


def _usual(key: str, value: str) -> Category:
    category = place_tags.place_category({key: value})
    assert category is not None
    return category


# What to assume where the map has too few places for an activity, and how many for each 100 km of street.
_ASSUMED = {
    Activity.HOME: (HOME, 1500),
    Activity.WORK: (WORKPLACE._replace(jobs=20), 50),
    Activity.EDUCATION: (_usual("amenity", "school"), 8),
    Activity.SHOPPING: (_usual("shop", "convenience"), 40),
    Activity.DINING: (_usual("amenity", "restaurant"), 20),
    Activity.LEISURE: (_usual("leisure", "park"), 20),
    Activity.SERVICES: (_usual("amenity", "clinic"), 20),
    Activity.TOURISM: (_usual("tourism", "viewpoint"), 2),
}
_LIKE = {
    Activity.ESCORT: Activity.EDUCATION,
    Activity.OTHER: Activity.SERVICES,
    Activity.VISIT: Activity.HOME,
}
_TOO_FEW = 0.1  # A map with less than this share of those numbers is taken not to cover the activity.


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
        return self.table.select(pl.coalesce("name", article + kind)).to_series()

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


def build_places(features: pl.DataFrame, streets: Streets, *, file: str, problems: Problems) -> Places:
    """Make places of a map's features, and assume some along the streets where it has too few."""
    is_place = pl.col("category").is_not_null()
    visited = _with_hours(_without_twins(features.filter(is_place)), file, problems)
    table = pl.concat([part.select(_COLUMNS) for part in (visited, *_buildings(features.filter(~is_place)))])

    is_remote = is_off_map(table["lon"].to_numpy(), table["lat"].to_numpy(), streets)
    remote = table.filter(is_remote)["place_id"]
    problems.add(
        file, f"places and homes over {_MAX_GAP_M:.0f} m from any street were left out", len(remote), remote
    )
    table = table.filter(~is_remote)

    lived_along_m = streets.lines.length_m * np.logical_or(*streets.open_to(Mode.WALK))
    lived_along_m *= np.where(
        np.isin(streets.edges.road, (Road.RESIDENTIAL, Road.TERTIARY, Road.SECONDARY)), 1, 0.02
    )
    for activity, (category, per_100_km) in _ASSUMED.items():
        expected = per_100_km * lived_along_m.sum() / 100_000
        if (found := (table["serves"] & activity.bit != 0).sum()) < max(1, _TOO_FEW * expected):
            table = pl.concat(
                [table, _along_streets(category, max(3, round(expected)), streets, lived_along_m)]
            )
            problems.add(
                file,
                f"has {count_of(int(found), 'place')} for {activity.label}, "
                "so more were assumed along the streets",
            )
    return Places(table.sort("place_id").with_columns(outside=False, zone=pl.lit(-1, pl.Int64)))


def estimate_residents(places: Places) -> int:
    """Go by the floor area of homes. Where they are only assumed, go by how close the streets are."""
    homes = places.table[places.serving(Activity.HOME)]
    is_assumed, lat = pl.col("place_id").str.starts_with(ASSUMED), pl.col("lat")
    east_km, north_km = (
        it * METRES_PER_DEGREE // 1000 for it in (pl.col("lon") * lat.mean().radians().cos(), lat)
    )
    spots = homes.filter(is_assumed).group_by(x=east_km, y=north_km).len()["len"].cast(pl.Int64)
    street_km2 = float((spots * (spots - 1)).sum()) / (_ASSUMED[Activity.HOME][1] / 100) ** 2
    floor_m2 = float(homes.filter(~is_assumed)["draw"].sum()) * _HOME_FLOOR_M2
    return int(float(f"{floor_m2 / _FLOOR_M2_A_PERSON + _PEOPLE_A_STREET_KM2 * street_km2:.2g}"))


def usual_place(activity: Activity) -> Category:
    """Return the kind of place to assume for an activity, where no more is known."""
    category = _ASSUMED[_LIKE.get(activity, activity)][0]
    return category._replace(serves=activity.bit, jobs=0) if activity == Activity.ESCORT else category


def is_off_map(lon: Floats, lat: Floats, streets: Streets, *, gap_m: float = _MAX_GAP_M) -> Bools:
    return Snapper(streets, Mode.WALK).find(lon, lat, within_m=gap_m).edge < 0


def read_positions(
    table: Table, lon_column: str, lat_column: str, extent: Extent, *, needed: bool
) -> tuple[pl.Series, pl.Series]:
    """Read two columns of degrees, and refuse them if they look swapped."""
    lon, lat = (table.number(column, -180, 180, needed=needed) for column in (lon_column, lat_column))
    table.refuse(lon.is_null() != lat.is_null(), lon_column, f"Give both it and {lat_column}, or neither.")
    is_swapped = extent.widened(_MAX_GAP_M).holds_if_swapped(lon.to_numpy(), lat.to_numpy())
    table.refuse(pl.Series(is_swapped), lon_column, "Longitude and latitude look swapped. Exchange them.")
    return lon, lat


def _without_twins(places: pl.DataFrame) -> pl.DataFrame:
    """A place that is mapped both as a point and as an outline counts once, by the entry that has hours."""
    places = places.sort(pl.col("opening_hours").is_null(), "place_id")
    xyz = to_xyz(places["lon"].to_numpy(), places["lat"].to_numpy())
    first, second = KDTree(xyz).query_pairs(_SAME_PLACE_M, output_type="ndarray").T
    name = places["name"] + "\n" + places["category"]
    twins = second[(name.gather(first) == name.gather(second)).fill_null(False).to_numpy()]
    return places.filter(~np.isin(np.arange(places.height), twins))


def _with_hours(places: pl.DataFrame, file: str, problems: Problems) -> pl.DataFrame:
    given = pl.col("opening_hours")
    malformed = [text for text in places["opening_hours"].drop_nulls().unique() if not is_readable(text)]
    is_malformed = given.is_in(pl.Series(malformed, dtype=pl.String).implode())
    faulty = places.filter(is_malformed)["place_id"]
    problems.add(
        file, "opening hours that cannot be read were replaced by the category's", len(faulty), faulty
    )
    readable = places.filter(~is_malformed)
    public, school = (readable.filter(given.str.contains(rf"\b{kind}\b")) for kind in ("PH", "SH"))
    unknown = [
        place for place, *at in public.select("place_id", "lon", "lat").rows() if not knows_holidays(*at)
    ]
    for kind, ids in (("this country's public", unknown), ("school", school["place_id"].to_list())):
        problems.add(file, f"opening hours name {kind} holidays, whose dates are not known", len(ids), ids)
    assumed = given.is_null() | is_malformed
    return places.with_columns(
        hours=pl.when(assumed).then("usual_hours").otherwise(given), hours_assumed=assumed
    )


def _buildings(buildings: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return homes and workplaces, each sized by its floor area."""
    kind, area_m2 = pl.col("building"), pl.col("area_m2")
    storeys = pl.coalesce(
        pl.col("storeys").cast(pl.Float64, strict=False).fill_nan(None).clip(1, 100),
        kind.replace_strict(HOME_STOREYS, default=None),
        pl.when(area_m2 <= _LARGEST_HOUSE_M2).then(2.0).otherwise(1.0),
    )
    could_be_lived_in = (area_m2 <= _LARGEST_HOUSE_M2) | (pl.col("has_address") & (storeys > 2))
    is_home = kind.is_in(list(HOME_STOREYS)) | (
        (kind == "yes") & (area_m2 >= _SMALLEST_HOME_M2) & could_be_lived_in
    )
    floor_m2 = (area_m2 * storeys).clip(lower_bound=_SMALLEST_HOME_M2)
    m2_per_job = kind.replace_strict(FLOOR_M2_PER_JOB | {"yes": FLOOR_M2_PER_JOB["warehouse"]}, default=None)
    is_workplace = ~is_home & m2_per_job.is_not_null() & (area_m2 >= _SMALLEST_HOME_M2)
    homes = as_places(buildings.filter(is_home), HOME).with_columns(
        draw=floor_m2 / _HOME_FLOOR_M2, name=pl.lit(None, pl.String)
    )
    workplaces = as_places(buildings.filter(is_workplace), WORKPLACE).with_columns(
        jobs=(floor_m2 / m2_per_job).clip(upper_bound=_MOST_JOBS_IN_A_BUILDING)
    )
    return homes, workplaces


def _along_streets(category: Category, count: int, streets: Streets, weight: Floats) -> pl.DataFrame:
    keys = keyed.key("assumed", category.name, np.arange(count))
    edge = keyed.pick(keys, weight)
    lon, lat = streets.lines.point_at(edge, keyed.uniform(keyed.key(keys)) * streets.lines.length_m[edge])
    points = pl.DataFrame({"lon": lon, "lat": lat}).with_columns(
        place_id=pl.format(f"{ASSUMED}-{category.name}-{{}}", pl.int_range(pl.len())),
        name=pl.lit(None, pl.String),
    )
    return as_places(points, category).select(_COLUMNS)


def as_places(points: pl.DataFrame, category: Category) -> pl.DataFrame:
    return points.with_columns(
        category=pl.lit(category.name),
        serves=pl.lit(category.serves, pl.Int64),
        draw=pl.lit(category.draw, pl.Float64),
        jobs=pl.lit(category.jobs, pl.Float64),
        hours=pl.lit(category.hours),
        hours_assumed=True,
    )
