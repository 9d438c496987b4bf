"""Entrances and pathways. At 3.6 km/h, a metre takes a second."""

import pytest

from wayfolk.core.modes import Mode

from support.feeds import east_m, stop_row
from support.maps import lon_lat

THERE_AND_BACK = "Out  A 08:00  B 08:10\nBack  B 09:00  A 09:10"
SLOW = {"walk_kmh": 3.6}


def location(stop_id, kind, east=None, north=0, parent="station"):
    lon, lat = ("", "") if east is None else lon_lat(east, north)
    row = {"stop_id": stop_id, "stop_lon": lon, "stop_lat": lat}
    return row | {"location_type": kind, "parent_station": parent}


def station(*more, **platform):
    """The platform lies 40 m from the street, and its entrance is 30 m along that."""
    hall = location("station", 1, 0, 40, parent="")
    return [hall, location("A", 0, 0, 40) | platform, stop_row("B"), *(more or [location("door", 2, 30)])]


def pathway(one, other, *, both_ways=True, **cost):
    return {"from_stop_id": one, "to_stop_id": other, "is_bidirectional": int(both_ways), **cost}


def walks(router):
    """Return the metres and seconds from the street to the platform, and back."""
    legs = (
        router.itineraries((0, 0), "B", "07:30").legs[:1],
        router.itineraries("B", (0, 0), "08:30").legs[-1:],
    )
    return [pytest.approx((leg.distance_m[0], leg.end_s[0] - leg.start_s[0]), abs=2.1) for leg in legs]


@pytest.mark.parametrize(
    ("stops", "metres"),
    [
        (station(), 30 + 50),
        (station(location("far", 2, 200), location("near", 2, -30)), 30 + 50),
        (station(stop_access=1), 40),
        (station(location("off_the_map", 2, 0, 500)), 40),
        (station(location("misplaced", 2, 3000)), 40),
    ],
)
def test_platform_is_reached_by_the_best_entrance_that_works(timetable, stops, metres):
    assert walks(timetable(THERE_AND_BACK, stops=stops, travel=SLOW)) == [(metres, metres)] * 2


def test_pathways_give_their_times_and_directions(timetable):
    stops = [*station(), location("hall", 3), location("front", 4, parent="A")]
    pathways = [
        pathway("door", "hall", length=100),
        pathway("hall", "front", length=20, traversal_time=200),
        pathway("front", "hall", length=10, traversal_time=30, both_ways=False),
        pathway("hall", "nowhere", length=1),
    ]
    router = timetable(THERE_AND_BACK, stops=stops, pathways=pathways, travel=SLOW)
    assert walks(router) == [(30 + 100 + 20, 30 + 100 + 200), (10 + 100 + 30, 30 + 100 + 30)]
    assert "dropped rows with an unknown stop_id" in [problem.message for problem in router.city.problems]


def test_deep_platform_is_on_the_map_by_its_entrance_for_cyclists_too(timetable):
    stops = [location("A", 0, 0, 400), location("door", 2, 0), stop_row("B")]
    router = timetable(THERE_AND_BACK, stops=stops)
    found = router.itineraries((-2000, 0), "B", "07:30", access=Mode.BICYCLE)
    assert found.legs.distance_m[0] == pytest.approx(2400, abs=2)


@pytest.mark.parametrize(("seconds", "leaves"), [(120, "08:12"), (121, "08:30")])
def test_change_between_platforms_takes_the_pathways_time(timetable, seconds, leaves):
    text = "One  A 08:00  B 08:10\nTwo  B2 08:12  C 08:40\nTwo  B2 08:30  C 08:58"
    platforms = [location(name, 0, east_m("B"), 400) for name in ("B", "B2")]
    router = timetable(
        text,
        stops=[stop_row("A"), stop_row("C"), *platforms],
        pathways=[pathway("B", "B2", traversal_time=seconds)],
    )
    assert f"Two B2 {leaves}" in router.best("A", "C", "07:55")


def test_change_to_a_street_stop_goes_through_the_exit(timetable):
    text = "One  B 08:00  A 08:10\nTwo  A2 08:30  C 08:40"
    found = timetable(text, stops=[*station(), stop_row("A2"), stop_row("C")]).itineraries("B", "C", "07:55")
    assert found.legs.distance_m[2] == pytest.approx(50 + 170, abs=1)
