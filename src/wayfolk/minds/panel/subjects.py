"""The lines and places that a memory can be about, by name and by identity."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from wayfolk.city.city import City
from wayfolk.core.vocabulary import Vehicle

LONGEST_NAME = 60


class Subject(NamedTuple):
    identity: int
    name: str
    vehicle: str = ""
    """That of a line, such as "tram"."""


def look_up(city: City, identities: Iterable[int]) -> dict[int, Subject]:
    """Leave out any that the city does not have."""
    wanted, timetable, places = np.fromiter(identities, np.uint64), city.timetable, city.places
    lines = [
        Subject(int(timetable.route_identity[row]), timetable.line_names[row], _vehicle_of(city, row))
        for row in np.flatnonzero(np.isin(timetable.route_identity, wanted)).tolist()
    ]
    spots = [
        Subject(int(places.identity[row]), places.label[row])
        for row in np.flatnonzero(np.isin(places.identity, wanted)).tolist()
    ]
    return {it.identity: it._replace(name=it.name[:LONGEST_NAME]) for it in (*lines, *spots)}


def named_in(text: str, city: City) -> list[int]:
    """Return every line and place that a text names, and every branch of a chain."""
    names = pl.concat([city.timetable.line_names, city.places.table["name"]])
    identities = np.concatenate([city.timetable.route_identity, city.places.identity])
    is_within = pl.select(pl.lit(text.lower()).str.contains(pl.lit(names).str.to_lowercase(), literal=True))
    rows = is_within.to_series().arg_true().to_list()
    return list(dict.fromkeys(int(identities[row]) for row in rows if mentions(text, names[row])))


def mentions(text: str, name: str) -> bool:
    """A name of one word needs its capitals, or a shop called Next would be in every other sentence."""
    flags = re.IGNORECASE if " " in name else re.NOFLAG
    return bool(name and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text, flags))


def _vehicle_of(city: City, route: int) -> str:
    return Vehicle(city.timetable.routes["vehicle"][route]).label.replace("_", " ")
