"""Read a synthetic population as eqasim writes it: households, persons, their activities and their homes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from wayfolk.city.land_use.places import Places, as_places, is_off_map, usual_place
from wayfolk.city.streets.graph import Streets
from wayfolk.core import keyed
from wayfolk.core.clock import DAY_END_S, DAY_START_S
from wayfolk.core.columns import Columns
from wayfolk.core.errors import InputError
from wayfolk.core.layers import read_features
from wayfolk.core.problems import Problems
from wayfolk.core.table import Table, find_table, read_table
from wayfolk.core.text import Reading
from wayfolk.core.vocabulary import Activity, Occupation, Sex
from wayfolk.people.classes import ADULT_AGE
from wayfolk.people.sources.roster import SCHEDULE, Members, Role, Roster

_RETIREMENT_AGE = 62


@dataclass(frozen=True)
class Eqasim:
    persons: pl.DataFrame
    """person_id, household_id, age, sex, employed, licence, cars, bicycles, lon, lat."""
    activities: pl.DataFrame
    """person_id, activity, start_s, end_s, in order."""


def read_eqasim(folder: Path, reading: Reading = Reading()) -> Eqasim:
    def read(name: str, columns: list[str]) -> Table:
        path = _only(folder, find_table(folder, f"*{name}"), f"{name}.csv")
        return read_table(path, columns, reading=reading)

    table = read("households", ["household_id", "number_of_vehicles", "number_of_bikes"])
    households = pl.DataFrame(
        {
            "household_id": table.unique_text("household_id"),
            "cars": table.filled(table.number("number_of_vehicles", 0, 99), 0, reading),
            "bicycles": table.filled(table.number("number_of_bikes", 0, 99), 0, reading),
        }
    ).join(_read_homes(folder, reading), on="household_id")

    table = read(
        "persons",
        ["person_id", "household_id", "age", "employed", "sex", "has_driving_license"],
    )
    household_id = table.text("household_id", needed=True)
    table.refuse(
        ~household_id.is_in(households["household_id"].implode()),
        "household_id",
        "It must be in both households.csv and homes.gpkg.",
    )
    persons = pl.DataFrame(
        {
            "person_id": table.unique_text("person_id"),
            "household_id": household_id,
            "age": table.number("age", 0, 120, needed=True),
            "sex": table.label("sex", Sex.labels()).fill_null("unknown"),
            "employed": table.yes_or_no("employed").fill_null(False),
            "licence": table.yes_or_no("has_driving_license").fill_null(False),
        }
    ).join(households, on="household_id", maintain_order="left")

    table = read("activities", ["person_id", "activity_index", "purpose", "start_time", "end_time"])
    is_known = table.text("person_id").is_in(persons["person_id"].implode())
    if not is_known.all():
        reading.warn(table.path.name, "activities of people who are not among the persons were left out")
    activities = pl.DataFrame(
        {
            "person_id": table.text("person_id", needed=True),
            "order": table.number("activity_index", 0, 999, needed=True),
            "activity": table.label("purpose", Activity.labels(), needed=True, synonyms={"shop": "shopping"}),
            "start_s": table.number("start_time", -1e6, 1e6),
            "end_s": table.number("end_time", -1e6, 1e6),
        }
    )
    return Eqasim(persons, activities.sort("person_id", "order").drop("order"))


def place_eqasim(
    population: Eqasim, count: int, places: Places, streets: Streets, problems: Problems, *, seed: int
) -> tuple[Roster, Places]:
    """Take random households until there are `count` people. Also return the places, with their homes."""
    persons = population.persons
    order = keyed.key(seed, "eqasim", keyed.text_keys(persons["household_id"]))
    persons = persons[np.argsort(order, kind="stable")[:count]].with_columns(
        person=pl.int_range(pl.len()), household=pl.col("household_id").rle_id().cast(pl.Int64)
    )
    if persons.height < count:
        problems.add("eqasim", f"the population has only {persons.height:,} people, who were all taken")
    household = persons["household"].to_numpy()
    homes = persons.unique("household", maintain_order=True).with_columns(
        place_id="eqasim-" + pl.col("household_id"), name=pl.lit(None, pl.String)
    )
    outside = is_off_map(homes["lon"].to_numpy(), homes["lat"].to_numpy(), streets)
    if outside.all():
        problems.add("eqasim", "no home is on the map, so the households were moved into the map's homes")
        rows = places.serving(Activity.HOME)
        home = rows[keyed.pick(keyed.key(seed, "home", household), places.size(Activity.HOME)[rows])]
    else:
        home = len(places) + household
        places = places.adding(
            as_places(homes, usual_place(Activity.HOME)._replace(serves=0)).with_columns(outside=outside)
        )

    schedule = _days_from_home_to_home(population.activities, persons, problems)
    is_adult = pl.col("age") >= ADULT_AGE
    studies = pl.col("person").is_in(schedule.filter(activity=Activity.EDUCATION.value)["person"].implode())
    occupation = (
        pl.when("employed").then(Occupation.FULL_TIME.value)
        .when(~is_adult).then(Occupation.PUPIL.value)
        .when(studies).then(Occupation.STUDENT.value)
        .when(pl.col("age") >= _RETIREMENT_AGE).then(Occupation.RETIRED.value)
        .otherwise(Occupation.OTHER.value)
    )  # fmt: skip
    has_bicycle = pl.col("age").rank("ordinal", descending=True).over("household") <= pl.col("bicycles")
    members = Members(
        household,
        persons["age"].cast(pl.Int64).to_numpy(),
        Sex.codes(persons["sex"]),
        persons.select(occupation).to_series().cast(pl.Int64).to_numpy(),
        persons["licence"].to_numpy(),
        persons["cars"].cast(pl.Int64).to_numpy(),
        persons.select(has_bicycle).to_series().to_numpy(),
    )
    role = np.where(
        places.outside[home], np.where(persons["employed"], Role.COMMUTER, Role.VISITOR), Role.RESIDENT
    )
    return Roster(members, home, persons.select(source_id="person_id", role=role), schedule), places


def _days_from_home_to_home(
    activities: pl.DataFrame, persons: pl.DataFrame, problems: Problems
) -> pl.DataFrame:
    stays = activities.join(persons.select("person_id", "person"), on="person_id", maintain_order="left")
    is_open = (pl.col("activity") != "home") & (pl.col("start_s").is_null() | pl.col("end_s").is_null())
    is_astray = (pl.col("activity") != "home") & ~pl.col("start_s").is_between(DAY_START_S + 1, DAY_END_S)
    lost = stays.filter(is_open | is_astray)["person_id"]
    problems.add(
        "eqasim",
        "activities that span 04:00 were left out, so that days start and end at home",
        len(lost),
        lost,
    )
    home = persons.select("person", activity=pl.lit("home"))
    stays = pl.concat([home, stays.filter(~(is_open | is_astray)), home], how="diagonal").sort(
        "person", maintain_order=True
    )
    stays = stays.filter(
        (pl.col("activity") != "home")
        | pl.col("activity").ne_missing(pl.col("activity").shift().over("person"))
    )
    return stays.select(
        "person",
        activity=Activity.codes(stays["activity"]),
        place=None,
        start_s=pl.col("start_s").fill_null(pl.col("end_s").shift().over("person")).fill_null(DAY_START_S),
        end_s="end_s",
        weekends=False,
    ).cast(SCHEDULE)


def _only(folder: Path, files: list[Path], ending: str) -> Path:
    """eqasim puts a prefix before each file's name."""
    if len(files) != 1:
        raise InputError(
            f"{folder} has {len(files)} files that end in {ending}. Give a folder with one output of eqasim."
        )
    return files[0]


def _read_homes(folder: Path, reading: Reading) -> pl.DataFrame:
    path = _only(folder, sorted(folder.glob("*homes.gpkg")), "homes.gpkg")
    table, _ = read_features(path, Columns(["household_id"]), reading)
    homes = [table.text("household_id"), table.number("lon", -180, 180), table.number("lat", -90, 90)]
    return pl.DataFrame(homes).unique("household_id", keep="first")
