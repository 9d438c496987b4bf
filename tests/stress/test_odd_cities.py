"""Cities, dates and crowds at the edge of what makes sense, taken through every command."""

import datetime as dt

import polars as pl
import pytest

import wayfolk
from wayfolk.api.export import FORMATS

from support.audit import days_with_gaps, rides_not_in_feed
from support.feeds import feed_tables, write_feed
from support.maps import Sketch

SHUTTLE = "\n".join(f"Shuttle A {hour}:00 B {hour}:06 A {hour}:12" for hour in range(6, 23))
FRIDAY = "2024-03-08"


@pytest.fixture(autouse=True)
def quick_calibration(monkeypatch, private_cache, tmp_path):
    monkeypatch.setattr("wayfolk.people.town._CALIBRATION_PEOPLE", 100)
    monkeypatch.setenv("WAYFOLK_CACHE", str(private_cache / "odd"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def live(wayfolk_command, tmp_path):
    """Run, check that every day is whole, and read the run in every way that there is."""

    def live(sketch, tables, *flags):
        osm, feed = sketch.write(tmp_path / "map.osm"), write_feed(tmp_path / "feed.zip", tables)
        usual = ["--mind", "rules", "--people", 60, "--days", 1, "--start", FRIDAY]
        for command in (
            ["run", "--osm", osm, "--gtfs", feed, *usual, *flags, "--out", "run"],
            ["explain", "run", 1],
            ["evaluate", "run"],
            ["compare", "run", "run"],
            *(["export", "run", "--to", to, "--out", to] for to in FORMATS),
        ):
            outcome = wayfolk_command(*command)
            assert outcome.code == 0, outcome.err
            assert "nan" not in outcome.out.split()
        run = wayfolk.open_run("run")
        assert days_with_gaps(run).is_empty()
        assert run.summary()["counts"]["invalid_days"] == 0
        return run

    return live


def street(length_m=6000, **tags):
    sketch = Sketch()
    sketch.street(*((east, 0) for east in range(0, length_m + 1, length_m // 6)), **tags)
    return sketch


def rides(run):
    return run.table("legs").drop_nulls("trip_id")


def test_map_with_no_places_has_them_assumed_and_says_so(live):
    run = live(street(), feed_tables(SHUTTLE), "--people", 300)
    assert any("0 places for shopping, so more were assumed" in it for it in run.summary()["warnings"])
    assert run.table("activities")["place_id"].str.contains("^(assumed|outside)-").all()
    assert rides(run).height
    assert rides_not_in_feed(run, "feed.zip").is_empty()


def test_line_with_one_stop_carries_nobody(live):
    assert rides(live(street(), feed_tables("Loop A 08:00 A 08:30"))).is_empty()


def test_feed_whose_trips_call_only_once_is_refused(wayfolk_command, tmp_path):
    outcome = wayfolk_command(
        "check", "--gtfs", write_feed(tmp_path / "feed.zip", feed_tables("Stub A 08:00"))
    )
    assert outcome.code == 2
    assert "no usable trip" in outcome.err
    assert "only one stop" in outcome.err


def test_map_of_one_short_footpath_has_no_drives_on_it(live):
    run = live(street(60, highway="footway"), feed_tables(SHUTTLE))
    assert run.table("legs").filter(~pl.col("outside"), mode="car").is_empty()


def test_one_person_who_stays_at_home(live, tmp_path):
    (tmp_path / "hermit.csv").write_text("name,age,occupation,schedule\nHermit,80,retired,9:00 home\n")
    run = live(street(), feed_tables(SHUTTLE), "--people", 1, "--personas", "hermit.csv")
    assert run.table("trips").is_empty()
    assert run.table("activities")["activity"].to_list() == ["home"]


def test_feed_with_no_weekend_has_no_rides_then_and_says_so(live, wayfolk_command):
    tables = feed_tables(SHUTTLE)
    tables["calendar"][0] |= {"saturday": 0, "sunday": 0}
    run = live(street(), tables, "--people", 300, "--days", 4)
    assert any(
        "no service on some dates, the first being 2024-03-09" in it for it in run.summary()["warnings"]
    )
    assert set(rides(run)["date"].dt.day()) == {8, 11}
    files = ["--osm", "map.osm", "--gtfs", "feed.zip", "--mind", "rules"]
    refused = wayfolk_command("run", *files, "--start", "2024-03-09", "--out", "saturday")
    assert "no service on Saturday 2024-03-09" in refused.err


@pytest.mark.parametrize("friday", [dt.date(2024, 3, 29), dt.date(2024, 10, 25)])
def test_vehicles_keep_to_the_wall_clock_when_it_changes(live, friday):
    run = live(street(), feed_tables(SHUTTLE), "--people", 400, "--days", 3, "--start", friday)
    by_day = rides(run).filter(pl.col("scheduled_start_s") < 86_400)
    assert friday + dt.timedelta(2) in by_day["date"]
    assert rides_not_in_feed(run, "feed.zip").is_empty()


@pytest.mark.parametrize("flag", ["--people", "--days"])
def test_none_at_all_is_refused(wayfolk_command, flag):
    outcome = wayfolk_command("run", "--osm", "map.osm", "--gtfs", "feed.zip", flag, 0, "--out", "run")
    assert outcome.code == 2
    assert f"{flag[2:]} cannot be 0" in outcome.err


def test_feed_that_runs_from_the_year_1_starts_on_a_date_that_a_study_takes(wayfolk_command, tmp_path):
    tables = feed_tables(SHUTTLE)
    tables["calendar"][0] |= {"start_date": "00010101", "end_date": "99991231"}
    assert (
        "Monday 1970-01-05"
        in wayfolk_command("check", "--gtfs", write_feed(tmp_path / "feed.zip", tables)).out
    )
