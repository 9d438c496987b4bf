import numpy as np
import pytest

from wayfolk.city.scenario.apply import apply_changes
from wayfolk.city.scenario.street_works import with_street_works
from wayfolk.core.errors import InputError
from wayfolk.core.hourly import HOURS
from wayfolk.core.modes import Mode
from wayfolk.core.problems import Problems
from wayfolk.core.settings.changes import as_change
from wayfolk.traffic.assignment import Traffic
from wayfolk.traffic.buses import BusRoutes

from support.feeds import TUESDAY
from support.maps import lon_lat
from support.routers import Asker

NEAR, EIGHT = "Near Bridge", 4
SOUTH_BRIDGE = {
    "kind": "add_road",
    "name": "South Bridge",
    "points": [lon_lat(2010, -600), lon_lat(3000, -590)],
}


def rebuilt(town, *changes):
    city = apply_changes(town.city, list(map(as_change, changes)), [TUESDAY], Problems())
    return with_street_works(town.city, city.scenario.street_works(TUESDAY))


def trip(city, mode, north=0):
    return Asker(city).itineraries((2000, north), (3000, north), "02:00", mode=mode)


def traffic(town, city, vehicles):
    roads = town.roads.rebuilt(city, Asker(city).router.streets(Mode.CAR).snapper)
    demand = np.zeros((HOURS, *roads.free_s.shape))
    demand[EIGHT, *roads.zones.of(town.ends())] = vehicles
    found = roads.assign(demand, roads.penalties((), 10), None)
    return Traffic(roads, found, found.flows)


@pytest.mark.parametrize(
    ("change", "more_s"),
    [
        ({"road": NEAR, "kmh": 25}, 103),
        ({"road": NEAR, "kmh": 100}, -51),
        ({"class": "primary", "mph": 20}, 57),
        ({"class": "primary", "kmh": 100}, 0),
        ({"class": ["residential"], "kmh": 10}, 0),
        ({"near": "{},{}".format(*lon_lat(2500)), "radius_m": 100, "factor": 0.5}, 103),
    ],
)
def test_speed_limit_holds_where_it_is_set_and_only_a_named_road_gets_faster(bridges, change, more_s):
    town = bridges()
    before, after = (trip(it, Mode.CAR) for it in (town.city, rebuilt(town, {"kind": "road_speed"} | change)))
    assert after.arrive_s - before.arrive_s == pytest.approx(more_s, abs=2)


@pytest.mark.parametrize(
    ("change", "capacity"), [({"add": 1}, 4800), ({"remove": 1}, 1600), ({"to_buses": 1}, 1600)]
)
def test_lanes_set_the_capacity(bridges, change, capacity):
    town = bridges(lanes="4")
    roads = traffic(town, rebuilt(town, {"kind": "road_lanes", "road": NEAR} | change), 0).roads
    assert roads.arcs.capacity[town.eastbound(NEAR)] == capacity


def test_bus_lane_speeds_the_bus_and_a_lower_limit_slows_it(bridges):
    town = bridges(lanes="4")
    buses, ordinary = BusRoutes(town.roads, town.city.timetable, town.router), town.traffic(1000)
    lane_s, limit_s = (
        buses.delays(traffic(town, rebuilt(town, {"road": NEAR} | it), 1000), ordinary, ()).seconds[EIGHT, 0]
        for it in ({"kind": "road_lanes", "to_buses": 1}, {"kind": "road_speed", "kmh": 25})
    )
    assert lane_s == pytest.approx(-48, abs=3)
    assert limit_s == pytest.approx(103, abs=3)


@pytest.mark.parametrize("modes", [["walk", "bicycle", "car"], ["bicycle"]])
def test_new_bridge_is_taken_by_its_modes_and_no_other(bridges, modes):
    city = rebuilt(bridges(), SOUTH_BRIDGE | {"modes": modes})
    for mode in (Mode.WALK, Mode.BICYCLE, Mode.CAR):
        assert trip(city, mode, -600).distance_m == pytest.approx(
            1000 if mode.label in modes else 2200, abs=5
        )


def test_new_bridge_takes_traffic_from_a_jammed_one(bridges):
    town = bridges(signal=True)
    before, after = town.traffic(3500), traffic(town, rebuilt(town, SOUTH_BRIDGE), 3500)
    assert after.roads.network.by_arc(after.flows[EIGHT])[-2] > 500
    assert town.delay_s(after)[EIGHT] < town.delay_s(before)[EIGHT]


@pytest.mark.parametrize("where", [{"road": NEAR}, {"points": [lon_lat(2000), lon_lat(3000)]}])
def test_protected_way_takes_as_long_and_feels_shorter(bridges, where):
    town = bridges()
    before, after = (
        trip(it, Mode.BICYCLE) for it in (town.city, rebuilt(town, {"kind": "cycle_route"} | where))
    )
    assert after.arrive_s == before.arrive_s
    assert (before.options.eased_s, after.options.eased_s) == (0, pytest.approx(0.43 * 240, abs=1))


def test_cyclist_goes_out_of_their_way_for_protection(bridges):
    city = rebuilt(bridges(), {"kind": "cycle_route", "road": "Far Bridge", "weight": 0.3})
    assert trip(city, Mode.BICYCLE).distance_m == pytest.approx(3000, abs=5)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"kind": "road_lanes", "road": NEAR, "remove": 1}, "a lane left"),
        ({"kind": "road_speed", "class": "motorway", "kmh": 80}, "no such street"),
        (SOUTH_BRIDGE | {"points": [lon_lat(2000, -600), lon_lat(2500, -900)]}, "from a junction"),
        (SOUTH_BRIDGE | {"points": [lon_lat(2000, -600), lon_lat(2010, -600)]}, "same junction"),
    ],
)
def test_works_that_cannot_be_done_are_refused(bridges, change, words):
    with pytest.raises(InputError, match=words):
        rebuilt(bridges(), change)
