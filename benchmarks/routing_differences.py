"""Find out why Wayfolk's transit times differ from a table of cafein's, where they do by over 3 minutes.

    python benchmarks/routing_differences.py MAP.osm.pbf FEED.zip POINTS.csv TIMES.csv

POINTS.csv has id, lon and lat. TIMES.csv has from_id, to_id, departure_time and travel_time in seconds, for
one date. Where Wayfolk is later, cafein is asked for its itinerary, which is held against Wayfolk's rules.
"""

import datetime as dt
import sys
import warnings
import zipfile
from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import Any

import cafein
import numpy as np
import polars as pl

from wayfolk.city.city import City, load_city
from wayfolk.city.streets.snapping import Snapper
from wayfolk.core.arrays import best_within
from wayfolk.core.modes import Mode
from wayfolk.core.settings.sections import Travel
from wayfolk.routing.itineraries import Queries
from wayfolk.routing.router import BuiltInRouter

TRAVEL = Travel()
WALKING = {"walking_speed_kmph": TRAVEL.walk_kmh, "max_walking_time": TRAVEL.max_walk_minutes}


def journeys_of(peer: Any, date: dt.date, queries: Queries, n: int) -> list[dict[str, Any]]:
    ends = (queries.from_lat[n], queries.from_lon[n]), (queries.to_lat[n], queries.to_lon[n])
    departure = dt.datetime.combine(date, dt.time()) + dt.timedelta(seconds=int(queries.time_s[n]))
    return peer.route_between_coordinates(*ends, departure, geometries=False, **WALKING)


def broken_rule(legs: list[dict[str, Any]], calls: pl.DataFrame, off_map: set[str]) -> str:
    for ride in (leg for leg in legs if leg["type"] == "transit"):
        its_calls = calls.filter(trip_id=ride["trip_id"])
        if its_calls.filter(stop_id=ride["board_stop"], pickup_type="1").height:
            return "boards where the feed forbids it"
        if its_calls.filter(stop_id=ride["alight_stop"], drop_off_type="1").height:
            return "alights where the feed forbids it"
    if any(leg.get(end) in off_map for leg in legs for end in ("from_stop", "to_stop")):
        return "walks to a stop that is off the map"
    minutes = [
        sum(leg["distance_m"] for leg in walk) / TRAVEL.walk_kmh * 0.06
        for is_ride, walk in groupby(legs, key=lambda leg: leg["type"] == "transit")
        if not is_ride
    ]
    if max(minutes[0], minutes[-1]) > TRAVEL.max_walk_minutes:
        return "chains walks, so that one end is over the longest walk"
    if max(minutes[1:-1], default=0) > TRAVEL.max_transfer_minutes:
        return "changes on foot for longer than max_transfer_minutes"
    return "breaks no rule"


def print_causes(
    city: City, gtfs: Path, peer: Any, date: dt.date, queries: Queries, peer_s: np.ndarray
) -> None:
    """`peer_s` is the time that cafein takes over each query, from when it was asked."""
    found = BuiltInRouter(city, TRAVEL).route(date, queries)
    best = found[best_within(found.options.query, -found.arrive_s)]
    later_s, rides = np.full(len(queries), np.inf), np.zeros(len(queries))
    later_s[best.options.query], rides[best.options.query] = best.seconds_from_asked(queries), best.rides
    later_s -= peer_s

    calls = pl.read_csv(zipfile.ZipFile(gtfs).read("stop_times.txt"), infer_schema=False)
    calls = calls.with_columns(
        pl.lit("0").alias(name) for name in {"pickup_type", "drop_off_type"} - set(calls.columns)
    )
    stops = city.timetable.stops
    snaps = Snapper(city.streets, Mode.WALK).find(*stops.select("lon", "lat").to_numpy().T, within_m=300)
    off_map = set(stops["stop_id"].filter(snaps.edge < 0))
    causes = Counter({"within 3 minutes": int(np.sum(np.abs(later_s) <= 180))})
    causes.update(f"Wayfolk is earlier, {'by a ride' if n else 'on foot'}" for n in rides[later_s < -180])
    for n in np.flatnonzero(later_s > 180).tolist():
        legs = min(journeys_of(peer, date, queries, n), key=lambda journey: journey["arrival_s"])["legs"]
        causes[f"cafein {broken_rule(legs, calls, off_map)}"] += 1
    for cause, count in causes.most_common():
        print(f"{count:6,} {count / len(queries):6.1%}  {cause}")


def main() -> None:
    osm, gtfs, points_file, times_file = map(Path, sys.argv[1:])
    warnings.simplefilter("ignore")
    points = pl.read_csv(points_file).select("id", "lon", "lat").rows_by_key("id", unique=True)
    times = pl.read_csv(times_file, try_parse_dates=True)
    ends = [np.array([points[point] for point in times[end]]) for end in ("from_id", "to_id")]
    time_s = times["departure_time"].dt.time().cast(pl.Duration).dt.total_seconds().to_numpy()
    queries = Queries.between(tuple(ends[0].T), tuple(ends[1].T), time_s, mode=Mode.TRANSIT)
    peer = cafein.TransportNetwork.from_gtfs(gtfs, osm_pbf=str(osm), **WALKING)
    date = times["departure_time"][0].date()
    print_causes(load_city(osm, [gtfs]), gtfs, peer, date, queries, times["travel_time"].to_numpy())


if __name__ == "__main__":
    main()
