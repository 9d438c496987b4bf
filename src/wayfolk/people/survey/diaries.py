"""Read a travel survey: `persons.csv` and `trips.csv`, one diary day a person."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from wayfolk.core import keyed
from wayfolk.core.arrays import Bools, Ints
from wayfolk.core.clock import DAY_S, DAY_START_S, DAY_TYPES, WEEKDAYS
from wayfolk.core.errors import InputError
from wayfolk.core.modes import Mode
from wayfolk.core.table import find_table, read_table
from wayfolk.core.text import Reading
from wayfolk.core.vocabulary import Activity, Occupation, Sex

_HELD_OUT = 0.2
_DAYS = (*WEEKDAYS, *DAY_TYPES)


_TRIP_SCHEMA = {
    "person_id": pl.String,
    "depart_s": pl.Int64,
    "arrive_s": pl.Int64,
    "from_activity": pl.String,
    "to_activity": pl.String,
    "mode": pl.String,
    "distance_m": pl.Float64,
    "to_lon": pl.Float64,
    "to_lat": pl.Float64,
}


@dataclass(frozen=True)
class Survey:
    """Diaries, observed or simulated. A `person_id` stands for one person on one day."""

    persons: pl.DataFrame
    """person_id, household_id, weight, day_type and, where they are known, age, sex, occupation and so on."""
    trips: pl.DataFrame
    """Each person's together, in time order."""

    @classmethod
    def of(cls, persons: pl.DataFrame, trips: pl.DataFrame) -> Self:
        """Fill in the columns that the tables lack."""
        defaults = {"household_id": pl.col("person_id"), "weight": pl.lit(1.0), "day_type": pl.lit("weekday")}
        persons = persons.with_columns(
            **{name: value for name, value in defaults.items() if name not in persons}
        )
        trips = trips.select(
            (pl.col(name) if name in trips else pl.lit(None)).cast(kind).alias(name)
            for name, kind in _TRIP_SCHEMA.items()
        )
        persons = persons.with_columns(pl.col("person_id", "household_id").cast(pl.String))
        return cls(persons, trips.sort("person_id", "depart_s", maintain_order=True))

    def only(self, wanted: pl.Expr | pl.Series) -> Self:
        """Keep some of the people, with their trips."""
        persons = self.persons.filter(wanted)
        return type(self)(
            persons, self.trips.join(persons, on="person_id", how="semi", maintain_order="left")
        )

    def split(self) -> tuple[Self, Self]:
        """Return the households that may be learnt from, and the fifth that is held out to score against."""
        is_kept = pl.Series(is_held_out(self.persons["household_id"]))
        return self.only(~is_kept), self.only(is_kept)

    def taken(self, rows: Ints) -> Self:
        """Return these people, who may repeat, each under a new id and with a weight of 1."""
        persons = self.persons[rows].with_columns(new=pl.int_range(pl.len()).cast(pl.String), weight=1.0)
        trips = persons.select("person_id", "new").join(
            self.trips, on="person_id", maintain_order="left_right"
        )
        return self.of(*(table.with_columns(person_id="new").drop("new") for table in (persons, trips)))

    def drawn(self, count: int, seed: int) -> Self:
        """Draw people by their weight, with replacement."""
        keys = keyed.key(seed, "drawn", np.arange(count))
        return self.taken(keyed.pick(keys, self.persons["weight"].to_numpy()))

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        def together(tables: Iterable[pl.DataFrame]) -> pl.DataFrame:
            return pl.concat(
                table.with_columns(person_id=f"{number} " + pl.col("person_id"))
                for number, table in enumerate(tables)
            )

        return cls.of(together(part.persons for part in parts), together(part.trips for part in parts))


def is_held_out(households: Iterable[str]) -> Bools:
    return keyed.uniform(keyed.key("held out", keyed.text_keys(households))) < _HELD_OUT


def read_survey(folder: Path, reading: Reading = Reading()) -> Survey:
    persons = _read_persons(_find(folder, "persons"), reading)
    survey = Survey.of(persons, _read_trips(_find(folder, "trips"), persons["person_id"], reading))
    return survey.only(pl.col("weight") > 0)


def _find(folder: Path, name: str) -> Path:
    if not (files := find_table(folder, name)):
        raise InputError(
            f"{folder} is not a survey. Give a folder that holds persons.csv and trips.csv, or .xlsx files."
        )
    return files[0]


def _read_persons(path: Path, reading: Reading) -> pl.DataFrame:
    optional = ["household_id", "weight", "age", "sex", "occupation", "licence", "cars", "day"]
    table = read_table(path, ["person_id"], optional, reading=reading)
    day = table.label("day", _DAYS, synonyms={name[:3]: name for name in WEEKDAYS})
    weight = table.number("weight", 0, 1e9)
    persons = pl.DataFrame(
        {
            "person_id": table.unique_text("person_id"),
            "household_id": table.text("household_id"),
            "weight": table.filled(
                weight, float(weight.drop_nulls().to_numpy().mean()) if weight.count() else 1.0, reading
            ),
            "age": table.number("age", 0, 120),
            "sex": table.label("sex", Sex.labels(), synonyms={"f": "female", "m": "male"}),
            "occupation": table.label("occupation", Occupation.labels()),
            "licence": table.yes_or_no("licence"),
            "cars": table.number("cars", 0, 99),
            "weekend": day.is_in(["saturday", "sunday", "weekend"]).fill_null(False),
        }
    )
    return persons.with_columns(
        household_id=pl.coalesce("household_id", "\n" + pl.col("person_id")),
        day_type=pl.when("weekend").then(pl.lit("weekend")).otherwise(pl.lit("weekday")),
    ).drop("weekend")


def _read_trips(path: Path, known: pl.Series, reading: Reading) -> pl.DataFrame:
    table = read_table(
        path,
        ["person_id", "depart", "arrive", "from_activity", "to_activity", "mode"],
        ["distance_m", "from_lon", "from_lat", "to_lon", "to_lat"],
        reading=reading,
    )
    person_id = table.text("person_id", needed=True)
    table.refuse(~person_id.is_in(known.implode()), "person_id", "persons.csv has no such person.")
    depart_s, arrive_s = table.clock_s("depart"), table.clock_s("arrive")
    # The diary day starts at 04:00, so 01:30 is 25:30, as spreadsheets insist on writing it.
    depart_s += DAY_S * (depart_s < DAY_START_S).cast(pl.Int64)
    arrive_s += DAY_S * (arrive_s < depart_s - DAY_S / 3).cast(pl.Int64)
    table.refuse(arrive_s < depart_s, "arrive", "That is before the departure. Correct one of the two.")
    return pl.DataFrame(
        {
            "person_id": person_id,
            "depart_s": depart_s,
            "arrive_s": arrive_s,
            "from_activity": table.label("from_activity", Activity.labels(), needed=True),
            "to_activity": table.label("to_activity", Activity.labels(), needed=True),
            "mode": table.label("mode", [*Mode.labels(), "other"], needed=True),
            "distance_m": table.number("distance_m", 0, 1e8),
            "to_lon": table.number("to_lon", -180, 180),
            "to_lat": table.number("to_lat", -90, 90),
        }
    )
