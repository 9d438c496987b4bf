"""The files that the GAMA model of Vu, Gaudou and Oberoi (2025) reads, and a small model of our own."""

import colorsys
import datetime as dt
import json
from collections import defaultdict
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyproj

from wayfolk.city.city import City
from wayfolk.city.transit.service import shape_names
from wayfolk.city.transit.timetable import Timetable
from wayfolk.core.arrays import Ints
from wayfolk.core.clock import DAY_END_S, DAY_S, DAY_START_S
from wayfolk.core.errors import InputError, needs_extra
from wayfolk.core.files import write_text, writing
from wayfolk.core.vocabulary import Vehicle

FILES = (
    *(
        f"includes/{name}.{part}"
        for name in ("routes", "stops")
        for part in ("shp", "shx", "dbf", "prj", "cpg")
    ),
    "includes/trip_info.json",
    "models/wayfolk.gaml",
)
FIRST_DATE = dt.date(2025, 3, 3)
"""The model's clock begins on this date, so the study's first is written as this."""
_MOST_DATES = 31  # The bits of a signed 32-bit number.
_LONGEST_TEXT = 254  # In bytes, in a shapefile.
# The model has room in a tram (0), a metro (1), a bus (3) and a cable car (6) only.
_TYPES = {Vehicle.TRAM: 0, Vehicle.CABLE_CAR: 6, Vehicle.FUNICULAR: 6} | dict.fromkeys(
    (Vehicle.METRO, Vehicle.RAIL, Vehicle.MONORAIL), 1
)
_BUS = 3


class _Shape(NamedTuple):
    route: int
    stops: list[int]
    points: list[list[float]]
    vertices: list[int]
    """Those of the second and each later stop."""


def count_dates(dates: Sequence[dt.date]) -> int:
    """Return the length of GAMA's calendar. A day ends at 04:00, so it has the date after the last too."""
    if (count := (dates[-1] - dates[0]).days + 2) > _MOST_DATES:
        raise InputError(
            f"GAMA's calendar holds {_MOST_DATES - 1} days, and the study spans {count - 1}. Lower its days."
        )
    return count


def write_gama(folder: Path, city: City, dates: Sequence[dt.date]) -> int:
    """Return the number of trips."""
    count = count_dates(dates)
    timetable, shapes = city.timetable, dict[str, _Shape]()
    runs_on: dict[tuple[bytes, str, str], int] = defaultdict(int)
    for nth in range(count - 1):
        service = city.service_on(dates[0] + dt.timedelta(nth)).in_sections()
        names, trip_ids = (
            shape_names(timetable, service),
            timetable.trip_ids["trip_id"].gather(service.runs.trip),
        )
        start_s = service.calls.depart_s[service.first_call[:-1]]
        for run in np.flatnonzero((start_s >= DAY_START_S * (nth > 0)) & (start_s < DAY_END_S)).tolist():
            calls = service.calls[service.first_call[run] : service.first_call[run + 1]]
            if names[run] not in shapes:
                shapes[names[run]] = _shape_of(timetable, calls.halt)
            days_on = int(start_s[run] // DAY_S)  # GAMA's clock never changes for summer.
            times = np.column_stack([calls.arrive_s, calls.depart_s]).astype(np.int32) - days_on * DAY_S
            times[0, 0] = times[0, 1]
            runs_on[times.tobytes(), names[run], trip_ids[run]] |= 1 << (nth + days_on)
    trips = [_trip(timetable, shapes[key[1]], *key, mask) for key, mask in runs_on.items()]
    calendar = {
        "dates": [f"{FIRST_DATE + dt.timedelta(nth):%Y%m%d}" for nth in range(count)],
        "data": {f"days-{mask}": mask for mask in sorted(set(runs_on.values()))},
    }
    _write_layers(folder / "includes", timetable, shapes)
    info = {"trip_list": sorted(trips, key=lambda trip: trip["stop_times"][0]), "calendar": calendar}
    write_text(folder / FILES[-2], json.dumps(info, separators=(",", ":")))
    write_text(folder / FILES[-1], (resources.files("wayfolk.export") / "wayfolk.gaml").read_text("utf-8"))
    return len(trips)


def _shape_of(timetable: Timetable, halts: Ints) -> _Shape:
    """The line is drawn through its stops, because people board only within 25 m of a vehicle."""
    calls = timetable.halts[halts]
    stops = timetable.stops.select("lon", "lat").to_numpy()[calls.stop].tolist()
    piece, between = timetable.course_lines.cut(calls.course[1:], calls.along_m[:-1], calls.along_m[1:])
    points, vertices = [stops[0]], []
    for nth, stop in enumerate(stops[1:]):
        points += [*between[piece == nth][1:-1].tolist(), stop]
        vertices.append(len(points) - 1)
    return _Shape(int(timetable.courses.route[calls.course[0]]), calls.stop.tolist(), points, vertices)


def _trip(
    timetable: Timetable, shape: _Shape, times: bytes, shape_id: str, trip_id: str, mask: int
) -> dict[str, Any]:
    return {
        "trip_id": trip_id,
        "route_id": timetable.routes["route_id"][shape.route],
        "shape_id": shape_id,
        "service_id": f"days-{mask}",
        "route_type": _type_of(timetable, shape.route),
        "stop_times": np.frombuffer(times, dtype=np.int32).reshape(-1, 2).tolist(),
        "shape_segments": shape.vertices,
    }


def _type_of(timetable: Timetable, route: int) -> int:
    return _TYPES.get(timetable.routes["vehicle"][route], _BUS)


def _write_layers(folder: Path, timetable: Timetable, shapes: dict[str, _Shape]) -> None:
    lines, lowest = [], dict[int, int]()
    for name, shape in shapes.items():
        kind, hue = _type_of(timetable, shape.route), timetable.route_identity[shape.route] % 360 / 360
        colour = "#" + bytes(round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.7, 0.8)).hex()
        record = {"shape_id": name, "route_id": timetable.routes["route_id"][shape.route], "color": colour}
        lines.append(({"type": "LineString", "coordinates": shape.points}, record | {"route_type": kind}))
        lowest |= {stop: min(kind, lowest.get(stop, kind)) for stop in shape.stops}
    points = [
        (
            {"type": "Point", "coordinates": [stop["lon"], stop["lat"]]},
            {"stop_id": stop["stop_id"], "stop_name": _shortened(stop["name"]), "route_type": kind},
        )
        for row, kind in sorted(lowest.items())
        for stop in [timetable.stops.row(row, named=True)]
    ]
    for name, features in (("routes", lines), ("stops", points)):
        _write_shapefile(folder / name, features)


def _shortened(text: str) -> str:
    return text.encode()[:_LONGEST_TEXT].decode(errors="ignore")


def _write_shapefile(stem: Path, features: Sequence[tuple[dict[str, Any], dict[str, Any]]]) -> None:
    with needs_extra("gama", "--to gama"):
        import shapefile

    texts = [value for _, record in features for value in record.values() if isinstance(value, str)]
    if long := [text for text in texts if text != _shortened(text)]:
        raise InputError(
            f"The id {long[0][:40]!r}... is over {_LONGEST_TEXT} bytes, which no shapefile holds. Shorten it."
        )
    with (
        writing(stem.with_suffix(".shp")) as shp,
        writing(stem.with_suffix(".shx")) as shx,
        writing(stem.with_suffix(".dbf")) as dbf,
        shp.open("wb") as shapes,
        shx.open("wb") as index,
        dbf.open("wb") as table,
        shapefile.Writer(shp=shapes, shx=index, dbf=table) as layer,
    ):
        for name, value in features[0][1].items():
            layer.field(name, *(("C", _LONGEST_TEXT) if isinstance(value, str) else ("N", 4)))
        for geometry, record in features:
            layer.shape(geometry)
            layer.record(**record)
    write_text(stem.with_suffix(".prj"), pyproj.CRS("EPSG:4326").to_wkt("WKT1_ESRI"))
    write_text(stem.with_suffix(".cpg"), "UTF-8")
