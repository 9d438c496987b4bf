"""Whole runs in the made-up town."""

import datetime as dt
import json

import filelock
import polars as pl
import pytest

import wayfolk
from wayfolk.core.errors import InputError
from wayfolk.runs.run import DAILY_TABLES
from wayfolk.simulation import simulation

from support.audit import days_with_gaps, rides_not_in_feed

COLUMNS = {
    "people": "person_id household_id weight age sex occupation licence has_car has_bicycle resident "
    "home_lon home_lat mind",
    "activities": "person_id date seq activity place_id place_name lon lat start_s end_s",
    "trips": "person_id date seq from_activity to_activity mode depart_s arrive_s due_s distance_m route "
    "decided_by",
    "legs": "person_id date trip_seq seq mode start_s end_s distance_m feed route_id trip_id from_stop_id "
    "to_stop_id scheduled_start_s scheduled_end_s",
    "decisions": "person_id date kind options chosen probabilities decided_by reason stages recalled",
    "memories": "person_id date kind text",
}
THURSDAY = dt.date(2025, 6, 5)


@pytest.fixture(scope="module")
def study(town_study):
    return lambda **settings: town_study(**{"people": 400, "start": THURSDAY, "days": 4} | settings)


@pytest.fixture(scope="module")
def week(study, tmp_path_factory):
    return wayfolk.run(study(), tmp_path_factory.mktemp("week"))


def differing_tables(one, other):
    return [name for name in ("people", *DAILY_TABLES) if not one.table(name).equals(other.table(name))]


@pytest.mark.parametrize(("table", "columns"), COLUMNS.items())
def test_tables_have_the_promised_columns(week, table, columns):
    file = f"{table}.parquet" if table == "people" else f"{table}/{THURSDAY}.parquet"
    assert set(columns.split()) <= set(pl.read_parquet(week.folder / file).columns)


def test_every_day_is_valid_and_covered_without_gap_or_overlap(week):
    assert week.summary()["counts"]["invalid_days"] == 0
    assert week.summary()["counts"]["person_days"] == 4 * 400
    assert days_with_gaps(week).is_empty()


def test_every_mode_is_used_and_every_ride_is_in_the_feed(week, town_files):
    assert list(week.summary()["modes"]) == ["walk", "bicycle", "car", "car_passenger", "transit"]
    assert rides_not_in_feed(week, town_files.gtfs).is_empty()


def test_work_keeps_its_place_and_mostly_its_hour(week):
    work = week.table("activities").filter(activity="work").unique(["person_id", "date"], keep="first")
    assert work.group_by("person_id").agg(pl.col("place_id").n_unique())["place_id"].max() == 1
    first = work.filter(pl.col("date") <= THURSDAY + dt.timedelta(1)).unique(
        ["person_id", "date"], keep="first"
    )
    spread_s = first.group_by("person_id").agg(pl.col("start_s").diff().abs().max())["start_s"]
    assert spread_s.median() < 300


def test_borrowed_weekend_is_said_to_be_borrowed(week):
    assert (
        "has no weekends, so they follow: 2022 National Household Travel Survey"
        in week.summary()["warnings"][0]
    )


def test_same_study_gives_the_same_tables_whatever_the_threads_and_batches(
    week, study, tmp_path, monkeypatch
):
    monkeypatch.setattr(simulation, "FEWEST_IN_A_BATCH", 100)
    monkeypatch.setattr("wayfolk.simulation.tables._PEOPLE_AT_ONCE", 130)
    assert differing_tables(week, wayfolk.run(study(), tmp_path, workers=3)) == []


def test_weekdays_only_counts_weekdays(study, tmp_path):
    dates = wayfolk.run(study(people=1, days=3, weekdays_only=True), tmp_path).dates
    assert [date.day for date in dates] == [5, 6, 9]


@pytest.mark.parametrize(
    ("population", "weight", "words"),
    [
        (100, 25, "100 residents"),
        (4, 1, "the 4 simulated residents alone"),
        (None, 5250, "21,000 residents, as estimated from the map's homes"),
    ],
)
def test_population_sets_the_weights_and_totals_say_whom_they_count(
    study, tmp_path, population, weight, words
):
    lived = wayfolk.run(study(people=4, days=1, population=population), tmp_path)
    assert (set(lived.table("people")["weight"]), lived.summary()["stand_for"]) == ({weight}, words)


def test_changed_study_is_refused_in_its_old_folder(week, study):
    with pytest.raises(InputError, match="seed was 0 and is now 1"):
        wayfolk.run(study(seed=1), week.folder)


def test_run_that_failed_on_its_first_day_gives_way_to_another_study(study, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("wayfolk.runs.writer.write_checkpoint", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            wayfolk.run(study(people=5, days=1), tmp_path)
    wayfolk.run(study(people=5, days=1, start="2025-06-06"), tmp_path)
    assert [file.stem for file in (tmp_path / "trips").iterdir()] == ["2025-06-06"]


def test_second_process_on_a_folder_is_refused(week, study):
    with filelock.FileLock(week.folder / ".lock"), pytest.raises(InputError, match="Another process"):
        wayfolk.run(study(), week.folder)


def test_folder_of_other_files_is_left_alone(study, tmp_path):
    (tmp_path / "thesis.tex").write_text("years of work")
    with pytest.raises(InputError, match="is not a run"):
        wayfolk.run(study(), tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["thesis.tex"]


def test_run_from_a_newer_release_is_refused(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="Upgrade Wayfolk"):
        wayfolk.open_run(tmp_path)
