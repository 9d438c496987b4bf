import numpy as np
import pytest

from wayfolk.core.arrays import is_first
from wayfolk.core.geo import crow_m
from wayfolk.core.vocabulary import Activity, Occupation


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
