"""Zones that fit the map badly, in the made-up town."""

import numpy as np
import pytest
import shapely

from wayfolk.city.land_use.own_places import with_own_places
from wayfolk.city.land_use.zones import apply_zones
from wayfolk.city.made_up.layout import position
from wayfolk.core.problems import Problems
from wayfolk.core.vocabulary import Activity

from support.saving import write_layer

UTM = "EPSG:32625"


def blocks(west, south, east, north):
    return shapely.box(*position(west, south), *position(east, north))


@pytest.fixture
def zoned(town, tmp_path):
    def zoned(shapes, name="zones.gpkg", **fields):
        path, problems = write_layer(tmp_path / name, shapes, UTM, **fields), Problems()
        return *apply_zones(town.places, path, town.streets, problems), " ".join(map(str, problems.found))

    return zoned


def homes_in(places, zone):
    rows = places.serving(Activity.HOME)
    rows = rows[places.zone[rows] == zone]
    return rows, places.size(Activity.HOME)[rows]


def test_zone_mostly_off_the_map_keeps_the_share_of_its_area(zoned, town):
    edge, (inner, south), (_, north) = town.streets.extent.east, position(38, 20), position(38, 34)
    sliver = shapely.box(inner, south, inner + 100 * (edge - inner), north)
    places, zones, warnings = zoned(
        [blocks(0, 0, 30, 40), sliver], population=[9000, 90_000], cars=[0, 30_000]
    )
    assert zones.table["population"].to_list() == pytest.approx([9000, 900], rel=0.05)
    assert zones.table["cars"][1] == pytest.approx(300, rel=0.05)
    assert homes_in(places, 1)[1].sum() == pytest.approx(zones.table["population"][1])
    assert "partly off the map had their totals apportioned by area, so 2 keeps 1%" in warnings


def test_share_that_the_file_gives_is_used_without_a_warning(zoned):
    _, zones, warnings = zoned([blocks(24, 0, 200, 40)], population=[9000], share_on_map=[0.5])
    assert (zones.table["population"].item(), warnings) == (4500, "")


def test_point_off_the_map_keeps_the_share_of_what_lies_nearest_to_it(zoned):
    _, zones, warnings = zoned(
        shapely.points([position(10, 20), position(70, 20)]), population=[9000, 90_000]
    )
    assert zones.table["population"][0] == 9000
    assert 0 < zones.table["population"][1] < 5000
    assert "partly off the map" in warnings


def test_people_whom_the_buildings_cannot_hold_are_spread_across_their_zone(zoned, town):
    new = blocks(42, 36, 47, 39)
    places, _, warnings = zoned([blocks(0, 0, 48, 40), new], population=[20_000, 4800])
    rows, people = homes_in(places, 1)
    assert people.sum() == pytest.approx(4800)
    assert people.max() < 50
    assert shapely.contains_xy(new, places.position(rows)).all()
    is_west = places.lon[rows] < new.centroid.x
    assert np.average(is_west, weights=people) == pytest.approx(0.5, abs=0.15)
    assert "far more people than the map's buildings" in warnings
    assert homes_in(places, 0)[0].max() < len(town.places)


def test_shapefile_keeps_its_zone_id_and_its_shortened_titles(zoned):
    _, zones, warnings = zoned(
        [blocks(0, 0, 48, 40)], "zones.shp", id=[1], ZONE_ID=["W02"], population=[9000], age_65_plus=[900]
    )
    assert (zones.table.select("zone_id", "age_65_plus").row(0), warnings) == (("W02", 900), "")


def test_place_that_is_drawn_as_an_outline_lies_inside_it(town, tmp_path):
    mall = blocks(24, 24, 25, 25)
    path = write_layer(tmp_path / "places.gpkg", [mall], UTM, place_id=["mall"], activity=["shopping"])
    (place,) = with_own_places(town.places, path, town.streets).table.filter(place_id="mall").to_dicts()
    assert shapely.contains_xy(mall, place["lon"], place["lat"])
