from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from wayfolk.city.land_use.places import Places
from wayfolk.core.arrays import is_first
from wayfolk.core.geo import crow_m
from wayfolk.core.problems import Problems
from wayfolk.core.vocabulary import Activity, Occupation
from wayfolk.people.profile import load_profile
from wayfolk.people.sources.roster import Role
from wayfolk.people.town import populate


@pytest.fixture(scope="module")
def big(populated):
    return populated(people=4000)


@pytest.fixture(scope="module")
def people(big):
    return big.population.people


def test_households_share_a_home_and_are_led_by_an_adult(people):
    assert not (is_first(people.home) & ~is_first(people.household)).any()
    assert (people.age[is_first(people.household)] >= 18).mean() > 0.99


def test_only_licence_holders_have_cars_and_no_child_has_either(people):
    assert not (people.has_car & ~people.licence).any()
    assert people.age[people.licence].min() >= 16


def test_workers_have_workplaces_and_pupils_have_schools(people, big):
    town = big.city
    assert np.isin(
        people.work[people.occupation == Occupation.FULL_TIME], town.places.serving(Activity.WORK)
    ).all()
    schools = people.school[people.occupation == Occupation.PUPIL]
    assert set(town.places.table["category"].gather(schools)) == {"school", "outside"}


def test_pupils_go_to_a_school_for_their_age(town, town_study):
    is_school, is_even = pl.col("category") == "school", pl.int_range(pl.len()) % 2 == 0
    ages = {"youngest": 11 * is_even, "oldest": 10 + 89 * is_even}
    table = town.places.table.with_columns(**{name: pl.when(is_school).then(it) for name, it in ages.items()})
    found = populate(
        town_study(), replace(town, places=Places(table)), load_profile("montpellier"), Problems()
    )
    pupils = (people := found.population.people)[people.occupation == Occupation.PUPIL]
    schools = found.city.places.table[pupils.school].with_columns(age=pupils.age).filter(is_school)
    assert schools.select(pl.col("age").is_between("youngest", "oldest").all() & (pl.len() > 20)).item()


def test_jobs_are_filled_in_proportion_though_people_favour_the_near_ones(populated):
    town = populated(people=4000, outside={"attraction": 0})
    places, people = town.city.places, town.population.people
    workers, (rows, jobs) = people[people.occupation == Occupation.FULL_TIME], places.pull(Activity.WORK)
    east = np.quantile(places.lon[rows], 0.85)
    assert (places.lon[workers.work] > east).mean() == pytest.approx(
        np.average(places.lon[rows] > east, weights=jobs), abs=0.03
    )
    own_m, others_m = (
        crow_m(places.xyz[workers.home], places.xyz[np.roll(workers.work, it)]) for it in (0, 99)
    )
    assert own_m.mean() < 0.9 * others_m.mean()


def test_outside_zone_draws_workers_and_sends_commuters_in(populated, tmp_path):
    (path := tmp_path / "outside.csv").write_text(
        "id,lon,lat,residents,jobs\nCity,-32.8,41.03,60000,40000\nFar,-32.7,41.03,0,0\n"
    )
    town = populated(people=1000, outside={"zones": path, "attraction": 0})
    people, places = town.population.people, town.city.places
    commuters, residents = people[people.role == Role.COMMUTER], people[people.role == Role.RESIDENT]
    assert 10 < len(commuters) < 500
    assert (set(places.lon[commuters.home]), places.outside[commuters.work].any()) == ({-32.8}, False)
    assert 0.05 < places.outside[residents.work[residents.work >= 0]].mean() < 0.6


def test_traits_are_standard_normal(people):
    assert people.traits.mean(axis=0) == pytest.approx([0] * 5, abs=0.06)
    assert people.traits.std(axis=0) == pytest.approx([1] * 5, abs=0.06)


def test_first_people_are_the_same_in_a_larger_study_and_differ_with_the_seed(people, populated):
    for name, column in populated(people=100).population.people.columns().items():
        np.testing.assert_array_equal(column, getattr(people, name)[:100])
    assert (populated(people=100, seed=1).population.people.home != people.home[:100]).mean() > 0.9


def test_friends_are_mutual_of_an_age_and_nearer_than_strangers(big, people):
    ties, homes = big.population.ties, big.city.places.xyz[people.home]
    pairs = set(zip(ties.person.tolist(), ties.friend.tolist(), strict=True))
    assert pairs == {(other, one) for one, other in pairs}
    assert 3 < len(pairs) / len(people) < 6
    assert np.median(np.abs(people.age[ties.person] - people.age[ties.friend])) < 7
    strangers_m = np.median(crow_m(homes, np.roll(homes, 1000, axis=0)))
    assert np.median(crow_m(homes[ties.person], homes[ties.friend])) < strangers_m / 2


def test_population_is_estimated_from_the_floor_area_of_homes_unless_it_is_given(populated, town):
    floor_m2 = 100 * town.places.table.filter(category="home")["draw"].sum()
    estimated, given = populated(people=100), populated(people=100, population=500)
    assert (100 * estimated.weight, estimated.population_from) == (
        pytest.approx(floor_m2 / 45, rel=0.03),
        "map",
    )
    assert (given.weight, given.population_from) == (5, "study")
