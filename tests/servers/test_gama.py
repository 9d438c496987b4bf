"""GAMA as the world, against a stand-in over real sockets."""

import json
import re
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import polars as pl
import pytest
import shapefile

from wayfolk import run
from wayfolk.api.export import export
from wayfolk.api.gama import serve_gama
from wayfolk.city.city import load_city
from wayfolk.core.errors import InputError, WayfolkError
from wayfolk.export.gama import write_gama
from wayfolk.servers.gama.link import open_link

from support.audit import days_with_gaps, rides_not_in_feed
from support.feeds import TUESDAY, feed_tables, write_feed
from support.gama import DAY, START, Gama, metres
from support.maps import lon_lat
from support.models import OpinionatedModel

FIVE = {
    "people": 5,
    "panel": 5,
    "personas": "example",
    "outside": {"attraction": 0},
    "mode_shares": {"transit": 0.6},
}


@pytest.fixture(scope="module")
def includes(town_files, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gama")
    (folder / "study.toml").write_text(
        f"osm = '{town_files.osm}'\ngtfs = '{town_files.gtfs}'\ndays = 7\npeople = 5"
    )
    export(folder / "study.toml", "gama", folder / "out")
    return folder / "out" / "includes"


def live(study, out, gama):
    with gama, ThreadPoolExecutor(1) as pool:
        running = []

        def announce(text):
            if port := re.search(r"Listening at http://127.0.0.1:(\d+)", text):
                running.append(pool.submit(gama.run, int(port[1])))

        lived = serve_gama(
            study, out, port=0, gama_port=gama.port, announce=announce, model=OpinionatedModel()
        )
        running[0].result()
    assert lived.summary()["counts"]["invalid_days"] == 0
    assert days_with_gaps(lived).is_empty()
    return lived


def test_five_personas_live_a_week_remember_it_and_learn_to_leave_earlier(
    town_files, town_study, includes, tmp_path
):
    def drop_on_wednesday(gama):
        if gama.now == START + 2 * DAY + 4 * 3600:
            gama.drop()

    gama = Gama(includes, slowness=2.5, at_cycle=drop_on_wednesday)
    lived = live(town_study(days=7, **FIVE), tmp_path, gama)
    commutes = (
        lived.table("trips")
        .filter("on_clock", pl.col("date").dt.weekday() <= 5, mode="transit", seq=0)
        .group_by("person_id")
        .agg(pl.col("depart_s").diff().sum(), late_s=(pl.col("arrive_s") - pl.col("due_s")).first())
    )
    memories = lived.table("memories")
    assert [it["name"] for it in gama.people if it["is_llm_based"]][:2] == ["Architect", "Historian"]
    assert (
        len(gama.trips) == lived.table("trips").filter(pl.col("mode").is_in(["walk", "transit"])).height > 30
    )
    assert max(away_m for _, away_m in gama.trips) < 1, "after a drive, people are put where they arrived"
    assert "car" in lived.summary()["modes"]
    assert commutes.filter(pl.col("late_s") > 300)["depart_s"].mean() < -300
    assert memories.filter(pl.col("text").str.contains("minutes late"), kind="concept").height > 5
    assert "reflection" in memories["kind"]
    assert rides_not_in_feed(lived, town_files.gtfs).is_empty()
    with pytest.raises(InputError, match="the world was GamaWorld and is now built in"):
        run(town_study(days=8, **FIVE), tmp_path, model=OpinionatedModel())


def test_restart_lives_the_broken_day_again_as_if_it_had_not_been(town_study, includes, tmp_path):
    def restart(gama):
        if gama.now == START + DAY + 5 * 3600 and not hasattr(gama, "was_restarted"):
            gama.was_restarted = True
            gama.reload()

    study = town_study(people=40, days=2, mode_shares={"transit": 0.4})
    whole, broken = (
        live(study, tmp_path / "a", Gama(includes)),
        live(study, tmp_path / "b", gama := Gama(includes, at_cycle=restart)),
    )
    assert gama.was_restarted
    assert whole.table("legs").equals(broken.table("legs"))
    assert whole.summary()["outside_share"]["trips"] > 0 == len(whole.manifest.incidents)


def test_trips_whose_reports_are_lost_are_finished_and_counted(town_study, includes, tmp_path):
    def lose_the_morning(gama):
        gama.is_deaf = 3 * 3600 <= gama.now - START < 6 * 3600
        if gama.is_deaf and gama.client and gama.now % 900 == 300:
            gama.drop()

    lived = live(town_study(**FIVE), tmp_path, Gama(includes, at_cycle=lose_the_morning))
    assert (
        "GAMA: trips whose reports were lost were finished by the timetable"
        in lived.summary()["warnings"][-1]
    )
    assert lived.summary()["counts"]["cut_trips"] == 0


def test_nobody_waits_for_ever_for_a_line_that_gama_lacks_and_no_line_at_all_stops_the_run(
    town_study, includes, tmp_path
):
    study, gama = (
        town_study(people=30, mode_shares={"transit": 0.6}, outside={"attraction": 0}),
        Gama(includes),
    )
    for route, shape in gama.runs:
        gama.runs[route, shape] *= route != "M"
    lived = live(study, tmp_path / "some", gama)
    assert "are its files from this study?" in lived.summary()["warnings"][-1]
    assert "M" not in lived.table("legs")["route_id"]
    (gama := Gama(includes)).runs.clear()
    with pytest.raises(WayfolkError, match=r"No vehicle came for anyone.*Export this study again"):
        live(study, tmp_path / "none", gama)


def test_stop_that_is_closed_by_surprise_is_not_used(town, town_study, includes, tmp_path):
    study = town_study(people=30, mode_shares={"transit": 0.6})
    stop = run(study, tmp_path / "usual").table("legs").drop_nulls("trip_id")["from_stop_name"].mode().min()
    closure = {"kind": "close_stop", "stop": stop, "announced": False}
    lived = live(study.changed(changes=[closure]), tmp_path / "closed", Gama(includes))
    assert stop not in lived.table("legs").drop_nulls("trip_id")["from_stop_name"]
    assert lived.summary()["counts"]["cancelled"] > 0


@pytest.fixture
def link():
    """A link whose GAMA has not opened its WebSocket: the port is held, and nothing listens on it."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with open_link(0, closed.getsockname()[1], lambda text: None) as link:
            yield link


@pytest.mark.skipif(not shutil.which("javac"), reason="there is no Java")
def test_body_from_javas_own_client_is_read(link):
    source = Path(__file__).parents[1] / "support" / "Post.java"
    command = ["java", source, f"http://localhost:{link.port}/init", json.dumps({"timestamp": START})]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as java:
        assert link.start([{"person_id": "1"}]) == START
        assert json.loads(java.stdout.read())["data"]["people"] == [{"person_id": "1"}]


@pytest.mark.parametrize(
    ("route", "body", "headers", "error"),
    [
        ("sync", b'{"timestamp": 5}', {}, "began before Wayfolk"),
        ("sync", b"", {}, "should be JSON"),
        ("reflect", b"{}", {}, "answers POST /init"),
        ("init", b'{"timestamp": 5}', {"Origin": "http://example.org"}, "web page"),
    ],
)
def test_bad_call_is_answered_in_the_form_that_the_model_reads(link, route, body, headers, error):
    reply = httpx2.post(
        f"http://127.0.0.1:{link.port}/{route}", content=body, headers=headers, trust_env=False
    ).json()
    assert (reply["success"], error in reply["error"]) == (False, True)


def test_port_that_is_taken_is_refused(link):
    with pytest.raises(InputError, match="cannot be listened on"), open_link(link.port, link.port, print):
        pass


def test_feed_without_shapes_is_exported_with_a_line_through_each_stop(street_map, tmp_path):
    tables = feed_tables("""
        Night    A 25:10  B 25:30
        Local    A 08:00  B 08:20/08:21  C 08:40
        Local    A 07:00  C 07:30
    """)
    tables["routes"][0]["route_type"], tables["stops"][0]["stop_name"] = 2, "Gare Saint-Étienne " * 20
    tables["calendar"][0]["wednesday"] = 0
    write_gama(tmp_path, load_city(street_map, [write_feed(tmp_path / "feed.zip", tables)]), [TUESDAY])
    info = json.loads((tmp_path / "includes" / "trip_info.json").read_text())
    days = [info["calendar"]["data"][trip["service_id"]] for trip in info["trip_list"]]
    assert info["calendar"]["dates"] == ["20250303", "20250304"]
    assert [(trip["stop_times"][0][1], trip["route_type"]) for trip in info["trip_list"]] == [
        (4200, 1),
        (25200, 3),
        (28800, 3),
    ]
    assert days == [0b11, 0b01, 0b01]
    with shapefile.Reader(tmp_path / "includes" / "routes.shp") as routes:
        points = {it.record["shape_id"]: it.shape.points for it in routes}
    last = info["trip_list"][-1]
    assert len(points) == 3
    assert metres(points[last["shape_id"]][last["shape_segments"][0]], lon_lat(5000)) < 1
    assert last["shape_segments"][-1] == len(points[last["shape_id"]]) - 1
    with shapefile.Reader(tmp_path / "includes" / "stops.shp") as stops:
        assert (stops.record(0)["stop_name"][:18], stops.record(0)["route_type"]) == ("Gare Saint-Étienne", 1)


def test_calendar_longer_than_gamas_integers_is_refused(town, tmp_path):
    with pytest.raises(InputError, match="holds 30 days, and the study spans 31"):
        write_gama(tmp_path, town, [TUESDAY, TUESDAY.replace(month=4, day=4)])
