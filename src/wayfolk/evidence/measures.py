"""Which situation an amount of rain or snow, or a temperature, is."""

import re
from statistics import fmean

from wayfolk.city.weather import Weather

# The least amount for each, as the evidence was classed.
_RAIN_MM = {"extreme_rain": 30, "heavy_rain": 15, "rain": 5, "light_rain": 1}
_SNOW_CM = {"heavy_snow": 10, "light_snow": 1}
_HIGHEST_C = {"heat_warning": 38, "hot_day": 32, "warm_day": 20, "": 0, "freezing": -10, "bitter_cold": -99}

_FIGURE = r"((?:(?<!\w)[-\u2212]|minus )?(?<![\d/.,])\d+(?:[.,]\d+)?)"
_AMOUNT = rf"(?i)(?:{_FIGURE} ?(?:to|and|bis|à|a|-|\u2013) ?)?{_FIGURE}\s*(?:{{}})(?!\w)"
_IN_MM = {"mm|mill?[ií]m[eè]t\\w*": 1.0, "cm|[cz]ent[ií]m[eè]t\\w*": 10.0, "inch(?:es)?": 25.4}
_DEGREES = r"(?:[°º]|degrees?)?\s*"
_MOST_RAIN_MM = 300  # More is the height of a flood.
_RELATIVE = re.compile(
    r"(?i)(?:mm|inch\w*)(?: of rain)? ?(?:an|per|/) ?h"
    r"|\d ?(?:[°º]|degrees?)? ?[CF]\w* (?:above|below|warmer|colder)|instead of"
)
"""A rate, a difference or a comparison."""


def situations_in(weather: Weather) -> list[str]:
    """A millimetre that falls below freezing is a centimetre of snow.

    The findings on heat compare it with a warm day, so a hot day is both.
    """
    is_snow, highest_c = weather.temperature_c <= 0, weather.temperature_c.max()
    found = [
        _class_of(weather.rain_mm[~is_snow].sum(), _RAIN_MM),
        _class_of(weather.rain_mm[is_snow].sum(), _SNOW_CM),
        "warm_day" * bool(highest_c >= _HIGHEST_C["warm_day"]),
        _class_of(highest_c, _HIGHEST_C),
    ]
    return list(dict.fromkeys(filter(None, found)))


def as_measured(name: str, text: str) -> str:
    """Let a figure in the text settle how intense a situation is, since a model converts units badly.

    Return "" where it is too slight to be any. An official warning stands, whatever the thermometer says.
    """
    if _RELATIVE.search(text):
        return name
    mm = [size * unit for words, unit in _IN_MM.items() for size in _amounts(text, words)]
    celsius = _amounts(text, f"{_DEGREES}(?:C|Celsius)")
    celsius += [(it - 32) / 1.8 for it in _amounts(text, f"{_DEGREES}(?:F|Fahrenheit)")]
    if len(mm) == 1 and mm[0] < _MOST_RAIN_MM and name in (*_RAIN_MM, "all_day_rain"):
        return _class_of(mm[0], _RAIN_MM)
    if len(mm) == 1 and name in _SNOW_CM:
        return _class_of(mm[0] / 10, _SNOW_CM)
    if len(celsius) == 1 and name in _HIGHEST_C and not (name == "heat_warning" and "warn" in text.lower()):
        return _class_of(celsius[0], _HIGHEST_C)
    return name


def percent_in(text: str) -> float | None:
    """Return None unless the text has just one, and it is a change."""
    found = _amounts(text, "%|per ?cent|prozent|pour cent|por ciento")
    return abs(found[0]) if len(found) == 1 and not re.search(r"(?i)(?<!up )\bto \d+ ?%", text) else None


def _amounts(text: str, unit: str) -> list[float]:
    """A range counts as its middle."""
    return [
        fmean(float(re.sub(r"^\D+", "-", it).replace(",", ".")) for it in ends if it)
        for ends in re.findall(_AMOUNT.format(unit), text)
    ]


def _class_of(amount: float, least: dict[str, int]) -> str:
    return next((name for name, bound in least.items() if round(amount, 6) >= bound), "")
