import json

import polars as pl
import pytest

from wayfolk import run
from wayfolk.core.errors import InputError
from wayfolk.evaluation.references import with_observed
from wayfolk.people.profile import load_profile
from wayfolk.people.survey.diaries import read_survey
from wayfolk.people.survey.fit import fit_profile

from support.real import SURVEYS, needs_real_data
from support.surveys import survey_rows, write_survey


@pytest.fixture
def fit(tmp_path):
    def fit(persons, trips):
        return fit_profile(
            read_survey(write_survey(tmp_path / "survey", persons, trips)), name="x", credit="x"
        )

    return fit


def test_people_live_as_their_survey_says(fit, town_study, tmp_path):
    fit(*survey_rows()).write(tmp_path / "profile.json")
    lived = run(town_study(profile=str(tmp_path / "profile.json")), tmp_path / "run")
    people = lived.table("people").select("person_id", "occupation")
    trips = lived.table("trips").filter(seq=0).join(people, on="person_id")
    assert (people["occupation"] == "retired").mean() == pytest.approx(0.25, abs=0.08)
    assert set(trips.select("occupation", "to_activity").rows()) == {
        ("full_time", "work"),
        ("retired", "shopping"),
    }
    commutes, errands = trips.filter(to_activity="work"), trips.filter(to_activity="shopping")
    assert commutes["due_s"].is_between(8 * 3600 - 120, 8 * 3600 + 120).all()
    assert (commutes.filter(pl.col("distance_m").is_between(2000, 5000))["mode"] == "car").mean() > 0.9
    assert (errands.filter(pl.col("distance_m").is_between(500, 1000))["mode"] == "walk").mean() > 0.8


def test_nothing_that_few_respondents_said_is_in_the_profile(fit):
    persons, trips = survey_rows()
    for trip in trips[:18]:
        trip |= {column: "tourism" for column, value in trip.items() if value == "work"}
    assert "tourism" not in fit(persons, trips).model_dump_json()


def test_survey_with_ids_alone_fits_and_says_what_was_assumed(fit):
    persons, trips = survey_rows()
    notes = fit([{"person_id": person["person_id"]} for person in persons], trips).notes
    assert "Occupation is blank for 200 people, and was inferred from the diary." in notes


def test_too_small_a_survey_is_refused(fit):
    with pytest.raises(InputError, match="at least 100"):
        fit(*survey_rows(workers=20, retired=20))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"person_id": "nobody"}, "persons.csv has no such person"),
        ({"arrive": "07:00"}, "line 2: arrive .* before the departure"),
        ({"to_activity": "wrok"}, "Did you mean 'work'"),
    ],
)
def test_faulty_trip_is_named(fit, change, message):
    persons, trips = survey_rows()
    trips[0] |= change
    with pytest.raises(InputError, match=message):
        fit(persons, trips)


def test_profile_from_a_newer_release_is_refused(tmp_path):
    (tmp_path / "new.json").write_text(
        json.dumps(load_profile("us").model_dump(mode="json") | {"version": 99})
    )
    with pytest.raises(InputError, match="Upgrade Wayfolk"):
        load_profile(str(tmp_path / "new.json"))


@needs_real_data
@pytest.mark.parametrize(("name", "survey"), [("montpellier", "montpellier-2014"), ("us", "us-2022")])
def test_shipped_profile_is_what_fit_makes(name, survey):
    shipped = load_profile(name)
    diaries = read_survey(SURVEYS / survey)
    assert with_observed(fit_profile(diaries, name=name, credit=shipped.credit), diaries) == shipped
