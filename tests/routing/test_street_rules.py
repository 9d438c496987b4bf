"""Barriers, turns, hours, levels, areas and ferries, from the map to the itinerary."""

import numpy as np
import pytest

from wayfolk.city.city import load_city, load_map
from wayfolk.core.geo import Lines
from wayfolk.core.modes import Mode

from support.feeds import TUESDAY, east_m, feed_tables, write_feed
from support.maps import Sketch
from support.real import CITIES, needs_real_data
from support.routers import Asker, query

START, WEST, MIDDLE, EAST, END = (0, 0), (500, 0), (550, 0), (600, 0), (1100, 0)
DIRECT_M, DETOUR_M = 1100, 3100
BY_DAY = "no @ (07:00-19:00)"


@pytest.fixture
def sketch():
    """Ways 1 and 2 have a gap between west and east, and way 3 goes the long way round it."""
    sketch = Sketch()
    sketch.street((-100, 0), WEST)
    sketch.street(EAST, (1200, 0))
    sketch.street(WEST, (500, 1000), (600, 1000), EAST)
    return sketch


@pytest.fixture
def ask(tmp_path):
    def build(sketch, **route):
        tables = feed_tables("One  A 08:10  B 08:15")
        tables["routes"][0] |= route
        return Asker(
            load_city(sketch.write(tmp_path / "map.osm"), [write_feed(tmp_path / "feed.zip", tables)])
        )

    return build


def metres(asker, mode=Mode.CAR, time="08:00", ends=(START, END)):
    found = asker.itineraries(*ends, time, mode=mode)
    return round(found.distance_m[0], -1) if len(found) else None


def seconds(asker, time="08:00", ends=(START, END), mode=Mode.CAR):
    found = asker.itineraries(*ends, time, mode=mode)
    return (found.arrive_s - found.depart_s).item()


@pytest.mark.parametrize("is_split", [False, True])
def test_bollard_stops_cars_alone_and_can_be_reached_from_both_sides(sketch, ask, is_split):
    for spots in [(WEST, MIDDLE), (MIDDLE, EAST)] if is_split else [(WEST, MIDDLE, EAST)]:
        sketch.street(*spots)
    sketch.node(MIDDLE, barrier="bollard")
    asker = ask(sketch)
    assert [metres(asker, mode) for mode in (Mode.CAR, Mode.BICYCLE, Mode.WALK)] == [
        DETOUR_M,
        DIRECT_M,
        DIRECT_M,
    ]
    assert [metres(asker, ends=(START, (x, 0))) for x in (540, 560)] == [540, 2640]


@needs_real_data
def test_cars_stop_at_the_bollard_in_newports_may_street():
    streets = load_map(CITIES / "newport/newport.osm.pbf").streets
    named = streets.ways["name"].eq_missing("May Street").to_numpy()[streets.edges.way]
    walked_m, driven_m = (
        streets.lines.length_m[named & streets.open_to(it)[0]].sum() for it in (Mode.WALK, Mode.CAR)
    )
    assert (round(walked_m), round(driven_m)) == (52, 47)


def test_gate_stops_walkers_outside_its_hours(sketch, ask):
    sketch.street(WEST, MIDDLE, EAST, highway="footway")
    sketch.node(MIDDLE, barrier="gate", opening_hours="09:00-17:00")
    asker = ask(sketch)
    assert [metres(asker, Mode.WALK, time) for time in ("08:59", "09:00", "22:00")] == [
        DETOUR_M,
        DIRECT_M,
        DETOUR_M,
    ]


@pytest.mark.parametrize(("sign", "to"), [("no_straight_on", 4), ("only_left_turn", 3)])
def test_turn_restriction_binds_one_way_and_lets_a_bicycle_be_pushed(sketch, ask, sign, to):
    sketch.street(WEST, EAST)
    sketch.restriction(1, WEST, to, restriction=sign)
    asker = ask(sketch)
    assert [metres(asker), metres(asker, ends=(END, START)), metres(asker, Mode.WALK)] == [
        DETOUR_M,
        DIRECT_M,
        DIRECT_M,
    ]
    assert metres(asker, ends=(START, MIDDLE)) == 2650
    assert seconds(asker, mode=Mode.BICYCLE) == pytest.approx(1000 / (15 / 3.6) + 100 / (4.8 / 3.6), abs=2)


def test_driver_cannot_turn_round_in_mid_street_to_get_by_a_restriction(ask):
    sketch = Sketch()
    origin, goal = sketch.street((-100, 0), WEST), sketch.street(WEST, (1200, 0))
    sketch.street(WEST, (500, 20), (500, 300))
    sketch.street((500, 20), (400, 20), highway="footway")
    sketch.restriction(origin, WEST, goal, restriction="no_straight_on")
    assert metres(ask(sketch)) == DIRECT_M + 2 * 300


def test_restriction_by_way_of_streets_binds_only_those_who_came_from_its_start(ask):
    sketch = Sketch()
    ways = [
        sketch.street(*ends)
        for ends in [((-100, 0), WEST), (WEST, MIDDLE), (MIDDLE, EAST), (EAST, (1200, 0))]
    ]
    sketch.street(WEST, (500, 1000), (1200, 1000), (1200, 0), oneway="yes")
    sketch.restriction(ways[0], ways[1:3], ways[3], restriction="no_straight_on")
    asker = ask(sketch)
    assert [metres(asker, ends=it) for it in [(START, END), (START, (590, 0)), ((510, 0), END)]] == [
        3300,
        590,
        590,
    ]


def test_restriction_on_a_way_that_runs_through_goes_by_its_sign(ask):
    sketch = Sketch()
    main, cross = sketch.street((-100, 0), WEST, (1200, 0)), sketch.street((500, -200), WEST, (500, 200))
    sketch.restriction(main, WEST, cross, restriction="no_left_turn")
    asker = ask(sketch)
    assert [metres(asker, ends=(START, (500, y))) for y in (-100, 100)] == [600, 1000]


def test_conditional_restriction_binds_at_its_hours(sketch, ask):
    sketch.restriction(
        1, WEST, sketch.street(WEST, EAST), restriction__conditional="no_straight_on @ 07:00-09:00"
    )
    asker = ask(sketch)
    assert [metres(asker, time=time) for time in ("06:59", "08:00", "09:00")] == [
        DIRECT_M,
        DETOUR_M,
        DIRECT_M,
    ]


def test_street_closed_by_day_is_driven_at_night_and_walked_to_by_day(sketch, ask):
    sketch.street(WEST, EAST, motor_vehicle__conditional=BY_DAY)
    asker = ask(sketch)
    assert [metres(asker, time=time) for time in ("03:00", "07:50", "20:00")] == [
        DIRECT_M,
        DETOUR_M,
        DIRECT_M,
    ]
    on_it = (START, (540, 0))
    assert metres(asker, ends=on_it) == metres(asker, time="20:00", ends=on_it) == 540
    assert seconds(asker, "07:50", on_it) > seconds(asker, "20:00", on_it) + 20

    asked = query(START, END, mode=Mode.CAR)
    (trace,) = asker.router.trace(asked, asker.router.route(TUESDAY, asked), TUESDAY)
    assert Lines.of(np.array([len(trace)]), *trace.T).length_m == pytest.approx(DETOUR_M, abs=2)


def test_each_of_many_periods_in_a_day_has_its_own_path(sketch, ask):
    for n in range(5):
        hours = f"no @ (06:00-{16 - 2 * n}:00)"
        sketch.street(WEST, (500, -100 * n - 1), (600, -100 * n - 1), EAST, motorcar__conditional=hours)
    asker = ask(sketch)
    found = [metres(asker, time=f"{hour}:00") for hour in range(7, 19, 2)]
    assert found == [DETOUR_M, 1900, 1700, 1500, 1300, DIRECT_M]


def test_conditional_limit_sets_the_time(sketch, ask):
    sketch.street(WEST, EAST, maxspeed="60", maxspeed__conditional="6 @ (02:00-03:00)")
    asker = ask(sketch)
    assert seconds(asker, "02:30") - seconds(asker, "03:30") == pytest.approx(100 - 10, abs=1)


def test_what_cannot_be_read_is_left_out_and_counted(sketch, ask):
    sketch.street(WEST, EAST, access__conditional="no @ wet")
    sketch.restriction(1, WEST, 99, restriction="only_left_turn")
    asker = ask(sketch)
    assert metres(asker) == DIRECT_M
    assert [it.examples for it in asker.city.problems[:2]] == [["w4"], ["r1"]]


@pytest.mark.parametrize("tags", [{"tunnel": "yes"}, {"bridge": "viaduct"}])
def test_home_joins_its_own_street_and_not_the_one_above_or_below(ask, tags):
    sketch = Sketch()
    sketch.street(START, (2000, 0), **tags)
    sketch.street(START, (0, 30), (2000, 30), (2000, 0))
    asker = ask(sketch)
    assert [metres(asker, mode, ends=((1000, 0), (1300, 30))) for mode in (Mode.WALK, Mode.CAR)] == [330, 330]


def test_stop_may_stand_on_a_bridge(ask):
    sketch, stop = Sketch(), east_m("B")
    sketch.street((-100, 0), (stop - 500, 0))
    sketch.street((stop - 500, 0), (stop + 500, 0), bridge="yes")
    sketch.street((stop + 500, 0), (stop + 1500, 0))
    assert "One A 08:10 > B 08:15" in ask(sketch).all("A", (stop + 1400, 0))


@pytest.mark.parametrize(
    "tags",
    [
        {"highway": "pedestrian", "area": "yes"},
        {"railway": "platform"},
        {"man_made": "pier"},
        {"indoor": "corridor"},
    ],
)
def test_area_is_walked_straight_across(sketch, ask, tags):
    sketch.way(WEST, (550, 400), EAST, (550, -400), WEST, **tags)
    asker = ask(sketch)
    assert (metres(asker, Mode.WALK), metres(asker)) == (DIRECT_M, DETOUR_M)


def test_square_of_several_ways_is_walked_round_its_hole(sketch, ask):
    halves = sketch.way(WEST, (550, 120), EAST), sketch.way(EAST, (550, -400), WEST)
    sketch.multipolygon(*halves, inner=[sketch.square((540, -10), 20)], highway="pedestrian")
    assert metres(ask(sketch), Mode.WALK) == 1000 + 2 * 130


def two_banks(*, far_bank="residential", **ferry):
    sketch, near, far = Sketch(), (east_m("A"), 0), (east_m("B"), 0)
    sketch.street((near[0] - 3000, 0), near)
    sketch.street(far, (far[0] + 500, 0), highway=far_bank)
    if ferry:
        sketch.way(near, far, route="ferry", **ferry)
    return sketch, ((near[0] - 100, 0), (far[0] + 100, 0))


@pytest.mark.parametrize(("ferry", "route_type"), [({"foot": "yes"}, 3), ({}, 4)], ids=["map", "feed"])
def test_other_bank_is_reached_only_by_the_timetable(ask, ferry, route_type):
    sketch, ends = two_banks(**ferry)
    asker = ask(sketch, route_type=route_type)
    assert asker.all(*ends) == ["One A 08:10 > B 08:15"]
    assert [metres(asker, mode, ends=ends) for mode in (Mode.WALK, Mode.BICYCLE, Mode.CAR)] == [None] * 3
    assert metres(asker, ends=(ends[1], (ends[1][0] + 300, 0))) == 300


def test_island_without_roads_is_not_reached_by_car_from_the_nearest_shore(ask):
    sketch = Sketch()
    sketch.street((-3000, 0), START)
    sketch.way(START, (200, 0), route="ferry")
    sketch.street((200, 0), (500, 0), highway="footway")
    assert metres(ask(sketch), ends=((-500, 0), (300, 0))) is None


def test_car_ferry_takes_its_duration_and_a_wait(ask):
    sketch, ends = two_banks(motor_vehicle="yes", duration="00:20")
    on_land_s = 200 / (0.6 * 30 / 3.6) + 90
    assert seconds(ask(sketch), "03:00", ends) == pytest.approx(on_land_s + (20 + 10) * 60, abs=2)
