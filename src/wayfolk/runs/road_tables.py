"""The tables of roads and loads. They are empty for days that an earlier release lived."""

import polars as pl

_LINE = {"line": pl.String, "date": pl.Date, "feed": pl.String, "route_id": pl.String}
_STOP = {"stop_id": pl.String, "stop_name": pl.String, "lon": pl.Float64, "lat": pl.Float64}


def _figures(*names: str) -> dict[str, type[pl.DataType]]:
    return dict.fromkeys(names, pl.Float64)


ROAD_TABLES: dict[str, dict[str, type[pl.DataType]]] = {
    "links": {
        **dict.fromkeys(("link_id", "osm_way_id"), pl.Int64),
        **dict.fromkeys(("name", "ref", "class"), pl.String),
        **dict.fromkeys(("from_node", "to_node"), pl.Int64),
        "length_m": pl.Float64,
        "lanes": pl.Int64,
        **_figures("capacity", "free_seconds"),
        "geometry": pl.Binary,
    },
    "traffic": {
        "link_id": pl.Int64,
        "date": pl.Date,
        "hour": pl.Int64,
        **_figures("vehicles", "bicycles", "seconds", "other_vehicles", "margin"),
    },
    "screenlines": {
        "screenline": pl.String,
        "date": pl.Date,
        "direction": pl.String,
        "hour": pl.Int64,
        **_figures("vehicles", "bicycles", "other_vehicles", "margin"),
    },
    "line_loads": {
        **_LINE,
        **{f"{end}_{name}": kind for end in ("from", "to") for name, kind in _STOP.items()},
        **_figures("riders"),
    },
    "boardings": {**_LINE, **_STOP, **_figures("boardings", "alightings")},
}
