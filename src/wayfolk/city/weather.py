"""Hourly weather, from a file or from a seeded generator."""

import datetime as dt
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

from wayfolk.city.scenario.targets import Scenario
from wayfolk.core import keyed
from wayfolk.core.arrays import Floats, Ints
from wayfolk.core.clock import DAY_START_S, HOUR_S
from wayfolk.core.errors import InputError
from wayfolk.core.settings.changes import SetWeather
from wayfolk.core.table import read_table
from wayfolk.core.text import Reading

_HOURS = np.arange(4, 28)
_DAYTIME = (_HOURS >= 7) & (_HOURS < 20)
_MILD_C = 15.0
_WET_MM = 0.3
_LONGEST_GAP_HOURS = 6


@dataclass(frozen=True)
class Weather:
    """One simulated day's, with a value for each hour from 04:00."""

    rain_mm: Floats
    temperature_c: Floats

    def is_wet_at(self, time_s: Ints) -> Floats:
        return 1.0 * (self.rain_mm.take((time_s - DAY_START_S) // HOUR_S, mode="clip") >= _WET_MM)

    @property
    def kinds(self) -> dict[str, bool]:
        """What people would call the day."""
        rain_mm, temperature_c = self.rain_mm[_DAYTIME], self.temperature_c[_DAYTIME]
        pours = bool(rain_mm.sum() >= 10)
        return {
            "showers": bool((rain_mm >= _WET_MM).sum() >= 3) and not pours,
            "downpour": pours,
            "frost": bool(temperature_c.min() <= 0),
            "heat": bool(temperature_c.max() >= 32),
        }


Climate = Callable[[dt.date], Weather]

MILD = Weather(np.zeros(len(_HOURS)), np.full(len(_HOURS), _MILD_C))


def open_climate(
    source: str,
    dates: Sequence[dt.date],
    *,
    seed: int,
    latitude: float,
    timezone: str,
    reading: Reading = Reading(),
) -> Climate:
    """`source` is "none", "generated" or the path of a table."""
    if source == "none":
        return lambda _: MILD
    if source == "generated":
        return lambda date: _generate(date, seed, latitude)
    climate = _read(Path(source), timezone, reading)
    for date in dates:
        climate(date)  # Refuses a gap before the first day is lived.
    return climate


def with_changes(climate: Climate, scenario: Scenario) -> Climate:
    def weather_on(date: dt.date) -> Weather:
        weather = climate(date)
        for spell in scenario.on(date, SetWeather):
            is_during = spell.is_during(_HOURS * HOUR_S + HOUR_S // 2)
            given = spell.change.model_dump(include={"rain_mm", "temperature_c"}, exclude_none=True)
            weather = replace(
                weather,
                **{name: np.where(is_during, value, getattr(weather, name)) for name, value in given.items()},
            )
        return weather

    return weather_on


def _generate(date: dt.date, seed: int, latitude: float) -> Weather:
    """A temperate climate of Wayfolk's own assuming, in which wet and warm spells last a few days."""

    def spell(what: str) -> float:
        return float(keyed.normal(keyed.key(seed, what, date.toordinal() - np.arange(3))).sum() / np.sqrt(3))

    wetness, middle = (
        max(spell("wet") - 0.4, 0),
        4 + 24 * keyed.uniform(keyed.key(seed, "rain", date.toordinal())),
    )
    rain_mm = 2 * wetness * np.exp(-(((_HOURS - middle) / (2 + 3 * wetness)) ** 2))
    summer = np.sign(latitude) * np.cos(2 * np.pi * (date.timetuple().tm_yday - 200) / 365)
    temperature_c = 12 + 8 * summer + 3 * spell("warm") + 4 * np.cos(2 * np.pi * (_HOURS - 15) / 24)
    return Weather(rain_mm.round(1), temperature_c.round(1))


def _read(path: Path, timezone: str, reading: Reading) -> Climate:
    table = read_table(path, ["time", "rain_mm"], ["temperature_c"], reading=reading)
    local = (time.astimezone(ZoneInfo(timezone)) if time.tzinfo else time for time in table.moments("time"))
    hours = np.array([24 * time.toordinal() + time.hour for time in local], dtype=np.int64)
    order = np.argsort(hours, kind="stable")
    rain_mm = table.filled(table.number("rain_mm", 0, 500), 0, reading).to_numpy()[order]
    temperature_c = table.filled(table.number("temperature_c", -90, 60), _MILD_C, reading).to_numpy()[order]

    def weather_on(date: dt.date) -> Weather:
        wanted = 24 * date.toordinal() + _HOURS
        latest = np.searchsorted(hours[order], wanted, side="right") - 1
        if (latest < 0).any() or (wanted - hours[order][latest]).max() > _LONGEST_GAP_HOURS:
            raise InputError(
                f"{path} does not cover {date} from 04:00 to 04:00. Give it a row at least every "
                f"{_LONGEST_GAP_HOURS} hours, or change --start or --days."
            )
        return Weather(rain_mm[latest], temperature_c[latest])

    return weather_on
