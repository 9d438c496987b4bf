"""What days should look like, over a few weekdays in the made-up town."""

import polars as pl
import pytest

from wayfolk import run

from support.audit import days_with_gaps

pytestmark = pytest.mark.usefixtures("hourly_ticks")


@pytest.fixture(scope="module")
def lived(town_study, tmp_path_factory):
    outside = {"commuters": 0.1, "visitors": 0.05, "tourists": 0.05}
    return run(town_study(people=2000, days=4, outside=outside), tmp_path_factory.mktemp("behaviour"))


@pytest.fixture(scope="module")
def stays(lived):
    return lived.table("activities").join(lived.table("people"), on="person_id", maintain_order="left")


def test_outsiders_come_in_through_gateways_for_their_purpose(lived, stays):
    assert lived.summary()["roles"] == {"resident": 2000, "commuter": 200, "visitor": 100, "tourist": 100}
    assert lived.summary()["counts"]["invalid_days"] == 0
    assert days_with_gaps(lived).is_empty()
    outsiders = stays.filter(resident=False)
    assert outsiders.filter(activity="home")["outside"].all()
    on_map = outsiders.filter(outside=False).group_by("role").agg(pl.col("activity").mode().first())
    assert {("commuter", "work"), ("tourist", "tourism")} <= set(on_map.rows())


def test_trip_that_leaves_the_map_counts_both_parts(lived):
    legs = (
        lived.table("legs")
        .group_by("person_id", "date", seq="trip_seq")
        .agg(metres=pl.col("distance_m").sum(), beyond_m=pl.col("distance_m").filter("outside").sum())
    )
    trips = lived.table("trips").join(legs, on=["person_id", "date", "seq"])
    assert (trips["metres"] - trips["distance_m"]).abs().max() <= 3
    assert (trips["beyond_m"] - trips["outside_m"]).abs().max() <= 1
    assert lived.summary()["outside_share"]["trips"] == pytest.approx(
        (trips["outside_m"] > 0).mean(), abs=1e-3
    )
    assert trips["distance_m"].quantile(0.9) > 12_000  # The town is 9 km across.


def test_household_has_no_more_drivers_than_cars_and_they_take_turns(lived):
    drives = lived.table("trips").filter(mode="car").join(lived.table("people"), on="person_id")
    drivers, cars = pl.col("person_id").n_unique(), pl.col("household_cars").first()
    assert drives.group_by("household_id", "date").agg(fits=drivers <= cars)["fits"].all()
    assert drives.group_by("household_id").agg(shares=drivers > cars)["shares"].sum() > 20


def test_parents_escort_to_their_childs_school(stays):
    schools = stays.filter(pl.col("age") < 18, activity="education").select(
        "household_id", "date", "place_id"
    )
    escorts = stays.filter(pl.col("start_s").is_between(7.5 * 3600, 9 * 3600), activity="escort")
    parents = escorts.join(schools, on=["household_id", "date"], how="semi")
    assert parents.join(schools, on=schools.columns, how="semi").height > 0.6 * parents.height


def test_many_visits_are_to_friends(lived, stays):
    homes = stays.filter(activity="home").select("place_id", friend_id="person_id").unique()
    visits = stays.filter(activity="visit", resident=True)
    at_friends = visits.join(
        lived.table("friends").join(homes, on="friend_id"), on=["person_id", "place_id"], how="semi"
    )
    assert at_friends.height > 0.25 * visits.height


def test_people_return_to_familiar_places(stays, town_study, tmp_path):
    def returns(stays):
        shopping = stays.filter(activity="shopping").unique(["person_id", "date", "place_id"])
        return 1 - shopping.n_unique(["person_id", "place_id"]) / shopping.height

    strangers = run(town_study(people=1000, days=4, familiar_share=0), tmp_path).table("activities")
    assert returns(stays) > returns(strangers) + 0.02


def test_constants_follow_the_shares_that_the_user_gives(town_study, tmp_path):
    modes = run(town_study(people=3000, mode_shares={"bicycle": 0.12, "car": 0.3}), tmp_path).summary()[
        "modes"
    ]
    assert (modes["bicycle"]["share"], modes["car"]["share"]) == pytest.approx((0.12, 0.3), abs=0.025)
