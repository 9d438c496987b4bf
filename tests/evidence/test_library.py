"""The library, what counts as which situation, and whom a situation concerns."""

import datetime as dt
import json

import numpy as np
import polars as pl
import pytest
from pool_evidence import pooled

from wayfolk.city.weather import MILD, Weather
from wayfolk.core.errors import InputError
from wayfolk.core.settings.sections import Evidence
from wayfolk.evidence.library import open_library
from wayfolk.evidence.measures import as_measured, percent_in, situations_in
from wayfolk.evidence.public_holidays import holidays_in

LIBRARY = open_library(Evidence())


def ratios(library, name, day_type="weekday"):
    return {it.outcome: it.ratio for it in library.findings_for(name, day_type)}


def own(tmp_path, *rows, **settings):
    (path := tmp_path / "own.csv").write_text("\n".join(["situation,outcome,ratio,low,meaning", *rows]))
    return open_library(Evidence(file=path, **settings))


def test_every_situation_has_findings_with_credit_and_a_spread_around_them():
    for name in LIBRARY.definitions:
        found = LIBRARY.findings_for(name, "weekday")
        assert found
        assert all(it.credit and it.low <= it.ratio <= it.high for it in found)


def test_a_place_counts_once_and_a_published_figure_half():
    rows = pl.DataFrame(
        {"place": list("AABC"), "ratio": [0.4, 0.9, 0.5, 0.9], "kind": ["computed"] * 2 + ["published"] * 2}
    ).with_columns(
        **{it: pl.lit("x") for it in ("situation", "day_type", "outcome", "publisher_licence")},
        **dict.fromkeys(("low", "high")),
    )
    assert pooled(rows).select("ratio", "low", "high", "places").row(0) == (0.6, 0.5, 0.9, 3)


def test_missing_findings_are_lent_but_a_holiday_at_a_weekend_is_nothing():
    assert ratios(LIBRARY, "lockdown", "weekend") == ratios(LIBRARY, "lockdown")
    heavy, all_day = ratios(LIBRARY, "heavy_rain"), ratios(LIBRARY, "all_day_rain")
    assert (all_day["walk"], all_day["bicycle"] < heavy["bicycle"]) == (heavy["walk"], True)
    assert not ratios(LIBRARY, "public_holiday", "weekend")


def test_users_rows_override_and_add(tmp_path):
    rows = "Heavy rain,bike,0.9,,", "match day,transit,1.2,,A big match is on."
    assert ratios(own(tmp_path, *rows), "heavy_rain") == ratios(LIBRARY, "heavy_rain") | {"bicycle": 0.9}
    assert ratios(own(tmp_path, *rows), "match_day") == {"transit": 1.2}
    assert ratios(own(tmp_path, *rows, built_in=False), "heavy_rain") == {"bicycle": 0.9}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["heavy_rian,car,0.9,,"], "line 2.*Did you mean 'heavy_rain'"),
        (["rain,cars,0.9,,"], "Did you mean 'car'"),
        (["rain,car,95,,"], "It must be from 0.001 to 20"),
        (["rain,car,0.9,0.95,"], "must not be above the ratio"),
        (["rain,car,0.9,,", "rain,car,0.8,,"], "line 3.*An earlier row"),
    ],
)
def test_faulty_row_is_named(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        own(tmp_path, *rows)


@pytest.mark.parametrize(
    ("mm_an_hour", "celsius", "situations"),
    [
        (0, 15, []),
        (0.1, 15, ["light_rain"]),
        (1, 15, ["heavy_rain"]),
        (1, -2, ["heavy_snow", "freezing"]),
        (0, 33, ["warm_day", "hot_day"]),
    ],
)
def test_weather_is_classed_by_the_days_total_and_its_highest_temperature(mm_an_hour, celsius, situations):
    assert situations_in(Weather(MILD.rain_mm + mm_an_hour, np.full(24, celsius))) == situations


@pytest.mark.parametrize(
    ("guess", "text", "name"),
    [
        ("rain", "2 inches of rain", "extreme_rain"),
        ("heavy_rain", "Es fallen 2,5 mm Regen.", "light_rain"),
        ("light_rain", "A rainy day, with 5 to 15 mm", "rain"),
        ("rain", "0.2 mm of rain", ""),
        ("heavy_rain", "3 mm an hour all day", "heavy_rain"),
        ("light_snow", "6 inches of snow", "heavy_snow"),
        ("warm_day", "It reaches 93°F.", "hot_day"),
        ("freezing", "no more than minus 14 degrees Celsius", "bitter_cold"),
        ("heat_warning", "A red warning, with 35 C", "heat_warning"),
        ("rain", "1/2 inch of rain", "rain"),
        ("heavy_snow", "20 mm of rain, then 15 cm of snow", "heavy_snow"),
        ("rain", "Rain of 40 mm and winds of 20 km/h", "extreme_rain"),
        ("bitter_cold", "It is 15C below zero.", "bitter_cold"),
        ("windy", "Gusts, and 20 mm of rain", "windy"),
    ],
)
def test_figure_in_a_text_settles_the_intensity(guess, text, name):
    assert as_measured(guess, text) == name


def test_percentages_are_read():
    assert list(map(percent_in, ["up 12.5%", "by 10 per cent", "dearer"])) == [12.5, 10, None]
    assert percent_in("Fuel is up 20% and fares are cut by 50%") is percent_in("cut to 20%") is None


def test_holidays_are_those_of_most_of_the_country_unless_a_region_is_named():
    late_summer = dt.date(2023, 8, 28)
    assert holidays_in("auto", "Europe/London", [2023])[late_summer].situation == "public_holiday"
    assert late_summer not in holidays_in("GB-SCT", "Europe/London", [2023])
    assert holidays_in("none", "Europe/London", [2023]) == holidays_in("auto", "UTC", [2023]) == {}
    assert holidays_in("auto", "US/Eastern", [2023]) == holidays_in("US", "UTC", [2023])
    american = holidays_in("us", "UTC", [2023])
    kinds = [american[dt.date(2023, *day)].situation for day in ((1, 16), (7, 4))]
    assert kinds == ["minor_holiday", "public_holiday"]
    with pytest.raises(InputError, match="Did you mean 'GB-WLS'"):
        holidays_in("GB-WAL", "UTC", [2023])


def test_command_lists_the_library_and_one_situation_with_its_credits(wayfolk_command):
    assert "transit_strike" in wayfolk_command("evidence").out
    assert "Zurich" in wayfolk_command("evidence", "heavy_rain").out
    assert json.loads(wayfolk_command("evidence", "--json").out)["rain"]["weekend"]
    assert "Did you mean 'rain'" in wayfolk_command("evidence", "rian").err
