"""The questions that councils ask, in the made-up town."""

import json

import polars as pl
import pytest

import wayfolk
from wayfolk.city.made_up import layout
from wayfolk.core.errors import InputError

pytestmark = pytest.mark.usefixtures("hourly_ticks")

ALONE = {"meeting_share": 0, "world": {"capacity": False, "congestion": False}}
SITE = {"kind": "development", "near": "{},{}".format(*layout.position(40, 36)), "radius_m": 300}


@pytest.fixture(scope="module")
def study(town_study):
    return town_study(people=1000, population=20_000, **ALONE)


@pytest.fixture(scope="module")
def base(study, tmp_path_factory):
    return wayfolk.run(study, tmp_path_factory.mktemp("base"))


@pytest.fixture
def live(study, tmp_path):
    return lambda *changes, **settings: wayfolk.run(
        study.changed(change=changes, **settings), tmp_path / "other"
    )


def test_development_adds_people_and_leaves_the_others_as_they_were(base, live, tmp_path):
    other = live(SITE | {"homes": 800, "jobs": 400})
    people, found = other.table("people"), wayfolk.compare(base, other, out=tmp_path / "page.html")
    assert other.table("trips").filter(pl.col("person_id") <= 1000).equals(base.table("trips"))
    new = people[1000:]
    assert new.filter("resident")["household_id"].n_unique() == 40
    assert new.filter(~pl.col("resident"))["work_place_id"].str.starts_with("development").sum() == 20
    assert (found.is_paired, found.everyone.gain) == (True, 0)
    added = sum(it.change for it in found.added.modes.values())
    assert added == 20 * (other.table("trips").height - base.table("trips").height)
    assert found.totals["Trips as a driver"].day.change == pytest.approx(found.added.modes["car"].change)
    by_car = next(it for it in found.access if (it.goal, it.mode, it.minutes) == ("jobs", "car", 45))
    assert by_car.other - by_car.base == pytest.approx(400, abs=1)
    assert "newcomers" in (tmp_path / "page.html").read_text()
    with pytest.raises(InputError, match="without --branch"):
        wayfolk.run(other.study, tmp_path / "branch", branch=base)


def test_development_is_a_smaller_part_of_a_larger_towns_sample(prepared):
    def drives(population):
        model = prepared.changed(population=population, change=[SITE | {"homes": 3000}])
        return len(model.roads.demand(model.dates[0], model.town.city.scenario.targets).sample.tours)

    assert drives(20_000) > drives(45_000)


def test_new_supermarket_draws_the_people_who_were_there(base, live):
    other = live(SITE | {"places": {"shopping": 60}}, world={"congestion": True})
    assert wayfolk.compare(base, other).added is None
    assert other.table("people").equals(base.table("people"))
    assert other.table("activities")["place_id"].str.starts_with("development").sum() > 3


def test_closed_line_says_what_riders_did_instead_and_what_it_saves(base, live, tmp_path):
    (tmp_path / "tenure.csv").write_text(
        "Household id;Tenure\n" + "".join(f"{it};rented\n" for it in range(100))
    )
    (tmp_path / "wards.csv").write_text(
        "id,lon,lat\nWest End,{},{}\nEast End,{},{}".format(
            *layout.position(12, 20), *layout.position(36, 20)
        )
    )
    other = live({"kind": "close_line", "line": "M"})
    found = wayfolk.compare(
        base,
        other,
        out=tmp_path / "page.html",
        by=["licence", tmp_path / "tenure.csv"],
        areas=tmp_path / "wards.csv",
    )

    trips = base.table("legs").filter(line="metro M").select("person_id", "trip_seq").n_unique()
    assert sum(found.instead["metro M"].values()) == pytest.approx(20 * trips)
    assert "still on it" not in found.instead["metro M"]
    assert (
        found.totals["Vehicle hours of transit"].year
        == 253 * found.totals["Vehicle hours of transit"].day.change
        < 0
    )
    assert found.totals["Fare revenue"].day.base == pytest.approx(
        20 * 1.8 * base.table("trips").filter(mode="transit").height
    )
    assert found.everyone.loss > -found.everyone.gain > 0
    assert {"Tenure: rented", "Tenure: not given", "Licence: true", "Household's cars: 0"} <= {
        it.name for it in found.groups
    }
    assert {it.name for it in found.areas} == {"West End", "East End"}
    assert {it.mode for it in found.access if it.has_changed} == {"transit"}
    assert all(it.other <= it.base for it in found.access)
    with pytest.raises(InputError, match="Did you mean 'licence'"):
        wayfolk.compare(base, other, by=["licenc"])


def test_nobody_pays_more_than_the_cap_and_more_people_ride(base, live):
    trips = live({"kind": "fare", "day_cap": 2}).table("trips")
    assert trips.group_by("person_id").agg(pl.col("fare").sum())["fare"].max() == pytest.approx(2)
    assert trips.filter(mode="transit").height > base.table("trips").filter(mode="transit").height


def test_dearer_fuel_shortens_drives_more_than_it_thins_them(base, live):
    totals = wayfolk.compare(base, live({"kind": "fuel_price", "factor": 2})).totals
    km, drives = (totals[it].day for it in ("Kilometres driven", "Trips as a driver"))
    assert km.is_clear
    assert km.other / km.base < drives.other / drives.base < 1


def test_street_works_hold_on_their_dates_and_show_on_the_links(study, live):
    crossing = [layout.position(20, layout.SOUTH_BANK + it) for it in (0, 1)]
    later = {"from": study.start.replace(day=study.start.day + 1)}
    run = live(
        {"kind": "add_road", "name": "New Bridge", "points": crossing} | later,
        days=2,
        people=300,
        world={"congestion": True},
    )
    links = run.table("links").filter(name="New Bridge")
    assert run.table("traffic").join(links, on="link_id")["date"].unique().to_list() == [later["from"]]


def test_one_command_runs_several_seeds_and_says_when_they_are_too_few(study, wayfolk_command, tmp_path):
    (tmp_path / "study.toml").write_text(
        f'osm = "{study.osm}"\ngtfs = "{study.gtfs[0]}"\nmind = "rules"\nstart = {study.start}'
    )
    (tmp_path / "dearer.toml").write_text('[[change]]\nkind = "fare"\nfactor = 1.02')
    files = tmp_path / "study.toml", tmp_path / "dearer.toml", "--out", tmp_path / "runs"
    found = json.loads(
        wayfolk_command("appraise", *files, "--seeds", 2, "--people", 100, "--days", 1, "--json").out
    )
    assert (found["seeds"], len(found["advice"])) == (2, 1)
    assert {it.name for it in (tmp_path / "runs").iterdir()} == {
        "base-0",
        "base-1",
        "dearer-0",
        "dearer-1",
        "dearer.html",
    }
