"""Zones with totals of people, ages, cars and jobs, and places resized to agree with them."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.spatial import KDTree

from wayfolk.city.land_use.places import Places, as_places, is_off_map, read_positions, usual_place
from wayfolk.city.streets.graph import Streets
from wayfolk.core.arrays import Ints, sum_within
from wayfolk.core.errors import InputError
from wayfolk.core.geo import to_xyz
from wayfolk.core.problems import Problems
from wayfolk.core.table import Table, read_table, read_text, table_of_records
from wayfolk.core.vocabulary import Activity

AGE_COLUMN = re.compile(r"age_(\d+)_(\d+|plus)")

_TOTALS = {"population": Activity.HOME, "jobs": Activity.WORK, "schools": Activity.EDUCATION}
_OPTIONAL = ("id", *_TOTALS, "cars")
_REACH_IN_SPACINGS = 1.5


@dataclass(frozen=True)
class Zones:
    table: pl.DataFrame
    """zone_id, lon, lat, population, jobs, schools, cars and any age columns, null where not given."""

    def __len__(self) -> int:
        return self.table.height

    @property
    def age_groups(self) -> dict[str, tuple[int, int]]:
        """Return the youngest and oldest age of each age column."""
        matches = filter(None, map(AGE_COLUMN.fullmatch, self.table.columns))
        return {found[0]: (int(found[1]), int(found[2].replace("plus", "999"))) for found in matches}


def apply_zones(places: Places, path: Path, streets: Streets, problems: Problems) -> tuple[Places, Zones]:
    """Give each place its zone, and scale homes, jobs and schools so that each zone has its total."""
    table, shapes = (
        _read_geojson(path)
        if path.suffix.lower() in (".geojson", ".json")
        else (read_table(path, ["lon", "lat"], _OPTIONAL, also=AGE_COLUMN), None)
    )
    lon, lat = read_positions(table, "lon", "lat", streets.extent, needed=True)
    ids = (
        table.unique_text("id")
        if table.text("id").count()
        else pl.Series(range(1, len(table) + 1)).cast(pl.String)
    )
    counts = {
        name: table.number(name, 0, 1e9) for name in table.cells.columns if name not in ("id", "lon", "lat")
    }
    zones = pl.DataFrame({"zone_id": ids, "lon": lon, "lat": lat, **counts})
    if not any(column.sum() for column in counts.values()):
        raise InputError(
            f"{path} has no totals. Give a column called population, jobs, cars or age_0_17 and so on."
        )

    zone = _nearest_zone(places, zones) if shapes is None else _zone_around(places, shapes)
    zone[places.outside] = -1
    on_map = np.isin(np.arange(zones.height), zone) | ~is_off_map(lon.to_numpy(), lat.to_numpy(), streets)
    if not on_map.any():
        raise InputError(
            f"No zone of {path} is on the map, which covers {streets.extent}. Give files of the same city."
        )
    problems.add(path.name, "zones off the map were left out", int((~on_map).sum()), ids.filter(~on_map))
    zones, zone = zones.filter(on_map), np.where(zone >= 0, (np.cumsum(on_map) - 1)[zone], -1)

    places = Places(places.table.with_columns(zone=zone))
    for column, activity in _TOTALS.items():
        if zones[column].sum():
            places = _resized(places, activity, zones, column)
    return places, Zones(zones)


def _read_geojson(path: Path) -> tuple[Table, NDArray[np.object_] | None]:
    """Return the properties with each feature's position, and the shapes unless they are points."""
    import shapely

    try:
        features = json.loads(read_text(path))["features"]
        shapes = shapely.make_valid(shapely.from_geojson([json.dumps(f["geometry"]) for f in features]))
        records = [
            {"id": feature.get("id"), **(feature.get("properties") or {}), "lon": spot.x, "lat": spot.y}
            for feature, spot in zip(features, shapely.point_on_surface(shapes), strict=True)
        ]
    except (ValueError, KeyError, TypeError, AttributeError, shapely.errors.ShapelyError) as error:
        raise InputError(
            f"{path} is not a GeoJSON FeatureCollection with a geometry for each zone ({error}). "
            "Export it again, in WGS84."
        ) from error
    table = table_of_records(path, records, ["lon", "lat", *_OPTIONAL], also=AGE_COLUMN)
    return table, shapes if shapely.area(shapes).any() else None


def _zone_around(places: Places, shapes: NDArray[np.object_]) -> Ints:
    import shapely

    zone = np.full(len(places), -1)
    place, around = shapely.STRtree(shapes).query(
        shapely.points(places.lon, places.lat), predicate="intersects"
    )
    zone[place] = around
    return zone


def _nearest_zone(places: Places, zones: pl.DataFrame) -> Ints:
    """A zone that is a point reaches a little further than the way to its neighbour."""
    tree = KDTree(to_xyz(zones["lon"].to_numpy(), zones["lat"].to_numpy()))
    spacing_m = tree.query(tree.data, k=2)[0][:, 1]
    gap_m, zone = tree.query(places.xyz)
    return np.where(gap_m <= _REACH_IN_SPACINGS * spacing_m[zone], zone, -1)


def _resized(places: Places, activity: Activity, zones: pl.DataFrame, column: str) -> Places:
    """A zone with a total and no place gets one at its point. One with a blank keeps the map's proportion."""
    total = zones[column].to_numpy()
    lacking = np.setdiff1d(np.flatnonzero(total > 0), places.zone[places.serving(activity)])
    points = zones[lacking].select(
        "lon", "lat", place_id=f"zone-{activity.label}-" + pl.col("zone_id"), name=pl.lit(None, pl.String)
    )
    places = places.adding(as_places(points, usual_place(activity)).with_columns(zone=lacking))

    rows, size = places.serving(activity), places.size(activity).copy()
    rows = rows[~places.outside[rows]]
    zone = places.zone[rows]
    mapped = sum_within(zone + 1, size[rows], zones.height + 1)[1:]
    is_given = ~np.isnan(total) & (mapped > 0)
    factor = np.where(is_given, total / mapped.clip(min=1e-9), total[is_given].sum() / mapped[is_given].sum())
    size[rows] *= np.where(zone >= 0, factor[zone], 0)
    return Places(places.table.with_columns(pl.Series("jobs" if activity == Activity.WORK else "draw", size)))
