"""What differs between a base run and another, and for whom."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from wayfolk.core.clock import MINUTE_S
from wayfolk.core.geo import METRES_PER_DEGREE
from wayfolk.core.modes import TRAFFIC_MODES, Mode
from wayfolk.evaluation import influence
from wayfolk.evaluation.grounds import Sized, sized_in
from wayfolk.evaluation.intervals import Difference, difference_of
from wayfolk.evaluation.pairing import Pair, Pairing
from wayfolk.evaluation.roads import RoadChange, road_changes, screenline_changes
from wayfolk.evaluation.welfare import gains
from wayfolk.evidence.interpretation import Interpretation
from wayfolk.runs.run import Run

MEASURES = {
    "trips": "Trips a person a day",
    "minutes": "Minutes of travel a person a day",
    "car_km": "Kilometres driven a person a day",
    "late_minutes": "Minutes late a person a day",
    "activities": "Activities away from home a person a day",
}
_AGES = {"under 18": 0, "18 to 29": 18, "30 to 64": 30, "65 and over": 65}
_MOST_LINES, _FEWEST_PEOPLE, _AREAS = 15, 10, 40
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


@dataclass(frozen=True)
class Comparison:
    base: str
    other: str
    changes: list[str]
    dates: list[dt.date]
    """Those that the figures are over: the days on which the two studies differ."""
    seeds: int
    is_paired: bool
    warnings: list[str]
    modes: dict[str, Difference]
    """In percent of trips."""
    measures: dict[str, Difference]
    lines: dict[str, Difference]
    """Rides a day by those whom the people `stand_for`, on the lines that changed most."""
    by_day: list[dict[str, Any]]
    given_up: float | None
    """Activities a day, likewise. This and the next three need paired runs."""
    everyone: Standing | None
    groups: list[Standing]
    areas: list[Standing]
    reasons: list[dict[str, Any]]
    ratings: list[dict[str, Any]]
    by_gain: list[dict[str, Any]]
    stand_for: str = ""
    """Whom the totals count."""
    news: list[Interpretation] = field(default_factory=list)
    """How the texts were read that only the other run has."""
    evidence: list[Sized] = field(default_factory=list)
    """The situations that only it has, with the first pair's response beside the observed one."""
    roads: dict[str, RoadChange] = field(default_factory=dict)
    """The main roads whose flow changes most."""
    screenlines: dict[str, Difference] = field(default_factory=dict)
    """Vehicles a day across each, in both directions."""


def compare_runs(pairing: Pairing, *, give_up_minutes: float) -> Comparison:
    pairs, dates, is_paired = pairing.pairs, pairing.dates, pairing.is_paired
    base, other = pairs[0]
    households = pl.concat(_side_by_side(pair, dates, seed) for seed, pair in enumerate(pairs))
    ratings = influence.new_ratings(base, other)
    people = (
        pl.concat(_with_gains(pair, dates, seed, give_up_minutes) for seed, pair in enumerate(pairs))
        if is_paired
        else None
    )
    return Comparison(
        base=base.folder.resolve().name,
        other=other.folder.resolve().name,
        changes=pairing.changes,
        dates=dates,
        seeds=len(pairs),
        is_paired=is_paired,
        warnings=pairing.warnings,
        modes={
            mode: difference_of(households, mode, "trips", is_paired=is_paired, scale=100)
            for mode in Mode.labels()
        },
        measures={name: difference_of(households, name, "days", is_paired=is_paired) for name in MEASURES},
        lines=_line_loads(pairing, households),
        by_day=[_one_day(pairs, date) for date in pairing.shared_dates],
        given_up=None
        if people is None
        else float((people["given_up"] * people["weight"]).sum()) / len(pairs),
        everyone=None if people is None else _standing("everyone", people),
        groups=[] if people is None else _ranked(people, *_groups()),
        areas=[] if people is None else _ranked(_with_areas(people, base), pl.col("area")),
        reasons=influence.changed_minds(base, other, dates) if is_paired else [],
        ratings=ratings,
        by_gain=influence.by_gain(base, other, dates) if ratings else [],
        stand_for=other.stand_for,
        news=[it for it in other.manifest.news or [] if it not in (base.manifest.news or [])],
        evidence=sized_in(other, base, dates),
        roads=road_changes(pairing),
        screenlines=screenline_changes(pairing),
    )


def _by_household(run: Run, dates: Sequence[dt.date]) -> pl.DataFrame:
    mode = pl.col("mode")
    travel = run.scan("trips", *dates).group_by("person_id").agg(
        *((mode == label).sum().alias(label) for label in Mode.labels()),
        trips=pl.len(),
        minutes=(pl.col("arrive_s") - pl.col("depart_s")).sum(),
        car_km=(pl.col("distance_m") * mode.is_in([it.label for it in TRAFFIC_MODES])).sum(),
        late_minutes=(pl.col("arrive_s") - pl.col("due_s")).clip(lower_bound=0).sum(),
    )  # fmt: skip
    is_done = (pl.col("activity") != "home") & ~pl.col("found_closed")
    stays = run.scan("activities", *dates).group_by("person_id").agg(activities=is_done.sum())
    people = run.scan("people").select("person_id", "household_id", days=pl.lit(len(dates)))
    totals = (
        people.join(stays, on="person_id")
        .join(travel, on="person_id", how="left")
        .drop("person_id")
        .group_by("household_id")
        .sum()
    )
    # Whole numbers are added first, so that equal runs give equal totals in any order.
    return totals.with_columns(
        pl.col("minutes", "late_minutes") / MINUTE_S, pl.col("car_km") / 1000
    ).collect()


def _side_by_side(pair: Pair, dates: Sequence[dt.date], seed: int) -> pl.DataFrame:
    base, other = (_by_household(run, dates) for run in pair)
    return (
        base.join(other, on="household_id", how="full", coalesce=True, suffix="_other")
        .fill_null(0)
        .sort("household_id")
        .with_columns(seed=seed)
    )


def _one_day(pairs: Sequence[Pair], date: dt.date) -> dict[str, Any]:
    totals = pl.concat(_side_by_side(pair, [date], 0) for pair in pairs).sum().row(0, named=True)
    return {"date": date} | {
        name: [scale * totals[name + side] / max(totals[bottom + side], 1) for side in ("", "_other")]
        for names, bottom, scale in ((Mode.labels(), "trips", 100), (MEASURES, "days", 1))
        for name in names
    }


def _line_loads(pairing: Pairing, households: pl.DataFrame) -> dict[str, Difference]:
    def rides(run: Run, seed: int, side: str) -> pl.LazyFrame:
        ridden = run.scan("legs", *pairing.dates).drop_nulls("line").join(run.scan("people"), on="person_id")
        by_household = ridden.group_by("line", "household_id").agg(rides=pl.len() * pl.col("weight").first())
        return by_household.with_columns(seed=seed, side=pl.lit(side))

    loads = pl.concat(
        rides(run, seed, side)
        for seed, pair in enumerate(pairing.pairs)
        for run, side in zip(pair, ("", "_other"), strict=True)
    ).collect()
    more = (pl.col("rides") * pl.when(side="").then(-1).otherwise(1)).sum().abs().round(6)
    lines = (
        loads.group_by("line")
        .agg(more=more, rides=pl.col("rides").sum().round(6))
        .sort("more", "rides", "line", descending=True)
    )
    found, people = {}, float(households["days"].sum()) / len(pairing.dates) / len(pairing.pairs)
    for line in lines["line"].head(_MOST_LINES):
        table = households.select("household_id", "seed", "days", "days_other")
        for side in ("", "_other"):
            its = loads.filter(line=line, side=side).select(
                "household_id", "seed", pl.col("rides").alias(f"rides{side}")
            )
            table = table.join(its, on=["household_id", "seed"], how="left", maintain_order="left")
        found[line] = difference_of(
            table.fill_null(0), "rides", "days", is_paired=pairing.is_paired, scale=people
        )
    return found


def _with_gains(pair: Pair, dates: Sequence[dt.date], seed: int, give_up_minutes: float) -> pl.DataFrame:
    total = sum(
        gains(*pair, date, give_up_minutes=give_up_minutes).select(
            pl.col("given_up", "gain").cast(pl.Float64)
        )
        for date in dates
    )
    assert isinstance(total, pl.DataFrame)
    return pair[0].table("people").hstack(total / len(dates)).with_columns(seed=seed)


def _groups() -> list[pl.Expr]:
    age = pl.coalesce(
        pl.when(pl.col("age") >= least).then(pl.lit(name)) for name, least in reversed(_AGES.items())
    )
    return [
        "Aged " + age,
        "Occupation: " + pl.col("occupation").str.replace("_", " "),
        "Sex: " + pl.col("sex"),
        pl.when("has_car").then(pl.lit("Can drive a car")).otherwise(pl.lit("Cannot drive a car")),
    ]


def _with_areas(people: pl.DataFrame, base: Run) -> pl.DataFrame:
    """An area is a zone, or else a square that is named after its most visited place."""
    people = people.filter("resident")
    if people["zone_id"].count():
        return people.with_columns(area="Zone " + pl.col("zone_id")).drop_nulls("area")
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


def _ranked(people: pl.DataFrame, *groupings: pl.Expr) -> list[Standing]:
    """The worst off come first."""
    groups = (group for grouping in groupings for group in people.group_by(grouping.alias("group")))
    found = (_standing(str(name), its) for (name,), its in groups if its.height >= _FEWEST_PEOPLE)
    return sorted(found, key=lambda standing: (round(standing.gain, 9), standing.name))


def _standing(name: str, people: pl.DataFrame) -> Standing:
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
    )
    return Standing(name, people.height, found.change, found.margin, **shares.row(0, named=True))
