import polars as pl
import pytest

from wayfolk import run

pytestmark = pytest.mark.usefixtures("hourly_ticks")


@pytest.fixture(scope="module")
def days(town_study, tmp_path_factory):
    return [
        run(town_study(people=2000, meeting_share=share), tmp_path_factory.mktemp("met")) for share in (1, 0)
    ]


def test_friends_who_meet_are_at_the_same_place_at_the_same_time(days):
    meetings, stays = days[0].table("meetings"), days[0].table("activities")
    assert (
        meetings.join(days[0].table("friends"), on=["person_id", "friend_id"]).height == meetings.height > 10
    )
    middle_s = (pl.col("start_s") + pl.col("end_s")) // 2
    for who in ("person_id", "friend_id"):
        there = meetings.select("place_id", person_id=who, middle_s=middle_s).join(
            stays, on=["person_id", "place_id"]
        )
        assert there.filter(pl.col("middle_s").is_between("start_s", "end_s")).height >= 0.9 * meetings.height


def test_meeting_adds_no_trips_and_can_be_switched_off(days):
    assert days[0].table("trips").height == pytest.approx(days[1].table("trips").height, rel=0.002)
    assert days[1].table("meetings").is_empty()
