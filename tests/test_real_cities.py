"""Real maps and feeds, against other routers' answers."""

import datetime as dt

import numpy as np
import polars as pl
import pytest

import wayfolk
from wayfolk.city.city import load_city, load_feeds, load_map
from wayfolk.city.transit.service_dates import ServiceDates
from wayfolk.core.arrays import least_within, spread
from wayfolk.core.clock import HOUR_S, MINUTE_S
from wayfolk.core.modes import Mode
from wayfolk.core.settings.sections import Travel
from wayfolk.core.text import Reading
from wayfolk.core.vocabulary import Occupation
from wayfolk.evaluation.base_year import check_base_year
from wayfolk.evaluation.diaries import run_diaries
from wayfolk.evaluation.local_data import LocalData
from wayfolk.evaluation.scores import score
from wayfolk.evaluation.tallies import Tallies
from wayfolk.people.sources.eqasim import read_eqasim
from wayfolk.people.survey.aggregates import Aggregates
from wayfolk.people.survey.diaries import read_survey
from wayfolk.people.survey.fit import fit_profile
from wayfolk.routing.itineraries import Queries
from wayfolk.routing.router import BuiltInRouter

from support.audit import days_with_gaps, rides_not_in_feed
from support.real import CITIES, SURVEYS, needs_real_data

pytestmark = needs_real_data

NEWPORT_MAP, NEWPORT_FEED = CITIES / "newport/newport.osm.pbf", CITIES / "newport/bus_2023.gtfs.zip"


def quickest_s(router, date, pairs, points, time_s):
    ends = [
        tuple(
            pairs.join(points, left_on=end, right_on="id", maintain_order="left")[axis].to_numpy()
            for axis in ("lon", "lat")
        )
        for end in ("from_id", "to_id")
    ]
    queries = Queries.between(*ends, time_s, mode=Mode.TRANSIT)
    found = router.route(date, queries)
    return least_within(found.options.query, found.seconds_from_asked(queries), len(queries))


@pytest.mark.parametrize("path", sorted(CITIES.glob("*/*.gtfs.zip")), ids=lambda path: path.name)
def test_feed_loads_and_has_a_normal_day(path):
    service = ServiceDates(load_feeds([path]).timetable)
    assert service.runs_on(service.normal_start())[0] > 100


@pytest.mark.parametrize("path", sorted(CITIES.glob("*/*.osm.pbf")), ids=lambda path: path.name)
def test_map_loads_with_most_of_its_pavements_joined_up(path):
    streets = load_map(path).streets
    assert streets.open_to(Mode.WALK)[0].mean() > 0.7


def test_newport_agrees_with_cafein():
    reference = pl.read_csv(CITIES / "newport/reference/cafein_transit_seconds.csv", try_parse_dates=True)
    ours = quickest_s(
        BuiltInRouter(load_city(NEWPORT_MAP, [NEWPORT_FEED]), Travel()),
        dt.date(2023, 6, 13),
        reference,
        pl.read_csv(CITIES / "newport/reference/points.csv"),
        reference["departure_time"].dt.hour().cast(pl.Int64).to_numpy() * HOUR_S,
    )
    agreement = np.mean(np.abs(ours - reference["travel_time"].to_numpy()) <= 3 * MINUTE_S)
    assert agreement >= 0.9


def test_porto_alegre_agrees_with_r5():
    folder = CITIES / "porto_alegre"
    city = load_city(folder / "poa.osm.pbf", [folder / "eptc.gtfs.zip", folder / "trensurb.gtfs.zip"])
    router = BuiltInRouter(city, Travel(walk_kmh=3.6, max_rides=3))
    reference, points = (
        pl.read_csv(folder / f"reference/{name}.csv") for name in ("r5r_travel_times", "points")
    )
    window = [
        quickest_s(router, dt.date(2019, 5, 13), reference, points, 14 * HOUR_S + minute * MINUTE_S)
        for minute in range(10)
    ]
    assert np.median(window, axis=0) / MINUTE_S == pytest.approx(
        reference["travel_time_p50"].to_list(), abs=4
    )


def test_helsinkis_timetable_has_every_ride_that_r5_took():
    timetable = load_feeds([CITIES / "helsinki/hsl.gtfs.zip"]).timetable
    runs = timetable.runs_on(dt.date(2022, 2, 22))
    courses = timetable.courses[timetable.trips.course[runs.trip]]
    run, halt = spread(courses.first_halt, courses.halts)
    departures = set(
        zip(
            timetable.routes["route_id"].gather(courses.route[run]),
            timetable.stops["stop_id"].gather(timetable.halts.stop[halt]),
            timetable.times_at(runs[run], halt)[1].tolist(),
            strict=True,
        )
    )
    legs = pl.read_csv(CITIES / "helsinki/reference/r5py_itinerary_legs.csv", infer_schema=False)
    depart_s = (pl.col("departure_time").str.to_datetime() - dt.datetime(2022, 2, 22)).dt.total_seconds()
    rides = legs.drop_nulls("route_id").select("route_id", "start_stop_id", depart_s).rows()
    assert len(rides) == 406
    assert set(rides) <= departures


def test_newport_lives_valid_days_on_its_own_buses(tmp_path):
    study = wayfolk.Study(osm=NEWPORT_MAP, gtfs=[NEWPORT_FEED], people=1000, days=2, mind="rules")
    run = wayfolk.run(study, tmp_path)
    assert run.summary()["counts"]["invalid_days"] == 0
    assert list(run.summary()["modes"]) == Mode.labels()
    assert days_with_gaps(run).is_empty()
    assert rides_not_in_feed(run, NEWPORT_FEED).is_empty()


def test_days_match_the_half_of_a_survey_that_they_were_not_fitted_to(
    tmp_path, monkeypatch, rough_calibration
):
    monkeypatch.setattr("wayfolk.people.town._CALIBRATION_PEOPLE", rough_calibration)
    survey = read_survey(SURVEYS / "montpellier-2014")
    is_even = pl.col("household_id").cast(pl.Int64) % 2 == 0
    fit_profile(survey.only(is_even), name="even", credit="").write(tmp_path / "even.json")
    settings = {"people": 10_000, "days": 1, "mind": "rules", "profile": str(tmp_path / "even.json")}
    settings["report"] = False
    run = wayfolk.run(wayfolk.Study(osm=NEWPORT_MAP, gtfs=[NEWPORT_FEED], **settings), tmp_path / "run")
    scores = score(Aggregates.of(run_diaries(run)), Aggregates.of(survey.only(~is_even)))
    limits = {
        "mean_ks": 0.06,
        "chain_jsd": 0.015,
        "trips_per_day": 5,
        "modes_by_distance": 6,
        "trip_length_ks": 0.05,
    }
    assert {name: scores[name] for name, limit in limits.items() if scores[name] > limit} == {}


def test_newports_transit_is_the_feeds_own_and_reaches_cardiff_by_train(tmp_path):
    feeds = [CITIES / f"newport/{name}_2024.gtfs.zip" for name in ("bus", "rail")]
    settings = {"people": 1500, "days": 1, "mind": "rules", "start": "2024-03-05", "report": False}
    run = wayfolk.run(wayfolk.Study(osm=NEWPORT_MAP, gtfs=feeds, **settings), tmp_path)
    rides = run.table("legs").drop_nulls("trip_id")
    assert rides.n_unique(["person_id", "trip_seq"]) > 0.99 * run.summary()["counts"]["transit_trips"]
    assert rides.filter(mode="rail")["to_stop_name"].str.contains("(?i)cardiff").any()


@pytest.mark.parametrize(
    ("city", "feed", "least"), [("newport", "bus_2023", 0.82), ("terre_haute", "terre_haute", 0.58)]
)
def test_people_work_where_the_census_says_given_only_a_map_and_a_feed(city, feed, least):
    folder = CITIES / city
    observed = {"zones": folder / "observed/zones.geojson", "commutes": folder / "observed/commutes.csv"}
    files = {"osm": folder / f"{city}.osm.pbf", "gtfs": folder / f"{feed}.gtfs.zip", "observed": observed}
    town = (model := wayfolk.TravelModel(wayfolk.Study(**files, people=20_000, days=1, mind="rules"))).town
    data, people = LocalData.read(model.study, town.city, Reading()), town.population.people
    workers = people[people.occupation == Occupation.FULL_TIME]
    home, work = (data.zoning.at(*town.city.places.position(it).T) for it in (workers.home, workers.work))
    commutes = pl.DataFrame({"zone": home, "destination": work}).with_row_index("person_id")
    check = check_base_year(Tallies(commutes, None, None, None), data, model.profile, {})[0]
    assert check.score > least


def test_homes_and_jobs_follow_porto_alegres_zones(tmp_path):
    folder = CITIES / "porto_alegre"
    files = {
        "osm": folder / "poa.osm.pbf",
        "gtfs": [folder / "eptc.gtfs.zip"],
        "zones": folder / "hexgrid.csv",
    }
    city = wayfolk.TravelModel(wayfolk.Study(**files, people=10_000, days=1, mind="rules", report=False))
    zones, run = city.town.zones_table(), wayfolk.run(city.changed(people=500), tmp_path)
    assert run.summary()["counts"]["invalid_days"] == 0
    assert zones.select(pl.corr("population", "simulated_population")).item() > 0.85
    assert zones.select(pl.corr("jobs", "simulated_jobs")).item() > 0.9


def test_toulouses_population_loads_and_lives_in_another_town(town_study, tmp_path):
    folder = CITIES / "toulouse/eqasim_population"
    persons = read_eqasim(folder).persons
    assert persons.height == 2808
    assert persons.select("lon", "lat").median().row(0) == pytest.approx((1.44, 43.6), abs=0.1)
    summary = wayfolk.run(town_study(people=2808, eqasim=folder), tmp_path).summary()
    assert (summary["people"], summary["counts"]["invalid_days"]) == (2808, 0)
    assert summary["trips_per_day"] == pytest.approx(9088 / 2808, rel=0.05)
    assert any("no home is on the map" in warning for warning in summary["warnings"])
