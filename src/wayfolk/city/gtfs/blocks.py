"""Find the trips between which passengers stay seated, from block_id and from linked trips."""

import numpy as np
import polars as pl

from wayfolk.city.transit.timetable import Continuations, Timetable
from wayfolk.core.arrays import Bools, Ints
from wayfolk.core.clock import DAY_S, HOUR_S, MINUTE_S
from wayfolk.core.geo import crow_m, to_xyz
from wayfolk.core.problems import Problems

# A block says only that the vehicle is the same. Past these limits, passengers are taken to get off.
_MAX_LAYOVER_S, _MAX_GAP_M = 15 * MINUTE_S, 200.0
_MAX_LINKED_LAYOVER_S = 4 * HOUR_S


def find_continuations(
    timetable: Timetable, trips: pl.DataFrame, links: pl.DataFrame, problems: Problems
) -> Continuations:
    """`trips` has block_id and is_template for each trip, and `links` the rows of transfer types 4 and 5."""
    courses, first_time = timetable.courses[timetable.trips.course], timetable.trips.first_time
    start_s, end_s = timetable.depart_s[first_time], timetable.arrive_s[first_time + courses.halts - 1]
    one, other = _next_in_block(timetable, trips, start_s, end_s, problems)

    xyz = to_xyz(timetable.stops["lon"].to_numpy(), timetable.stops["lat"].to_numpy())
    last_stop = timetable.halts.stop[(courses.first_halt + courses.halts - 1)[one]]
    vehicle = timetable.routes["vehicle"].to_numpy()[courses.route]
    from_trip, to_trip, in_seat = (links[name].to_numpy() for name in ("from_trip", "to_trip", "in_seat"))
    is_kept = (
        (start_s[other] - end_s[one] <= _MAX_LAYOVER_S)
        & (crow_m(xyz[last_stop], xyz[timetable.halts.stop[courses.first_halt[other]]]) <= _MAX_GAP_M)
        & (vehicle[one] == vehicle[other])
        # Linked trips overrule the block.
        & ~np.isin(one << 32 | other, from_trip << 32 | to_trip)
        & ~np.isin(one, from_trip[in_seat])
        & ~np.isin(other, to_trip[in_seat])
    )
    one, other = one[is_kept], other[is_kept]
    for (feed,), assumed in trips[one].group_by("feed", maintain_order=True):
        message = "passengers are taken to stay seated into the next trip of a block"
        problems.add(f"{feed}/trips.txt", message, assumed.height, assumed["trip_id"])

    # The second trip may belong to the next service day.
    is_template = trips["is_template"].to_numpy()
    follows = (start_s[to_trip] - end_s[from_trip]) % DAY_S <= _MAX_LINKED_LAYOVER_S
    follows |= is_template[from_trip] | is_template[to_trip]
    for (feed,), apart in links.filter(in_seat & ~follows).group_by("feed", maintain_order=True):
        message = "dropped rows that link a trip to one that does not start soon after it"
        problems.add(f"{feed}/transfers.txt", message, apart.height, (f"line {row}" for row in apart["row"]))
    linked = Continuations(from_trip, to_trip, np.full(len(links), _MAX_LINKED_LAYOVER_S))[in_seat & follows]
    return Continuations.concat([linked, Continuations(one, other, np.full(len(one), _MAX_LAYOVER_S))])


def _next_in_block(
    timetable: Timetable, trips: pl.DataFrame, start_s: Ints, end_s: Ints, problems: Problems
) -> tuple[Ints, Ints]:
    """Return the trips that follow each other in a block on some day.

    Some feeds give one block_id to a whole line. A block whose trips overlap cannot be one vehicle.
    """
    has_block = trips["block_id"].is_not_null().to_numpy()
    block = trips.select(pl.struct("feed", "block_id").rank("dense")).to_series().to_numpy()
    is_ignored: Bools = has_block & trips["is_template"].to_numpy()
    order = np.flatnonzero(has_block & ~is_ignored)
    order = order[np.lexsort((end_s[order], start_s[order], block[order]))]
    service, pairs = timetable.trips.service[order], np.zeros(0, dtype=np.int64)
    for running in timetable.calendar.day_types(service) if len(order) else ():
        day = order[running[service]]
        one, other = day[:-1], day[1:]
        is_next = block[one] == block[other]
        overlapping = block[one[is_next & (start_s[other] < end_s[one])]]
        is_ignored[day[np.isin(block[day], overlapping)]] = True
        pairs = np.union1d(pairs, (one << 32 | other)[is_next & ~np.isin(block[one], overlapping)])
    for (feed,), ignored in trips.filter(is_ignored).group_by("feed", maintain_order=True):
        ids = ignored["block_id"].unique().sort()
        message = "blocks were ignored where their trips overlap or run by frequency"
        problems.add(f"{feed}/trips.txt", message, len(ids), ids)
    return pairs >> 32, pairs & 0xFFFFFFFF
