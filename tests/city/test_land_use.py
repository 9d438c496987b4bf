"""How large places are, and what is assumed where a map shows nothing."""

import numpy as np
import polars as pl
import pytest

from wayfolk.city.city import load_city, load_map
from wayfolk.city.land_use.cells import divide
from wayfolk.city.osm.school_tags import school_ages
from wayfolk.core.vocabulary import Activity

from support.feeds import feed_tables, write_feed
from support.maps import Sketch, lon_lat


@pytest.fixture
def mapped(sketch, tmp_path):
    def mapped():
        places = load_map(sketch.write(tmp_path / "map.osm")).places.table
        return places.filter(~pl.col("place_id").str.starts_with("assumed"))

    return mapped


def test_shop_is_as_large_as_its_part_of_the_building_around_it(sketch, mapped):
    sketch.square((0, 10), 100, building="retail")
    sketch.node((50, 60), shop="supermarket", name="Hyper")
    sketch.square((200, 10), 20, building="retail")
    sketch.node((205, 20), shop="supermarket", name="Mini")
    sketch.node((215, 20), shop="books")
    draw = dict(mapped().select("name", "draw").rows())
    assert draw["Hyper"] == pytest.approx(15 * (10_000 / 1200) ** 0.85, rel=0.02)
    assert draw["Mini"] < 15 / 3


def test_site_takes_its_buildings_and_a_car_park_has_no_jobs(sketch, mapped):
    sketch.square((0, 10), 200, office="government", name="Statistics")
    sketch.square((20, 30), 60, building="yes", building__levels="4")
    sketch.square((400, 10), 60, building="yes", building__levels="6", amenity="parking")
    ((name, jobs),) = mapped().select("name", "jobs").rows()
    assert (name, jobs) == ("Statistics", pytest.approx(20 * (14_400 / 300) ** 0.85, rel=0.02))


def test_plain_building_goes_by_its_land_and_bare_land_for_work_has_jobs(sketch, mapped):
    sketch.square((0, 10), 100, landuse="industrial")
    sketch.square((20, 30), 15, building="yes")
    sketch.square((200, 30), 15, building="yes")
    sketch.square((400, 10), 100, landuse="commercial")
    assert mapped().sort("lon")["category"].to_list() == ["workplace", "home", "workplace"]


@pytest.mark.parametrize(
    ("tags", "ages"),
    [
        ({"name": "Maindee Primary School"}, (0, 10)),
        ({"name": "Lincoln Junior High School"}, (11, 99)),
        ({"name": "Collège Rimbaud"}, (11, 99)),
        ({"school:DE": "Grundschule"}, (0, 10)),
        ({"name": "Oak High School", "min_age": "3", "max_age": "11"}, (3, 10)),
        ({"grades": "K-5"}, (5, 10)),
        ({"isced:level": "1;2"}, (0, 14)),
        ({"name": "Highfield School"}, (0, 99)),
    ],
)
def test_schools_ages_come_from_numbers_or_else_from_words(tags, ages):
    assert school_ages(tags) == ages


def test_on_bare_streets_homes_follow_their_density_and_jobs_the_service(tmp_path):
    sketch = Sketch()
    for east in range(0, 1001, 100):
        sketch.street(*((east, north) for north in range(0, 1001, 100)))
        sketch.street(*((it, east) for it in range(0, 1001, 100)))
    sketch.street((1000, 0), (23_000, 0))
    feed = write_feed(tmp_path / "feed.zip", feed_tables("Bus A 08:00 A2 08:02"))
    places = load_city(sketch.write(tmp_path / "map.osm"), [feed]).places

    def share(activity, east_m, north_m):
        rows, size = places.pull(activity)
        return np.average((places.position(rows) <= lon_lat(east_m, north_m)).all(axis=1), weights=size)

    assert share(Activity.HOME, 1001, 1001) > 0.85, "the town has only half of the streets"
    assert share(Activity.WORK, 500, 500) > 1.5 * share(Activity.HOME, 500, 500)


def test_cells_are_smallest_where_most_is_and_neighbours_have_near_numbers():
    east_m = np.arange(10_000.0)
    cell = divide(np.column_stack([east_m, 0 * east_m, 0 * east_m]), np.where(east_m < 5000, 100.0, 1.0), 20)
    assert (np.diff(cell) >= 0).all()
    assert 12 < cell[4999] < cell[-1] == 19
