"""What the map is drawn from."""

import numpy as np
import pytest
import shapely

from wayfolk.city.city import load_city
from wayfolk.city.osm.basemap import load_basemap, sea_beside
from wayfolk.city.scenario.wording import in_words
from wayfolk.core.files import sha256_of
from wayfolk.core.geo import Extent
from wayfolk.core.settings.changes import as_change
from wayfolk.core.settings.sections import Travel
from wayfolk.report.map.background import name_of
from wayfolk.report.map.encoding import as_paths
from wayfolk.report.map.transit import Sections, transit_layers
from wayfolk.report.page import on_the_clock
from wayfolk.routing.router import BuiltInRouter

from support.feeds import TUESDAY, feed_tables, write_feed
from support.maps import Sketch, lon_lat


def basemap_of(sketch, folder):
    return load_basemap(path := sketch.write(folder / "map.osm"), sha256_of(path))


def test_lake_keeps_its_island_and_what_is_cut_or_buried_does_no_harm(tmp_path):
    sketch = Sketch()
    sketch.street((0, 0), (900, 0))
    sketch.multipolygon(sketch.square((0, 100), 400), inner=[sketch.square((100, 200), 200)], natural="water")
    sketch.way((500, 0), None, (600, 100), (500, 100), (500, 0), leisure="park")
    sketch.way((700, 0), None, None, (700, 0), building="yes")
    sketch.square((800, 10), 10, building="no")
    sketch.way((0, -50), (900, -50), waterway="river", name="Afon Wysg")
    sketch.way((0, -90), (900, -90), waterway="canal", tunnel="culvert")
    found = basemap_of(sketch, tmp_path)
    assert sorted(found.shapes["kind"]) == ["parks", "rivers", "water"]
    assert shapely.get_num_interior_rings(found.of_kind("water")).tolist() == [1]
    assert found.shapes.filter(kind="rivers")["name"].item() == "Afon Wysg"


@pytest.mark.parametrize(
    ("coast", "sea_area"),
    [
        ([], 0),
        ([[(-1, 3), (5, 3)], [(5, 3), (11, 3)]], 30),
        ([[(11, 3), (-1, 3)]], 70),
        ([[(0.5, 3), (9.5, 3)]], 30),
        ([[(2, 2), (4, 2), (4, 4), (2, 4), (2, 2)]], 96),
    ],
    ids=["inland", "south", "north", "cut short", "island"],
)
def test_sea_lies_to_the_right_of_the_coast(coast, sea_area):
    shores = np.array([shapely.LineString(it) for it in coast], dtype=object)
    assert shapely.area(sea_beside(shores, Extent(0, 0, 10, 10))).sum() == pytest.approx(sea_area)


def test_bus_without_a_shape_follows_the_street_in_its_feeds_colour(tmp_path):
    sketch = Sketch()
    sketch.street((-500, 0), (0, 0), (2500, 1500), (5000, 0), (5500, 0))
    sketch.node((2000, 500), place="town", name="Abertawe")
    sketch.node((2100, 500), place="village", name="Llan")
    tables = feed_tables("Blue A 08:00 B 08:20\nRed B 09:00 A 09:20\nRail A 10:00 B 10:05")
    for route, colour in zip(
        sorted(tables["routes"], key=lambda it: it["route_id"]), ("3366", "", "#FF0000"), strict=True
    ):
        route["route_color"] = colour
    city = load_city(osm := sketch.write(tmp_path / "map.osm"), [write_feed(tmp_path / "feed.zip", tables)])
    sections = Sections.of(city, BuiltInRouter(city, Travel()))

    assert sections.lines.length_m == pytest.approx([2 * np.hypot(2500, 1500)] * 2, rel=0.01)
    assert sections.as_timetable().course_lines.length_m == pytest.approx(sections.lines.length_m[0])
    colours = {it["name"]: it["colour"] for it in transit_layers(sections, [TUESDAY])["lines"]}
    assert (colours["bus Blue"], colours["bus Red"], len({*colours.values()})) == ("#003366", "#ff0000", 3)
    assert name_of(city, osm) == "Abertawe"


def test_path_is_its_first_point_and_then_steps():
    lines = [shapely.LineString([lon_lat(0), (-29.999, 10.002)]), shapely.LineString([(1, 2), (1, 2)])]
    assert as_paths(np.array(lines)) == [[-3_000_000, 1_000_000, 100, 200], [100_000, 200_000, 0, 0]]


def test_small_hours_are_told_by_the_clock():
    assert on_the_clock("23:59, 24:00 and 25:10 on bus 25") == "23:59, 00:00 and 01:10 on bus 25"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"kind": "close_line", "line": "30", "hours": "7:00-9:00"}, "Close line 30, 07:00-09:00"),
        ({"kind": "close_road", "road": "Usk Way", "except_buses": True}, "Close Usk Way to cars"),
        ({"kind": "road_speed", "class": "residential", "mph": 20}, "Limit residential streets to 20 mph"),
        (
            {"kind": "speed", "factor": 0.8, "from": "2025-06-03"},
            "Make every line 20% slower, from 2025-06-03",
        ),
        (
            {"kind": "close_line", "line": "M", "replacement_minutes": 5},
            "Close line: line M; replacement minutes 5.0",
        ),
    ],
)
def test_change_is_said_plainly_and_with_nothing_left_out(change, words):
    assert in_words(as_change(change)) == words
