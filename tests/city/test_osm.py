import bz2
import datetime as dt
import gzip

import numpy as np
import osmium
import pytest

from wayfolk.city.city import load_map
from wayfolk.city.osm import objects, reader
from wayfolk.city.osm.speed_tags import parse_duration_s, parse_speed_kmh
from wayfolk.city.streets.snapping import Snapper
from wayfolk.core.clock import hhmm
from wayfolk.core.errors import InputError
from wayfolk.core.modes import Mode
from wayfolk.core.vocabulary import Activity

from support.maps import Sketch, lon_lat


@pytest.fixture
def load(sketch, tmp_path):
    return lambda: load_map(sketch.write(tmp_path / "map.osm"))


def mapped(area):
    return area.places.table.filter(~area.places.table["place_id"].str.starts_with("assumed"))


def test_every_format_gives_the_same_map_whatever_its_name(sketch, tmp_path):
    sketch.node((100, 10), amenity="cafe", name="Zoë's")
    plain = sketch.write(tmp_path / "map.osm")
    with osmium.SimpleWriter(tmp_path / "map.osm.pbf") as writer:
        osmium.apply(plain, writer)
    (tmp_path / "map.osm.gz").write_bytes(gzip.compress(plain.read_bytes()))
    (tmp_path / "download").write_bytes(bz2.compress(plain.read_bytes()))
    for name in ("map.osm.pbf", "map.osm.gz", "download"):
        assert load_map(tmp_path / name).places.table.equals(load_map(plain).places.table)


def test_any_text_survives_in_a_name_and_cannot_pass_for_a_tag(sketch, load):
    name = "100% Café,shop=mall\t@ 東京 \u2028🚲"
    sketch.node((100, 10), amenity="cafe", name=name)
    assert mapped(load()).select("name", "category").rows() == [(name, "cafe")]


def test_map_is_the_same_when_read_in_many_batches(town, town_files, empty_cache, monkeypatch):
    monkeypatch.setattr(objects, "_BATCH_BYTES", 100_000)
    area = load_map(town_files.osm)
    assert area.places.table.equals(town.places.table)
    np.testing.assert_array_equal(area.streets.edges.limit_kmh, town.streets.edges.limit_kmh)


def test_way_is_split_where_the_extract_lacks_a_node(sketch, load):
    sketch.street((1000, 0), (1000, 100), None, (1000, 300), (1000, 400))
    area = load()
    assert sorted(area.streets.lines.length_m.round()) == [100, 100, 1000]
    assert area.problems[0].message == "streets with missing nodes were split at the gap"


@pytest.mark.parametrize(
    ("trap", "tags", "mode"),
    [([(500, 100), (500, 200)], {}, Mode.WALK), ([(500, 0), (500, 200)], {"oneway": "yes"}, Mode.CAR)],
)
def test_points_join_only_streets_that_can_be_entered_and_left(sketch, load, trap, tags, mode):
    sketch.street(*trap, **tags)
    snap = Snapper(load().streets, mode).find(*np.array([lon_lat(510, 190)]).T)
    assert snap.gap_m == pytest.approx(190, abs=1)


@pytest.mark.parametrize(
    ("text", "kmh"),
    [("30 mph", 48.28), ("70|100", 70), ("50;80", 50), ("CH:urban", 50), ("signals", None), ("0", None)],
)
def test_speed_limits_are_parsed_or_left_to_the_road_class(text, kmh):
    assert parse_speed_kmh(text) == pytest.approx(kmh, abs=0.01)


@pytest.mark.parametrize(
    ("text", "minutes"), [("5", 5), ("00:05", 5), ("1:10:30", 70.5), ("PT1H5M", 65), ("short", None)]
)
def test_duration_of_a_crossing_is_read_in_every_form(text, minutes):
    assert parse_duration_s(text) == (minutes and 60 * minutes)


def test_places_are_found_once_as_nodes_ways_and_multipolygons(sketch, load):
    sketch.node((100, 10), amenity="cafe", name="Point")
    sketch.square((200, 10), 20, shop="supermarket", building="yes", name="Outline")
    sketch.node((210, 20), shop="supermarket", name="Outline")
    sketch.multipolygon(sketch.square((400, 10), 100), leisure="park", name="Relation")
    places = mapped(load()).sort("name")
    assert places["name"].to_list() == ["Outline", "Point", "Relation"]
    assert places.select("lon", "lat").row(2) == pytest.approx(lon_lat(450, 60), abs=1e-6)


def test_homes_come_from_buildings_in_proportion_to_floor_area(sketch, load):
    sketch.square((100, 10), 10, building="house")
    sketch.square((200, 10), 20, building="apartments", building__levels="5")
    sketch.square((300, 10), 10, building="garage")
    assert mapped(load()).filter(category="home")["draw"].to_list() == pytest.approx([2, 20], rel=0.01)


@pytest.mark.parametrize(
    ("tags", "spell", "assumed"),
    [
        ({"opening_hours": "Fr 18:00-02:00"}, ("18:00", "26:00"), False),
        ({"opening_hours": "ask the landlord"}, ("11:00", "25:00"), True),
        ({}, ("11:00", "25:00"), True),
    ],
)
def test_opening_hours_spill_past_midnight_or_are_marked_as_assumed(sketch, load, tags, spell, assumed):
    sketch.node((100, 10), amenity="pub", name="Inn", **tags)
    places = load().places
    inn = np.flatnonzero(places.label == "Inn")
    hours = places.open_on(dt.date(2024, 3, 8)).next_spell(
        inn, np.array([Activity.DINING]), np.array([50_000])
    )
    assert tuple(hhmm(time[0]) for time in hours) == spell
    assert places.table["hours_assumed"].gather(inn).item() == assumed


def test_map_of_streets_alone_gets_assumed_places_and_a_warning(load):
    area = load()
    assert all(len(area.places.serving(activity)) for activity in Activity)
    assert "has 0 places for home, so more were assumed along the streets" in [
        p.message for p in area.problems
    ]


def test_map_without_streets_is_refused(tmp_path):
    sketch = Sketch()
    sketch.node((0, 0), amenity="cafe")
    with pytest.raises(InputError, match="has no streets"):
        load_map(sketch.write(tmp_path / "map.osm"))


def test_map_past_the_limit_is_refused(load, monkeypatch):
    monkeypatch.setattr(reader, "MAX_MAP_BYTES", 10)
    with pytest.raises(InputError, match="osmium extract"):
        load()
