"""What-if studies in the made-up town."""

import itertools
from pathlib import Path

import polars as pl
import pytest

from wayfolk import compare, open_run, run
from wayfolk.core.errors import InputError
from wayfolk.runs.run import DAILY_TABLES

from support.models import OpinionatedModel

pytestmark = pytest.mark.usefixtures("hourly_ticks")

ALONE = {"meeting_share": 0, "world": {"capacity": False, "congestion": False}, "outside": {"attraction": 0}}
CLOSURE = {"kind": "close_line", "line": "M"}
CENTRE = {"near": "-32.949,41.034", "radius_m": 1200}


@pytest.fixture(scope="module")
def live(town_study, tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("scenarios"), itertools.count()

    def live(*changes, branch=None, **settings):
        study = town_study(**{"people": 1200, "changes": changes} | ALONE | settings)
        return run(study, folder / str(next(numbers)), branch=branch, model=OpinionatedModel())

    return live


@pytest.fixture(scope="module")
def base(live):
    return live()


@pytest.fixture(scope="module")
def closed(live):
    return live(CLOSURE)


def test_scenario_that_changes_nothing_gives_a_difference_of_exactly_zero(live, base):
    same = live(
        {"kind": "fare", "factor": 1}, {"kind": "speed", "factor": 1}, {"kind": "headway", "factor": 1}
    )
    assert all(same.table(name).equals(base.table(name)) for name in DAILY_TABLES)
    found = compare(base, same)
    differences = [*found.modes.values(), *found.measures.values(), *found.lines.values()]
    assert {(it.change, it.margin) for it in differences} | {
        (found.everyone.gain, found.everyone.margin)
    } == {(0, 0)}


def test_closed_line_has_no_rides_and_those_without_a_car_lose_most(base, closed):
    found = compare(base, closed)
    standing = {group.name: group.gain for group in found.groups}
    assert (found.lines["metro M"].other, found.lines["metro M"].is_clear) == (0, True)
    assert found.modes["transit"].change + found.modes["transit"].margin < 0
    assert standing["Cannot drive a car"] < standing["Can drive a car"] < 0
    assert (found.is_paired, found.warnings) == (True, [])
    assert closed.manifest.mode_constants == base.manifest.mode_constants


def test_people_who_were_never_offered_the_line_live_identical_days(base, closed):
    offered = base.table("decisions").filter(pl.col("lines").list.contains("metro M"))["person_id"]
    before, after = (
        lived.table("trips").filter(~pl.col("person_id").is_in(offered.implode())) for lived in (base, closed)
    )
    assert 200 < offered.n_unique() < 900
    assert before.equals(after)


def test_worse_service_is_nobodys_gain(live, base):
    thinned = live({"kind": "headway", "factor": 2})
    everyone = compare(base, thinned).everyone
    assert everyone.better_off < 0.002
    assert everyone.worse_off > 0.05


def test_surprise_strands_people_on_its_first_day_only(live, closed):
    lived = live(CLOSURE | {"announced": False}, days=2)
    stranded = lived.table("trips").group_by("date").agg(pl.col("cancelled").sum()).sort("date")["cancelled"]
    assert stranded[0] > 20 > stranded[1]
    assert lived.table("legs").filter(route_id="M").is_empty()
    assert lived.summary()["counts"]["invalid_days"] == 0


def test_branch_is_the_run_that_a_dated_scenario_gives_and_riders_return_on_reopening(live, base):
    second = base.dates[0].replace(day=base.dates[0].day + 1)
    branch = live(CLOSURE | {"until": second}, branch=base, days=2)
    whole = live(CLOSURE | {"from": second, "until": second}, days=3)
    assert all(branch.table(name).equals(whole.table(name)) for name in DAILY_TABLES)
    assert set(branch.table("legs").filter(route_id="M")["date"]) == {whole.dates[0], whole.dates[2]}
    assert len(open_run(base).dates) == 1
    with pytest.raises(InputError, match="only by a scenario, but seed was 0"):
        live(branch=base, seed=1)


def test_dearer_fares_reach_even_people_of_habit(live, base):
    usual, dear = live(branch=base), live({"kind": "fare", "price": 15}, branch=base)
    found = compare(usual, dear)
    assert found.dates == usual.dates[1:]
    assert found.modes["transit"].other < 0.7 * found.modes["transit"].base
    assert dear.table("decisions", dear.dates[1]).filter(decided_by="habit", chosen="transit").is_empty()


@pytest.mark.parametrize("change", [{"kind": "parking_price", "price": 12}, {"kind": "toll", "price": 12}])
def test_charging_for_the_centre_cuts_driving(live, base, change):
    found = compare(base, live(change | CENTRE))
    assert found.modes["car"].change + found.modes["car"].margin < 0
    assert found.everyone.gain < 0


def test_drivers_go_round_a_closed_or_tolled_bridge(live, base):
    bridge = {"road": "Ivy Bridge"}
    for change in ({"kind": "close_road", "announced": False}, {"kind": "toll", "price": 50}):
        both = base.table("trips").join(
            live(change | bridge).table("trips"), on=["person_id", "seq", "mode", "to_activity"]
        )
        longer = both.filter(pl.col("distance_m_right") > pl.col("distance_m") + 300)["mode"]
        assert (longer == "car").sum() > 20 > (longer == "walk").sum()


def test_giving_up_a_trip_is_a_loss(live, base):
    shut = live({"kind": "close_place", "category": "school"})
    found = compare(base, shut)
    assert (
        shut.table("activities")
        .filter(pl.col("place_name").str.ends_with(" School"), activity="education")
        .is_empty()
    )
    assert found.measures["minutes"].change < 0 < found.given_up
    assert found.groups[0].name in ("Occupation: pupil", "Aged under 18")


def test_place_closed_by_surprise_is_found_closed(live, base):
    lived = live(
        {"kind": "close_place", "category": "supermarket", "hours": "12:00-18:00", "announced": False}
    )
    at_the_door = lived.table("activities").filter(
        "found_closed", pl.col("place_name").str.ends_with("Market")
    )
    assert at_the_door.height > 10
    assert at_the_door["start_s"].is_between(11.5 * 3600, 18.2 * 3600).all()
    assert lived.summary()["counts"]["invalid_days"] == 0


def test_event_draws_its_share_of_the_sample_and_rain_keeps_cyclists_off(live, base):
    event = {
        "kind": "event",
        "name": "Regatta",
        "place": CENTRE["near"],
        "hours": "19:00-21:00",
        "visitors": 1000,
    }
    lived = live(event, {"kind": "weather", "rain_mm": 3}, population=12_000)
    assert 95 <= lived.table("activities").filter(place_name="Regatta").height <= 100
    assert compare(base, lived).modes["bicycle"].change < 0
    assert lived.summary()["counts"]["invalid_days"] == 0


def test_news_without_evidence_is_guessed_at_and_the_comparison_shows_the_models_part(live):
    news, thinking = (
        {"kind": "news", "text": "There are riots."},
        {"mind": "shared", "panel": 40, "people": 500},
    )
    found = compare(live(**thinking), live(news, **thinking))
    walking = next(row["changes"] for row in found.by_gain if row["option"] == "tours by walk")
    assert found.modes["walk"].change < 0
    assert {row["fact"] for row in found.ratings} == {news["text"]}
    assert walking == sorted(walking, reverse=True)
    assert abs(walking[0]) < 1 < -walking[2]
    assert found.reasons[0]["reason"].startswith("I chose to")
    assert "news and facts have no effect" in live(news, people=5).summary()["warnings"][-1]


def test_seeds_can_be_pooled_and_runs_of_other_people_are_not_paired(live, base, closed):
    other_base, other_closed = live(seed=1), live(CLOSURE, seed=1)
    assert compare([base, other_base], [closed, other_closed]).seeds == 2
    unpaired = compare(base, other_closed)
    assert (unpaired.everyone, "cannot be paired" in unpaired.warnings[0]) == (None, True)
    assert unpaired.modes["car"].margin > 3 * compare(base, closed).modes["car"].margin
    with pytest.raises(InputError, match="should repeat"):
        compare([base, other_closed], [closed, other_base])


def test_example_script_runs(town_files, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["", str(town_files.osm), str(town_files.gtfs)])
    script = (Path(__file__).parents[1] / "examples" / "close_a_line.py").read_text("utf-8")
    exec(script.replace("people=1000, days=2", "people=200, days=1"), {})
    assert "Worst off" in capsys.readouterr().out
    assert (tmp_path / "study" / "comparison.html").exists()
