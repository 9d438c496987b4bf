"""From words to positions, and from positions to words."""

import difflib
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from wayfolk.city.scenario.lookup import on_the_map, point_in
from wayfolk.core.arrays import Floats, Ints
from wayfolk.core.errors import InputError
from wayfolk.core.geo import crow_m, to_xyz
from wayfolk.core.vocabulary import Activity
from wayfolk.people.town import Town

OWN_PLACES = {Activity.HOME: "home", Activity.WORK: "work", Activity.EDUCATION: "school"}
_OWN = {word: activity for activity, word in OWN_PLACES.items()}


class Spot(NamedTuple):
    name: str
    lon: float
    lat: float
    place: int = -1
    """-1 for a stop or a bare position."""

    @property
    def xyz(self) -> Floats:
        return to_xyz(np.array([self.lon]), np.array([self.lat]))


class Gazetteer:
    def __init__(self, town: Town) -> None:
        self._places, self._people, self._city = town.city.places, town.population.people, town.city

    def find(self, text: str, person: int | None = None) -> Spot:
        """Of several places of one name, take the nearest to the person's home."""
        if found := self.matches(text, person):
            return found[0]
        close = difflib.get_close_matches(text.lower(), self._names["plain"].unique().sort(), n=3, cutoff=0.7)
        names = dict(self._names.select("plain", "name").rows())
        hint = (
            f"Did you mean {' or '.join(repr(names[name]) for name in close)}?"
            if close
            else "Try search_places."
        )
        raise InputError(f"There is no place called {text!r}. {hint}")

    def matches(
        self, text: str, person: int | None = None, *, count: int = 1, in_part: bool = False
    ) -> list[Spot]:
        text = text.strip()
        if (activity := _OWN.get(text.lower())) is not None:
            return [self.at_place(self._own_place(person, activity, text.lower()))]
        if point := point_in(text, self._city.streets):
            return [self.at_point(*point)]
        if (row := self._places.table["place_id"].index_of(text)) is not None:
            return [self.at_place(row)]
        is_exact = pl.col("plain") == text.lower()
        named = self._names.filter(
            pl.col("plain").str.contains(text.lower(), literal=True) if in_part else is_exact
        )
        centre = self._places.xyz[self._people.home[person or 0]]
        apart_m = crow_m(to_xyz(named["lon"].to_numpy(), named["lat"].to_numpy()), centre)
        ranked = named.sort(~is_exact, pl.col("place") < 0, pl.Series(apart_m))
        return [Spot(*row) for row in ranked.head(count).select(Spot._fields).rows()]

    def at_place(self, row: int) -> Spot:
        places = self._places
        return Spot(places.label[row], float(places.lon[row]), float(places.lat[row]), row)

    def at_point(self, lon: float, lat: float) -> Spot:
        on_the_map(lon, lat, self._city.streets)
        return Spot(f"{lon:.5f},{lat:.5f}", lon, lat)

    def around(self, spot: Spot, radius_m: float) -> tuple[Ints, Floats]:
        """Return the places within a radius, nearest first, and their distances."""
        apart_m = crow_m(self._places.xyz, spot.xyz)
        rows = np.flatnonzero((apart_m <= radius_m) & ~self._places.assumed_outside)
        rows = rows[np.argsort(apart_m[rows], kind="stable")]
        return rows, apart_m[rows]

    def stops_from(self, spot: Spot) -> Floats:
        """Return the distance to every stop."""
        return crow_m(self._stops_xyz, spot.xyz)

    def _own_place(self, person: int | None, activity: Activity, word: str) -> int:
        if person is None:
            raise InputError(f"Whose {word}? Give person_id, or name a place.")
        if (row := int(self._people.fixed_place(np.array([person]), np.array([activity]))[0])) < 0:
            raise InputError(f"This person has no {word}. Name another place.")
        return row

    @cached_property
    def _stops_xyz(self) -> Floats:
        stops = self._city.timetable.stops
        return to_xyz(stops["lon"].to_numpy(), stops["lat"].to_numpy())

    @cached_property
    def _names(self) -> pl.DataFrame:
        places = self._places.table.select("name", "lon", "lat", place=pl.int_range(pl.len()))
        stops = self._city.timetable.stops.select("name", "lon", "lat", place=pl.lit(-1, pl.Int64))
        return (
            pl.concat([places, stops])
            .drop_nulls("name")
            .with_columns(plain=pl.col("name").str.to_lowercase())
        )
