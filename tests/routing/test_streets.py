import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from wayfolk.city.city import load_city
from wayfolk.city.streets.arcs import Arcs
from wayfolk.core.geo import Lines
from wayfolk.core.modes import Mode
from wayfolk.routing.heap import UNREACHED
from wayfolk.routing.streets.timed_search import Search

from support.feeds import TUESDAY, feed_tables, write_feed
from support.maps import Sketch, lon_lat
from support.routers import Asker, query

WEST, EAST = (0, 0), (1000, 0)
DIRECT_M, DETOUR_M = 1200, 3200


@pytest.fixture
def block(tmp_path):
    """A street with the given tags runs from west to east, and an ordinary one goes the long way round."""

    def build(**tags):
        sketch = Sketch()
        sketch.street(WEST, EAST, **tags)
        sketch.street((-200, 0), WEST, (0, 1000), (1000, 1000), EAST, (1200, 0))
        feed = write_feed(tmp_path / "feed.zip", feed_tables("One  A 08:00  B 08:10"))
        return Asker(load_city(sketch.write(tmp_path / "block.osm"), [feed]))

    return build


def metres(asker, mode, *, eastward=True):
    ends = [(-100, 0), (1100, 0)][:: 1 if eastward else -1]
    return round(asker.itineraries(*ends, mode=mode).distance_m[0], -2)


@pytest.mark.parametrize(
    ("tags", "mode", "eastward_m", "westward_m"),
    [
        ({}, Mode.CAR, DIRECT_M, DIRECT_M),
        ({"oneway": "yes"}, Mode.CAR, DIRECT_M, DETOUR_M),
        ({"oneway": "-1"}, Mode.CAR, DETOUR_M, DIRECT_M),
        ({"junction": "roundabout"}, Mode.CAR, DIRECT_M, DETOUR_M),
        ({"oneway": "yes"}, Mode.WALK, DIRECT_M, DIRECT_M),
        ({"oneway": "yes", "foot": "no"}, Mode.BICYCLE, DIRECT_M, DETOUR_M),
        ({"oneway": "yes", "foot": "no", "oneway__bicycle": "no"}, Mode.BICYCLE, DIRECT_M, DIRECT_M),
        ({"access": "private"}, Mode.CAR, DETOUR_M, DETOUR_M),
        ({"access": "private"}, Mode.WALK, DETOUR_M, DETOUR_M),
        ({"access": "private", "foot": "yes"}, Mode.WALK, DIRECT_M, DIRECT_M),
        ({"foot": "no"}, Mode.WALK, DETOUR_M, DETOUR_M),
        ({"highway": "motorway"}, Mode.WALK, DETOUR_M, DETOUR_M),
        ({"highway": "motorway"}, Mode.BICYCLE, DETOUR_M, DETOUR_M),
        ({"highway": "motorway"}, Mode.CAR, DIRECT_M, DETOUR_M),
        ({"highway": "steps"}, Mode.WALK, DIRECT_M, DIRECT_M),
        ({"highway": "steps"}, Mode.BICYCLE, DETOUR_M, DETOUR_M),
        ({"highway": "steps"}, Mode.CAR, DETOUR_M, DETOUR_M),
        ({"maxspeed": "5 mph"}, Mode.CAR, DETOUR_M, DETOUR_M),
        ({"maxspeed__backward": "5"}, Mode.CAR, DIRECT_M, DETOUR_M),
        ({"oneway__foot": "yes"}, Mode.WALK, DIRECT_M, DETOUR_M),
        ({"motor_vehicle": "destination"}, Mode.CAR, DETOUR_M, DETOUR_M),
    ],
)
def test_each_mode_keeps_to_the_rules_of_the_street(block, tags, mode, eastward_m, westward_m):
    asker = block(**tags)
    assert (metres(asker, mode), metres(asker, mode, eastward=False)) == (eastward_m, westward_m)


def test_walk_and_ride_take_their_distance_at_their_speed(block):
    asker = block()
    walk, ride = (asker.itineraries((100, 0), (900, 0), mode=mode) for mode in (Mode.WALK, Mode.BICYCLE))
    assert walk.arrive_s - walk.depart_s == pytest.approx(800 / (4.8 / 3.6), abs=1)
    assert ride.arrive_s - ride.depart_s == pytest.approx(800 / (15 / 3.6), abs=1)


def test_driving_is_slower_in_the_peak_and_arrive_by_allows_for_it(block):
    asker = block(highway="primary")
    night, peak = (asker.itineraries(WEST, EAST, time, mode=Mode.CAR) for time in ("03:00", "08:00"))
    assert peak.arrive_s - peak.depart_s > 1.2 * (night.arrive_s - night.depart_s)
    assert asker.itineraries(WEST, EAST, "08:00", mode=Mode.CAR, arrive_by=True).arrive_s == 8 * 3600


def test_point_far_from_every_street_has_no_itinerary(block):
    assert len(block().itineraries(WEST, (500, 2500), mode=Mode.WALK)) == 0


def test_geometry_follows_the_streets_from_door_to_door(block):
    asker, asked = block(foot="no"), query((-100, 20), (1100, 0), mode=Mode.WALK)
    found = asker.router.route(TUESDAY, asked)
    (trace,) = asker.router.trace(asked, found)
    np.testing.assert_allclose(trace[[0, -1]], [lon_lat(-100, 20), lon_lat(1100, 0)], atol=1e-6)
    assert Lines.of(np.array([len(trace)]), *trace.T).length_m == pytest.approx(found.distance_m, abs=1)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("has_risen", [False, True])
def test_hierarchy_finds_paths_as_short_as_dijkstras(seed, has_risen):
    """The graphs have loops, parallel edges, one-way edges and islands."""
    rng = np.random.default_rng(seed)
    junctions = rng.integers(5, 120)
    ends = rng.integers(junctions, size=(2 * junctions, 2))
    tail, head = ends.ravel(), ends[:, ::-1].ravel()
    cost = np.where(rng.random(len(tail)) < 0.2, UNREACHED, 2 * rng.integers(1, 50, len(tail)))
    edges = np.array([rng.choice(len(ends), 2, replace=False) for _ in range(100)])
    search = Search(Arcs(tail, head, np.arange(len(tail)), np.ones_like(tail)), cost)
    if has_risen:
        rise = rng.choice([0, 40, UNREACHED], len(cost), p=[0.8, 0.1, 0.1])
        cost = np.minimum(cost + rise, UNREACHED)
    counts, arcs = search.paths(edges, np.full(edges.shape, 0.5), cost if has_risen else None)

    cheapest = np.full((junctions, junctions), np.inf)
    np.minimum.at(cheapest, (tail, head), np.where(cost < UNREACHED, cost, np.inf))
    between = dijkstra(coo_array(np.nan_to_num(cheapest, posinf=0)))
    half = np.where(cost < UNREACHED, cost / 2, np.inf)
    for (start, end), path in zip(edges, np.split(arcs, np.cumsum(counts)[:-1]), strict=True):
        expected = min(
            half[first] + between[head[first], tail[last]] + half[last]
            for first in (2 * start, 2 * start + 1)
            for last in (2 * end, 2 * end + 1)
        )
        found = half[path[0]] + cost[path[1:-1]].sum() + half[path[-1]] if len(path) else np.inf
        assert found == expected
        assert (head[path[:-1]] == tail[path[1:]]).all()
