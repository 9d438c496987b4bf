"""Fit the part of a profile that describes one type of day."""

from typing import Any

import numpy as np
import polars as pl

from wayfolk.core.arrays import Floats, is_last
from wayfolk.core.clock import DAY_END_S
from wayfolk.core.modes import Mode
from wayfolk.core.vocabulary import DUTIES, Activity
from wayfolk.people import classes
from wayfolk.people.classes import (
    DISTANCES_M,
    DUTY_LABELS,
    EXTRAS_LABELS,
    MOST_STOPS,
    RARE,
    TRIP_LENGTHS_M,
    Chains,
)
from wayfolk.people.distributions import LEAST_RESPONDENTS, Quantiles, Shares
from wayfolk.people.profile import DayProfile
from wayfolk.people.timing import rake_odds

_NEAR_AN_EDGE, _MOST_ROUNDING, _MOST_ROUNDING_M = 0.05, 0.25, 500.0
_DUTIES = [duty.label for duty in DUTIES]


def fit_day_profile(persons: pl.DataFrame, trips: pl.DataFrame) -> DayProfile:
    """`persons` are the respondents who kept their diary on this type of day."""
    trips = trips.join(persons, on="person_id", how="semi", maintain_order="left")
    stays = _stays(persons, trips)
    chains = Chains(stays["day"].to_numpy(), Activity.codes(stays["activity"]))
    days = stays.unique("day", maintain_order=True).with_columns(
        duty=pl.Series(DUTY_LABELS).gather(chains.duty),
        extras=pl.Series(EXTRAS_LABELS).gather(chains.extras),
        stops=pl.Series(chains.stops).cast(pl.String),
        chain=chains.spell(),
    )
    is_rare = pl.len().over("chain") < LEAST_RESPONDENTS
    days = days.with_columns(
        chain=pl.when(is_rare & (pl.col("chain") != "home")).then(pl.lit(RARE)).otherwise("chain")
    )

    start_band = classes.start_band(stays["start_s"].cast(pl.Float64).to_numpy())
    row, anchor = np.arange(len(chains)), chains.anchors[chains.day]
    is_anchor = pl.Series((row == anchor) & (chains.activity != Activity.HOME))
    stays = stays.with_columns(
        *days.select("duty", "chain")[chains.day],
        starts_by_clock=is_anchor
        | pl.Series((row > anchor) & (np.roll(chains.activity, 1) == Activity.HOME)),
        ends_by_clock=chains.ends_by_clock,
        since=chains.anchor_situation().zip_with(is_anchor, start_band.shift()),
        outlook=chains.outlook(),
        start_outlook=chains.start_outlook(),
        to_come=chains.stops_to_come(),
        start_band=start_band,
        purpose=classes.purpose(chains.activity, is_repeat=chains.repeats_duty),
        duties_so_far=classes.duties_so_far(chains.count_so_far(chains.is_duty)),
        next=Activity.spell(np.roll(chains.activity, -1)).set(pl.Series(is_last(chains.day)), "end"),
        distance_band=DISTANCES_M.label(stays["reach_m"].to_numpy()),
    )
    day_kind = ["duty", "extras", "occupation"]
    stay_kind = ["activity", "outlook", "start_band", "occupation"]
    trips = trips.join(persons, on="person_id", maintain_order="left").with_columns(
        length_band=TRIP_LENGTHS_M.label(trips["distance_m"].to_numpy())
    )
    profile = DayProfile(
        duty=Shares.fit(days, ["occupation"], "duty"),
        extras=Shares.fit(days, ["duty", "occupation"], "extras"),
        chains=Shares.fit(days, day_kind, "chain"),
        rare_stops=Shares.fit(days.filter(chain=RARE), day_kind, "stops"),
        rare_steps=Shares.fit(stays.filter(chain=RARE), ["activity", "duty", "duties_so_far"], "next"),
        start_s=Quantiles.fit(
            stays.filter("starts_by_clock"), ["activity", "since", "start_outlook", "occupation"], "start_s"
        ),
        end_s=Quantiles.fit(stays.filter("ends_by_clock"), [*stay_kind, "to_come"], "end_s"),
        duration_s=Quantiles.fit(stays.filter(~pl.col("ends_by_clock")), stay_kind, "duration_s"),
        distance_m=Shares.fit(
            stays.filter(pl.col("activity") != "home"), ["purpose", "occupation"], "distance_band"
        ),
        modes=Shares.fit(
            trips.filter(pl.col("mode").is_in(Mode.labels())), ["length_band", "traveller"], "mode"
        ),
        bands_begin_m=_true_edges_m(trips["distance_m"].to_numpy()),
        **_nights(persons, trips),
    )
    return profile.model_copy(update={"timing_odds": rake_odds(chains, stays, profile)})


def _true_edges_m(distance_m: Floats) -> list[int]:
    """The more of the distances near a band's edge that lie exactly on it, the earlier it truly begins."""

    def begins(edge: int) -> int:
        near = distance_m[np.abs(distance_m - edge) <= _NEAR_AN_EDGE * edge]
        heaped = (near == edge).mean() if len(near) >= LEAST_RESPONDENTS else 0
        return round(edge - heaped * min(_MOST_ROUNDING * edge, _MOST_ROUNDING_M))

    return [begins(edge) for edge in DISTANCES_M.edges]


def _nights(persons: pl.DataFrame, trips: pl.DataFrame) -> dict[str, Any]:
    """`trips` have their person's columns."""
    trips = trips.filter(pl.col("depart_s") < DAY_END_S)
    last_stops = trips.filter(pl.col("to_activity") != "home").unique(
        "person_id", keep="last", maintain_order=True
    )
    ends = trips.group_by("person_id").agg(ends_at=pl.col("to_activity").last())
    last_stops = last_stops.join(ends, on="person_id", maintain_order="left").with_columns(
        night=pl.when(pl.col("ends_at") == "home").then("ends_at").otherwise(pl.lit("away")),
        part=classes.part_of_the_day(last_stops["arrive_s"].to_numpy()),
    )
    is_away = pl.col("from_activity").is_in([it.label for it in classes.OVERNIGHT])
    mornings = trips.unique("person_id", keep="first", maintain_order=True).filter(is_away)
    wakes = persons.join(
        mornings.select("person_id", "from_activity"), on="person_id", how="left", maintain_order="left"
    )
    wakes = wakes.with_columns(pl.col("from_activity").fill_null("home"))
    leaves_s = Quantiles.fit(mornings, ["from_activity"], "depart_s")
    if not leaves_s.root:
        return {}
    return {
        "nights": Shares.fit(last_stops, ["to_activity", "part"], "night"),
        "wakes": Shares.fit(wakes, ["occupation"], "from_activity"),
        "leaves_s": leaves_s,
    }


def with_distances(trips: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    if blanks := trips["distance_m"].null_count():
        notes.append(f"Distance is blank for {blanks:,} trips, and was estimated from their time and mode.")
    speeds = {mode.label: mode.row.door_to_door_m_per_s for mode in Mode}
    speed = pl.col("mode").replace_strict(speeds, default=Mode.CAR.row.door_to_door_m_per_s)
    return trips.with_columns(
        pl.col("distance_m").fill_null(speed * (pl.col("arrive_s") - pl.col("depart_s")))
    )


def _stays(persons: pl.DataFrame, trips: pl.DataFrame) -> pl.DataFrame:
    """Return each person's activities from home to home, with the times and distances that were observed.

    A day that starts or ends elsewhere is closed at home, and a trip from home to home is left out.
    """

    def following(column: str) -> pl.Expr:
        return pl.col(column).shift(-1).over("person_id")

    arrivals = trips.filter(pl.col("depart_s") < DAY_END_S).select(
        "person_id",
        activity="to_activity",
        start_s="arrive_s",
        end_s=following("depart_s"),
        reach_m=pl.when(pl.col("to_activity").is_in(_DUTIES))
        .then(pl.when(pl.col("from_activity").is_in(["home", *_DUTIES])).then("distance_m"))
        .otherwise(pl.min_horizontal("distance_m", following("distance_m"))),
    )
    home = persons.select("person_id", activity=pl.lit("home"))
    stays = pl.concat([home, arrivals, home], how="diagonal").sort("person_id", maintain_order=True)
    continues = (pl.col("activity") == "home") & pl.col("activity").shift().over("person_id").eq_missing(
        "home"
    )
    stays = (
        stays.with_columns(stay=(~continues).cum_sum())
        .group_by("stay", maintain_order=True)
        .agg(pl.col("person_id", "activity", "start_s", "reach_m").first(), pl.col("end_s").last())
        .filter(pl.len().over("person_id") <= MOST_STOPS + 2)
    )
    return stays.join(persons, on="person_id", maintain_order="left").with_columns(
        day=pl.col("person_id").rle_id().cast(pl.Int64),
        duration_s=(pl.col("end_s") - pl.col("start_s")).clip(lower_bound=0),
    )
