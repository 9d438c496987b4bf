"""Read the user's own places, which join those of the map."""

from pathlib import Path

import polars as pl

from wayfolk.city.land_use.hours import is_readable
from wayfolk.city.land_use.places import ASSUMED, Places, is_off_map, read_positions, usual_place
from wayfolk.city.streets.graph import Streets
from wayfolk.core.columns import Columns
from wayfolk.core.layers import read_features
from wayfolk.core.text import Reading
from wayfolk.core.vocabulary import Activity

_COLUMNS = Columns(
    ["activity"], ["id", "name", "size", "jobs", "opening_hours", "rating"], synonyms={"place_id": "id"}
)
_MIDDLING_RATING = 3.0
_DRAW_PER_STAR = 1.3


def with_own_places(places: Places, path: Path, streets: Streets, reading: Reading = Reading()) -> Places:
    """Places that were only assumed, for an activity that the file covers, give way to the file's."""
    table, _ = read_features(path, _COLUMNS, reading)
    activity = table.label("activity", [a.label for a in Activity if a != Activity.VISIT], needed=True)
    hours = table.text("opening_hours")
    unreadable = [text for text in hours.drop_nulls().unique() if not is_readable(text)]
    table.refuse(
        hours.is_in(unreadable), "opening_hours", "Write them as in OpenStreetMap: Mo-Fr 09:00-18:00."
    )
    lon, lat = read_positions(table, "lon", "lat", streets.extent, needed=True)

    usual = pl.DataFrame(
        [usual_place(Activity[label.upper()]) for label in activity],
        schema=usual_place(Activity.HOME)._fields,
        orient="row",
    )
    stars = table.number("rating", 1, 5).fill_null(_MIDDLING_RATING) - _MIDDLING_RATING
    jobs = table.number("jobs", 0, 1e7).fill_null(usual["jobs"].cast(pl.Float64))
    own = pl.DataFrame(
        {
            "place_id": table.unique_text("id")
            if table.text("id").count()
            else [f"own-{n + 1}" for n in range(len(table))],
            "name": table.text("name"),
            "category": usual["name"],
            "lon": lon,
            "lat": lat,
            "serves": usual["serves"].cast(pl.Int64) | (jobs > 0).cast(pl.Int64) * Activity.WORK.bit,
            "draw": table.number("size", 0, 1e7).fill_null(usual["draw"].cast(pl.Float64))
            * _DRAW_PER_STAR**stars,
            "jobs": jobs,
            "hours": hours.fill_null(usual["hours"].cast(pl.String)),
            "hours_assumed": hours.is_null(),
            "outside": is_off_map(lon.to_numpy(), lat.to_numpy(), streets),
        },
        schema_overrides={"place_id": pl.String},
    )
    is_replaced = pl.col("place_id").is_in(own["place_id"].implode()) | (
        pl.col("place_id").str.starts_with(ASSUMED)
        & pl.col("category").is_in(own.filter(~pl.col("outside"))["category"].implode())
    )
    return Places(places.table.filter(~is_replaced)).adding(own)
