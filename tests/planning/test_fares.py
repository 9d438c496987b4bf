from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from wayfolk.city.gtfs.fares import Fares
from wayfolk.city.scenario.apply import apply_changes
from wayfolk.core.problems import Problems
from wayfolk.core.settings.changes import Fare
from wayfolk.core.settings.sections import Prior
from wayfolk.core.vocabulary import Occupation
from wayfolk.planning.fares import full_fares, paid

from support.feeds import TUESDAY, stop_row

LINES = "One  A 08:00  B 08:20  C 08:40\nTwo  C 08:50  D 09:00"
STOPS = [stop_row(stop) | {"zone_id": zone} for stop, zone in zip("ABCD", "1122", strict=True)]


def fare(name, price, transfers=""):
    return {"fare_id": name, "price": price, "currency_type": "EUR", "transfers": transfers}


@pytest.mark.parametrize(
    ("fares", "rules", "to_b", "to_d"),
    [
        ([fare("flat", 2, 0)], [], 2, 4),
        ([fare("flat", 2), fare("day", 6)], [], 2, 2),
        ([fare("one", 1, 0), fare("pass", 0.1)], [{"fare_id": "one", "route_id": "One"}], 1, 2.8),
        (
            [fare("near", 1, 0), fare("far", 3, 0)],
            [
                {"fare_id": it, "origin_id": a, "destination_id": b}
                for it, a, b in (("near", 1, 1), ("far", 1, 2), ("near", 2, 2))
            ],
            1,
            4,
        ),
        (
            [fare("inner", 1), fare("both", 3)],
            [{"fare_id": it, "contains_id": zone} for it, zone in (("inner", 1), ("both", 1), ("both", 2))],
            1,
            3,
        ),
        ([fare("flat", "free"), fare("other", 2.5)], [], 2.5, 2.5),
    ],
)
def test_feeds_own_fares_go_by_line_zone_and_whether_they_allow_a_change(
    timetable, tmp_path, fares, rules, to_b, to_d
):
    asker = timetable(LINES, stops=STOPS, fare_attributes=fares, **{"fare_rules": rules} if rules else {})
    city = replace(asker.city, fares=Fares.read([tmp_path / "feed0.zip"], asker.city.timetable, None))
    prices = [full_fares(asker.itineraries("A", goal, "07:55"), TUESDAY, city, Prior())[0] for goal in "BD"]
    assert prices == pytest.approx([to_b, to_d])


@pytest.mark.parametrize(
    ("prior", "change", "owed"),
    [
        ({}, {"day_cap": 5}, [5, 5, 5]),
        ({"day_cap": 4}, {"day_cap": 5, "ages": [18, 64]}, [4, 5, 4]),
        ({"concession": [{"ages": [60, 120]}]}, {"factor": 0.5, "occupations": ["pupil"]}, [3, 6, 0]),
        ({}, {"price": 1, "ages": [0, 21]}, [3, 6, 6]),
    ],
)
def test_concessions_and_caps_on_three_trips_at_two_each(timetable, prior, change, owed):
    occupations = np.array([Occupation.PUPIL, Occupation.FULL_TIME, Occupation.RETIRED])
    people = SimpleNamespace(age=np.array([12, 40, 70]), occupation=occupations)
    city = apply_changes(timetable(LINES).city, [Fare(kind="fare", **change)], [TUESDAY], Problems())
    assert (
        paid(np.full(3, 6.0), np.full(3, 3), np.arange(3), people, TUESDAY, city, Prior(**prior)).tolist()
        == owed
    )
