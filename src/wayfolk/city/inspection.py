"""Describe a map and feeds, for someone who is deciding whether to trust them."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from wayfolk.city.city import Map, join_city, load_feeds, load_map
from wayfolk.city.streets.graph import STREET_MODES
from wayfolk.city.transit.service_dates import ServiceDates
from wayfolk.city.transit.timetable import Timetable
from wayfolk.core.clock import WEEKDAYS
from wayfolk.core.geo import Extent
from wayfolk.core.vocabulary import Activity, Vehicle


def inspect_files(osm: Path | None, gtfs: Sequence[Path], encoding: str | None = None) -> dict[str, Any]:
    """Return extents, service dates, counts and problems, ready for JSON. Either input may be left out."""
    feeds = load_feeds(gtfs, encoding) if gtfs else None
    area = load_map(osm, feeds) if osm else None
    report: dict[str, Any] = {}
    if area:
        report["map"] = _describe_map(area)
    if feeds:
        report["timetable"] = _describe_timetable(feeds.timetable, area.streets.extent if area else None)
    problems = (
        join_city(area, feeds).problems
        if area and feeds
        else [p for part in (area, feeds) if part for p in part.problems]
    )
    return report | {"problems": [asdict(problem) | {"text": str(problem)} for problem in problems]}


def _describe_map(area: Map) -> dict[str, Any]:
    streets, places = area.streets, area.places
    return {
        "file": area.file,
        "extent": asdict(streets.extent),
        "street_km": {
            mode.label: round(streets.lines.length_m[np.logical_or(*streets.open_to(mode))].sum() / 1000)
            for mode in STREET_MODES
        },
        "places": {
            activity.label: len(places.serving(activity))
            for activity in Activity
            if activity != Activity.VISIT
        },
        "places_with_hours": int((~places.table["hours_assumed"]).sum()),
    }


def _describe_timetable(timetable: Timetable, map_extent: Extent | None) -> dict[str, Any]:
    service, feeds = ServiceDates(timetable), []
    for name, span, usual in zip(service.feeds, service.spans, service.usual_runs, strict=True):
        lon, lat = timetable.stops.filter(feed=name).select("lon", "lat").to_numpy().T
        trips = timetable.runs.trip[(timetable.trip_ids["feed"] == name).to_numpy()[timetable.runs.trip]]
        vehicles = pl.Series(
            Vehicle.spell(timetable.routes["vehicle"].to_numpy()[np.unique(timetable.route_of(trips))])
        )
        feeds.append(
            {
                "name": name,
                "extent": asdict(Extent.around(lon, lat)),
                "first_date": span and span[0],
                "last_date": span and span[1],
                "usual_runs": dict(zip(WEEKDAYS, map(round, usual), strict=True)),
                "stops": len(lon),
                "stops_on_map": int(map_extent.holds(lon, lat).sum()) if map_extent else None,
                "routes": dict(sorted(vehicles.value_counts().rows())),
                "runs": len(trips),
                "stop_times": int(timetable.courses.halts[timetable.trips.course[trips]].sum()),
            }
        )
    return {"timezone": timetable.timezone, "normal_start": service.normal_start(), "feeds": feeds}
