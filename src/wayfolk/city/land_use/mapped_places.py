"""Make places of what a map shows, each sized by its floor area."""

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from wayfolk.city.land_use import floor_area
from wayfolk.city.land_use.hours import is_readable, knows_holidays
from wayfolk.city.land_use.places import MAX_GAP_M, Places, as_places, is_off_map
from wayfolk.city.osm.place_tags import HOME, WORKPLACE, WORKPLACE_FLOOR_M2
from wayfolk.city.streets.graph import Streets
from wayfolk.core.geo import to_xyz
from wayfolk.core.problems import Problems

_COLUMNS = (
    *("place_id", "name", "category", "lon", "lat", "serves", "draw", "jobs", "hours", "hours_assumed"),
    *("youngest", "oldest"),
)
_SAME_PLACE_M = 150.0
_RETURNS_TO_FLOOR = 0.85
"""Jobs and visitors grow with this power of the floor, since larger buildings are emptier."""
_LEAST_SIZE, _MOST_JOBS = 0.25, 5000.0


def build_places(features: pl.DataFrame, streets: Streets, *, file: str, problems: Problems) -> Places:
    features, is_place = floor_area.with_floor_areas(features), pl.col("category").is_not_null()
    size = _size(pl.col("usual_m2").replace(0, None)).clip(_LEAST_SIZE).fill_null(1)
    visited = _with_hours(_without_twins(features.filter(is_place)), file, problems).with_columns(
        pl.col("draw", "jobs") * size
    )
    buildings = features.filter(~is_place, pl.col("floor_m2").is_not_null())
    table = pl.concat(part.select(_COLUMNS) for part in (visited, _homes(buildings), _workplaces(buildings)))

    is_remote = is_off_map(table["lon"].to_numpy(), table["lat"].to_numpy(), streets)
    remote = table.filter(is_remote)["place_id"]
    problems.add(
        file, f"places and homes over {MAX_GAP_M:.0f} m from any street were left out", len(remote), remote
    )
    table = table.filter(~is_remote).with_columns(pl.col("jobs").clip(upper_bound=_MOST_JOBS))
    return Places(table.sort("place_id").with_columns(outside=False, zone=pl.lit(-1, pl.Int64)))


def _size(usual_m2: pl.Expr) -> pl.Expr:
    return (pl.col("floor_m2") / usual_m2) ** _RETURNS_TO_FLOOR


def _homes(buildings: pl.DataFrame) -> pl.DataFrame:
    return as_places(buildings.filter(use=floor_area.HOME), HOME).with_columns(
        draw=pl.col("floor_m2") / HOME.floor_m2, name=pl.lit(None, pl.String)
    )


def _workplaces(buildings: pl.DataFrame) -> pl.DataFrame:
    usual = WORKPLACE_FLOOR_M2 | {floor_area.UNKNOWN: WORKPLACE.floor_m2}
    return as_places(buildings.filter(pl.col("use").is_in(list(usual))), WORKPLACE).with_columns(
        pl.col("jobs") * _size(pl.col("use").replace_strict(usual, return_dtype=pl.Float64))
    )


def _without_twins(places: pl.DataFrame) -> pl.DataFrame:
    """A place that is mapped both as a point and as an outline counts once, by the entry that has hours."""
    places = places.sort(pl.col("opening_hours").is_null(), "place_id")
    xyz = to_xyz(places["lon"].to_numpy(), places["lat"].to_numpy())
    first, second = KDTree(xyz).query_pairs(_SAME_PLACE_M, output_type="ndarray").T
    name = places["name"] + "\n" + places["category"]
    are_twins = (name.gather(first) == name.gather(second)).fill_null(False).to_numpy()
    floor_m2 = places["floor_m2"].to_numpy().copy()
    np.fmax.at(floor_m2, first[are_twins], floor_m2[second[are_twins]])
    places = places.with_columns(floor_m2=pl.Series(floor_m2, nan_to_null=True))
    return places.filter(~np.isin(np.arange(places.height), second[are_twins]))


def _with_hours(places: pl.DataFrame, file: str, problems: Problems) -> pl.DataFrame:
    given = pl.col("opening_hours")
    malformed = [text for text in places["opening_hours"].drop_nulls().unique() if not is_readable(text)]
    is_malformed = given.is_in(pl.Series(malformed, dtype=pl.String).implode())
    faulty = places.filter(is_malformed)["place_id"]
    problems.add(
        file, "opening hours that cannot be read were replaced by the category's", len(faulty), faulty
    )
    readable = places.filter(~is_malformed)
    public, school = (readable.filter(given.str.contains(rf"\b{kind}\b")) for kind in ("PH", "SH"))
    unknown = [
        place for place, *at in public.select("place_id", "lon", "lat").rows() if not knows_holidays(*at)
    ]
    for kind, ids in (("this country's public", unknown), ("school", school["place_id"].to_list())):
        problems.add(file, f"opening hours name {kind} holidays, whose dates are not known", len(ids), ids)
    assumed = given.is_null() | is_malformed
    return places.with_columns(
        hours=pl.when(assumed).then("usual_hours").otherwise(given), hours_assumed=assumed
    )
