"""Who wins and who loses: by group, and by area."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from wayfolk.core.geo import METRES_PER_DEGREE
from wayfolk.evaluation.intervals import difference_of, is_beyond
from wayfolk.runs.run import Run

_AGES = {"under 18": 0, "18 to 29": 18, "30 to 64": 30, "65 and over": 65}
_FEWEST_PEOPLE, _AREAS, _FEWEST_NAMES = 10, 40, 3
_NOTICED_MINUTES = 1.0


@dataclass(frozen=True)
class Standing:
    """What the change is worth to some people, in minutes a person a day. A loss is negative."""

    name: str
    people: int
    gain: float
    margin: float
    better_off: float
    worse_off: float
    """The shares of them who gain or lose over a minute a day."""
    lon: float
    lat: float
    loss: float = 0.0
    """The mean loss of those who are worse off."""

    @property
    def is_clear(self) -> bool:
        return is_beyond(self.gain, self.margin)


def usual_groups() -> list[pl.Expr]:
    age = pl.coalesce(
        pl.when(pl.col("age") >= least).then(pl.lit(name)) for name, least in reversed(_AGES.items())
    )
    return [
        "Aged " + age,
        "Occupation: " + pl.col("occupation").str.replace("_", " "),
        "Sex: " + pl.col("sex"),
        pl.when("has_car").then(pl.lit("Can drive a car")).otherwise(pl.lit("Cannot drive a car")),
        "Household's cars: " + pl.col("household_cars").clip(0, 2).cast(pl.String).replace("2", "2 or more"),
    ]


def with_areas(people: pl.DataFrame, base: Run) -> pl.DataFrame:
    """An area is the user's own, a zone, a neighbourhood, or else a square named after a place in it."""
    people = people.filter("resident")
    if "area" in people:
        return people.drop_nulls("area")
    if people["zone_id"].count():
        return people.with_columns(area="Zone " + pl.col("zone_id")).drop_nulls("area")
    if "neighbourhood" in people and people["neighbourhood"].drop_nulls().n_unique() >= _FEWEST_NAMES:
        return people.with_columns(area=pl.col("neighbourhood").fill_null("Elsewhere"))
    lon, lat = (np.percentile(people[f"home_{axis}"], [2, 98]) for axis in ("lon", "lat"))
    squeeze = np.cos(np.radians(lat.mean()))
    side = max(np.sqrt(np.ptp(lon) * squeeze * np.ptp(lat) / _AREAS), 500 / METRES_PER_DEGREE)

    def square(prefix: str) -> pl.Expr:
        return pl.struct(x=pl.col(f"{prefix}lon") * squeeze // side, y=pl.col(f"{prefix}lat") // side)

    is_named = ~pl.col("place_name").str.contains("^an? ") & ~pl.col("outside")
    visits = (
        base.scan("activities", base.dates[0])
        .filter(is_named)
        .group_by("place_name", square=square(""))
        .len()
    )
    names = (
        visits.sort("len", "place_name")
        .group_by("square")
        .agg(area="Around " + pl.col("place_name").last())
        .collect()
    )
    homes = people.with_columns(square=square("home_")).join(
        names, on="square", how="left", maintain_order="left"
    )
    spot = pl.format(
        "{},{}", *(pl.col(f"home_{axis}").mean().over("square").round(3) for axis in ("lon", "lat"))
    )
    is_shared = pl.col("square").n_unique().over("area") > 1
    return homes.with_columns(
        area=pl.coalesce(
            pl.when(is_shared).then(pl.col("area") + " at " + spot).otherwise("area"), "Around " + spot
        )
    )


def ranked(people: pl.DataFrame, *groupings: pl.Expr) -> list[Standing]:
    """The worst off come first. Those whose gain lies within its interval are unranked, in the middle."""
    groups = (group for grouping in groupings for group in people.group_by(grouping.alias("group")))
    found = (standing_of(str(name), its) for (name,), its in groups if its.height >= _FEWEST_PEOPLE)
    return sorted(found, key=lambda standing: (round(standing.gain * standing.is_clear, 9), standing.name))


def standing_of(name: str, people: pl.DataFrame) -> Standing:
    households = people.group_by("seed", "household_id", maintain_order=True).agg(
        gain_other=pl.col("gain").sum(), people=pl.len()
    )
    found = difference_of(
        households.with_columns(gain=0.0, people_other="people"), "gain", "people", is_paired=True
    )
    shares = people.select(
        better_off=(pl.col("gain") > _NOTICED_MINUTES).mean(),
        worse_off=(pl.col("gain") < -_NOTICED_MINUTES).mean(),
        lon=pl.col("home_lon").mean(),
        lat=pl.col("home_lat").mean(),
        loss=(-pl.col("gain")).filter(pl.col("gain") < -_NOTICED_MINUTES).mean().fill_null(0),
    )
    return Standing(name, people.height, found.change, found.margin, **shares.row(0, named=True))
