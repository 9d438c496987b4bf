import gzip
import itertools
import json
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import openmatrix
import polars as pl
import pyogrio
import pyproj
import pytest
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from wayfolk import run
from wayfolk.core.clock import read_clock_s
from wayfolk.people.survey.diaries import read_survey

from support.hostile import FORMULA, SCRIPT, hostile_settings

pytestmark = pytest.mark.usefixtures("hourly_ticks")


@pytest.fixture(scope="module")
def lived(town_study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    return run(town_study(people=200, population=4000, days=2, **hostile_settings(folder)), folder / "run")


@pytest.fixture
def export(lived, wayfolk_command, tmp_path):
    def export(to, name, *flags):
        outcome = wayfolk_command("export", lived.folder, "--to", to, "--out", tmp_path / name, *flags)
        assert outcome.code == 0, outcome.err
        return tmp_path / name

    return export


def test_matsim_plans_have_planned_times_in_the_stated_crs_with_households_and_the_sample_share(
    lived, export
):
    folder = export("matsim", "matsim", "--date", lived.dates[1])
    population, households = (
        ElementTree.fromstring(gzip.decompress((folder / f"{name}.xml.gz").read_bytes()))
        for name in ("population", "households")
    )
    about = {it.get("name"): it.text for it in population.find("attributes")}
    assert (about["coordinateReferenceSystem"], about["sampleSize"]) == ("EPSG:32625", "0.05")
    stays, activities = lived.table("activities", lived.dates[1]), population.findall("person/plan/activity")
    ends = [read_clock_s(it.get("end_time", "28:00")) for it in activities]
    assert ends == stays["planned_end_s"].to_list() != stays["end_s"].to_list()
    back = pyproj.Transformer.from_crs("EPSG:32625", "EPSG:4326", always_xy=True)
    assert back.transform(*(float(activities[1].get(axis)) for axis in "xy")) == pytest.approx(
        stays.select("lon", "lat").row(1), abs=1e-5
    )
    assert {it.text for it in population.iterfind(".//attribute[@name='carAvail']")} == {
        "always",
        "sometimes",
        "never",
    }
    assert (
        len(households.findall(".//{*}personId"))
        == len(population.findall(".//attribute[@name='hasLicense']"))
        == 200
    )


@pytest.mark.skipif(not shutil.which("duarouter"), reason="SUMO is not installed")
def test_sumo_routes_the_trips_and_drivers_drive(lived, export, town_files, tmp_path):
    trips, network, routes = export("sumo", "persons.xml"), tmp_path / "net.xml", tmp_path / "routes.xml"
    unchecked = ["--xml-validation", "never", "--no-warnings"]
    subprocess.run(
        ["netconvert", "--osm-files", town_files.osm, "-o", network, "--no-internal-links", *unchecked],
        check=True,
    )
    subprocess.run(
        ["duarouter", "-n", network, "-r", trips, "-o", routes, "--ignore-errors", *unchecked], check=True
    )
    written, routed = (ElementTree.parse(path) for path in (trips, routes))
    assert len(routed.findall("person")) > 0.9 * len(written.findall("person")) > 100
    assert (
        len(routed.findall("vehicle[@type='car']")) > 0.95 * len(written.findall("trip[@type='car']")) > 100
    )


def test_matsim_scenario_is_whole_and_every_reference_in_it_leads_somewhere(lived, export):
    folder = export("matsim", "matsim")
    network, schedule, vehicles, population = (
        ElementTree.fromstring(gzip.decompress((folder / f"{name}.xml.gz").read_bytes()))
        for name in ("network", "transitSchedule", "transitVehicles", "population")
    )
    links = {it.get("id"): (it.get("from"), it.get("to"), it.get("modes")) for it in network.iter("link")}
    nodes = {it.get("id"): number for number, it in enumerate(network.iter("node"))}
    roads = np.array([[nodes[tail], nodes[head]] for tail, head, modes in links.values() if modes == "car"])
    island = connected_components(
        coo_array((np.ones(len(roads)), roads.T), (len(nodes),) * 2), connection="strong"
    )[1]
    assert len(set(island[roads.ravel()])) == 1
    used = {it.get("link") for it in population.iter("activity")}
    assert {links[it][2] for it in used} == {"car"}
    assert any(it.startswith("out_") for it in used)

    stops = {it.get("id"): it.get("linkRefId") for it in schedule.iter("stopFacility")}
    for route in schedule.iter("transitRoute"):
        way = [it.get("refId") for it in route.iter("link")]
        assert [stops[it.get("refId")] for it in route.iter("stop")] == way
        assert all(links[one][1] == links[other][0] for one, other in itertools.pairwise(way))
    assert {it.get("vehicleRefId") for it in schedule.iter("departure")} == {
        it.get("id") for it in vehicles.iterfind("{*}vehicle")
    }
    files = [
        it.get("value")
        for it in ElementTree.parse(folder / "config.xml").iter("param")
        if "File" in it.get("name")
    ]
    assert len(files) == 5
    assert all((folder / it).exists() for it in files)


def test_open_matrix_has_the_trips_of_a_mean_day_and_keeps_outside_zones_apart(lived, export):
    path = export("omx", "day.omx", "--cell-m", 3000)
    zones = pl.read_csv(path.with_suffix(".zones.csv"))
    with openmatrix.open_file(str(path)) as file:
        matrices = {name: np.array(file[name]) for name in file.list_matrices()}
        assert list(file.mapping("zone")) == zones["zone"].to_list()
    for mode, trips in lived.table("trips").group_by("mode").len().rows():
        assert sum(matrices[f"trips_{mode}_{it}"].sum() for it in ("am", "md", "pm", "ev")) == trips * 20 / 2
    assert zones["outside"].sum() > 3
    assert np.nanmean(matrices["minutes_car_am"]) > np.nanmean(matrices["minutes_car_ev"]) > 5


def test_geopackage_has_a_weighted_layer_for_each_thing_and_the_change_from_a_base(lived, export):
    path = export("geopackage", "run.gpkg", "--base", lived.folder)

    def total(layer, column):
        return pyogrio.raw.read(path, layer=layer, columns=[column])[3][0].sum()

    assert set(pyogrio.list_layers(path)[:, 0]) == {"link_flows", "line_loads", "stops", "zones", "trips"}
    assert total("trips", "weight") == total("zones", "trips_from") == 10 * lived.table("trips").height
    assert total("zones", "residents") == 4000
    assert total("stops", "boardings") == 10 * lived.table("legs")["line"].count()
    assert total("link_flows", "vehicles_base") == pytest.approx(lived.table("traffic")["vehicles"].sum() / 2)
    assert total("line_loads", "riders_change") == 0 < total("line_loads", "riders")


def test_geojson_and_geoparquet_hold_the_same_features_and_legs_follow_the_streets(lived, export):
    features = json.loads(export("geojson", "day.geojson").read_text())["features"]
    path = export("geoparquet", "day.parquet")
    table = pl.read_parquet(path)
    assert json.loads(pl.read_parquet_metadata(path)["geo"])["primary_column"] == "geometry"
    assert [it["properties"]["start_s"] for it in features] == table["start_s"].to_list()
    assert {SCRIPT, FORMULA} <= set(table["place_name"])
    legs = table.filter(pl.col("distance_m") > 300)
    metres = [pyproj.Geod(ellps="WGS84").geometry_length(shapely.from_wkb(line)) for line in legs["geometry"]]
    assert ((legs["distance_m"] / pl.Series(metres) - 1).abs() < 0.03).mean() > 0.97


def test_matrix_adds_up_to_the_trips_scaled_up(lived, export):
    matrix = pl.read_csv(export("od", "od.csv"))
    assert matrix["trips"].sum() == 20 * matrix["sampled"].sum() == 20 * lived.table("trips").height
    assert "outside" in matrix["origin"]
    assert -33.1 < shapely.from_wkt(matrix["origin"].min()).x < -32.8


def test_diaries_read_back_as_a_survey_and_a_formula_stays_text(lived, export):
    folder = export("diaries", "diaries")
    survey = read_survey(folder)
    assert (survey.persons.height, survey.trips["depart_s"].sum()) == (
        400,
        lived.table("trips")["depart_s"].sum(),
    )
    assert {SCRIPT, f"'{FORMULA}"} <= set(pl.read_csv(folder / "trips.csv")["to_place_name"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--to", "matsin"], "Did you mean 'matsim'"),
        (["--to", "matsim", "--crs", "EPSG:4326"], "needs a CRS in metres"),
        (["--to", "od", "--date", "2020-01-01"], "has no day 2020-01-01"),
        (["--to", "diaries"], "exists already"),
    ],
)
def test_bad_request_is_refused_and_writes_nothing(lived, wayfolk_command, tmp_path, flags, message):
    (tmp_path / "trips.csv").write_text("a real survey")
    outcome = wayfolk_command("export", lived.folder, "--out", tmp_path, *flags)
    assert (outcome.code, message in outcome.err) == (2, True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["a real survey"]
