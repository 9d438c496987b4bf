"""Where people are, all day and by period, against observed points or counts (Zhang, Hu and Wang, Eq. 1)."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from scipy.ndimage import gaussian_filter

from wayfolk.core.arrays import Floats
from wayfolk.core.clock import DAY_END_S, DAY_S, DAY_START_S, HOUR_S
from wayfolk.core.errors import InputError
from wayfolk.core.geo import METRES_PER_DEGREE, Extent
from wayfolk.core.table import read_table
from wayfolk.core.text import Reading
from wayfolk.evaluation.scores import Scores, js_divergence
from wayfolk.people.survey.diaries import Survey
from wayfolk.runs.run import Run

PERIODS = {
    "dawn": (4, 7),
    "morning": (7, 11),
    "midday": (11, 14),
    "afternoon": (14, 18),
    "evening": (18, 22),
    "night": (22, 28),
}
BANDWIDTH_M = 300.0

_CELL_M, _MOST_CELLS = 50.0, 800


@dataclass(frozen=True)
class Presence:
    """Stays or counts: `weight`, `start_s` and `end_s` if known, and `lon` and `lat` or `place_id`."""

    table: pl.DataFrame
    are_hourly: bool = False
    """They count who is there in each hour, so that a long stay counts many times."""

    @classmethod
    def read(cls, path: Path, reading: Reading = Reading()) -> Self:
        table = read_table(path, [], ["lon", "lat", "place_id", "hour", "count"], reading=reading)
        by_place, are_hourly = bool(table.text("place_id").count()), bool(table.text("hour").count())
        if not by_place and not table.text("lon").count():
            raise InputError(f"{path} has no observations. Give rows with lon and lat, or with place_id.")
        start_s = table.number("hour", 0, 27, needed=are_hourly).floor() * HOUR_S
        start_s += DAY_S * (start_s < DAY_START_S).cast(pl.Int64)
        where = (
            [table.text("place_id", needed=True)]
            if by_place
            else [table.number("lon", -180, 180, needed=True), table.number("lat", -90, 90, needed=True)]
        )
        if not (weight := table.number("count", 0, 1e12).fill_null(1.0)).sum():
            raise InputError(
                f"{path} has no observations: every count is 0. Give rows with a count above that."
            )
        return cls(
            pl.DataFrame(where).with_columns(weight=weight, start_s=start_s, end_s=start_s + HOUR_S),
            are_hourly,
        )

    @classmethod
    def of_diaries(cls, diaries: Survey) -> Self:
        stays = diaries.trips.join(diaries.persons, on="person_id", maintain_order="left").select(
            "person_id",
            "weight",
            activity="to_activity",
            lon="to_lon",
            lat="to_lat",
            start_s="arrive_s",
            end_s=pl.col("depart_s").shift(-1, fill_value=DAY_END_S).over("person_id"),
        )
        return cls(stays.drop_nulls(["lon", "lat"]))

    @classmethod
    def of_run(cls, run: Run) -> Self:
        """Unlike diaries, this has visitors, and those who are still at home."""
        stays = (
            run.scan("activities")
            .filter(~pl.col("outside"))
            .join(run.scan("people").select("person_id", "weight"), on="person_id")
        )
        return cls(stays.with_columns(person_id=pl.format("{} {}", "person_id", "date")).collect())

    def only(self, wanted: pl.Expr) -> Self:
        return type(self)(self.table.filter(wanted), self.are_hourly)

    def halves(self) -> tuple[Self, Self]:
        """Toss a coin for each thing that was counted, or for each row where weights are not counts."""
        weight, coins = self.table["weight"].to_numpy(), np.random.default_rng(0)
        are_counts = "person_id" not in self.table and (weight % 1 == 0).all()
        half = (
            coins.binomial(weight.astype(np.int64), 0.5)
            if are_counts
            else weight * coins.integers(2, size=len(weight))
        )
        one, other = (
            type(self)(self.table.with_columns(weight=part), self.are_hourly)
            for part in (half, weight - half)
        )
        return one, other

    def hours_between(self, from_hour: int, until_hour: int) -> Floats:
        start_s, end_s = (
            self.table[column].to_numpy().clip(from_hour * HOUR_S, until_hour * HOUR_S)
            for column in ("start_s", "end_s")
        )
        return self.table["weight"].to_numpy() * (end_s - start_s).clip(min=0) / HOUR_S


def score_places(ours: Presence, observed: Presence) -> Scores:
    """Only the area or the places that were observed count."""

    def divergence(our_weight: Floats, their_weight: Floats) -> float:
        return js_divergence(_density(ours, our_weight, observed), _density(observed, their_weight, observed))

    all_day = (
        side.hours_between(4, 28) if observed.are_hourly else side.table["weight"].to_numpy()
        for side in (ours, observed)
    )
    scores = {"spatial_js": divergence(*all_day)}
    if observed.table["start_s"].count():
        by_period = {
            f"spatial_js/{name}": divergence(ours.hours_between(*hours), observed.hours_between(*hours))
            for name, hours in PERIODS.items()
            if observed.hours_between(*hours).any()
        }
        hours = [hour for hour in range(4, 28) if observed.hours_between(hour, hour + 1).any()]
        curves = (
            np.array([side.hours_between(hour, hour + 1) @ _is_in_view(side, observed) for hour in hours])
            for side in (ours, observed)
        )
        scores |= by_period | {
            "spatial_js_by_period": float(np.mean(list(by_period.values()))),
            "presence_js": js_divergence(*curves),
        }
    return scores


def overlaps(ours: Presence, observed: Presence) -> bool:
    return bool(_is_in_view(ours, observed).any())


def _area(observed: Presence) -> Extent:
    return Extent.around(observed.table["lon"].to_numpy(), observed.table["lat"].to_numpy()).widened(
        2 * BANDWIDTH_M
    )


def _is_in_view(presence: Presence, observed: Presence) -> Floats:
    if "lon" in observed.table:
        return 1.0 * _area(observed).holds(presence.table["lon"].to_numpy(), presence.table["lat"].to_numpy())
    if "place_id" not in presence.table:
        return np.zeros(presence.table.height)
    return 1.0 * presence.table["place_id"].is_in(observed.table["place_id"].implode()).to_numpy()


def _density(presence: Presence, weight: Floats, observed: Presence) -> Floats:
    """Return the weight at each observed place, or else a Gaussian kernel density on a grid."""
    if "lon" not in observed.table:
        totals = presence.table.select("place_id", weight=weight).group_by("place_id").sum()
        places = observed.table.select("place_id").unique().sort("place_id")
        return (
            places.join(totals, on="place_id", how="left", maintain_order="left")["weight"]
            .fill_null(0)
            .to_numpy()
        )
    area = _area(observed)
    east_m = (area.east - area.west) * np.cos(np.radians(area.south))
    size_m = np.array([east_m, area.north - area.south]) * METRES_PER_DEGREE
    cells = np.minimum(np.ceil(size_m / _CELL_M), _MOST_CELLS).astype(np.int64)
    points = presence.table.select("lon", "lat").to_numpy()
    grid, _ = np.histogramdd(
        points, cells, [(area.west, area.east), (area.south, area.north)], weights=weight
    )
    return gaussian_filter(grid, BANDWIDTH_M * cells / size_m, mode="constant").ravel()
