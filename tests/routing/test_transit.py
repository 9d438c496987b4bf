import datetime as dt

import numpy as np
import pytest

from wayfolk.city.scenario.targets import RoadDelays
from wayfolk.core.modes import Mode
from wayfolk.core.settings.sections import Travel
from wayfolk.routing.itineraries import Queries
from wayfolk.routing.router import BuiltInRouter
from wayfolk.routing.wording import describe, route_names

from support.feeds import TUESDAY, feed_tables, stop_row
from support.routers import Asker, query

CHANGE_AT_B = """
    One  A 08:00  B 08:10
    Two  B 08:12  C 08:20
    Two  B 08:30  C 08:38
"""
CHANGE_ON_FOOT = CHANGE_AT_B.replace("Two  B", "Two  B2")


def test_express_that_leaves_later_wins(timetable):
    router = timetable("""
        Local    A 08:00  B 08:20  C 08:40
        Express  A 08:05  B 08:12  C 08:20
    """)
    assert router.best("A", "C", "07:58") == "Express A 08:05 > C 08:20"


def test_trip_that_overtakes_another_of_its_own_line_is_found(timetable):
    router = timetable("""
        One  A 08:00  B 08:20  C 08:40
        One  A 08:05  B 08:12  C 08:20
    """)
    assert router.best("A", "C", "07:58") == "One A 08:05 > C 08:20"
    assert router.best("B", "C", "08:15") == "One B 08:20 > C 08:40"


def test_a_change_is_offered_beside_the_slower_direct_ride(timetable):
    router = timetable(CHANGE_AT_B + "Slow  A 08:00  C 08:50")
    assert router.all("A", "C", "07:55") == [
        "One A 08:00 > B 08:10, Two B 08:12 > C 08:20",
        "Slow A 08:00 > C 08:50",
    ]


def test_change_is_found_that_pays_only_since_the_streets_speed_a_bus_up(timetable):
    city = timetable("One  A 08:00  B 08:10\nTwo  B 08:12  C 08:52\nSlow  A 08:00  C 08:45").city
    table = city.timetable
    halt = np.flatnonzero(table.stops["name"].to_numpy()[table.halts.stop] == "B")
    router = Asker(city.delayed_by(RoadDelays(halt, np.full((24, len(halt)), -900.0))))
    assert router.best("A", "C", "07:55") == "One A 08:00 > B 08:10, Two B 08:12 > C 08:37"


def test_a_change_that_gains_nothing_is_not_offered(timetable):
    router = timetable(CHANGE_AT_B + "Direct  A 08:00  C 08:20")
    assert router.all("A", "C", "07:55") == ["Direct A 08:00 > C 08:20"]


@pytest.mark.parametrize(("time", "arrive_by"), [("07:55", False), ("08:25", True)])
def test_search_goes_as_far_as_the_query_wants_and_no_further(timetable, time, arrive_by):
    router, asked = timetable("One  A 08:00  C 08:20").router, query("A", "C", time, arrive_by=arrive_by)
    (needs_s,) = router.route(TUESDAY, asked).seconds_from_asked(asked)
    assert [len(router.route(TUESDAY, asked.within(it))) for it in (needs_s, needs_s - 1)] == [1, 0]


def test_max_rides_bounds_the_changes(timetable):
    assert timetable(CHANGE_AT_B, travel={"max_rides": 1}).best("A", "C", "07:55") is None


def test_walk_between_stops_takes_its_time(timetable):
    router = timetable(CHANGE_ON_FOOT)  # 200 m take two and a half minutes.
    assert router.best("A", "C", "07:55") == "One A 08:00 > B 08:10, Two B2 08:30 > C 08:38"


def test_both_calls_of_a_loop_are_usable(timetable):
    router = timetable("Loop  A 08:00  B 08:10  C 08:20  B 08:30  D 08:40")
    assert router.best("B", "C", "08:05") == "Loop B 08:10 > C 08:20"
    assert router.best("B", "D", "08:15") == "Loop B 08:30 > D 08:40"
    assert router.best("C", "B", "08:15") == "Loop C 08:20 > B 08:30"


def test_boarding_and_alighting_bans_hold(timetable):
    router = timetable("Coach  A 23:00  ^B 23:10  $C 23:20  D 23:30")
    assert router.best("B", "C", "22:55") == "Coach B 23:10 > C 23:20"
    assert router.best("A", "B", "22:55") is None
    assert router.best("C", "D", "22:55") is None


def test_early_query_sees_yesterdays_late_run(timetable):
    assert timetable("Night  A 25:10  B 25:30").best("A", "B", "01:00") == "Night A 01:10 > B 01:30"


def test_late_query_sees_tomorrows_first_run(timetable):
    assert timetable("Early  A 5:00  B 5:20").best("A", "B", "23:30") == "Early A 29:00 > B 29:20"


def test_night_when_the_clocks_go_forward_is_an_hour_shorter(timetable):
    router = timetable("Early  A 05:00  B 05:20")
    assert router.best("A", "B", "23:30", date=dt.date(2024, 3, 30)) == "Early A 28:00 > B 28:20"


def test_arrive_by_leaves_as_late_as_it_can(timetable):
    router = timetable(CHANGE_AT_B + "One  A 08:15  B 08:25")
    assert router.best("A", "C", "08:40", arrive_by=True) == "One A 08:15 > B 08:25, Two B 08:30 > C 08:38"
    assert router.best("A", "C", "08:37", arrive_by=True) == "One A 08:00 > B 08:10, Two B 08:12 > C 08:20"


@pytest.mark.parametrize(
    ("rule", "second_ride"),
    [
        ({"transfer_type": 2, "min_transfer_time": 120}, "Two B 08:12 > C 08:20"),
        ({"transfer_type": 2, "min_transfer_time": 121}, "Two B 08:30 > C 08:38"),
    ],
)
def test_minimum_transfer_time_holds(timetable, rule, second_ride):
    router = timetable(CHANGE_AT_B, transfers=[{"from_stop_id": "B", "to_stop_id": "B", **rule}])
    assert router.best("A", "C", "07:55") == f"One A 08:00 > B 08:10, {second_ride}"


def test_forbidden_transfer_at_a_station_holds_for_its_platforms(timetable):
    stops = [
        stop | {"parent_station": "hub" * stop["stop_id"].startswith("B")}
        for stop in feed_tables(CHANGE_ON_FOOT)["stops"]
    ]
    router = timetable(
        CHANGE_ON_FOOT,
        stops=[*stops, stop_row("B") | {"stop_id": "hub", "location_type": 1}],
        transfers=[{"from_stop_id": "hub", "to_stop_id": "hub", "transfer_type": 3}],
    )
    assert router.best("A", "C", "07:55") is None


def test_one_can_ride_through_and_change_at_a_stop_far_off_the_map(timetable):
    stops = [stop_row("A"), stop_row("B") | {"stop_lat": 11}, stop_row("C")]
    router = timetable(CHANGE_AT_B, stops=stops)
    assert router.best("A", "C", "07:55") == "One A 08:00 > B 08:10, Two B 08:12 > C 08:20"


def test_stop_beyond_the_longest_walk_is_out_of_reach(timetable):
    router = timetable("One  A 08:30  C 08:50")
    assert router.best((-1590, 0), "C") == "One A 08:30 > C 08:50"
    assert router.best((-1610, 0), "C") is None


def test_short_trip_is_walked_when_the_bus_is_no_quicker(timetable):
    assert timetable("One  A 08:30  A3 08:40").all("A", "A3") == ["walk"]


def test_alternatives_take_other_lines_and_not_the_next_departure(timetable):
    router = timetable("""
        One    A 08:00  C 08:20
        One    A 08:05  C 08:25
        Two    A 08:02  C 08:30
        Three  A 08:03  C 08:35
        Snail  A 08:04  C 11:00
    """)
    assert router.all("A", "C", "07:58", alternatives=True) == [
        "One A 08:00 > C 08:20",
        "Two A 08:02 > C 08:30",
        "Three A 08:03 > C 08:35",
    ]


def test_alternatives_include_the_one_with_least_walking(timetable):
    router = timetable("""
        One  A5 08:10  C 08:20
        One  A 08:15   C 08:30
    """)
    assert router.all("A", "C", "07:58", alternatives=True) == [
        "One A5 08:10 > C 08:20",
        "One A 08:15 > C 08:30",
    ]


@pytest.mark.parametrize("vehicle", [Mode.BICYCLE, Mode.CAR])
def test_vehicle_reaches_a_stop_that_is_too_far_to_walk_to(timetable, vehicle):
    router = timetable("One  B 08:30  E 08:50")
    assert router.best((2000, 0), "E") is None
    legs = router.itineraries((2000, 0), "E", access=vehicle).legs
    assert legs.mode.tolist() == [vehicle, Mode.TRANSIT, Mode.WALK]
    assert legs.distance_m[0] == pytest.approx(3000, abs=20)


def test_same_lines_and_stops_are_the_same_route_at_any_time(timetable):
    router = timetable(CHANGE_AT_B + "One  A 08:15  B 08:25")
    early, late = (router.itineraries("A", "C", time) for time in ("07:55", "08:10"))
    assert early.depart_s < late.depart_s
    assert early.options.identity == late.options.identity
    assert route_names(late, router.city.timetable).to_list() == ["bus One: A > B; bus Two: B > C"]


def test_itinerary_is_told_leg_by_leg(timetable):
    router = timetable(CHANGE_ON_FOOT, travel={"walk_kmh": 3.6})
    found = router.itineraries((-600, 0), (10_300, 0), "07:45")
    assert describe(found, 0, router.city.timetable, asked_s=7 * 3600 + 45 * 60) == [
        "07:49  Walk 600 m to A, 10 minutes.",
        "08:00  Take bus One from A to B, 10 minutes.",
        "08:10  Walk 200 m to B2, 3 minutes.",
        "08:30  Take bus Two from B2 to C, 8 minutes.",
        "08:38  Walk 300 m to the destination, 5 minutes.",
        "08:43  Arrive after 53 minutes, with 18 minutes and 1,100 m on foot. It starts in 5 minutes.",
    ]


def test_threads_and_batching_change_nothing(town):
    rng, count = np.random.default_rng(0), 6000
    ends = [(town.places.lon[rows], town.places.lat[rows]) for rows in rng.integers(5000, size=(2, count))]
    queries = Queries.between(
        *ends,
        rng.integers(20_000, 90_000, count),
        mode=rng.choice([Mode.TRANSIT, Mode.TRANSIT, Mode.CAR], count),
        arrive_by=rng.random(count) < 0.3,
    )
    date = TUESDAY.replace(year=2026)
    together = BuiltInRouter(town, Travel(), threads=2).route(date, queries, alternatives=True)
    alone = BuiltInRouter(town, Travel()).route(date, queries[:50], alternatives=True)
    first = together[together.options.query < 50]
    assert np.bincount(together.options.query).max() <= 5
    for name, column in alone.legs.columns().items():
        np.testing.assert_array_equal(getattr(first.legs, name), column)
