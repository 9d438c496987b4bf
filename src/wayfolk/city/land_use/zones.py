"""Zones with totals of people, ages, cars, workers and jobs, and places resized to agree with them."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from wayfolk.city.land_use.places import ASSUMED, Places, as_places, is_off_map, read_positions, usual_place
from wayfolk.city.land_use.zone_shapes import ZoneShapes
from wayfolk.city.streets.graph import Streets
from wayfolk.core.arrays import Floats, rank_within, sum_within
from wayfolk.core.columns import Columns
from wayfolk.core.errors import InputError
from wayfolk.core.layers import read_features
from wayfolk.core.problems import Problems
from wayfolk.core.text import Reading
from wayfolk.core.vocabulary import Activity

AGE_COLUMN = re.compile(r"age_(\d{1,3})(?:_(\d{1,3})|_plus?|_?\+)")
"""A shapefile cuts age_65_plus to age_65_plu."""

_TOTALS = {"population": Activity.HOME, "jobs": Activity.WORK, "schools": Activity.EDUCATION}
_SHARE = "share_on_map"
_COLUMNS = Columns(
    (), ("id", *_TOTALS, "cars", "workers", _SHARE), AGE_COLUMN, {"zone_id": "id", "residents": "population"}
)

# For each unit of a place's size, which for a home is 100 m2 of floor: what is usual, and what is too many.
_ROOM = {"population": (3.0, 12.0), "jobs": (1.0, 12.0)}
_ASSUMED_ROOM = 10.0  # A place that is only assumed stands for a stretch of street, and not for one building.
_LEAST_EXCESS = 100.0
_PEOPLE_A_SPOT, _MOST_SPOTS = 25.0, 30_000


@dataclass(frozen=True)
class Zones:
    table: pl.DataFrame
    """zone_id, lon, lat, population, jobs, schools, cars, workers and any ages, of the part on the map.

    What is not given is null. `share_on_map` is that part.
    """

    def __len__(self) -> int:
        return self.table.height

    @property
    def age_groups(self) -> dict[str, tuple[int, int]]:
        """Return the youngest and oldest age of each age column."""
        matches = filter(None, map(AGE_COLUMN.fullmatch, self.table.columns))
        return {found[0]: (int(found[1]), int(found[2] or 999)) for found in matches}


def apply_zones(
    places: Places, path: Path, streets: Streets, problems: Problems, *, encoding: str | None = None
) -> tuple[Places, Zones]:
    """Give each place its zone, and scale homes, jobs and schools so that each zone has its total."""
    zones, shapes = read_zones(path, streets, Reading(encoding, problems))
    zone = np.where(places.outside, -1, shapes.zone_at(places.lon, places.lat))
    share = zones[_SHARE].fill_null(pl.Series(shapes.shares_on_map())).to_numpy()
    lon, lat = shapes.points.T
    is_reached = np.isin(np.arange(zones.height), zone) | ~is_off_map(lon, lat, streets)
    if not (on_map := is_reached & (share > 0)).any():
        raise InputError(
            f"No zone of {path} is on the map, which covers {streets.extent}. "
            "Give files of the same city, and check the zones' projection."
        )
    ids = zones["zone_id"]
    problems.add(path.name, "zones off the map were left out", int((~on_map).sum()), ids.filter(~on_map))
    cut = np.flatnonzero(on_map & (share < 1) & zones[_SHARE].is_null().to_numpy())
    kept = [f"{ids[int(n)]} keeps {share[n]:.0%}" for n in cut]
    problems.add(
        path.name,
        f"zones partly off the map had their totals apportioned by area, so {', '.join(kept[:3])}"
        f"{', and so on' * (len(kept) > 3)}; a {_SHARE} column sets other shares",
        len(kept),
        kept,
    )
    zones = zones.with_columns(pl.exclude("zone_id", "lon", "lat") * share).with_columns(**{_SHARE: share})

    places = Places(places.table.with_columns(zone=zone))
    for column in _TOTALS:
        total = zones[column].fill_null(0).to_numpy() * on_map
        places = _with_room(places, column, total, ids, shapes, file=path.name, problems=problems)

    row = np.append(np.where(on_map, np.cumsum(on_map) - 1, -1), -1)
    places, zones = Places(places.table.with_columns(zone=row[places.zone])), zones.filter(on_map)
    for column, activity in _TOTALS.items():
        if zones[column].sum():
            places = _resized(places, activity, zones[column].to_numpy())
    return places, Zones(zones)


def read_zones(
    path: Path, streets: Streets, reading: Reading, *, needs_totals: bool = True
) -> tuple[pl.DataFrame, ZoneShapes]:
    # Without totals, there is no call to warn of columns that might have been meant as one.
    table, polygons = read_features(
        path, _COLUMNS, reading if needs_totals else replace(reading, problems=Problems())
    )
    lon, lat = read_positions(table, "lon", "lat", streets.extent, needed=True)
    ids = (
        table.unique_text("id")
        if table.text("id").count()
        else pl.Series(range(1, len(table) + 1)).cast(pl.String)
    )
    counts = {name: table.number(name, 0, 1e9) for name in (*_TOTALS, "cars", "workers")} | {
        f"age_{ages[1]}_{ages[2] or 'plus'}": table.number(ages[0], 0, 1e9)
        for ages in filter(None, map(AGE_COLUMN.fullmatch, table.cells.columns))
    }
    if needs_totals and not any(column.sum() for column in counts.values()):
        raise InputError(
            f"{path} has no totals. Give a column called population, jobs, cars or age_0_17 and so on."
        )
    zones = pl.DataFrame(
        {"zone_id": ids, "lon": lon, "lat": lat, **counts, _SHARE: table.number(_SHARE, 0, 1)}
    )
    return zones, ZoneShapes.of(np.column_stack([lon, lat]), polygons, streets)


def _with_room(
    places: Places,
    column: str,
    total: Floats,
    ids: pl.Series,
    shapes: ZoneShapes,
    *,
    file: str,
    problems: Problems,
) -> Places:
    """Assume more places in the zones that have none, or far too few for their total."""
    activity, (usual, most) = _TOTALS[column], _ROOM.get(column, (1.0, 1e9))
    size = places.size(activity)
    is_assumed = places.table["place_id"].str.starts_with(ASSUMED).to_numpy()
    room = _in_zones(places, activity, size * np.where(is_assumed, _ASSUMED_ROOM, 1), len(total))
    is_crowded = (total > most * room + _LEAST_EXCESS) & (column in _ROOM)
    problems.add(
        file,
        f"zones have far more {column.replace('population', 'people')} than the map's buildings in them "
        f"could hold, so more {usual_place(activity).name}s were assumed across them, "
        f"as in {', '.join(ids.filter(is_crowded).head(3))}",
        int(is_crowded.sum()),
        ids.filter(is_crowded),
    )
    unhoused = total / usual - _in_zones(places, activity, size, len(total))
    unhoused *= is_crowded | (room == 0)
    if not unhoused.any():
        return places
    a_spot = max(_PEOPLE_A_SPOT / usual, unhoused.sum() / _MOST_SPOTS)
    zone, spots = shapes.spots(np.ceil(unhoused / a_spot).astype(np.int64))
    points = pl.DataFrame(
        {"lon": spots[:, 0], "lat": spots[:, 1], "id": ids.gather(zone), "n": rank_within(zone)}
    )
    added = as_places(points, usual_place(activity)).with_columns(
        pl.Series(_size_column(activity), (unhoused[zone] / np.bincount(zone)[zone])),
        place_id=pl.format(f"zone-{activity.label}-{{}}-{{}}", "id", "n"),
        name=pl.lit(None, pl.String),
        zone=zone,
    )
    return places.adding(added)


def _resized(places: Places, activity: Activity, total: Floats) -> Places:
    """A zone whose total is blank keeps the map's proportion."""
    rows, size = places.serving(activity), places.size(activity).copy()
    rows = rows[~places.outside[rows]]
    zone, mapped = places.zone[rows], _in_zones(places, activity, size, len(total))
    is_given = ~np.isnan(total) & (mapped > 0)
    factor = np.where(is_given, total / mapped.clip(min=1e-9), total[is_given].sum() / mapped[is_given].sum())
    size[rows] *= np.where(zone >= 0, factor[zone], 0)
    return Places(places.table.with_columns(pl.Series(_size_column(activity), size)))


def _in_zones(places: Places, activity: Activity, values: Floats, zones: int) -> Floats:
    rows = places.serving(activity)
    return sum_within(places.zone[rows] + 1, values[rows], zones + 1)[1:]


def _size_column(activity: Activity) -> str:
    return "jobs" if activity == Activity.WORK else "draw"
