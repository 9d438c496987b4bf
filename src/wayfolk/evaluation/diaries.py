"""Turn a run, or another model's trips, into diaries like a survey's."""

from pathlib import Path

import numpy as np
import polars as pl

from wayfolk.core import keyed
from wayfolk.core.clock import HOUR_S, MINUTE_S, day_type
from wayfolk.core.table import read_table
from wayfolk.core.text import Reading
from wayfolk.people.survey.diaries import Survey
from wayfolk.people.timing import NOMINAL_TRIP_S
from wayfolk.runs.run import Run

_PURPOSES = {
    "home": "home",
    "work": "work",
    "business": "work",
    "school": "education",
    "univ": "education",
    "university": "education",
    "shopping": "shopping",
    "eatout": "dining",
    "othdiscr": "leisure",
    "othmaint": "services",
    "escort": "escort",
    "social": "visit",
    "atwork": "other",
    "parking": "other",
}
# The first pattern that a mode's name matches decides. Models name their transit modes freely.
_MODES = {
    "^WALK$": "walk",
    "BIKE$": "bicycle",
    "^(DRIVEALONE|SHARED|SOV|HOV)": "car",
    "^(TAXI|TNC)(_SINGLE|_SHARED)?$": "car_passenger",
    "^(WALK|DRIVE|PNR|KNR|TNC)_|BUS": "transit",
}
_HALF_HOURS_FROM_S = 3 * HOUR_S
_ASSUMED_TRIP_S = 15 * MINUTE_S


def run_diaries(run: Run, who: pl.Expr | bool = True) -> Survey:
    people = run.scan("people").filter(who).collect()
    goals = (
        run.scan("activities")
        .filter(who)
        .select("person_id", "date", seq=pl.col("seq") - 1, to_lon="lon", to_lat="lat")
    )
    trips = (
        run.scan("trips")
        .filter(who)
        .join(goals, on=["person_id", "date", "seq"], maintain_order="left")
        .collect()
    )
    return _by_person_day(people.join(_days_of(run), how="cross"), trips)


def planned_diaries(run: Run) -> Survey:
    """Return the days that the panel meant to have, before any repair. One who wrote no plan is left out."""
    day, is_home = ["person_id", "date"], pl.col("activity") == "home"
    plans = run.table("plans")
    homecomings = plans.select(day).unique(maintain_order=True).with_columns(activity=pl.lit("home"))
    stays = pl.concat([plans, homecomings], how="diagonal").sort(day, maintain_order=True)
    stays = stays.filter(~(is_home & is_home.shift(fill_value=False).over(day)))
    depart_s = pl.coalesce(pl.col("end_s").shift().over(day), pl.col("start_s") - NOMINAL_TRIP_S)
    trips = stays.with_columns(
        depart_s=depart_s,
        arrive_s=pl.max_horizontal(depart_s, pl.coalesce("start_s", depart_s + NOMINAL_TRIP_S)),
        from_activity=pl.col("activity").shift().over(day),
        to_activity="activity",
        to_lon="lon",
        to_lat="lat",
    ).drop_nulls("from_activity")
    # Stops that were written out of order stay so.
    trips = trips.with_columns(pl.col("depart_s", "arrive_s").cum_max().over(day))
    return _by_person_day(
        run.table("people")
        .join(_days_of(run), how="cross")
        .join(homecomings, on=day, how="semi", maintain_order="left"),
        trips,
    )


def _days_of(run: Run) -> pl.DataFrame:
    return pl.DataFrame({"date": run.dates, "day_type": [day_type(date) for date in run.dates]})


def _by_person_day(persons: pl.DataFrame, trips: pl.DataFrame) -> Survey:
    person_day = pl.format("{} {}", "person_id", "date").alias("person_id")
    return Survey.of(persons.with_columns(person_day), trips.with_columns(person_day))


def read_activitysim(path: Path, reading: Reading = Reading()) -> tuple[Survey, list[str]]:
    """Read ActivitySim's trips table. Also return what had to be assumed."""
    table = read_table(
        path, ["trip_id", "person_id", "purpose", "depart", "trip_mode"], ["household_id"], reading=reading
    )
    period = table.number("depart", 0, 48, needed=True)
    period_s, from_s = (
        (HOUR_S, 0) if (period <= 24).all() else (HOUR_S // 2, _HALF_HOURS_FROM_S - HOUR_S // 2)
    )
    mode = table.text("trip_mode", needed=True).str.to_uppercase()
    trips = pl.DataFrame(
        {
            "order": table.number("trip_id", 0, 1e18, needed=True),
            "person_id": table.text("person_id", needed=True),
            "household_id": table.text("household_id"),
            "period": period,
            "to_activity": table.label("purpose", list(_PURPOSES), needed=True).replace_strict(_PURPOSES),
            "mode": mode,
            "within": keyed.uniform(keyed.key("activitysim", np.arange(len(table)))),
        }
    ).sort("person_id", "period", "order")
    depart_s = from_s + period_s * (pl.col("period") + pl.col("within").sort().over("person_id", "period"))
    trips = trips.with_columns(
        depart_s=depart_s.cast(pl.Int64),
        from_activity=pl.col("to_activity").shift(fill_value="home").over("person_id"),
        mode=pl.coalesce(
            *(
                pl.when(pl.col("mode").str.contains(pattern)).then(pl.lit(name))
                for pattern, name in _MODES.items()
            ),
            pl.lit("other"),
        ),
    ).with_columns(
        arrive_s=pl.min_horizontal(
            pl.col("depart_s") + _ASSUMED_TRIP_S, pl.col("depart_s").shift(-1).over("person_id")
        )
    )

    notes = [
        f"ActivitySim's departures were spread at random within their {period_s // MINUTE_S}-minute periods, "
        f"and each trip was taken to last {_ASSUMED_TRIP_S // MINUTE_S} minutes.",
        "Its shared rides count as car, since the table does not say who drove.",
    ]
    persons = trips.select("person_id", household_id=pl.coalesce("household_id", "person_id"))
    everyone = path.with_name(path.name.replace("trips", "persons"))
    if everyone != path and everyone.is_file():
        listed = read_table(everyone, ["person_id", "household_id"], reading=reading)
        persons = pl.concat(
            [persons, pl.DataFrame([listed.text(name, needed=True) for name in persons.columns])]
        )
    else:
        notes.append("No persons table lies beside the trips, so people who stayed at home are missing.")
    return Survey.of(persons.unique("person_id", maintain_order=True), trips), notes
