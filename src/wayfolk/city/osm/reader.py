"""Read an OpenStreetMap file's streets, places and buildings."""

import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import osmium
import polars as pl

from wayfolk.city.osm.access import BARRIER_KEYS, EVERYONE, barrier_access
from wayfolk.city.osm.conditions import Rule, Tags, variants
from wayfolk.city.osm.exports import NEW_IDS, has_export_markup, rewrite_export
from wayfolk.city.osm.objects import by_tags, meanings, members, points, read_objects, rings, tag
from wayfolk.city.osm.place_tags import EMPTY_BUILDING, LAND_USES, PLACE_KEYS, place_category
from wayfolk.city.osm.restriction_tags import RESTRICTION_KEYS, Sign, restriction_rules
from wayfolk.city.osm.school_tags import SCHOOL_KEYS, school_ages
from wayfolk.city.osm.street_tags import STREET_KEYS, WAY_KINDS, Road, StreetRules, street_rules
from wayfolk.core.arrays import Floats, Ints, offsets_of
from wayfolk.core.errors import InputError
from wayfolk.core.geo import METRES_PER_DEGREE
from wayfolk.core.problems import Problem, Problems

Read = TypeVar("Read")

MAX_MAP_BYTES = 1_000_000_000

_KEYS = (*WAY_KINDS, "building", "barrier", "type", "landuse", "place", *PLACE_KEYS)
_UNKNOWN = "have a condition that cannot be read as a time or a size, so it was taken not to hold"
_IS_SIGNAL = pl.col("tags").str.contains(",highway=traffic_signals") & ~pl.col("tags").str.contains(
    ",(?:crossing=traffic_signals|traffic_signals=(?:crossing|pedestrian|emergency))"
)
_IS_A_NEIGHBOURHOOD = pl.col("tags").str.contains(
    ",place=(?:suburb|quarter|neighbourhood|village|hamlet|town)(?:,|$)"
)
_UNREADABLE = (RuntimeError, ValueError, osmium.InvalidLocationError)
_CATEGORY_SCHEMA = {
    "category": pl.String,
    "serves": pl.Int64,
    "draw": pl.Float64,
    "jobs": pl.Float64,
    "usual_m2": pl.Float64,
    "usual_hours": pl.String,
}


class Restriction(NamedTuple):
    id: str
    members: list[tuple[str, str]]
    """The id and the role of each."""
    signs: list[Sign]


@dataclass(frozen=True)
class Ways:
    """Streets as they are drawn. Each ring of a multipolygon is a way of its own."""

    table: pl.DataFrame
    """id, name, ref; `read_id`, by which restrictions name a way; `rules`, a place in that list."""
    nodes: pl.DataFrame
    """row, node_id, lon, lat, in order. A node that the extract lacks has no position."""
    rules: list[StreetRules]
    barriers: dict[int, Rule]
    """By node, where not everyone may always pass."""
    signals: Ints
    """The nodes with traffic lights, other than those only for people crossing."""
    restrictions: list[Restriction]
    neighbourhoods: pl.DataFrame
    """name, lon, lat."""
    problems: list[Problem]


def read_osm(path: Path) -> tuple[Ways, pl.DataFrame]:
    """Return the streets, and a table of places, buildings and sites with their centres and outlines."""
    return read_in_order(path, lambda source, problems: _read(source, path, problems))


def read_in_order(path: Path, read: Callable[[Path, Problems], Read]) -> Read:
    """Call `read` with the file, or with a sorted copy if it is as an editor or Overpass saved it."""
    with suppress(*_UNREADABLE):
        if not has_export_markup(path):
            return read(path, Problems())
    try:
        with tempfile.TemporaryDirectory() as folder:
            problems = Problems()
            return read(rewrite_export(path, Path(folder), problems), problems)
    except _UNREADABLE as error:
        raise InputError(
            f"{path} cannot be read as an OpenStreetMap file ({error}). Give a whole .osm.pbf, .osm, .osm.gz "
            "or .osm.bz2 file; if it was cut short, download it again."
        ) from error


def check_map_file(path: Path) -> None:
    """Refuse a file that is missing or too large, before any time is spent on it."""
    if not path.is_file():
        raise InputError(f"There is no map file at {path}. Give the path of an OpenStreetMap extract.")
    if (size := path.stat().st_size) > MAX_MAP_BYTES:
        raise InputError(
            f"{path} is {size / 1e6:,.0f} MB, and the limit for a map is {MAX_MAP_BYTES / 1e6:,.0f} MB. "
            "Cut it to the study area, for example with `osmium extract --bbox`."
        )


def _read(source: Path, path: Path, problems: Problems) -> tuple[Ways, pl.DataFrame]:
    """Read `source`, which is the user's `path` or a sorted copy of it."""
    parts: dict[str, list[pl.DataFrame]] = {"n": [], "w": [], "r": []}
    features = []
    for objects in read_objects(source, _KEYS):
        for kind, has_keys in (
            ("n", _has("barrier") | _IS_SIGNAL | _IS_A_NEIGHBOURHOOD),
            ("w", _has(*WAY_KINDS)),
            ("r", pl.lit(True)),
        ):
            parts[kind].append(objects.filter(pl.col("id").str.starts_with(kind) & has_keys))
        features.append(_features(objects.filter(~pl.col("id").str.starts_with("r"), _is_feature())))
    if not features:
        raise _no_streets(path)
    nodes, ways, relations = (pl.concat(parts[kind]) for kind in "nwr")

    areas = relations.filter(
        pl.col("tags").str.contains(",type=(multipolygon|boundary)"),
        _has(*WAY_KINDS) | _is_feature(),
    )
    outlines = rings(source, areas)
    longest_first = outlines.filter("is_outer").sort(
        pl.col("nodes").str.count_matches(","), descending=True, maintain_order=True
    )
    features.append(_features(longest_first.unique("id", keep="first", maintain_order=True)))
    broken = areas.join(outlines, on="id", how="anti", maintain_order="left")["id"]
    problems.add(
        path.name, "multipolygons whose outline is not whole were left out", len(broken), _as_given(broken)
    )

    outlines = outlines.select("id", pl.col("tags") + ",area=yes", "nodes")
    streets, rules = _streets(pl.concat([ways, outlines]), path.name, problems)
    if not streets.height:
        raise _no_streets(path)
    table = streets.select(
        "rules",
        id=_as_given(streets["id"]),
        read_id="id",
        name=tag(streets, "name"),
        ref=tag(streets, "ref"),
    )
    barriers, restrictions = (
        _barriers(nodes.filter(_has("barrier")), path.name, problems),
        _restrictions(relations, path.name, problems),
    )
    signals = nodes.filter(_IS_SIGNAL)["id"].str.slice(1).cast(pl.Int64).to_numpy()
    named = nodes.filter(_IS_A_NEIGHBOURHOOD, _has("name"))
    neighbourhoods = points(named).select("lon", "lat", name=tag(named, "name")).drop_nulls()
    return (
        Ways(table, points(streets), rules, barriers, signals, restrictions, neighbourhoods, problems.found),
        pl.concat(it.with_columns(place_id=_as_given(it["place_id"])) for it in features),
    )


def _no_streets(path: Path) -> InputError:
    return InputError(f"{path} has no streets. Give an OpenStreetMap extract that includes highway ways.")


def _has(*keys: str) -> pl.Expr:
    return pl.col("tags").str.contains(f",(?:{'|'.join(keys)})=")


def _is_feature() -> pl.Expr:
    return _has("building", *PLACE_KEYS) | pl.col("tags").str.contains(f",landuse=(?:{'|'.join(LAND_USES)})")


def _as_given(ids: pl.Series) -> pl.Series:
    """Turn ids back into the negative ones that the user's file has."""
    number = ids.str.slice(1).cast(pl.Int64)
    return ids.str.head(1) + number.zip_with(number < NEW_IDS, NEW_IDS - number).cast(pl.String)


def _streets(ways: pl.DataFrame, file: str, problems: Problems) -> tuple[pl.DataFrame, list[StreetRules]]:
    """Keep the ways that someone may use, and ferries, which show where people land."""
    numbers: dict[StreetRules, int] = {}

    def number(tags: Tags) -> int | None:
        return (rules := street_rules(tags)) and numbers.setdefault(rules, len(numbers))

    ways = ways.with_columns(rules=pl.Series(meanings(ways, STREET_KEYS, number), dtype=pl.Int32))

    def where(test: Callable[[StreetRules], object]) -> pl.DataFrame:
        return ways.filter(pl.col("rules").is_in([n for rules, n in numbers.items() if test(rules)]))

    for message, ids in (
        (f"streets {_UNKNOWN}", where(lambda it: it.has_unknown_condition)["id"]),
        (
            "reversible streets without hours were closed to vehicles",
            where(lambda it: it.is_reversible)["id"],
        ),
    ):
        problems.add(file, message, len(ids), _as_given(ids))
    return where(lambda it: it.forward.ever or it.backward.ever or it.road == Road.FERRY), list(numbers)


def _barriers(nodes: pl.DataFrame, file: str, problems: Problems) -> dict[int, Rule]:
    versions = meanings(
        nodes, BARRIER_KEYS, lambda tags: ((it := variants(tags)).rule(barrier_access), it.has_unknown)
    )
    unknown = nodes["id"].filter(pl.Series([has_unknown for _, has_unknown in versions], dtype=pl.Boolean))
    problems.add(file, f"barriers {_UNKNOWN}", len(unknown), _as_given(unknown))
    return {
        int(name[1:]): rule
        for name, (rule, _) in zip(nodes["id"], versions, strict=True)
        if rule.always != EVERYONE
    }


def _restrictions(relations: pl.DataFrame, file: str, problems: Problems) -> list[Restriction]:
    every = meanings(relations, RESTRICTION_KEYS, restriction_rules)
    restrictions, unknown = [], []
    for name, text, rules in zip(_as_given(relations["id"]), relations["nodes"], every, strict=True):
        if rules and rules.signs:
            restrictions.append(Restriction(name, members(text), rules.signs))
        if rules and rules.has_unknown_condition:
            unknown.append(name)
    problems.add(file, f"turn restrictions {_UNKNOWN}", len(unknown), unknown)
    return restrictions


def _features(objects: pl.DataFrame) -> pl.DataFrame:
    objects = by_tags(objects, ("access", *PLACE_KEYS), place_category, _CATEGORY_SCHEMA)
    building, is_empty = tag(objects, "building"), objects["tags"].str.contains(f",(?:{EMPTY_BUILDING})")
    objects = objects.with_columns(
        building=building.replace("no", None).set(is_empty & building.is_not_null(), "shed"),
        land_use=tag(objects, "landuse").replace_strict(LAND_USES, default=None, return_dtype=pl.String),
    ).filter(pl.coalesce("category", "building", "land_use").is_not_null())
    schools = objects.filter(category="school")
    ages = pl.DataFrame(
        meanings(schools, SCHOOL_KEYS, school_ages), {"youngest": pl.Int64, "oldest": pl.Int64}, orient="row"
    )
    objects = objects.join(ages.with_columns(schools["id"]), on="id", how="left", maintain_order="left")
    corners = points(objects).drop_nulls()
    outlines = corners.group_by("row", maintain_order=True).agg("lon", "lat")
    objects, counts = objects[outlines["row"]], outlines["lon"].list.len().to_numpy().astype(np.int64)
    return objects.select(
        *("building", "land_use", "youngest", "oldest", *_CATEGORY_SCHEMA),
        place_id="id",
        name=tag(objects, "name"),
        opening_hours=tag(objects, "opening_hours"),
        storeys=tag(objects, "building:levels").cast(pl.Float64, strict=False).fill_nan(None).clip(1, 100),
        has_address=tag(objects, "addr:housenumber").is_not_null(),
        outline_lon=outlines["lon"],
        outline_lat=outlines["lat"],
        **_measure_outlines(counts, corners["lon"].to_numpy(), corners["lat"].to_numpy()),
    )


def _measure_outlines(counts: Ints, lon: Floats, lat: Floats) -> dict[str, Floats]:
    """Return the middle of each outline's bounding box, and the area inside it by the shoelace formula."""
    starts = offsets_of(counts)[:-1]
    middle_lon, middle_lat = (
        (np.minimum.reduceat(axis, starts) + np.maximum.reduceat(axis, starts)) / 2 for axis in (lon, lat)
    )
    x = (lon - np.repeat(lon[starts], counts)) * METRES_PER_DEGREE * np.cos(np.radians(lat))
    y = (lat - np.repeat(lat[starts], counts)) * METRES_PER_DEGREE
    # Each outline starts at (0, 0), so the term that spans two outlines is zero.
    area_m2 = np.abs(np.add.reduceat(x * np.roll(y, -1) - y * np.roll(x, -1), starts)) / 2
    return {"lon": middle_lon, "lat": middle_lat, "area_m2": area_m2}
