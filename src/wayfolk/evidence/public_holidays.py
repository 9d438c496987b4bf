"""The public holidays of a country or region, from the `holidays` library."""

import datetime as dt
from collections import Counter
from collections.abc import Iterable
from functools import cache
from importlib import resources
from typing import NamedTuple

from wayfolk.core.errors import InputError, suggest

# The evidence on minor holidays is from these. Anywhere else, a public holiday counts as a major one.
_MINOR_IN_THE_US = ("Martin Luther King", "Washington", "Presidents", "Juneteenth", "Columbus", "Veterans")


class Holiday(NamedTuple):
    situation: str
    title: str
    """With the country or region."""


def holidays_in(region: str, timezone: str, years: Iterable[int]) -> dict[dt.date, Holiday]:
    """`region` is a code such as GB or GB-WLS, "none", or "auto" for the country of the time zone."""
    if region == "none" or not (code := country_of(timezone) if region == "auto" else region.upper()):
        return {}
    return {date: holiday for year in years for date, holiday in _in_a_year(code, year).items()}


@cache
def _in_a_year(code: str, year: int) -> dict[dt.date, Holiday]:
    """A whole country has the holidays that most of its regions keep."""
    from holidays import country_holidays

    (country, _, part), regions = code.partition("-"), _regions()
    if country not in regions:
        raise InputError(f"No holidays are known for {code!r}. Set holidays to a code such as GB, or none.")
    if part and part not in regions[country]:
        known = [f"{country}-{it}" for it in regions[country]] or [country]
        raise InputError(f"No holidays are known for {code!r}. {suggest(code, known)}")
    parts = [part] if part else regions[country] or [""]
    calendars = [country_holidays(country, it or None, year, language="en_US") for it in parts]
    titles = {date: title for calendar in calendars for date, title in calendar.items()}
    titles |= country_holidays(country, part or None, year, language="en_US")

    def situation(title: str) -> str:
        is_minor = country == "US" and any(name in title for name in _MINOR_IN_THE_US)
        return "minor_holiday" if is_minor else "public_holiday"

    kept_by = Counter(date for calendar in calendars for date in calendar)
    return {
        date: Holiday(situation(titles[date]), f"{titles[date]} in {code}")
        for date in sorted(kept_by)
        if 2 * kept_by[date] > len(parts)
    }


@cache
def _regions() -> dict[str, list[str]]:
    from holidays import list_supported_countries

    return list_supported_countries()


@cache
def country_of(timezone: str) -> str | None:
    """Return None if the time zone is of no country whose holidays are known. It may have an older name."""
    zones, links = (
        [row.split() for row in (resources.files("tzdata.zoneinfo") / name).read_text("utf-8").splitlines()]
        for name in ("zone.tab", "tzdata.zi")
    )
    countries = {row[2]: row[0] for row in zones if row[0] in _regions()}
    renamed = next((row[1] for row in links if row[::2] == ["L", timezone]), "")
    return countries.get(timezone) or countries.get(renamed)
