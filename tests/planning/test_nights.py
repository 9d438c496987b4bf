import polars as pl
import pytest

import wayfolk

from support.audit import days_with_gaps

pytestmark = pytest.mark.usefixtures("hourly_ticks")


@pytest.fixture(scope="module")
def run(town_study, tmp_path_factory, hourly_ticks):
    """The second day is lived by a second command, so the night passes through the checkpoint."""
    study, folder = town_study(people=1500, profile="us"), tmp_path_factory.mktemp("nights")
    wayfolk.run(study, folder)
    return wayfolk.run(study.changed(days=2), folder)


def test_each_day_starts_where_the_last_ended(run):
    evening = run.table("activities", run.dates[0]).unique("person_id", keep="last").sort("person_id")
    morning = run.table("activities", run.dates[1]).filter(seq=0)
    is_whole = ~evening["person_id"].is_in(
        run.table("trips", run.dates[0]).filter("cut")["person_id"].implode()
    )
    assert evening.filter(is_whole)["place_id"].equals(morning.filter(is_whole)["place_id"])
    assert 0.02 < (morning["activity"] != "home").mean() < 0.08
    assert {"work", "visit"} <= set(morning["activity"])
    assert (run.summary()["counts"]["invalid_days"], days_with_gaps(run).height) == (0, 0)


def test_car_that_stays_out_is_driven_back_and_no_other_is(run):
    came = (
        run.table("trips", run.dates[0])
        .unique("person_id", keep="last")
        .filter(pl.col("to_activity") != "home")
    )
    left = came.join(run.table("trips", run.dates[1]).filter(seq=0), on="person_id").filter(~pl.col("cut"))
    assert (left["mode"] == "car").any()
    assert ((left["mode"] == "car") == (left["mode_right"] == "car")).mean() > 0.95


def test_night_shifts_start_late(run):
    last = run.table("activities").filter(pl.col("end_s") == 100_800, pl.col("seq") > 0, activity="work")
    assert last["start_s"].min() > 15 * 3600


def test_setting_keeps_everyone_at_home_at_night(town_study, tmp_path):
    run = wayfolk.run(town_study(profile="us", nights_away=False), tmp_path)
    assert run.summary()["counts"]["nights_away"] == 0
