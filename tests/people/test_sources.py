"""Zones, own places, personas and eqasim populations, in the made-up town."""

import json

import numpy as np
import polars as pl
import pytest
import shapely

from wayfolk import run
from wayfolk.city.made_up.layout import position
from wayfolk.core.errors import InputError
from wayfolk.core.problems import Problems

from support.feeds import as_csv
from support.models import OpinionatedModel
from support.saving import write_layer

pytestmark = pytest.mark.usefixtures("hourly_ticks")

WEST, EAST = position(12, 22), position(36, 22)
TOTALS = [
    {"id": "west", "population": 9000, "jobs": 1000, "cars": 1800, "age_0_17": 2700, "age_65_plus": 450},
    {"id": "east", "population": 3000, "jobs": 4000, "cars": None, "age_0_17": 150, "age_65_plus": 1500},
]


def zones_as_points(folder):
    rows = [
        totals | {"lon": lon, "lat": lat} for totals, (lon, lat) in zip(TOTALS, (WEST, EAST), strict=True)
    ]
    (folder / "zones.csv").write_text(as_csv(rows))
    return folder / "zones.csv"


def zones_as_polygons(folder):
    features = []
    for totals, left in zip(TOTALS, (-1, 24), strict=True):
        ring = [
            position(x, y) for x, y in ((left, -2), (left + 25, -2), (left + 25, 43), (left, 43), (left, -2))
        ]
        properties = {name.upper(): value for name, value in totals.items()}
        features.append({"properties": properties, "geometry": {"type": "Polygon", "coordinates": [ring]}})
    (folder / "zones.geojson").write_text(json.dumps({"features": features}))
    return folder / "zones.geojson"


@pytest.mark.parametrize("write", [zones_as_points, zones_as_polygons])
def test_people_ages_cars_and_jobs_follow_the_zones(populated, tmp_path, write):
    town = populated(people=6000, zones=write(tmp_path))
    zones = town.zones_table()
    assert town.weight == pytest.approx(2)
    for name in ("population", "age_0_17", "age_65_plus"):
        assert zones[f"simulated_{name}"].to_list() == pytest.approx(zones[name].to_list(), abs=130)
    assert zones["simulated_cars"][0] == pytest.approx(1800, rel=0.06)
    assert zones["simulated_jobs"][1] / zones["simulated_jobs"].sum() == pytest.approx(0.8, abs=0.04)
    assert zones["borrowed"].to_list() == [
        ["workers from the profile"],
        ["cars from the profile", "workers from the profile"],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lon,lat,population\n2,48,10", "No zone .* is on the map"),
        ("lon,lat,population\n{1},{0},10", "look swapped"),
        ("lon,lat,populaton\n{0},{1},10", "Did you mean population"),
        ("lon,lat\n{0},{1}", "has no totals"),
    ],
)
def test_faulty_zones_are_refused(populated, tmp_path, text, message):
    (tmp_path / "zones.csv").write_text(text.format(*WEST) + "\n" + text.split("\n")[1].format(*EAST))
    with pytest.raises(InputError, match=message):
        populated(zones=tmp_path / "zones.csv")


def test_own_place_draws_people_while_it_is_open(town_study, tmp_path):
    lon, lat = position(24, 24)
    mall = {
        "name": "Mall",
        "activity": "Shopping",
        "lon": lon,
        "lat": lat,
        "size": 5000,
        "opening_hours": "09:00-12:00",
    }
    (tmp_path / "places.csv").write_text(as_csv([mall]))
    stays = run(town_study(people=1000, places=tmp_path / "places.csv"), tmp_path / "run").table("activities")
    visits = stays.filter(place_name="Mall", activity="shopping")
    assert visits.height > 10
    assert visits["start_s"].min() >= 9 * 3600
    assert visits["end_s"].max() <= 12 * 3600


def test_example_personas_keep_their_schedules_on_weekdays(town_study, tmp_path):
    lived = run(town_study(people=5, personas="example", days=2), tmp_path)
    assert lived.table("people")["source_id"].to_list() == [
        "Architect",
        "Historian",
        "Student",
        "Engineer",
        "Programmer",
    ]
    for date in lived.dates:
        trips = lived.table("trips").filter(person_id=4, date=date)
        assert trips["to_activity"].to_list() == ["work", "shopping", "work", "home"]
        assert trips["due_s"].to_list()[:3] == [8 * 3600, 12 * 3600, 13 * 3600]
        assert trips["depart_s"][3] / 3600 == pytest.approx(18.5, abs=0.3)


def test_persona_lives_and_works_where_the_file_says_and_is_described_to_the_model(town_study, tmp_path):
    persona = {"name": "Jo", "age": 30, "occupation": "full time", "description": "Jo loves walking."}
    persona |= {"schedule": "9h00 work, 5:00 PM - home", "home_lon": WEST[0], "home_lat": WEST[1]}
    (tmp_path / "personas.csv").write_text(as_csv([persona | {"work_lon": EAST[0], "work_lat": EAST[1]}]))
    study = town_study(people=20, personas=str(tmp_path / "personas.csv"), mind="shared")
    lived = run(study, tmp_path / "run", model=OpinionatedModel())
    assert lived.table("activities").filter(person_id=1).select("lon", "lat").rows() == [WEST, EAST, WEST]
    assert lived.summary()["panel"] == [1]
    assert lived.table("facts").filter(fact="Jo loves walking.")["person_id"].to_list() == [1]


@pytest.mark.parametrize(
    ("schedule", "message"),
    [
        ("8:00 wrok; 9:00 home", "Did you mean 'work'"),
        ("9:00 work; 8:00 home", "in order"),
        ("8:00 work", "going home"),
        ("work", "Write it like"),
    ],
)
def test_faulty_schedule_is_named(populated, tmp_path, schedule, message):
    (tmp_path / "personas.csv").write_text(f"name,age,occupation,schedule\nJo,30,student,{schedule}")
    with pytest.raises(InputError, match=f"line 2: schedule .*{message}"):
        populated(personas=str(tmp_path / "personas.csv"))


@pytest.fixture
def eqasim(tmp_path):
    """A household in town and one beyond the map, with their homes in UTM."""
    files = {
        "households": "household_id;number_of_vehicles;number_of_bikes\n7;1;0\n9;1;1",
        "persons": "person_id;household_id;age;employed;sex;has_driving_license\n"
        "70;7;40;True;female;True\n71;7;70;False;male;False\n90;9;30;True;male;True",
        "activities": "person_id;activity_index;purpose;start_time;end_time\n"
        "70;0;home;;28000.0\n70;1;work;30000.0;60000.0\n70;2;shop;61000.0;62000.0\n70;3;home;63000.0;\n"
        "71;0;home;;\n90;0;leisure;;20000.0\n90;1;home;21000.0;",
    }
    for name, text in files.items():
        (tmp_path / f"town_{name}.csv").write_text(text)
    homes = shapely.points([WEST, position(90, 22)])
    write_layer(tmp_path / "town_homes.gpkg", homes, "EPSG:32625", household_id=[7, 9])
    return tmp_path


def test_eqasim_people_keep_their_homes_and_days(town_study, eqasim):
    lived = run(town_study(eqasim=eqasim), eqasim / "run")
    people = lived.table("people").sort("source_id")
    assert people.select("occupation", "role").rows() == [
        ("full_time", "resident"),
        ("retired", "resident"),
        ("full_time", "commuter"),
    ]
    np.testing.assert_allclose(people.select("home_lon", "home_lat").row(0), WEST, atol=1e-6)
    trips = lived.table("trips").join(people, on="person_id")
    assert trips.select("source_id", "to_activity").rows() == [
        ("70", "work"),
        ("70", "shopping"),
        ("70", "home"),
    ]
    assert trips["due_s"][0] == 30_000
    assert sum("eqasim" in warning for warning in lived.summary()["warnings"]) == 2


def test_damaged_eqasim_homes_are_refused(populated, eqasim):
    (eqasim / "town_homes.gpkg").write_text("not a database " * 100)
    with pytest.raises(InputError, match=r"homes\.gpkg is damaged"):
        populated(Problems(), eqasim=eqasim)


def test_nobody_leaves_a_closed_map(town_study, tmp_path):
    lived = run(town_study(outside={"attraction": 0}), tmp_path)
    assert lived.table("trips").filter(pl.col("outside_m") > 0).is_empty()
