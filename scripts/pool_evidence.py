"""Pool observed responses into the evidence library.

    python scripts/pool_evidence.py RESPONSES.csv

Each place gets one ratio, the geometric mean of its rows. The pooled ratio is the median between places, in
which a published figure weighs half as much as one that was computed from daily counts.
"""

import re
import sys
from pathlib import Path

import numpy as np
import polars as pl

LIBRARY = Path(__file__).parent.parent / "src" / "wayfolk" / "evidence" / "findings.csv"

SITUATIONS = {
    "rain_light": "light_rain",
    "rain_moderate": "rain",
    "rain_heavy": "heavy_rain",
    "rain_extreme": "extreme_rain",
    "rain_allday": "all_day_rain",
    "snow_light": "light_snow",
    "snow_heavy": "heavy_snow",
    "snow_allday": "heavy_snow",
    "freezing": "freezing",
    "bitter": "bitter_cold",
    "warm": "warm_day",
    "hot": "hot_day",
    "heat_warning": "heat_warning",
    "windy": "windy",
    "storm_warning": "storm",
    "smoke": "air_pollution",
    "outbreak_early": "early_epidemic",
    "outbreak_advice": "epidemic_advice",
    "lockdown": "lockdown",
    "holiday": "public_holiday",
    "holiday_minor": "minor_holiday",
    "summer_holiday": "school_holidays",
    "christmas_week": "christmas_week",
    "strike": "transit_strike",
    "fuel10": "fuel_rise",
}
UNGROUPED = {"snow": "heavy_snow", "air": "air_pollution", "strike": "transit_strike"}
"""By family, for the rows that have no group."""
SCHOOL_TRIPS = {"lockdown": 0.05, "public_holiday": 0.02, "school_holidays": 0.15, "christmas_week": 0.05}
"""Nobody counted these. They follow from what the situations are."""
OUTCOMES = {
    "walk_trips": "walk",
    "bike_trips": "bicycle",
    "car_trips": "car",
    "car_km": "car",
    "transit_trips": "transit",
    "work_trips": "work",
    "shop_trips": "shopping",
    "leisure_trips": "leisure",
    "stay_home": "at_home",
}


def observations(path: Path) -> pl.DataFrame:
    """Return the rows that Wayfolk has an outcome for. In a strike, the network decides transit's trips."""
    rows = pl.read_csv(path, infer_schema_length=None).with_columns(
        text="situation",
        situation=pl.when(pl.col("group").is_null())
        .then(pl.col("family").replace_strict(UNGROUPED, default=None))
        .otherwise(pl.col("group").replace_strict(SITUATIONS, default=None)),
        outcome=pl.col("outcome").replace_strict(OUTCOMES, default=None),
        day_type=pl.col("day_type").replace("all", "weekday"),
        place=pl.col("place").replace("Switzerland", "Zurich"),
    )
    is_the_networks = (pl.col("situation") == "transit_strike") & (pl.col("outcome") == "transit")
    return rows.drop_nulls(["situation", "outcome"]).filter(~is_the_networks)


def pooled(rows: pl.DataFrame) -> pl.DataFrame:
    key = ["situation", "day_type", "outcome"]
    places = rows.group_by(*key, "place", maintain_order=True).agg(
        log=pl.col("ratio").log().mean(),
        low=pl.col("low").min(),
        high=pl.col("high").max(),
        weight=pl.when(pl.col("kind").eq("computed").any()).then(2).otherwise(1),
        publishers=pl.col("publisher_licence"),
    )
    found = [
        (*name, *_finding(its)) for name, its in places.sort(*key, "place").group_by(key, maintain_order=True)
    ]
    found += [(name, "weekday", "education", it, it, it, 0, "assumed") for name, it in SCHOOL_TRIPS.items()]
    return pl.DataFrame(found, [*key, "ratio", "low", "high", "places", "credit"], orient="row")


def _finding(places: pl.DataFrame) -> tuple[float, float, float, int, str]:
    logs, only = places["log"].to_numpy(), places.row(0, named=True)
    ratio = np.exp(np.median(logs.repeat(places["weight"].to_numpy())))
    low, high = np.exp([logs.min(), logs.max()])
    if len(logs) == 1:
        low, high = only["low"] or ratio, only["high"] or ratio
    credits = (
        f"{place} ({', '.join(dict.fromkeys(map(_publisher, publishers)))})"
        for place, publishers in places.select("place", "publishers").rows()
    )
    return *(round(float(it), 3) for it in (ratio, low, high)), len(logs), "; ".join(credits)


def _publisher(with_licence: str) -> str:
    """Keep a licence that asks to be named."""
    name = re.sub(r"; (no licence|licence not|repository MIT).*| open data licence", "", with_licence)
    return name.replace(";", ",").replace("repository ", "")


if __name__ == "__main__":
    pooled(observations(Path(sys.argv[1]))).write_csv(LIBRARY)
