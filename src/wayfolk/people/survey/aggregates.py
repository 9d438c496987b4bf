"""What a set of diaries comes to in aggregate. Observed and simulated days are compared in this form."""

from typing import Self

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict

from wayfolk.core.arrays import Floats, Ints, offsets_of, spread, sum_within
from wayfolk.core.clock import DAY_END_S, DAY_S, DAY_START_S, MINUTE_S
from wayfolk.core.geo import to_xyz
from wayfolk.core.modes import Mode
from wayfolk.core.vocabulary import Activity, Term
from wayfolk.people.classes import TRIP_LENGTHS_M
from wayfolk.people.survey.diaries import Survey

TIMED_ACTIVITIES = ("work", "education", "shopping", "leisure", "dining", "services", "escort", "visit")
COMMON_CHAINS = 50
SLOT_S = 15 * MINUTE_S

_GRAIN_S = 5 * MINUTE_S  # Respondents round to this, so everyone's times are rounded alike.
_MOST_PUBLISHED_STEPS = 100


class Category(Term):
    """The eight of Zhang, Hu and Wang (2025)."""

    RESIDENCE = 0
    EMPLOYMENT = 1
    SHOPPING = 2
    DINING = 3
    LEISURE = 4
    LIFE_SERVICES = 5
    TOURISM = 6
    TRAVEL = 7


_CATEGORIES = {
    Category.RESIDENCE: (Activity.HOME,),
    Category.EMPLOYMENT: (Activity.WORK, Activity.EDUCATION),
    Category.SHOPPING: (Activity.SHOPPING,),
    Category.DINING: (Activity.DINING,),
    Category.LEISURE: (Activity.LEISURE, Activity.VISIT),
    Category.LIFE_SERVICES: (Activity.SERVICES, Activity.ESCORT, Activity.OTHER),
    Category.TOURISM: (Activity.TOURISM,),
}
_CATEGORY_OF = np.array([next(c for c, its in _CATEGORIES.items() if a in its) for a in Activity])


class Curve(BaseModel):
    """A weighted distribution: the share at or below each value."""

    model_config = ConfigDict(frozen=True)

    values: list[float]
    shares: list[float]
    exact: bool
    """Otherwise steps were merged, and nothing is known between the values."""

    @classmethod
    def of(cls, rows: pl.DataFrame, column: str, least: int) -> Self | None:
        """`rows` also has `person_id` and `weight`. Each step rests on at least `least` people."""
        rows = rows.drop_nulls(column)
        if rows["person_id"].n_unique() < least:
            return None
        steps = rows.group_by(column).agg(pl.col("weight").sort().sum(), "person_id").sort(column)
        values, shares = steps[column].to_numpy(), steps["weight"].to_numpy().cumsum()
        if least == 1:
            return cls(values=values.tolist(), shares=(shares / shares[-1]).tolist(), exact=True)
        ends = _merged_steps(steps["person_id"].to_list(), max(least, rows.height // _MOST_PUBLISHED_STEPS))
        return cls(
            values=values[ends].tolist(), shares=(shares[ends] / shares[-1]).round(4).tolist(), exact=False
        )

    def at(self, values: Floats) -> Floats:
        return np.array([0.0, *self.shares])[np.searchsorted(self.values, values, side="right")]


class Aggregates(BaseModel):
    """Everything is weighted by person. What the diaries do not tell is empty or None."""

    model_config = ConfigDict(frozen=True)

    days: int
    trips_per_day: float
    chains: dict[str, float]
    """The share of each sequence of trip purposes, the commonest first. Staying at home is the empty one."""
    times: dict[str, Curve]
    """By activity and measure, such as "work/start"."""
    presence: dict[str, list[float]]
    """By category, its share of people in each quarter of an hour from 04:00."""
    modes: dict[str, dict[str, float]]
    """By band of trip length, and "all"."""
    trip_length_m: Curve | None
    gyration_m: Curve | None

    @classmethod
    def of(cls, diaries: Survey, *, least: int = 1) -> Self:
        """With `least`, no figure rests on fewer people than that, so that the result can be published."""
        persons = diaries.persons.select("person_id", "weight")
        trips = diaries.trips.join(persons, on="person_id", maintain_order="left")
        weight, slots = persons["weight"].to_numpy(), day_slots(diaries)
        present = {category.label: slots == category for category in Category}
        return cls(
            days=persons.height,
            trips_per_day=round(trips["weight"].to_numpy().sum() / weight.sum(), 4),
            chains=_chain_shares(persons, trips, least),
            times=_time_curves(trips, least),
            presence={
                label: (weight @ there / weight.sum() * (there.sum(axis=0) >= least)).round(4).tolist()
                for label, there in present.items()
            },
            modes=_mode_shares(trips, least),
            trip_length_m=Curve.of(trips, "distance_m", least),
            gyration_m=Curve.of(_gyration(trips), "radius_m", least),
        )


class Observed(BaseModel):
    """A survey's aggregates, with what it takes to judge a score against them."""

    model_config = ConfigDict(frozen=True)

    aggregates: Aggregates
    halves: dict[str, float]
    """The scores of one half of the households against the other."""
    markov: dict[str, float]
    """The scores of a time-varying Markov chain that was fitted to the survey."""


def day_slots(diaries: Survey) -> Ints:
    """Return a row for each person, with the `Category` that fills the most of each quarter of an hour."""
    rows = diaries.persons.select("person_id", row=pl.int_range(pl.len()))
    trips = diaries.trips.join(rows, on="person_id", maintain_order="left").sort("row", maintain_order=True)
    first = trips.unique("row", keep="first", maintain_order=True)
    at_dawn = np.full(rows.height, Category.RESIDENCE.value)
    at_dawn[first["row"].to_numpy()] = _CATEGORY_OF[Activity.codes(first["from_activity"])]

    # Lay all days end to end, as spells that each last until the next begins.
    row, everyone = trips["row"].to_numpy(), np.arange(rows.height)
    times_s = trips.select("depart_s", "arrive_s").to_numpy().clip(DAY_START_S, DAY_END_S) - DAY_START_S
    goals = np.column_stack(
        [np.full(len(row), Category.TRAVEL), _CATEGORY_OF[Activity.codes(trips["to_activity"])]]
    )
    order = np.argsort(np.concatenate([everyone, row.repeat(2)]), kind="stable")
    start_s = np.concatenate([everyone * DAY_S, (times_s + row[:, None] * DAY_S).ravel()])[order]
    start_s, category = np.maximum.accumulate(start_s), np.concatenate([at_dawn, goals.ravel()])[order]
    end_s = np.append(start_s[1:], rows.height * DAY_S)

    spell, slot = spread(start_s // SLOT_S, -(-end_s // SLOT_S) - start_s // SLOT_S)
    seconds = np.minimum(end_s[spell], (slot + 1) * SLOT_S) - np.maximum(start_s[spell], slot * SLOT_S)
    filled = np.zeros((rows.height * DAY_S // SLOT_S, len(Category)), dtype=np.int16)
    np.add.at(filled, (slot, category[spell]), seconds.astype(np.int16))
    return filled.argmax(axis=1).astype(np.int8).reshape(rows.height, -1)


def _merged_steps(people: list[list[str]], least: int) -> list[int]:
    """Return the last index of each run of steps that has enough people. The tail joins the step after."""
    ends, seen = [], set[str]()
    for step, its_people in enumerate(people):
        seen.update(its_people)
        if len(seen) >= least:
            ends.append(step)
            seen.clear()
    return ends[:-1] or ends


def _chain_shares(persons: pl.DataFrame, trips: pl.DataFrame, least: int) -> dict[str, float]:
    purposes = trips.group_by("person_id").agg(chain=pl.col("to_activity").str.join(" "))
    chains = (
        persons.join(purposes, on="person_id", how="left")
        .group_by(pl.col("chain").fill_null(""))
        .agg(share=pl.col("weight").sort().sum() / persons["weight"].to_numpy().sum(), people=pl.len())
        .filter(pl.col("people") >= least)
        .sort("share", "chain", descending=True)
    )
    return {
        chain: round(share, 7)
        for chain, share, _ in chains.head(COMMON_CHAINS if least > 1 else chains.height).rows()
    }


def _time_curves(trips: pl.DataFrame, least: int) -> dict[str, Curve]:
    """Only stays between two trips count, since the diary's edge cuts the others short."""
    start, end = (
        (time + _GRAIN_S // 2) // _GRAIN_S * _GRAIN_S
        for time in (pl.col("arrive_s"), pl.col("depart_s").shift(-1).over("person_id"))
    )
    stays = trips.with_columns(start=start, end=end, duration=end - start).drop_nulls("end")
    curves = {
        f"{activity}/{measure}": Curve.of(stays.filter(to_activity=activity), measure, least)
        for activity in TIMED_ACTIVITIES
        for measure in ("start", "end", "duration")
    }
    return {name: curve for name, curve in curves.items() if curve}


def _mode_shares(trips: pl.DataFrame, least: int) -> dict[str, dict[str, float]]:
    trips = trips.with_columns(band=TRIP_LENGTHS_M.label(trips["distance_m"].to_numpy()))
    groups = {"all": trips} | {band: trips.filter(band=band) for band in TRIP_LENGTHS_M.labels}
    return {
        band: {
            mode: round(its["weight"].to_numpy().sum() / group["weight"].to_numpy().sum(), 4)
            * (its["person_id"].n_unique() >= least)
            for mode in Mode.labels()
            for its in [group.filter(mode=mode)]
        }
        for band, group in groups.items()
        if group["person_id"].n_unique() >= least
    }


def _gyration(trips: pl.DataFrame) -> pl.DataFrame:
    """Return each traveller's root mean square distance from the middle of their trips' destinations."""
    visits = trips.drop_nulls(["to_lon", "to_lat"])
    person = visits["person_id"].rle_id().to_numpy()
    counts, xyz = np.bincount(person), to_xyz(visits["to_lon"].to_numpy(), visits["to_lat"].to_numpy())
    middle = np.column_stack([sum_within(person, axis, len(counts)) / counts for axis in xyz.T])
    square_m2 = sum_within(person, ((xyz - middle[person]) ** 2).sum(axis=1), len(counts))
    return visits[offsets_of(counts)[:-1]].with_columns(radius_m=np.sqrt(square_m2 / counts).round())
