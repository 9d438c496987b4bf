"""Read transfers.txt: rules for changing vehicles, and trips that one vehicle makes in turn."""

import polars as pl

from wayfolk.city.gtfs.archive import Archive
from wayfolk.city.gtfs.fields import integer, is_unknown
from wayfolk.city.transit.timetable import FORBIDDEN, NOT_STATED
from wayfolk.core.clock import DAY_S

MAX_TRIPS_NAMED = 100
"""At one station. The router weighs every pair of them, so its work grows with the square."""

_FILE = "transfers.txt"
_TIMED, _TAKES_TIME, _NOT_POSSIBLE, _IN_SEAT, _NOT_IN_SEAT = range(1, 6)
_SIDES = ("from", "to")
_IDS = [f"{side}_{kind}_id" for kind in ("stop", "route", "trip") for side in _SIDES]


def read_transfers(
    archive: Archive, stops: pl.DataFrame, trips: pl.DataFrame, stop_times: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the rules between stops, the most specific first, and the linked trips."""
    rows = archive.table(_FILE, [], [*_IDS, "transfer_type", "min_transfer_time"])
    kind = pl.when(pl.col("transfer_type").is_null()).then(0).otherwise(integer("transfer_type"))
    rows = archive.drop(rows, ~kind.is_between(0, _NOT_IN_SEAT), _FILE, "with an unknown transfer_type")
    rows = rows.with_columns(kind=kind)
    is_link = pl.col("kind") >= _IN_SEAT
    for column, is_needed, known in (
        ("trip_id", is_link, trips),
        ("route_id", pl.lit(False), trips),
        ("stop_id", ~is_link, stops),
    ):
        unknown = pl.any_horizontal(
            is_unknown(it, known[column]) & (is_needed | (~is_link & pl.col(it).is_not_null()))
            for it in (f"from_{column}", f"to_{column}")
        )
        rows = archive.drop(rows, unknown, _FILE, f"with an unknown {column}")
    untimed = rows.filter(pl.col("kind") == _TAKES_TIME, integer("min_transfer_time").is_null())
    archive.report(untimed, _FILE, "changes of type 2 without a min_transfer_time take the time of the walk")
    links = rows.filter(is_link).select(
        "row", "from_trip_id", "to_trip_id", in_seat=pl.col("kind") == _IN_SEAT
    )
    return _rules(archive, rows.filter(~is_link), stops, trips, stop_times), links


def _rules(
    archive: Archive, rules: pl.DataFrame, stops: pl.DataFrame, trips: pl.DataFrame, stop_times: pl.DataFrame
) -> pl.DataFrame:
    """A rule that names a station holds for each of its stops."""
    members = pl.concat(
        stops.select(
            named=column,
            stop_id="stop_id",
            station=pl.coalesce("parent_station", "stop_id"),
            via_station=pl.lit(via_station),
        ).drop_nulls()
        for via_station, column in enumerate(("stop_id", "parent_station"))
    )
    for side in _SIDES:
        trip, route = pl.col(f"{side}_trip_id"), pl.col(f"{side}_route_id")
        rules = (
            rules.rename({f"{side}_stop_id": f"{side}_named"})
            .join(members.select(pl.all().name.prefix(f"{side}_")), on=f"{side}_named")
            .with_columns(pl.when(trip.is_null()).then(route).name.keep())  # A trip takes precedence.
        )
    rules = _where_they_call(archive, rules, trips, stop_times)

    named = pl.concat(rules.select(station=f"{it}_station", trip=f"{it}_trip_id") for it in _SIDES)
    crowded = named.drop_nulls().unique().filter(pl.len().over("station") > MAX_TRIPS_NAMED)["station"]
    is_left_out = pl.any_horizontal(
        pl.col(f"{side}_trip_id").is_not_null() & ~is_unknown(f"{side}_station", crowded) for side in _SIDES
    )
    archive.report(
        rules.filter(is_left_out).unique("row").sort("row"),
        _FILE,
        f"dropped rows for particular trips, at a station whose rules name over {MAX_TRIPS_NAMED}",
    )

    def blanks(kind: str) -> pl.Expr:
        return pl.sum_horizontal(pl.col(f"{side}_{kind}_id").is_null() for side in _SIDES)

    stated_s = integer("min_transfer_time")  # Feeds write 0 where they have no figure.
    min_s = (
        pl.when(pl.col("kind") == _NOT_POSSIBLE)
        .then(FORBIDDEN)
        .when(stated_s > 0)
        .then(stated_s.clip(upper_bound=DAY_S))
        .when(pl.col("kind") == _TIMED)
        .then(0)
        .otherwise(NOT_STATED)
    )
    return (
        rules.filter(~is_left_out)
        .sort(blanks("trip"), blanks("route"), pl.col("from_via_station") + pl.col("to_via_station"), "row")
        .select(*_IDS, min_s=min_s)
    )


def _where_they_call(
    archive: Archive, rules: pl.DataFrame, trips: pl.DataFrame, stop_times: pl.DataFrame
) -> pl.DataFrame:
    """Keep a rule for a route or trip only at the stops where that calls."""
    if not any(rules[column].count() for column in _IDS[2:]):
        return rules
    calls, kept = stop_times.join(trips, on="trip_id"), rules
    for kind in ("route_id", "trip_id"):
        served = calls.select("stop_id", kind).unique()
        for side in _SIDES:
            on = [f"{side}_stop_id", f"{side}_{kind}"]
            calling = kept.join(served, left_on=on, right_on=served.columns, how="semi")
            kept = pl.concat([kept.filter(pl.col(on[1]).is_null()), calling])
    lost = rules.join(kept, on="row", how="anti").unique("row").sort("row")
    archive.report(lost, _FILE, "dropped rows for a route or trip that does not call at their stop")
    return kept
