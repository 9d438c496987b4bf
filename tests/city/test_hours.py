import datetime as dt

import numpy as np
import polars as pl
import pytest

from wayfolk.city.city import load_city
from wayfolk.city.land_use.places import Places
from wayfolk.core.clock import HOUR_S, hhmm

from support.feeds import TUESDAY, feed_tables, street_of_stops, write_feed

NEWPORT, BERLIN, PARIS = (-3.0, 51.59), (13.4, 52.52), (2.35, 48.86)


def spells(text, date, timezone, *positions):
    table = pl.DataFrame([(text, *at) for at in positions], ["hours", "lon", "lat"], orient="row")
    hours = Places(table).open_on(dt.date.fromisoformat(date), timezone)
    return [f"{hhmm(hours.opens_s[n, 0])}-{hhmm(hours.closes_s[n, 0])}" for n in hours.rule]


@pytest.mark.parametrize(
    ("date", "is_open"),
    [("2024-12-25", [False, False]), ("2024-10-03", [False, True]), ("2024-10-04", [True, True])],
)
def test_each_place_keeps_the_public_holidays_of_its_country(date, is_open):
    found = spells("09:00-17:00; PH off", date, "Europe/Berlin", BERLIN, PARIS)
    assert found == ["09:00-17:00" if it else "00:00-00:00" for it in is_open]


@pytest.mark.parametrize(("date", "spell"), [("2023-06-21", "04:54-21:33"), ("2023-12-21", "08:15-16:04")])
def test_sunrise_and_sunset_follow_the_season(date, spell):
    assert spells("sunrise-sunset", date, "Europe/London", NEWPORT) == [spell]


def test_sun_is_on_the_feeds_clock_and_unknown_holidays_are_reported(tmp_path):
    sketch = street_of_stops()
    sketch.node((0, 10), amenity="cafe", name="Hut", opening_hours="sunrise-sunset; PH off; SH off")
    feed = write_feed(tmp_path / "feed.zip", feed_tables("One  A 08:00  B 08:10"))
    city = load_city(sketch.write(tmp_path / "map.osm"), [feed])
    hours = city.hours_on(TUESDAY)
    rule = hours.rule[np.flatnonzero(city.places.label == "Hut")[0]]
    # At 30 degrees west in early March, the sun is highest at 14:11 in London.
    assert (hours.opens_s[rule, 0] + hours.closes_s[rule, 0]) / 2 == pytest.approx(14.19 * HOUR_S, abs=120)
    assert [problem.count for problem in city.problems if "holidays" in problem.message] == [1, 1]
