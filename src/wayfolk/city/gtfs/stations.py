"""Read stops.txt and pathways.txt: the stops, and the walks between a station's entrances and platforms."""

import polars as pl

from wayfolk.city.gtfs.archive import Archive
from wayfolk.city.gtfs.fields import integer, is_unknown, number
from wayfolk.core.clock import HOUR_S
from wayfolk.core.geo import crow_m, to_xyz

STOP, STATION, ENTRANCE, NODE, BOARDING_AREA = range(5)
"""The values of location_type."""

_MAX_ENTRANCE_GAP_M = 1000.0
_EXIT_GATE = 7
_METRES_A_STAIR = 0.5
_USUAL_METRES_A_SECOND = 4.8 / 3.6  # Only chooses between pathways. The study's own speed times them.
_ENDS = ["from_stop_id", "to_stop_id"]
_COSTS = ["distance_m", "untimed_m", "timed_s"]
_USUAL_S = pl.col("timed_s") + pl.col("untimed_m") / _USUAL_METRES_A_SECOND


def read_locations(archive: Archive) -> pl.DataFrame:
    """Return every row of stops.txt. A node or boarding area without a position takes its parent's."""
    file = "stops.txt"
    optional = ["stop_name", "parent_station", "location_type", "stop_access"]
    rows = archive.table(file, ["stop_id", "stop_lon", "stop_lat"], optional, needed=True)
    rows = archive.drop_repeats(rows, file, "stop_id").with_columns(
        kind=integer("location_type").fill_null(STOP)
    )
    kind, lon, lat = pl.col("kind"), number("stop_lon"), number("stop_lat")
    rows = archive.drop(rows, ~kind.is_between(STOP, BOARDING_AREA), file, "with an unknown location_type")
    is_placed = (lon.abs() <= 180) & (lat.abs() <= 90) & ((lon != 0) | (lat != 0))
    rows = archive.drop(rows, ~is_placed & (kind < NODE), file, "without a valid position")
    parents = rows.filter(is_placed).select(parent_station="stop_id", parent_lon=lon, parent_lat=lat)
    return rows.join(parents, on="parent_station", how="left", maintain_order="left").select(
        "row",
        "stop_id",
        "kind",
        "parent_station",
        lon=pl.when(is_placed).then(lon).otherwise("parent_lon"),
        lat=pl.when(is_placed).then(lat).otherwise("parent_lat"),
        name=pl.coalesce("stop_name", "stop_id"),
        is_on_street=integer("stop_access").eq_missing(1),
    )


def read_station_walks(archive: Archive, locations: pl.DataFrame, served: pl.Series) -> pl.DataFrame:
    """Return the quickest walk to each `served` platform from entrances and other platforms, and back."""
    platforms = locations.filter(~is_unknown("stop_id", served), ~pl.col("is_on_street"))
    entrances = locations.filter(kind=ENTRANCE)
    areas = locations.filter(kind=BOARDING_AREA).filter(~is_unknown("parent_station", platforms["stop_id"]))
    ends = pl.concat(
        [
            pl.concat([platforms, entrances]).select(node="stop_id", end="stop_id"),
            areas.select(node="stop_id", end="parent_station"),
        ]
    )
    walks = (
        _quickest_walks(_read_pathways(archive, locations), ends["node"])
        .join(ends, left_on="from_stop_id", right_on="node")
        .join(ends, left_on="to_stop_id", right_on="node")
        .select(*_COSTS, from_stop_id="end", to_stop_id="end_right")
        .filter(pl.col("from_stop_id") != pl.col("to_stop_id"))
        .sort(_USUAL_S, *_COSTS)
        .unique(_ENDS, keep="first")
    )
    at_entrance = walks.filter(pl.any_horizontal(~is_unknown(end, entrances["stop_id"]) for end in _ENDS))
    unjoined = platforms.filter(is_unknown("stop_id", pl.concat(at_entrance[_ENDS].get_columns())))
    return pl.concat([walks, _straight_walks(archive, unjoined, entrances)], how="diagonal").sort(_ENDS)


def _read_pathways(archive: Archive, locations: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each direction in which a pathway can be taken."""
    file = "pathways.txt"
    columns = ["pathway_mode", "is_bidirectional", "length", "traversal_time", "stair_count"]
    rows = archive.table(file, [], [*_ENDS, *columns])
    unknown = pl.any_horizontal(is_unknown(end, locations["stop_id"]) for end in _ENDS)
    rows = archive.drop(rows, unknown, file, "with an unknown stop_id")
    for end in _ENDS:
        positions = locations.select("lon", "lat", pl.col("stop_id").alias(end))
        rows = rows.join(positions, on=end, maintain_order="left")
    length_m, time_s = (pl.when(number(it) > 0).then(number(it)) for it in ("length", "traversal_time"))
    archive.report(
        rows.filter(length_m.is_null(), time_s.is_null()),
        file,
        "pathways with neither length nor traversal_time were measured in a straight line",
    )
    stairs_m = number("stair_count").abs().fill_null(0) * _METRES_A_STAIR
    distance_m = pl.coalesce(length_m, pl.lit(_apart_m(rows)))
    rows = rows.with_columns(
        distance_m=distance_m,
        untimed_m=pl.when(time_s.is_null()).then(pl.max_horizontal(distance_m, stairs_m)).otherwise(0.0),
        timed_s=time_s.fill_null(0.0),
    )
    both_ways = integer("is_bidirectional").ne_missing(0) & integer("pathway_mode").ne_missing(_EXIT_GATE)
    return pl.concat([rows.select(*_ENDS, *_COSTS), _reversed(rows.filter(both_ways))])


def _quickest_walks(pathways: pl.DataFrame, starts: pl.Series) -> pl.DataFrame:
    """Lengthen walks by one pathway at a time, until none gets any quicker."""
    walks, longer = pathways.clear(), pathways.filter(~is_unknown("from_stop_id", starts))
    while longer.height:
        best = (
            pl.concat([walks.with_columns(is_new=False), longer.with_columns(is_new=True)])
            .filter(_USUAL_S < HOUR_S)
            .sort(_USUAL_S, "is_new", *_COSTS)
            .unique(_ENDS, keep="first")
        )
        walks = best.drop("is_new")
        longer = (
            best.filter("is_new")
            .join(pathways.rename({"from_stop_id": "via"}), left_on="to_stop_id", right_on="via")
            .select(
                "from_stop_id",
                pl.col("to_stop_id_right").alias("to_stop_id"),
                *(pl.col(cost) + pl.col(f"{cost}_right") for cost in _COSTS),
            )
        )
    return walks


def _straight_walks(archive: Archive, platforms: pl.DataFrame, entrances: pl.DataFrame) -> pl.DataFrame:
    pairs = entrances.join(platforms, on="parent_station", maintain_order="left")
    pairs = pairs.with_columns(distance_m=_apart_m(pairs))
    is_far = pl.col("distance_m") > _MAX_ENTRANCE_GAP_M
    for rows, outcome in (
        (is_far, f"over {_MAX_ENTRANCE_GAP_M:,.0f} m from a platform were not joined to it"),
        (~is_far, "were joined in a straight line to platforms that have no pathway to one"),
    ):
        joined = pairs.filter(rows).unique("row", maintain_order=True)
        archive.report(joined, "stops.txt", f"entrances {outcome}")
    inward = pairs.filter(~is_far).select(
        from_stop_id="stop_id",
        to_stop_id="stop_id_right",
        distance_m="distance_m",
        untimed_m="distance_m",
        timed_s=pl.col("distance_m") * 0,
    )
    return pl.concat([inward, _reversed(inward)])


def _reversed(walks: pl.DataFrame) -> pl.DataFrame:
    return walks.rename(dict(zip(_ENDS, reversed(_ENDS), strict=True))).select(*_ENDS, *_COSTS)


def _apart_m(pairs: pl.DataFrame) -> pl.Series:
    """Measure between the two positions of a join. Where one is not known, the answer is 0."""
    ends = (to_xyz(pairs[f"lon{side}"].to_numpy(), pairs[f"lat{side}"].to_numpy()) for side in ("", "_right"))
    return pl.Series(crow_m(*ends)).fill_nan(0)
