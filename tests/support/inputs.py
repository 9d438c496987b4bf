"""A clean sample of every table and settings file that Wayfolk reads, each with its reader.

A reader takes the file's path and the made-up town, and returns what it made of the file as plain values.
"""

import datetime as dt
import json
import logging
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wayfolk import Study
from wayfolk.city.land_use.own_places import with_own_places
from wayfolk.city.land_use.zones import apply_zones
from wayfolk.city.weather import open_climate
from wayfolk.core.problems import Problems
from wayfolk.core.settings.calibration import Calibration
from wayfolk.core.settings.changes import read_scenario
from wayfolk.core.settings.models import KnowledgeSettings
from wayfolk.core.settings.sections import Evidence
from wayfolk.core.text import Reading
from wayfolk.evaluation.diaries import read_activitysim
from wayfolk.evaluation.local_data import LocalData
from wayfolk.evaluation.spatial import Presence
from wayfolk.evidence.library import open_library
from wayfolk.experiments.setup import _with_model
from wayfolk.memory.store import BuiltInStore
from wayfolk.minds.knowledge.posts import of_posts
from wayfolk.minds.knowledge.sources import gather
from wayfolk.minds.panel.memories import plant
from wayfolk.minds.prompting import read_templates
from wayfolk.people.sources.personas import read_personas
from wayfolk.people.survey.diaries import read_survey
from wayfolk.routing.query_files import read_questions

DAY = dt.date(2025, 6, 17)


class Sample(NamedTuple):
    text: str
    read: Callable


PERSONS = "person_id,household_id,weight,age,sex,occupation,licence,cars,day\n" + (
    "1,1,12.5,40,female,full_time,yes,1,tuesday\n2,1,7.25,9,male,pupil,no,1,tuesday\n"
)
TRIPS = "person_id,depart,arrive,from_activity,to_activity,mode,distance_m,to_lon,to_lat\n" + (
    "1,07:30,08:00,home,work,car,3000.5,-32.95,41.03\n1,17:00,17:30,work,home,car,2900,-32.96,41.04\n"
)


def survey(path, town):
    for name, text in (("persons.csv", PERSONS), ("trips.csv", TRIPS)):
        if not name.startswith(path.stem):
            path.with_name(name).write_text(text)
    found = read_survey(path.parent)
    return found.persons.rows(), found.trips.rows()


def zones(path, town):
    places, found = apply_zones(town.places, path, town.streets, problems := Problems())
    for problem in problems.found:
        logging.getLogger("wayfolk").warning("%s", problem)
    return found.table.rows(), places.table["draw"].sum()


def personas(path, town):
    roster, places = read_personas(str(path), town.places, town.streets, seed=0)
    members = [column.tolist() for column in roster.members.columns().values()]
    return members, roster.details.rows(), roster.schedule.rows(), places.position(roster.home).tolist()


def weather(path, town):
    day = open_climate(str(path), [DAY], seed=0, latitude=41, timezone="UTC")(DAY)
    return day.rain_mm.tolist(), day.temperature_c.tolist()


def memories(path, town):
    plant(path, store := BuiltInStore(None), np.array([0, 1]), town, DAY, None)
    return store.everyones()


def queries(path, town):
    asked = read_questions(path, town, mode="transit", arrive_by=False)
    return asked.ids.to_list(), asked.dates, [column.tolist() for column in asked.queries.columns().values()]


def activitysim(path, town):
    found, _ = read_activitysim(path)
    return found.persons.rows(), found.trips.rows()


def posts(path, town):
    return list(of_posts(path, town))


def local_data(path, town):
    path.with_name("areas.csv").write_text(AREAS, encoding="utf-8")
    study = Study(
        osm="map.pbf", gtfs="feed.zip", observed={"zones": path.with_name("areas.csv"), path.stem: path}
    )
    found = LocalData.read(study, town, Reading())
    tables = [it.rows() for it in (found.commutes, found.boardings) if it is not None]
    return tables, [
        (it.classes, it.purpose, it.zone.tolist(), it.counts.tolist()) for it in found.breakdowns.values()
    ]


AREAS = "id,lon,lat\nCôte,-32.96,41.03\nQuay,-32.93,41.04\n"
TABLES = {
    "commutes.csv": Sample("origin,destination,count\nCôte,Quay,1200.5\nQuay,Quay,30\n", local_data),
    "modes.csv": Sample("zone_id,purpose,walk,car,bus\nCôte,work,12.5,1300,40\nQuay,,7,200,0\n", local_data),
    "lengths.csv": Sample("zone_id,km_0_2,km_2_up\nCôte,12.5,1300\nQuay,7,200\n", local_data),
    "boardings.csv": Sample("line,boardings\nM,1200.5\n1,300\n", local_data),
    "persons.csv": Sample(PERSONS, survey),
    "trips.csv": Sample(TRIPS, survey),
    "zones.csv": Sample(
        "id,lon,lat,population,jobs,age_0_17\nCôte,-32.96,41.03,1500.5,200,300\nQuay,-32.93,41.04,900,50,100\n",
        zones,
    ),
    "places.csv": Sample(
        "id,name,activity,lon,lat,size,opening_hours,rating\n"
        "a,Café Né,dining,-32.95,41.035,2.5,Mo-Fr 09:00-18:00,4.5\nb,Mill,shopping,-32.94,41.03,15,,3\n",
        lambda path, town: with_own_places(town.places, path, town.streets).table.tail(2).rows(),
    ),
    "personas.csv": Sample(
        "name,age,occupation,description,schedule,has_car,openness,home_lon,home_lat\n"
        "Zoé,34,full_time,Sam likes cafés.,8:00 work; 17:30 home,yes,high,-32.95,41.03\n"
        "Bo,70,retired,,,no,low,,\n",
        personas,
    ),
    "weather.csv": Sample(
        "time,rain_mm,temperature_c\n"
        + "".join(f"2025-06-{17 + h // 24} {h % 24:02d}:00,{h / 8},{h - 2.5}\n" for h in range(2, 30, 6)),
        weather,
    ),
    "memories.csv": Sample("person_id,text\n1,I hate the café's queue.\n,Mondays are slow.\n", memories),
    "knowledge.csv": Sample(
        "question,answer,theme\nWhen do cafés shut?,At six.,time\nWhere to park?,By the quay.,places\n",
        lambda path, town: gather(KnowledgeSettings(file=path, general=False, local=False), None, None),
    ),
    "evidence.csv": Sample(
        "situation,outcome,ratio,low,credit,meaning\nheavy_rain,bicycle,0.75,0.5,Café counts,\n"
        "fete,walk,1.25,,Quay counts,A fête is on.\n",
        lambda path, town: open_library(Evidence(file=path, built_in=False)),
    ),
    "posts.csv": Sample("lon,lat,hour,text\n" + "-32.949,41.034,12.5,Lovely crêpes\n" * 12, posts),
    "points.csv": Sample(
        "lon,lat,hour,count\n-32.95,41.03,8,12.5\n-32.94,41.04,17,30\n",
        lambda path, town: Presence.read(path).table.rows(),
    ),
    "queries.csv": Sample(
        "id,from_lon,from_lat,to_lon,to_lat,depart,mode\n"
        "é1,-32.98,41.04,-32.94,41.03,2025-06-17 08:00,transit\n"
        "2,-32.95,41.01,-32.94,41.05,2025-06-18 17:30,car\n",
        queries,
    ),
    "final_tours.csv": Sample(
        "trip_id,person_id,household_id,purpose,depart,trip_mode\n"
        "1,7,3,work,8,DRIVEALONEFREE\n2,7,3,home,17,WALK_LOC\n",
        activitysim,
    ),
}

SETTINGS = {
    "calibration.toml": Sample(
        'outings = -0.5\nheld_out = ["côte"]\n[modes.work]\nall = { car = 0.25 }\n',
        lambda path, town: Calibration.read(path),
    ),
    "study.toml": Sample(
        'osm = "map.pbf"\ngtfs = ["feed.zip"]\nstart = 2025-06-17\npeople = 50\nmind = "guided"\n'
        'personas = "example"\nprofile = "us"\nmode_shares = { car = 0.5 }\n'
        '[world]\nweather = "generated"\n[otp]\nmodes = ["walk"]\n[learning]\nchroma = "embedded"\n'
        '[[fact]]\ntext = "The café is shut."\nfrom = 2025-06-17\n',
        lambda path, town: Study.read(path).with_absolute_paths(),
    ),
    "scenario.toml": Sample(
        '[[change]]\nkind = "add_line"\nname = "Côte"\nstops = ["A", "B"]\nminutes = 7.5\nvehicle = "tram"\n'
        'hours = "07:00-19:30"\nuntil = 2025-06-17\n[[change]]\nkind = "fare"\nfactor = 2\n',
        lambda path, town: read_scenario(path),
    ),
    "thought.toml": Sample(
        'system = "Répondez."\nuser = "Notes: {notes}"\n',
        lambda path, town: read_templates(path.parent)["thought"],
    ),
    "model.toml": Sample(
        'model = "modèle"\nbase_url = "http://localhost:8000/v1"\nasking.prompts = "short"\n'
        "budget = { prompt_price = 0.15, output_price = 0.6 }\n",
        lambda path, town: _with_model(Study(osm="map.pbf", gtfs="feed.zip"), str(path)),
    ),
}

_SQUARE = [[-32.97, 41.02], [-32.93, 41.02], [-32.93, 41.05], [-32.97, 41.05], [-32.97, 41.02]]
_ZONE = {"geometry": {"type": "Polygon", "coordinates": [_SQUARE]}, "properties": {"id": "Côte", "jobs": 70}}
GEOJSON = Sample(json.dumps({"features": [_ZONE]}, indent=1, ensure_ascii=False), zones)
