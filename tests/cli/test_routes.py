import json

import polars as pl
import pytest

from support.feeds import feed_tables, write_feed
from support.maps import lon_lat

A, B = ("{},{}".format(*lon_lat(east_m)) for east_m in (-399, 5000))
ONE_TRIP = {"--from": A, "--to": B, "--at": "2024-03-05T07:50"}


@pytest.fixture
def route(wayfolk_command, street_map, tmp_path):
    feed = write_feed(tmp_path / "bus.zip", feed_tables("One  A 08:00  B 08:10\nTwo  A 08:05  B 08:20"))

    def route(options, *switches):
        flags = [part for pair in options.items() for part in pair]
        return wayfolk_command("route", "--osm", street_map, "--gtfs", feed, *flags, *switches)

    return route


def test_one_query_is_answered_in_words(route):
    assert route(ONE_TRIP).out.splitlines()[:3] == [
        "Option 1: bus One: A > B",
        "  07:55  Walk 399 m to A, 5 minutes.",
        "  08:00  Take bus One from A to B, 10 minutes.",
    ]


@pytest.mark.parametrize("mode", ["car", "walk", "bicycle"])
def test_query_without_transit_needs_no_service(route, mode):
    answer = route(ONE_TRIP | {"--mode": mode, "--at": "2030-01-01T08:00"})
    assert (answer.code, answer.out.splitlines()[0], answer.err) == (0, f"Option 1: {mode}", "")


def test_file_without_a_transit_row_is_answered(route, tmp_path):
    queries, answers = tmp_path / "q.csv", tmp_path / "a.csv"
    queries.write_text(f"id,from_lon,from_lat,to_lon,to_lat,depart,mode\n1,{A},{B},2024-03-05T07:50,walk\n")
    assert route({"--queries": queries, "--out": answers}).code == 0
    assert pl.read_csv(answers).select("mode", "walk_m").rows() == [("walk", 5399)]


def test_json_has_legs_with_geometry_and_distance(route):
    ride = json.loads(route(ONE_TRIP, "--json").out)[0]["legs"][1]
    assert (ride["mode"], ride["trip_id"], ride["distance_m"]) == ("bus", "t1", 5000)
    assert ride["geometry"]["coordinates"][-1] == pytest.approx(lon_lat(5000), abs=1e-6)


def test_file_of_queries_gets_a_row_for_each_option(route, tmp_path):
    queries, answers = tmp_path / "q.csv", tmp_path / "a.csv"
    queries.write_text(
        "id,from_lon,from_lat,to_lon,to_lat,depart,mode\n"
        f"007,{A},{B},2024-03-05T07:50,\n"
        f"far,{A},-29,11,2024-03-05T07:50,walk\n"
        f"abroad,{A},{B},2024-07-02T06:50Z,Bicycle\n"
    )
    assert "1 have no itinerary" in route({"--queries": queries, "--out": answers}).out
    table = pl.read_csv(answers)
    assert table.columns[:9] == [
        "id",
        "option",
        "mode",
        "depart",
        "arrive",
        "seconds",
        "rides",
        "walk_m",
        "route",
    ]
    assert table.select(table.columns[:9]).rows() == [
        ("007", 1, "transit", "2024-03-05T07:55:00", "2024-03-05T08:10:00", 1200, 1, 399, "bus One: A > B"),
        ("007", 2, "transit", "2024-03-05T08:00:00", "2024-03-05T08:20:00", 1800, 1, 399, "bus Two: A > B"),
        ("abroad", 1, "bicycle", "2024-07-02T07:50:00", "2024-07-02T08:11:36", 1296, 0, 0, "bicycle"),
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"--at": "2025-03-05T08:00"}, "It runs from 2024-01-01 to 2024-12-31; try 2024-01-01"),
        ({"--at": "05/03/2024 08:00"}, "either way round"),
        ({"--from": "10,-30"}, "looks like LAT,LON"),
        ({"--to": "0,0"}, "Give a point on the map"),
        ({"--to": "the harbour"}, "Write LON,LAT"),
        ({"--mode": "bicyle"}, "Did you mean 'bicycle'"),
        ({"--queries": "q.csv"}, "or else --queries and --out"),
    ],
)
def test_bad_query_gives_one_message_and_exits_with_2(route, change, message):
    outcome = route(ONE_TRIP | change)
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert message in outcome.err
