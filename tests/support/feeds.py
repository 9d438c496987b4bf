"""Write small GTFS feeds from timetables in text.

    Local    A 08:00  B 08:20/08:21  C 08:40
    Express  A 08:05  ^B 08:12       $C 08:20

Each row is a trip, named by its line. `^` marks a call for boarding only and `$` one for alighting only, and
`-` is a blank time. Stops lie along one street, 5 km apart, so nobody walks between them. B2 is 200 m
past B, B3 another 200 m, and so on.
"""

import csv
import datetime as dt
import io
import zipfile

from support.maps import Sketch, lon_lat

TUESDAY = dt.date(2024, 3, 5)
LETTERS = "ABCDEFGH"


def east_m(stop):
    return 5000 * LETTERS.index(stop[0]) + 200 * (int(stop[1:] or 1) - 1)


def street_of_stops():
    sketch = Sketch()
    sketch.street(*((east, 0) for east in range(-2000, 5000 * len(LETTERS), 1000)))
    return sketch


def feed_tables(timetable):
    """Return each file as a list of rows, for a test to change before it writes them."""
    trips, calls = [], []
    for row in timetable.strip().splitlines():
        line, *words = row.split()
        trips.append({"route_id": line, "service_id": "daily", "trip_id": f"t{len(trips) + 1}"})
        for order, (stop, time) in enumerate(zip(words[::2], words[1::2], strict=True)):
            times = [f"{part}:00" if part.count(":") == 1 else part.strip("-") for part in time.split("/")]
            calls.append(
                {
                    "trip_id": trips[-1]["trip_id"],
                    "arrival_time": times[0],
                    "departure_time": times[-1],
                    "stop_id": stop.lstrip("^$"),
                    "stop_sequence": order,
                    "pickup_type": int("$" in stop),
                    "drop_off_type": int("^" in stop),
                }
            )
    days = dict.fromkeys(("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"), 1)
    return {
        "agency": [{"agency_name": "Test", "agency_timezone": "Europe/London"}],
        "stops": [stop_row(stop) for stop in sorted({call["stop_id"] for call in calls})],
        "routes": [
            {"route_id": line, "route_short_name": line, "route_type": 3}
            for line in dict.fromkeys(trip["route_id"] for trip in trips)
        ],
        "calendar": [{"service_id": "daily", **days, "start_date": 20240101, "end_date": 20241231}],
        "trips": trips,
        "stop_times": calls,
    }


def stop_row(stop):
    lon, lat = lon_lat(east_m(stop))
    return {"stop_id": stop, "stop_name": stop, "stop_lon": lon, "stop_lat": lat}


def in_blocks(timetable, *blocks):
    """Return trips.txt with a block_id for each trip in turn."""
    trips = feed_tables(timetable)["trips"]
    return [trip | {"block_id": block} for trip, block in zip(trips, blocks, strict=True)]


def linked(one, other, transfer_type=4):
    return {"from_trip_id": one, "to_trip_id": other, "transfer_type": transfer_type}


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(column for row in rows for column in row)))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def write_feed(path, tables, *, folder=""):
    """A table is a list of rows, or the file's own text or bytes. None leaves the file out."""
    with zipfile.ZipFile(path, "w") as feed:
        for name, rows in tables.items():
            if rows is not None:
                feed.writestr(f"{folder}{name}.txt", as_csv(rows) if isinstance(rows, list) else rows)
    return path
