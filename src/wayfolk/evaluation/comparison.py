"""What differs between a base run and another, and for whom."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from wayfolk.core.clock import MINUTE_S
from wayfolk.core.modes import TRAFFIC_MODES, Mode
from wayfolk.evaluation import influence
from wayfolk.evaluation.access import Access
from wayfolk.evaluation.appraisal import (
    Added,
    Total,
    added_trips,
    instead_of,
    sample_advice,
    totals_of,
    year_of,
)
from wayfolk.evaluation.finding import findings_of
from wayfolk.evaluation.grounds import Sized, sized_in
from wayfolk.evaluation.intervals import Difference, difference_of
from wayfolk.evaluation.own_groups import OwnGroups
from wayfolk.evaluation.pairing import Pair, Pairing
from wayfolk.evaluation.roads import RoadChange, road_changes, screenline_changes
from wayfolk.evaluation.standings import Standing, ranked, standing_of, usual_groups, with_areas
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
_MOST_LINES = 15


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
    totals: dict[str, Total] = field(default_factory=dict)
    """For the whole city."""
    year: str = ""
    """What their year is made of."""
    instead: dict[str, dict[str, float]] = field(default_factory=dict)
    """For each line that lost riders, what became of its trips, in trips a day."""
    added: Added | None = None
    """The trips of a development's people."""
    access: list[Access] = field(default_factory=list)
    """It needs the study's files, so it is worked out only with a page."""
    advice: list[str] = field(default_factory=list)
    """What this sample cannot tell, and how many people could."""
    findings: list[str] = field(default_factory=list)
    """The changes that lie outside their intervals, in plain sentences. The first is the headline."""


def compare_runs(pairing: Pairing, *, give_up_minutes: float, own: OwnGroups) -> Comparison:
    pairs, dates, is_paired = pairing.pairs, pairing.dates, pairing.is_paired
    base, other = pairs[0]
    households = pl.concat(_side_by_side(pair, dates, seed) for seed, pair in enumerate(pairs))
    ratings = influence.new_ratings(base, other)
    people = (
        pl.concat(_with_gains(pair, dates, seed, give_up_minutes) for seed, pair in enumerate(pairs))
        if is_paired
        else None
    )
    people = None if people is None else own.of(people)
    modes = {
        mode: difference_of(households, mode, "trips", is_paired=is_paired, scale=100)
        for mode in Mode.labels()
    }
    lines, everyone = (
        _line_loads(pairing, households),
        None if people is None else standing_of("everyone", people),
    )
    found = Comparison(
        base=base.folder.resolve().name,
        other=other.folder.resolve().name,
        changes=pairing.changes,
        dates=dates,
        seeds=len(pairs),
        is_paired=is_paired,
        warnings=pairing.warnings,
        modes=modes,
        measures={name: difference_of(households, name, "days", is_paired=is_paired) for name in MEASURES},
        lines=lines,
        by_day=[_one_day(pairs, date) for date in pairing.shared_dates],
        given_up=None
        if people is None
        else float((people["given_up"] * people["weight"]).sum()) / len(pairs),
        everyone=everyone,
        groups=[] if people is None else ranked(people, *usual_groups(), *own.groupings),
        areas=[] if people is None else ranked(with_areas(people, base), pl.col("area")),
        reasons=influence.changed_minds(base, other, dates) if is_paired else [],
        ratings=ratings,
        by_gain=influence.by_gain(base, other, dates) if ratings else [],
        stand_for=other.stand_for,
        news=[it for it in other.manifest.news or [] if it not in (base.manifest.news or [])],
        evidence=sized_in(other, base, dates),
        roads=road_changes(pairing),
        screenlines=screenline_changes(pairing),
        totals=totals_of(pairing, households, everyone),
        year=year_of(dates)[1],
        instead=instead_of(pairing, lines),
        added=added_trips(pairing, own),
        advice=sample_advice(pairing, modes, everyone),
    )
    return replace(found, findings=findings_of(found))


def _by_household(run: Run, dates: Sequence[dt.date]) -> pl.DataFrame:
    mode = pl.col("mode")
    travel = run.scan("trips", *dates).group_by("person_id").agg(
        *((mode == label).sum().alias(label) for label in Mode.labels()),
        trips=pl.len(),
        minutes=(pl.col("arrive_s") - pl.col("depart_s")).sum(),
        car_km=(pl.col("distance_m") * mode.is_in([it.label for it in TRAFFIC_MODES])).sum(),
        late_minutes=(pl.col("arrive_s") - pl.col("due_s")).clip(lower_bound=0).sum(),
        fares=(100 * pl.col("fare")).round().cast(pl.Int64).sum(),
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
        pl.col("minutes", "late_minutes") / MINUTE_S, pl.col("car_km") / 1000, pl.col("fares") / 100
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
        table = households.select("household_id", "seed", "days", days_other="days")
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
