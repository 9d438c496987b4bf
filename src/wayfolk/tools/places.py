"""The spatial suite's tools about places: search, names and positions, and what an area is like."""

from collections import Counter
from typing import Annotated

import numpy as np
import polars as pl
from pydantic import Field

from wayfolk.core.arrays import Floats, Ints
from wayfolk.core.clock import hhmm, seconds_of
from wayfolk.core.vocabulary import Activity, ActivityName
from wayfolk.memory.recall import cosine
from wayfolk.tools.gazetteer import Spot
from wayfolk.tools.snapshot import Snapshot
from wayfolk.tools.types import Few, PersonId, Radius, Result, Time, Where, Words

# Algorithm 2 gives no weights.
_MEANING, _PREFERENCE, _NEARNESS = 0.6, 0.15, 0.25
_SHORTLIST = 30
_FOR_CUSTOMERS = (Activity.SHOPPING, Activity.DINING, Activity.LEISURE, Activity.SERVICES, Activity.TOURISM)
_LANDMARKS, _LINES_NAMED = 5, 12


class Found(Result):
    name: str
    place_id: str
    kind: str
    metres: int
    open: str
    """Today's hours."""
    score: float


class FoundPlaces(Result):
    places: list[Found]


class Position(Result):
    name: str
    place_id: str | None
    """None for a stop."""
    lon: float
    lat: float


class Positions(Result):
    matches: list[Position]


class Whereabouts(Result):
    place: str | None
    place_id: str | None
    place_metres: int | None
    stop: str
    stop_metres: int


class Area(Result):
    summary: str
    places: dict[str, int]
    """By the activity that they serve."""
    landmarks: list[str]
    lines: list[str]


def search_places(
    city: Snapshot,
    query: Words,
    near: Where = "home",
    radius_m: Radius = 3000,
    activity: ActivityName | None = None,
    open_at: Time | None = None,
    limit: Few = 3,
    person_id: PersonId | None = None,
) -> FoundPlaces:
    """Find places by meaning, the person's liking and distance."""
    table, hours = city.places.table, city.hours
    rows, apart_m = city.gazetteer.around(city.spot(near, person_id), radius_m)
    wanted = [Activity[activity.upper()]] if activity else [*_FOR_CUSTOMERS, Activity.EDUCATION]
    fits = table["serves"].to_numpy()[rows] & sum(one.bit for one in wanted) != 0
    if person_id and activity == "visit":
        fits &= rows != city.spot("home", person_id).place
    if open_at:
        at_s, spells = seconds_of(open_at), hours.rule[rows]
        fits &= ((hours.opens_s[spells] <= at_s) & (at_s < hours.closes_s[spells])).any(axis=1)
    rows, apart_m = rows[fits], apart_m[fits]
    if not len(rows):
        return FoundPlaces(places=[])

    def likeness(texts: pl.Series) -> Floats:
        by_text = {text: cosine(city.embed(text), city.embed(query)) for text in texts.unique()}
        return np.array([by_text[text] for text in texts])

    # Only kinds are compared at first, since a city has too many names to embed.
    kinds, names = table["category"].gather(rows).str.replace_all("_", " "), city.places.label.gather(rows)
    is_named = names.str.to_lowercase().str.contains(query.lower().strip(), literal=True).to_numpy()
    meaning = np.maximum(likeness(kinds), is_named)
    rest = _PREFERENCE * _preference(city, rows, person_id) + _NEARNESS * np.exp(-2 * apart_m / radius_m)
    short = np.argsort(-(_MEANING * meaning + rest), kind="stable")[: max(_SHORTLIST, limit)]
    meaning[short] = np.maximum(meaning[short], likeness((names + ", " + kinds).gather(short)))
    score = _MEANING * meaning + rest
    return FoundPlaces(
        places=[
            Found(
                name=names[n],
                place_id=city.place_id(rows[n]),
                kind=kinds[n],
                metres=round(apart_m[n]),
                open=_hours_of(city, rows[n]),
                score=round(score[n], 2),
            )
            for n in short[np.argsort(-score[short], kind="stable")][:limit].tolist()
        ]
    )


def geocode(city: Snapshot, name: Where, limit: Few = 3, person_id: PersonId | None = None) -> Positions:
    """The position of a named place or stop."""
    person = city.person(person_id) if person_id else None
    spots = city.gazetteer.matches(name, person, count=limit, in_part=True) or [city.spot(name, person_id)]
    return Positions(
        matches=[
            Position(
                name=spot.name,
                place_id=city.place_id(spot.place) if spot.place >= 0 else None,
                lon=round(spot.lon, 6),
                lat=round(spot.lat, 6),
            )
            for spot in spots
        ]
    )


def reverse_geocode(
    city: Snapshot, lon: Annotated[float, Field(ge=-180, le=180)], lat: Annotated[float, Field(ge=-90, le=90)]
) -> Whereabouts:
    """The nearest named place and stop to a position."""
    spot = city.gazetteer.at_point(lon, lat)
    rows, apart_m = city.gazetteer.around(spot, 2000)
    named = np.flatnonzero(city.places.table["name"].gather(rows).is_not_null())[:1]
    stops_m = city.gazetteer.stops_from(spot)
    return Whereabouts(
        place=city.places.label[int(rows[named[0]])] if len(named) else None,
        place_id=city.place_id(rows[named[0]]) if len(named) else None,
        place_metres=round(apart_m[named[0]]) if len(named) else None,
        stop=city.town.city.timetable.stops["name"][int(stops_m.argmin())],
        stop_metres=round(stops_m.min()),
    )


def describe_area(
    city: Snapshot, near: Where, radius_m: Radius = 500, person_id: PersonId | None = None
) -> Area:
    """What there is around a place."""
    spot = city.spot(near, person_id)
    rows, _ = city.gazetteer.around(spot, radius_m)
    table = city.places.table[rows]
    counts = {
        activity.label: count
        for activity in (Activity.HOME, Activity.WORK, Activity.EDUCATION, *_FOR_CUSTOMERS)
        if (count := int((table["serves"] & activity.bit != 0).sum()))
    }
    visited = table.filter(pl.col("serves") & sum(activity.bit for activity in _FOR_CUSTOMERS) != 0)
    landmarks = visited.sort("draw", descending=True, maintain_order=True)["name"].drop_nulls()
    lines = _lines_near(city, spot, radius_m)
    character = max(counts, key=lambda label: counts[label] * (1 if label == "home" else 5), default=None)
    return Area(
        summary=f"Within {radius_m} m of {spot.name}: "
        + (f"mostly places for {character}" if character else "no known places")
        + f", about {table['jobs'].sum():,.0f} jobs, and {len(lines)} transit lines.",
        places=counts,
        landmarks=landmarks.unique(maintain_order=True).head(_LANDMARKS).to_list(),
        lines=lines[:_LINES_NAMED],
    )


def _lines_near(city: Snapshot, spot: Spot, radius_m: float) -> list[str]:
    timetable = city.town.city.timetable
    calls = timetable.halts.course[(city.gazetteer.stops_from(spot) <= radius_m)[timetable.halts.stop]]
    return timetable.line_names.gather(timetable.courses.route[calls]).unique().sort().to_list()


def _preference(city: Snapshot, rows: Ints, person_id: int | None) -> Floats:
    """From 0 to 1: a place's general draw, and for a person their visits and the stars they gave."""
    draw, ids = (
        np.log1p(city.places.table["draw"].to_numpy()[rows]),
        city.places.table["place_id"].gather(rows),
    )
    general = draw / max(draw.max(), 1e-9)
    if not person_id:
        return general
    visits = Counter(stay["place_id"] for stay in city.lived("activities", person_id))
    stars = dict(city.reviews.filter(person_id=person_id, kind="place").select("subject_id", "stars").rows())
    return np.array(
        [
            (stars[place] - 1) / 4 if place in stars else 1 - (1 - its / 2) * 0.5 ** visits[place]
            for place, its in zip(ids, general, strict=True)
        ]
    )


def _hours_of(city: Snapshot, place: int) -> str:
    rule = city.hours.rule[place]
    spells = zip(city.hours.opens_s[rule], city.hours.closes_s[rule], strict=True)
    return (
        ", ".join(f"{hhmm(opens_s)}-{hhmm(closes_s)}" for opens_s, closes_s in spells if closes_s) or "closed"
    )


TOOLS = (search_places, geocode, reverse_geocode, describe_area)
