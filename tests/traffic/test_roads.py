import numpy as np
import pytest

from wayfolk.city.osm.lane_tags import lanes_of
from wayfolk.core import keyed
from wayfolk.traffic.buses import BusRoutes
from wayfolk.traffic.loading import load_drives

from support.feeds import TUESDAY

EIGHT, NEAR, FAR = 4, "Near Bridge", "Far Bridge"


@pytest.mark.parametrize(
    ("tags", "is_one_way", "general", "for_buses"),
    [
        ({"highway": "primary"}, False, (1, 1), (False, False)),
        ({"highway": "primary"}, True, (2, 2), (False, False)),
        ({"lanes": "4"}, False, (2, 2), (False, False)),
        ({"lanes": "3", "lanes:forward": "2"}, False, (2, 1), (False, False)),
        ({"lanes": "5", "lanes:both_ways": "1"}, False, (2, 2), (False, False)),
        ({"lanes": "1"}, False, (1, 1), (False, False)),
        ({"lanes": "3;2"}, True, (3, 3), (False, False)),
        ({"lanes": "many"}, False, (1, 1), (False, False)),
        ({"lanes": "3", "bus:lanes": "designated||"}, True, (2, 2), (True, True)),
        ({"lanes": "4", "lanes:psv:backward": "1"}, False, (2, 1), (False, True)),
    ],
)
def test_lanes_are_read_as_mappers_write_them(tags, is_one_way, general, for_buses):
    assert lanes_of(tags, is_one_way=is_one_way)[:2] == (general, for_buses)


@pytest.mark.parametrize(
    ("options", "capacity"),
    [
        ({}, 1600),
        ({"lanes": "4"}, 3200),
        ({"signal": True, "pieces": 3}, 900),
        ({"settings": {"lane_capacity": {"primary": 700}}}, 700),
    ],
)
def test_road_carries_what_its_lanes_and_its_tightest_point_allow(bridges, options, capacity):
    town = bridges(**options)
    assert set(town.roads.arcs.capacity[town.eastbound(NEAR)]) == {capacity}


def test_light_traffic_takes_the_short_way_and_heavy_traffic_both(bridges):
    town = bridges(signal=True)
    light, heavy = town.traffic(300), town.traffic(1500)
    assert [town.on(it, light.flows[EIGHT]) for it in (NEAR, FAR)] == pytest.approx([300, 0], abs=0.1)
    assert 850 < town.on(NEAR, heavy.flows[EIGHT]) < 1050
    assert town.on(NEAR, heavy.flows[EIGHT]) + town.on(FAR, heavy.flows[EIGHT]) == pytest.approx(1500)
    assert town.delay_s(light)[EIGHT] < 10 < 200 < town.delay_s(heavy)[EIGHT]
    assert town.delay_s(heavy)[EIGHT + 6] < 1
    assert heavy.assignment.gap <= 2e-4


def test_queue_is_the_same_however_the_map_cuts_the_road(bridges):
    towns = (bridges(signal=True, pieces=it) for it in (1, 8))
    whole_s, cut_s = (it.delay_s(it.traffic(1200, {"road": FAR}))[EIGHT] for it in towns)
    assert whole_s == pytest.approx(cut_s, rel=0.02)
    assert whole_s == pytest.approx(600, rel=0.15)


@pytest.mark.parametrize(
    ("change", "on_near"),
    [
        ({}, 0),
        ({"hours": "08:00-09:00"}, 0),
        ({"hours": "09:00-12:00"}, 300),
        ({"modes": ["bicycle"]}, 300),
        ({"price": 0.1}, 300),
        ({"price": 2}, 0),
    ],
)
def test_closure_or_a_high_toll_sends_traffic_round(bridges, change, on_near):
    town = bridges()
    flows = town.traffic(300, {"road": NEAR} | change).flows[EIGHT]
    assert [town.on(it, flows) for it in (NEAR, FAR)] == pytest.approx([on_near, 300 - on_near], abs=0.1)


def test_nobody_crosses_where_every_bridge_is_closed(bridges):
    traffic = bridges().traffic(300, {"road": NEAR}, {"road": FAR})
    assert not traffic.flows.any()
    assert np.isfinite(traffic.delay_s).all()


def test_single_drives_share_the_routes_as_the_flows_do_and_start_at_their_door(bridges):
    town, count = bridges(signal=True), 3000
    traffic, hour = town.traffic(1500), np.full(count, EIGHT)
    on_links, on_arcs = load_drives(traffic, town.ends(count, (0, -890)), hour, keyed.key(np.arange(count)))
    share = town.on(FAR, traffic.flows[EIGHT]) / 1500
    assert town.on(FAR, on_links[EIGHT]) / count == pytest.approx(share, abs=0.03)
    assert town.on(FAR, on_links[EIGHT]) + town.on(NEAR, on_links[EIGHT]) == count
    (alley,) = town.eastbound("Blind Alley") + 1
    assert on_arcs[EIGHT, alley] + town.roads.network.by_arc(on_links)[EIGHT, alley] == count


def minutes_late(town, traffic, ordinary, *changes):
    """Of the morning's bus and the afternoon's, at the end of the line."""
    delays = BusRoutes(town.roads, town.city.timetable, town.router).delays(
        traffic, ordinary, town.changes(*changes)
    )
    planned, run = (it.service_on(TUESDAY).calls.arrive_s for it in (town.city, town.city.delayed_by(delays)))
    return ((run - planned)[[1, 3]] / 60).tolist()


def test_bus_suffers_only_what_traffic_adds_to_an_ordinary_day(bridges):
    town = bridges(signal=True)
    ordinary, busy = (town.traffic(it, {"road": FAR}) for it in (1000, 1300))
    more = (town.delay_s(busy) - town.delay_s(ordinary))[EIGHT] / 60
    assert minutes_late(town, ordinary, ordinary) == minutes_late(town, ordinary, busy) == [0, 0]
    assert minutes_late(town, busy, ordinary) == pytest.approx([more, 0], rel=0.25)
    assert more > 5


def test_bus_lane_passes_the_queue(bridges):
    town = bridges(signal=True, lanes="4", busway="lane")
    ordinary, busy = (town.traffic(it, {"road": FAR}) for it in (1000, 1300))
    assert minutes_late(town, busy, ordinary)[0] < 0.5


@pytest.mark.parametrize(
    ("change", "minutes"),
    [({}, [5.1, 4.3]), ({"hours": "07:00-10:00"}, [5.1, 0]), ({"except_buses": True}, [0, 0])],
)
def test_closed_road_diverts_the_bus(bridges, change, minutes):
    town = bridges()
    empty = town.traffic(0)
    assert minutes_late(town, empty, empty, {"road": NEAR} | change) == pytest.approx(minutes, abs=0.1)
