"""Clean stop_times.txt, the largest and least tidy file of a feed."""

import polars as pl

from wayfolk.city.gtfs.archive import Archive
from wayfolk.city.gtfs.fields import integer, is_unknown, number, seconds
from wayfolk.core.clock import DAY_S, HOUR_S

_FILE = "stop_times.txt"
_NOT_AVAILABLE = 1
_ON_DEMAND = [
    "location_id",
    "location_group_id",
    "start_pickup_drop_off_window",
    "end_pickup_drop_off_window",
    "start_pickup_dropoff_window",  # As drafts of GTFS-Flex spelt them.
    "end_pickup_dropoff_window",
]
_LONGEST_STEP_PAST_MIDNIGHT_S = 3 * HOUR_S


def read_stop_times(
    archive: Archive, trips: pl.DataFrame, stops: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the calls of usable trips in order, with null times between timepoints.

    Also return when each trip leaves its first stop, even if that call is dropped: frequencies count from it.
    """
    calls = _read_rows(archive)
    calls = archive.drop(
        calls, is_unknown("trip_id", trips["trip_id"]), _FILE, "of an unknown or dropped trip"
    )
    calls = calls.sort("trip_id", "order", "row").with_columns(trip=pl.col("trip_id").rle_id())
    starts = calls.filter(pl.col("order").is_not_null()).filter(~_follows_in_trip())
    calls = archive.drop(calls, pl.col("on_demand"), _FILE, "for service on demand, which has no fixed times")
    calls = archive.drop(
        calls, is_unknown("stop_id", stops["stop_id"]), _FILE, "at an unknown or dropped stop"
    )
    is_blank = pl.col("arrive_s").is_null()
    calls = archive.drop(calls, pl.col("garbled") & is_blank, _FILE, "with no time that can be read")
    archive.report(
        calls.filter("garbled"), _FILE, "a time that cannot be read was taken from the row's other"
    )
    repeated = _follows_in_trip() & pl.col("order").eq_missing(pl.col("order").shift())
    calls = archive.drop(
        calls, pl.col("order").is_null() | repeated, _FILE, "with a blank or repeated stop_sequence"
    )

    timed_trip = pl.when(pl.col("arrive_s").is_not_null()).then("trip")
    between_times = (timed_trip.forward_fill() == pl.col("trip")) & (
        timed_trip.backward_fill() == pl.col("trip")
    )
    calls = archive.drop(calls, ~between_times, _FILE, "before a trip's first time or after its last")

    calls = _carry_past_midnight(archive, calls)
    step_back = (pl.col("depart_s") < pl.col("arrive_s")) | (_follows_in_trip() & (_since_last_call_s() < 0))
    backwards = calls.filter(step_back)["trip"]
    calls = archive.drop(calls, ~is_unknown("trip", backwards), _FILE, "of a trip whose time runs backwards")
    calls = archive.drop(calls, pl.len().over("trip") < 2, _FILE, "of a trip with only one stop")
    archive.report(calls.filter(is_blank), _FILE, "blank times between timepoints were interpolated")
    return (
        calls.select("trip_id", "stop_id", "arrive_s", "depart_s", "can_board", "can_alight", "travelled"),
        starts.select("trip_id", start_s="depart_s"),
    )


def _read_rows(archive: Archive) -> pl.DataFrame:
    optional = ["arrival_time", "departure_time", "pickup_type", "drop_off_type", "shape_dist_traveled"]
    rows = archive.table(
        _FILE, ["trip_id", "stop_id", "stop_sequence"], [*optional, *_ON_DEMAND], needed=True
    ).with_columns(arrive_s=seconds("arrival_time"), depart_s=seconds("departure_time"))
    is_fixed = pl.col("stop_id").is_not_null() & pl.coalesce("arrive_s", "depart_s").is_not_null()
    return rows.select(
        "row",
        "trip_id",
        "stop_id",
        order=number("stop_sequence"),
        arrive_s=pl.coalesce("arrive_s", "depart_s"),
        depart_s=pl.coalesce("depart_s", "arrive_s"),
        garbled=(pl.col("arrival_time").is_not_null() & pl.col("arrive_s").is_null())
        | (pl.col("departure_time").is_not_null() & pl.col("depart_s").is_null()),
        on_demand=pl.any_horizontal(pl.col(_ON_DEMAND).is_not_null()) & ~is_fixed,
        can_board=integer("pickup_type").ne_missing(_NOT_AVAILABLE),
        can_alight=integer("drop_off_type").ne_missing(_NOT_AVAILABLE),
        travelled=number("shape_dist_traveled").cast(pl.Float32),
    )


def _follows_in_trip() -> pl.Expr:
    return pl.col("trip").eq_missing(pl.col("trip").shift())


def _since_last_call_s() -> pl.Expr:
    return pl.col("arrive_s") - pl.col("depart_s").forward_fill().shift()


def _carry_past_midnight(archive: Archive, calls: pl.DataFrame) -> pl.DataFrame:
    """Some feeds follow 23:58 with 00:03, where GTFS wants 24:03.

    A longer leap, such as to a 00:00:00 that stands for a blank, is left to run backwards.
    """
    dwell_s = pl.col("depart_s") - pl.col("arrive_s")
    step_s = pl.min_horizontal(dwell_s, pl.when(_follows_in_trip()).then(_since_last_call_s()))
    wrapping = calls.filter(step_s <= _LONGEST_STEP_PAST_MIDNIGHT_S - DAY_S)
    if wrapping.is_empty():
        return calls
    archive.report(wrapping, _FILE, "times that start again at midnight were carried past 24:00")
    latest_s = pl.col("arrive_s").cum_max().over("trip")
    has_wrapped = (~is_unknown("row", wrapping["row"])).cum_max().over("trip")
    return calls.with_columns(
        pl.col(time) + DAY_S * (has_wrapped & (pl.col(time) < latest_s - DAY_S / 2))
        for time in ("arrive_s", "depart_s")
    )
