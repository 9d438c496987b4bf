"""Days in the made-up town when nothing goes wrong, and when a great deal does."""

import polars as pl
import pytest

from wayfolk import run

from support.audit import days_with_gaps, rides_not_in_feed


@pytest.fixture(scope="module")
def stormy(town_study, tmp_path_factory):
    world = {"delays": 6, "cancellations": 0.2, "weather": "generated"}
    study = town_study(people=1500, days=2, population=150_000, world=world, mode_shares={"transit": 0.3})
    return run(study, tmp_path_factory.mktemp("stormy"))


def test_with_everything_off_vehicles_keep_the_timetable_and_nobody_is_late(town_study, tmp_path):
    world = {"delays": 0, "cancellations": 0, "capacity": False, "congestion": False}
    calm = run(town_study(people=1000, population=100_000, world=world), tmp_path)
    rides, trips = calm.table("legs").drop_nulls("trip_id"), calm.table("trips")
    assert (
        rides.select("start_s", "end_s").rows() == rides.select("scheduled_start_s", "scheduled_end_s").rows()
    )
    assert (trips["arrive_s"] - trips["due_s"]).max() <= 0


def test_days_stay_valid_through_every_kind_of_mishap(stormy, town_files):
    counts = stormy.summary()["counts"]
    assert (
        min(counts[name] for name in ("missed", "cancelled", "refused", "found_closed", "dropped_on_the_way"))
        > 0
    )
    assert counts["invalid_days"] == 0
    assert days_with_gaps(stormy).is_empty()
    assert rides_not_in_feed(stormy, town_files.gtfs).is_empty()


def test_whoever_is_left_at_a_stop_goes_on_by_transit_or_by_a_lift(stormy):
    upset = stormy.table("trips").filter(
        pl.col("missed") + pl.col("cancelled") + pl.col("refused") > 0, cut=False
    )
    assert (upset["decided_by"] != "fallback").mean() > 0.9
    lifted = upset.filter(decided_by="fallback").select("person_id", "date", trip_seq="seq")
    last_legs = (
        stormy.table("legs")
        .join(lifted, on=lifted.columns)
        .group_by(lifted.columns)
        .agg(pl.col("mode").eq("car_passenger").any())
    )
    assert lifted.height > 0
    assert last_legs["mode"].all()
    nights = stormy.table("activities").unique(["person_id", "date"], keep="last")
    is_stranded = (pl.col("activity") != "home") & (pl.col("planned_end_s") < 100_800)
    assert nights.filter(is_stranded).height <= stormy.summary()["counts"]["cut_trips"]


def test_nobody_stays_at_a_place_that_they_found_closed(stormy):
    stays = stormy.table("activities").filter("found_closed")
    assert (stays["end_s"] - stays["start_s"]).max() == 0
