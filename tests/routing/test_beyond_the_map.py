"""The map holds the stops A and A2. The feed goes on to the town at C, and from C2 to D."""

import numpy as np
import pytest

from wayfolk.city.city import load_city
from wayfolk.city.land_use.outside import assumed_outside
from wayfolk.city.streets.gateways import find_gateways
from wayfolk.core.modes import Mode
from wayfolk.core.settings.sections import Travel
from wayfolk.routing.itineraries import OUTSIDE
from wayfolk.routing.outside import RegionRouter
from wayfolk.routing.router import BuiltInRouter

from support.feeds import TUESDAY, feed_tables, write_feed
from support.maps import Sketch, lon_lat
from support.routers import query


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    folder, sketch = tmp_path_factory.mktemp("edge"), Sketch()
    for offset in (-500, 0, 500):
        sketch.street(*((east, offset) for east in (-500, 0, 500)))
        sketch.street(*((offset, north) for north in (-500, 0, 500)))
    for start, end in (((500, 0), (1500, 0)), ((0, 500), (0, 1500)), ((-500, 0), (-1500, 0))):
        sketch.street(start, end, highway="primary")
    feed = feed_tables("Train A 08:00 C 08:10\nBus C2 08:20 D 08:30")
    return load_city(sketch.write(folder / "map.osm"), [write_feed(folder / "feed.zip", feed)])


@pytest.fixture(scope="module")
def legs_of(city):
    region = RegionRouter(router := BuiltInRouter(city, Travel()), router, city, Travel())

    def legs_of(origin, goal, time="07:50", **options):
        asked = query(origin, goal, time, **options)
        ends = (
            region.is_outside(asked.from_lon, asked.from_lat),
            region.is_outside(asked.to_lon, asked.to_lat),
        )
        return region.route(TUESDAY, asked, *ends).legs.mode.tolist()

    return legs_of


def test_transit_keeps_to_the_timetable_beyond_the_map_and_changes_there(legs_of):
    walk, ride = Mode.WALK, Mode.TRANSIT
    assert legs_of((0, 100), (10_000, 300)) == [walk, ride, walk]
    assert legs_of((0, 100), (15_000, 300)) == [walk, ride, walk, ride, walk]
    assert legs_of((10_200, 100), (15_000, 300)) == [walk, ride, walk]


def test_only_the_way_on_from_the_last_stop_is_estimated(legs_of):
    assert legs_of((0, 100), (10_000, 6000))[-3:] == [Mode.TRANSIT, Mode.WALK, OUTSIDE]
    assert legs_of((0, 100), (10_000, 300), mode=Mode.CAR) == [Mode.CAR, OUTSIDE]


def test_without_a_vehicle_there_is_no_transit(legs_of):
    assert legs_of((0, 100), (10_000, 300), "09:00") == []
    assert legs_of((10_000, 6000), (10_000, 12_000)) == []


def test_gateways_are_the_main_roads_that_the_edge_cuts(city):
    gateways = find_gateways(city.streets)
    ends = {tuple(it) for it in gateways.end[gateways.road < 5].round(7).tolist()}
    assert ends == {lon_lat(1500, 0), lon_lat(0, 1500), lon_lat(-1500, 0)}


def test_towns_lie_at_the_stops_and_along_roads_past_them_and_nowhere_else(city):
    places = assumed_outside(city.streets, city.served_stops)
    assert set(places["name"].drop_nulls()) == {"near C", "near C2", "near D"}
    east, north = (places.filter(places["name"].is_null()).select("lon", "lat").to_numpy() - lon_lat(0, 0)).T
    assert not ((north < 0) & (np.abs(east) < -north / 2)).any(), "no road leads south"
    assert not ((east > 0.02) & (east < 0.12) & (np.abs(north) < east / 3)).any(), "the feed knows the east"
    assert (north > 0.1).any()
