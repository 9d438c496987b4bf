import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import wayfolk
from wayfolk.core.clock import hhmm
from wayfolk.core.errors import InputError
from wayfolk.evaluation.diaries import read_activitysim, run_diaries
from wayfolk.evaluation.diversity import diversity
from wayfolk.evaluation.evaluation import HEADLINES, Days, Reference
from wayfolk.evaluation.references import observe
from wayfolk.people.survey.aggregates import day_slots

from support.models import OpinionatedModel
from support.surveys import survey_rows, write_survey

pytestmark = pytest.mark.usefixtures("hourly_ticks")


@pytest.fixture(scope="module")
def lived(town_study, tmp_path_factory):
    study = town_study(people=1500, mind="shared", panel=2)
    return wayfolk.run(study, tmp_path_factory.mktemp("lived"), model=OpinionatedModel())


@pytest.fixture(scope="module")
def elsewhen(town_study, tmp_path_factory):
    """Other people in the same town, whose days stand in for observed ones."""
    return wayfolk.run(town_study(people=1500, seed=1), tmp_path_factory.mktemp("other"))


@pytest.fixture(scope="module")
def survey(elsewhen, tmp_path_factory):
    diaries = run_diaries(elsewhen)
    trips = [
        trip | {"depart": hhmm(trip["depart_s"]), "arrive": hhmm(trip["arrive_s"])}
        for trip in diaries.trips.to_dicts()
    ]
    trips = [{name: value for name, value in trip.items() if not name.endswith("_s")} for trip in trips]
    persons = diaries.persons.select("person_id", "household_id", "age", "occupation").to_dicts()
    return write_survey(tmp_path_factory.mktemp("survey") / "survey", persons, trips)


def test_days_from_the_same_process_score_near_the_floor_beside_both_baselines(lived, survey):
    result = wayfolk.evaluate(lived, survey=survey, judge=OpinionatedModel(), judged=5)
    assert (result.not_measured, result.locally_validated) == ({}, True)
    for name in ("mean_ks", "chain_jsd", "spatial_js_by_period"):
        assert 0.5 < result.scores[name] / result.floor[name] < 2
    assert "chain_jsd" in result.no_better_than["rules"]
    assert "chain_jsd" not in result.no_better_than["markov"]
    assert set(result.diversity) == {"subject", "observed", "markov"}
    quality = result.quality
    assert quality["total"] == pytest.approx((quality["objective"] + quality["judged_days"]) / 2)
    assert 1 <= quality["judged_reasoning/logic"] <= 10
    assert "preferred a real day to the same day spoiled in 100% of 30 pairs" in result.notes[-2]
    assert "model-judged" in result.notes[-1]


def test_every_score_is_worse_for_shuffled_days(lived, elsewhen):
    observed, diaries = run_diaries(elsewhen), run_diaries(lived)
    # Purposes, modes, places and times each go to other trips, and lengths follow the shuffled places.
    trips = diaries.trips.with_columns(
        pl.col("to_activity").shuffle(1),
        pl.col("mode").shuffle(2),
        pl.col("to_lon").shuffle(3),
        pl.col("to_lat").shuffle(4),
        pl.col("distance_m") + pl.col("distance_m").shuffle(5),
        pl.col("depart_s", "arrive_s") + 3 * 3600 * (pl.col("person_id").hash(0) % 2).cast(pl.Int64),
    ).filter(pl.int_range(pl.len()).shuffle(6) % 5 > 0)
    reference, shuffled = Reference(observe(observed), observed), replace(diaries, trips=trips)
    before, after = (reference.score(Days.of_diaries(days)) for days in (diaries, shuffled))
    assert [name for name in HEADLINES if after[name] <= before[name]] == []
    slots = day_slots(diaries)[:300]
    assert diversity(np.random.default_rng(0).permuted(slots, axis=0)).score < diversity(slots).score - 1


def test_against_its_profile_a_run_is_not_locally_validated(wayfolk_command, elsewhen):
    text = wayfolk_command("evaluate", elsewhen.folder).out
    for words in (
        "against the profile montpellier",
        "Not locally validated",
        "not measured: needs --points",
        "floor",
    ):
        assert words in text
    assert json.loads(wayfolk_command("evaluate", elsewhen.folder, "--json").out)["scores"]["mean_ks"] < 0.1


@pytest.mark.parametrize("where", [["lon", "lat"], ["place_id"]])
def test_counts_by_place_and_hour_are_matched_exactly_by_their_own_run(elsewhen, tmp_path, where):
    stays = elsewhen.table("activities").filter(pl.col("activity") != "home", outside=False)
    hours = stays.join(pl.DataFrame({"hour": range(4, 28)}), how="cross")
    start_s, end_s = (
        pl.col(name).clip(pl.col("hour") * 3600, (pl.col("hour") + 1) * 3600) for name in ("start_s", "end_s")
    )
    counts = (
        hours.group_by(*where, "hour").agg(count=(end_s - start_s).sum() / 3600).filter(pl.col("count") > 0)
    )
    counts.with_columns(pl.col("hour") % 24).write_csv(tmp_path / "counts.csv")
    result = wayfolk.evaluate(elsewhen, points=tmp_path / "counts.csv", away_from_home=True)
    for name in ("spatial_js", "spatial_js_by_period", "presence_js"):
        assert result.scores[name] == pytest.approx(0, abs=1e-9)
    assert wayfolk.evaluate(elsewhen, points=tmp_path / "counts.csv").scores["spatial_js"] >= 0.001


def test_points_of_another_city_are_refused(elsewhen, tmp_path):
    (tmp_path / "points.csv").write_text("lon,lat\n2.35,48.85")
    with pytest.raises(InputError, match="Give points of the same city"):
        wayfolk.evaluate(elsewhen, points=tmp_path / "points.csv")


def test_anyones_diaries_can_be_scored_but_need_a_reference(tmp_path):
    diaries = write_survey(tmp_path / "ours", *survey_rows())
    assert wayfolk.evaluate(diaries, survey=diaries).scores["mean_ks"] == 0
    with pytest.raises(InputError, match="nothing to score against"):
        wayfolk.evaluate(diaries)
    with pytest.raises(InputError, match="has no weekend"):
        wayfolk.evaluate(diaries, profile="us", day_type="weekend")


@pytest.mark.parametrize("periods", [(7, 17), (9, 29)], ids=["hours", "half hours from 03:00"])
def test_activitysim_trips_become_diaries(tmp_path, periods):
    (tmp_path / "final_trips.csv").write_text(
        "trip_id,person_id,household_id,primary_purpose,purpose,depart,trip_mode\n"
        "12,1,1,univ,home,{1},WALK\n11,1,1,univ,eatout,{1},SHARED2FREE\n10,1,1,univ,univ,{0},WALK_LOC".format(
            *periods
        )
    )
    (tmp_path / "final_persons.csv").write_text("person_id,household_id\n1,1\n2,1")
    diaries, _ = read_activitysim(tmp_path / "final_trips.csv")
    assert diaries.persons.height == 2
    assert diaries.trips.select("to_activity", "mode", pl.col("depart_s") // 3600).rows() == [
        ("education", "transit", 7),
        ("dining", "car", 17),
        ("home", "walk", 17),
    ]
