"""Read personas: people whom the user describes in words, with a fixed schedule if wanted."""

import re
from importlib import resources
from pathlib import Path

import numpy as np
import polars as pl

from wayfolk.city.land_use.places import Places, as_places, is_off_map, read_positions, usual_place
from wayfolk.city.streets.graph import Streets
from wayfolk.core import keyed
from wayfolk.core.clock import DAY_END_S, DAY_S, DAY_START_S, read_clock_s
from wayfolk.core.errors import suggest
from wayfolk.core.table import Table, read_table
from wayfolk.core.text import Reading
from wayfolk.core.vocabulary import Activity, Occupation, Sex
from wayfolk.people.classes import ADULT_AGE, MOST_STOPS
from wayfolk.people.sources.roster import SCHEDULE, Members, Roster, Trait

EXAMPLE = "example"

_LEVELS = {"low": -1.5, "middling": 0.0, "high": 1.5}
_LONGEST_DESCRIPTION = 500
_ENTRY = re.compile(r"(.*\d.*?)[\s-]+([a-z]{3,})", re.IGNORECASE)
_SYNONYMS = {"school": "education", "shop": "shopping"}


def personas_path(name: str) -> Path:
    return Path(str(resources.files("wayfolk.people") / "example_personas.csv") if name == EXAMPLE else name)


def read_personas(
    name: str, places: Places, streets: Streets, *, seed: int, reading: Reading = Reading()
) -> tuple[Roster, Places]:
    """Also return the places, with the homes and workplaces that the file gives."""
    positions = [f"{place}_{axis}" for place in ("home", "work") for axis in ("lon", "lat")]
    optional = [
        "sex",
        "description",
        "schedule",
        "licence",
        "has_car",
        "has_bicycle",
        *Trait.labels(),
        *positions,
    ]
    table = read_table(personas_path(name), ["name", "age", "occupation"], optional, reading=reading)
    description = table.text("description")
    table.refuse(
        description.str.len_chars() > _LONGEST_DESCRIPTION,
        "description",
        f"Keep it to {_LONGEST_DESCRIPTION} characters.",
    )
    age = table.number("age", 5, 120, needed=True).to_numpy().astype(np.int64)
    has_car = table.yes_or_no("has_car").fill_null(False)
    licence = table.yes_or_no("licence").fill_null(has_car | pl.Series(age >= ADULT_AGE))
    table.refuse(
        has_car & ~licence, "has_car", "Someone without a licence cannot have a car. Change one of the two."
    )
    members = Members(
        household=np.arange(len(table)),
        age=age,
        sex=Sex.codes(
            table.label("sex", Sex.labels(), synonyms={"f": "female", "m": "male"}).fill_null("unknown")
        ),
        occupation=Occupation.codes(table.label("occupation", Occupation.labels(), needed=True)),
        licence=licence.to_numpy(),
        cars=1 * has_car.to_numpy(),
        has_bicycle=table.yes_or_no("has_bicycle").fill_null(False).to_numpy(),
    )

    homes = places.serving(Activity.HOME)
    drawn = homes[
        keyed.pick(keyed.key(seed, "persona", members.household), places.size(Activity.HOME)[homes])
    ]
    places, home = _with_given(places, table, Activity.HOME, streets)
    places, work = _with_given(places, table, Activity.WORK, streets)
    traits = {
        trait: table.label(trait, list(_LEVELS)).replace_strict(_LEVELS, default=0.0, return_dtype=pl.Float64)
        for trait in Trait.labels()
    }
    details = pl.DataFrame(
        {
            "source_id": table.unique_text("name"),
            "description": description,
            "work": work,
            "school": work,
            **traits,
        }
    )
    days = table.each("schedule", _read_schedule)
    schedule = pl.DataFrame(
        [(person, *stop, False) for person, day in enumerate(days) for stop in day or ()],
        schema=SCHEDULE,
        orient="row",
    )
    return Roster(members, home.fill_null(pl.Series(drawn)).to_numpy(), details, schedule), places


def _with_given(
    places: Places, table: Table, activity: Activity, streets: Streets
) -> tuple[Places, pl.Series]:
    """Add the places whose position is given. They draw nobody else. Return each persona's, or null."""
    lon, lat = read_positions(
        table, f"{activity.label}_lon", f"{activity.label}_lat", streets.extent, needed=False
    )
    points = pl.DataFrame({"lon": lon, "lat": lat}).with_row_index("number", offset=1).drop_nulls()
    points = points.with_columns(
        place_id=pl.format(f"persona-{activity.label}-{{}}", "number"), name=pl.lit(None, pl.String)
    )
    outside = is_off_map(points["lon"].to_numpy(), points["lat"].to_numpy(), streets)
    added = as_places(points, usual_place(activity)._replace(serves=0)).with_columns(outside=outside)
    return places.adding(added), (lon.is_not_null().cum_sum().cast(pl.Int64) + len(places) - 1).set(
        lon.is_null(), None
    )


def _read_schedule(text: str) -> list[tuple[int, None, int | None, int | None]]:
    """Return activity, place, start and end. A time is when to be there, or for home when to set off."""
    day: list[tuple[int, None, int | None, int | None]] = [(Activity.HOME.value, None, DAY_START_S, None)]
    last_s = DAY_START_S
    for part in filter(None, map(str.strip, re.split(r"[;,\n]", text))):
        if not (entry := _ENTRY.fullmatch(part)):
            raise ValueError("Write it like: 8:00 work; 17:30 home.")
        if (label := _SYNONYMS.get(entry[2].lower(), entry[2].lower())) not in Activity.labels():
            raise ValueError(f"{label!r} is no activity. {suggest(label, Activity.labels())}")
        time_s, activity = read_clock_s(entry[1]), Activity[label.upper()]
        time_s += DAY_S * (time_s < DAY_START_S)
        if not last_s < time_s < DAY_END_S:
            raise ValueError("Put its times in order, between 04:00 and 04:00.")
        if activity != Activity.HOME:
            day.append((activity.value, None, time_s, None))
        elif day[-1][0] != Activity.HOME:
            day[-1:] = [(*day[-1][:3], time_s), (Activity.HOME.value, None, time_s, None)]
        last_s = time_s
    if day[-1][0] != Activity.HOME or len(day) > MOST_STOPS + 2:
        raise ValueError(f"End it with the time of going home, after at most {MOST_STOPS} stops.")
    return day
