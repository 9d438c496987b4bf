"""What a released Wayfolk has stored opens whole, and carries on.

Each `format-N` folder is as that release wrote it, but for paths that were made relative. Never write one
again: a new format gets a folder of its own. The map, the feed, the survey and the model were made up.
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import wayfolk
from wayfolk.core.files import sha256_of
from wayfolk.people.profile import load_profile
from wayfolk.runs.interview import Interview
from wayfolk.runs.run import DAILY_TABLES, SINGLE_TABLES

from support.audit import days_with_gaps
from support.models import OpinionatedModel


@pytest.fixture(params=sorted(Path(__file__).parent.glob("format-*")), ids=lambda path: path.name)
def stored(request, tmp_path, monkeypatch):
    monkeypatch.chdir(folder := shutil.copytree(request.param, tmp_path / "stored"))
    return folder


def replies(journal):
    with closing(sqlite3.connect(journal)) as database:
        return database.execute("SELECT key, request, text, log_odds FROM calls ORDER BY id").fetchall()


def test_study_scenario_and_profile_open(stored):
    study = wayfolk.Study.read("study.toml").with_scenario("scenario.toml")
    assert (study.people, study.travel.walk_kmh, study.facts[0].text) == (12, 5, "Sam has a fever.")
    assert [change.kind for change in study.changes] == ["fare"]
    profile = load_profile(study.profile)
    assert (profile.respondents, profile.observed["weekday"].aggregates.trips_per_day) == (200, 2)


def test_run_opens_whole(stored, wayfolk_command):
    run = wayfolk.open_run("run")
    rows = {name: run.table(name).height for name in (*SINGLE_TABLES, *DAILY_TABLES)}
    assert (rows["people"], rows["trips"]) == (12, run.summary()["counts"]["trips"])
    assert all(rows[name] for name in ("trips", "legs", "decisions", "memories", "ratings"))
    for command, words in {
        "explain run 1 --stages": "5. Decision",
        "ledger run": "opinionated",
        "evaluate run --no-rules": "mean KS",
        "report run": "report.html",
        "export run --to geojson --out day.geojson": "day.geojson",
    }.items():
        assert words in wayfolk_command(*command.split()).out


def test_run_carries_on_from_its_checkpoint_and_its_journal(stored):
    study = wayfolk.Study.read("study.toml", days=2, report=False, asking={"cache": False})
    first_day = {path: sha256_of(path) for path in Path("run").glob("*/*.parquet")}
    homes = wayfolk.open_run("run").table("people").select("person_id", "age", "home_lon", "home_lat")
    asked, model = replies("run/journal.sqlite"), OpinionatedModel()

    run = wayfolk.run(study.with_scenario("scenario.toml"), "run", model=model)

    assert len(run.dates) == 2
    assert run.table("people").select(homes.columns).equals(homes)
    assert (
        run.table("activities")
        .filter(activity="work")
        .unique(["person_id", "lon"])["person_id"]
        .is_unique()
        .all()
    )
    assert days_with_gaps(run).is_empty()
    assert {path: sha256_of(path) for path in first_day} == first_day
    assert replies("run/journal.sqlite")[: len(asked)] == asked
    assert model.calls < len(asked) / 4
    second_day = run.table("decisions", run.dates[1])
    assert "habit" in second_day["decided_by"]
    assert any("On Tuesday" in memory for recalled in second_day["recalled"] for memory in recalled)


def test_roads_and_interview_open():
    run = wayfolk.open_run(Path(__file__).with_name("format-4-with-roads") / "run")
    assert all(run.table(name).height for name in ("links", "traffic", "line_loads", "boardings"))
    assert [it.answer for it in Interview.of(run.folder).exchanges] == ["I went to work."]
