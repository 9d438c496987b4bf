"""Weather, crowds and events: past, present, or forecast with a confidence that decays (Algorithm 3)."""

import datetime as dt
import math
from contextlib import suppress
from typing import Literal

import numpy as np
import polars as pl

from wayfolk.city.scenario.notices import notices_of
from wayfolk.city.weather import Weather
from wayfolk.core.arrays import Floats
from wayfolk.core.clock import DAY_START_S, HOUR_S, is_weekend, seconds_of
from wayfolk.core.errors import InputError
from wayfolk.core.geo import crow_m, to_xyz
from wayfolk.core.vocabulary import Activity
from wayfolk.tools.snapshot import Snapshot
from wayfolk.tools.types import PersonId, Result, Time, Where

_DECAY_A_DAY = 0.25
_FARTHEST_DAYS = 14
_VENUE_M, _STREET_M = 30.0, 300.0
_SEVERE = {"downpour": "Heavy rain.", "frost": "Ice on the streets.", "heat": "Extreme heat."}


class Reading(Result):
    date: dt.date
    tense: Literal["past", "present", "forecast"]
    confidence: float


class Forecast(Reading):
    summary: str
    rain_mm: float
    """In the hour asked for, or else in the whole day."""
    lowest_c: float
    highest_c: float


class Crowds(Reading):
    """People away from home at three scales. Each simulated person counts by their weight."""

    at_the_venue: int
    in_the_street: int
    in_the_city: int


class Happening(Result):
    kind: Literal["event", "emergency", "news"]
    text: str
    metres: int | None
    """From the place asked about. None where it concerns the whole city."""


class Happenings(Reading):
    events: list[Happening]


def get_weather(city: Snapshot, date: dt.date | None = None, time: Time | None = None) -> Forecast:
    """The weather on a date, today by default."""
    reading = _reading(city, date)
    weather = _as_foreseen(city, reading)
    hours = [min((seconds_of(time) - DAY_START_S) // HOUR_S, 23)] if time else slice(None)
    return Forecast(
        **dict(reading),
        summary=" and ".join(kind for kind, holds in weather.kinds.items() if holds) or "fair",
        rain_mm=round(weather.rain_mm[hours].sum(), 1),
        lowest_c=round(weather.temperature_c[hours].min(), 1),
        highest_c=round(weather.temperature_c[hours].max(), 1),
    )


def get_crowds(
    city: Snapshot, place: Where, time: Time, date: dt.date | None = None, person_id: PersonId | None = None
) -> Crowds:
    """How many people are at and around a place."""
    reading, at_s = _reading(city, date), seconds_of(time)
    lived = city.past.dates if city.past else []
    if reading.tense == "past" and reading.date not in lived:
        known = f"They are known from {lived[0]} to {lived[-1]}" if lived else "No day has been lived yet"
        raise InputError(f"There is no record of crowds on {reading.date}. {known}; or leave out the date.")
    # A forecast is the latest day of the same type.
    alike = [day for day in (*lived, city.date) if is_weekend(day) == is_weekend(reading.date)]
    source = reading.date if reading.tense != "forecast" else max(alike, default=city.date)
    apart_m = crow_m(_out_and_about(city, source, at_s), city.spot(place, person_id).xyz)
    venue, street, whole = (
        round(city.town.weight * (apart_m <= m).sum()) for m in (_VENUE_M, _STREET_M, np.inf)
    )
    return Crowds(**dict(reading), at_the_venue=venue, in_the_street=street, in_the_city=whole)


def get_events(
    city: Snapshot, date: dt.date | None = None, near: Where | None = None, person_id: PersonId | None = None
) -> Happenings:
    """Events, disruptions, emergencies and news."""
    reading = _reading(city, date)
    here = city.spot(near, person_id).xyz if near else None

    def metres(position: tuple[float, float] | None) -> int | None:
        if here is None or position is None:
            return None
        return round(crow_m(to_xyz(*np.array([position]).T), here).item())

    events = [
        Happening(kind=notice.kind, text=notice.text, metres=metres(notice.position))
        for notice in notices_of(city.study, city.town.city.scenario)
        if notice.is_known(reading.date, today=city.date)
    ]
    with suppress(InputError):  # The weather file does not reach that far.
        kinds = _as_foreseen(city, reading).kinds
        events += [
            Happening(kind="emergency", text=text, metres=None)
            for kind, text in _SEVERE.items()
            if kinds[kind]
        ]
    return Happenings(**dict(reading), events=sorted(events, key=lambda event: event.metres or 0))


def _reading(city: Snapshot, date: dt.date | None) -> Reading:
    ahead = ((date or city.date) - city.date).days
    if not -3660 <= ahead <= _FARTHEST_DAYS:
        raise InputError(
            f"Today is {city.date}. Ask about the last ten years or the next {_FARTHEST_DAYS} days."
        )
    return Reading(
        date=date or city.date,
        tense="past" if ahead < 0 else "forecast" if ahead else "present",
        confidence=round(math.exp(-_DECAY_A_DAY * max(ahead, 0)), 2),
    )


def _as_foreseen(city: Snapshot, reading: Reading) -> Weather:
    """A forecast is what will come, so far as it is confident, and for the rest today's weather."""
    coming, sure = city.climate(reading.date), reading.confidence
    today = coming if sure == 1 else city.climate(city.date)
    return Weather(
        sure * coming.rain_mm + (1 - sure) * today.rain_mm,
        sure * coming.temperature_c + (1 - sure) * today.temperature_c,
    )


def _out_and_about(city: Snapshot, date: dt.date, at_s: int) -> Floats:
    if city.past and date != city.date:
        is_there = (pl.col("start_s") <= at_s) & (at_s < pl.col("end_s")) & (pl.col("activity") != "home")
        stays = city.past.scan("activities").filter(is_there, date=date).select("lon", "lat").collect()
        return to_xyz(stays["lon"].to_numpy(), stays["lat"].to_numpy())
    agenda = city.agenda
    is_on = (agenda.start_s <= at_s) & (at_s < agenda.start_s + agenda.duration_s)
    return city.places.xyz[agenda.place[is_on & (agenda.activity != Activity.HOME)]]


TOOLS = (get_weather, get_crowds, get_events)
