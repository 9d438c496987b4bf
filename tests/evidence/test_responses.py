"""People respond to a situation as much as the evidence says, and each effect enters once."""

import datetime as dt
from dataclasses import replace

import numpy as np
import pytest

from wayfolk import compare, run
from wayfolk.core.errors import InputError
from wayfolk.core.vocabulary import Activity
from wayfolk.evaluation.grounds import totals_of
from wayfolk.evidence.interpretation import GUESS_GAIN
from wayfolk.minds.minds import Minds
from wayfolk.minds.news import interpret
from wayfolk.minds.prompting import Prompter, read_templates
from wayfolk.planning.activities import choose_outlines
from wayfolk.simulation.response import with_responses

from support.asking import asking
from support.models import OpinionatedModel

pytestmark = pytest.mark.usefixtures("hourly_ticks")

PORTUGAL_DAY = dt.date(2025, 6, 10)


def named(name, **settings):
    return {"kind": "situation", "name": name} | settings


def names_on(prepared, date=None):
    return [it.cause.change.name for it in prepared.timeline.effects_on(date or prepared.dates[0])]


@pytest.fixture(scope="module")
def live(town_study, tmp_path_factory):
    def live(*changes, branch=None, **settings):
        study = town_study(**{"people": 2000, "changes": changes, "mind": "shared", "panel": 0} | settings)
        return run(study, tmp_path_factory.mktemp("run"), branch=branch, model=OpinionatedModel())

    return live


@pytest.fixture(scope="module")
def warm(live):
    return live(days=2)


@pytest.fixture(scope="module")
def base(live, warm):
    return live(branch=warm)


def test_news_of_rain_moves_people_with_habits_as_observed_and_shows_its_grounds(live, warm, base):
    found = compare(base, live({"kind": "news", "text": "Heavy rain is forecast."}, branch=warm))
    [news], [sized] = found.news, found.evidence
    assert (str(news), sized.source, found.ratings) == ("heavy_rain", "the news", [])
    for it in (it for it in sized.outcomes if it.finding.outcome != "at_home"):
        assert it.simulated == pytest.approx(it.finding.ratio, abs=0.05), it.finding.outcome
        assert it.at_low <= it.trips <= it.at_high


def test_strike_stops_the_vehicles_and_the_shifts_only_make_up_the_rest(live, warm, base):
    struck = live({"kind": "news", "text": "Everything is on strike."}, branch=warm)
    before, after = (totals_of(it, it.dates[-1:]) for it in (base, struck))
    assert struck.table("legs", struck.dates[-1])["line"].count() == after["transit"] == 0
    assert after["bicycle"] / before["bicycle"] == pytest.approx(1.69, abs=0.15)
    assert 1 < after["car"] / before["car"] < 1.05


def test_news_that_bears_on_nothing_changes_no_trip(live, warm, base):
    told = live({"kind": "news", "text": "The strike is off."}, branch=warm)
    assert str(told.manifest.news[0]) == "nothing that affects travel"
    assert told.table("trips").equals(base.table("trips"))


def test_public_holiday_has_sundays_vehicles_and_hours_and_few_go_to_work(prepared, tmp_path):
    holiday = prepared.changed(start=PORTUGAL_DAY)
    city, sunday = holiday.town.city, PORTUGAL_DAY - dt.timedelta(2)
    assert np.array_equal(*map(city.timetable.calendar.running_on, (PORTUGAL_DAY, sunday)))
    assert np.array_equal(city.hours_on(PORTUGAL_DAY).closes_s, city.hours_on(sunday).closes_s)
    lived, usual = (
        run(holiday, tmp_path / "a"),
        run(holiday.changed(world={"holidays": "none"}), tmp_path / "b"),
    )
    assert holiday.ordinary_journeys(PORTUGAL_DAY).date != PORTUGAL_DAY
    assert "in PT" in lived.manifest.grounds[0].source
    work = [totals_of(it, it.dates)["work"] for it in (lived, usual)]
    assert work[0] / work[1] == pytest.approx(0.27, abs=0.1)


def test_one_situation_of_a_family_counts_and_the_users_word_is_last(prepared):
    rain = {"kind": "weather", "rain_mm": 0.1}
    assert names_on(prepared.changed(change=[rain])) == ["light_rain"]
    several = [
        rain,
        named("heavy_rain"),
        named("windy"),
        *(named("lockdown", who=it) for it in ("older", "pupils")),
    ]
    assert names_on(prepared.changed(change=several)) == ["heavy_rain", "windy", "lockdown", "lockdown"]
    assert names_on(prepared.changed(start=PORTUGAL_DAY, change=[named("school_holidays")])) == [
        "public_holiday"
    ]
    assert names_on(prepared.changed(change=[rain], prior={"rain_on_foot": -1})) == []
    with pytest.raises(InputError, match="Did you mean 'lockdown'"):
        prepared.changed(change=[named("lock down")])


def test_strike_of_vehicles_that_the_city_lacks_is_nothing_and_says_so(prepared):
    idle = prepared.changed(change=[named("rail_strike")])
    assert names_on(idle) == []
    both = prepared.changed(change=[named("bus_strike"), named("rail_strike")])
    assert [it.cause.change.strength for it in both.timeline.effects_on(both.dates[0])] == [1]
    assert "stops nothing" in str(idle.problems.found[-1])


def test_shifts_reach_only_those_concerned_and_stand_while_the_situation_lasts(prepared, situation):
    date = situation.date
    its = prepared.changed(change=[named("lockdown", who="older", until=date)], days=2)

    minds = Minds(its.study, its.town)
    first = its.assess(with_responses(its, situation.state, date, minds), date)
    shifted = first.evidence_shifts(np.arange(len(first.people))).any(axis=1)
    assert np.array_equal(shifted, first.people.age >= 65)
    [(key, shifts)] = first.state.responses.items()
    assert with_responses(its, first.state, date, minds).responses[key] is shifts
    assert with_responses(its, first.state, its.dates[1], minds).responses == {}


def test_people_with_given_schedules_stay_at_home_too(prepared, situation):
    its = prepared.changed(people=5, personas="example", change=[named("lockdown", strength=5)])
    morning = its.assess(replace(its.first_state(), constants=situation.state.constants), situation.date)
    agenda = choose_outlines(morning, np.arange(5), None)
    assert not np.isin(agenda.activity, (Activity.WORK, Activity.EDUCATION)).any()


@pytest.mark.parametrize(
    ("text", "reading", "gain"),
    [
        ("Heavy rain: 40 mm.", "extreme_rain", 0),
        ("Fares rise by 20%.", "fares times 1.2", 0),
        ("Fuel is up 21%.", "fuel_rise at strength 2", 0),
        ("Fares rise.", "no evidence, so any response is the model's guess", GUESS_GAIN),
        ("There are riots.", "no evidence, so any response is the model's guess", GUESS_GAIN),
        ("Sam has a fever.", "no evidence, so any response is the model's guess", 1),
        ("Copper is a metal.", "nothing that affects travel", 0),
    ],
)
def test_labels_become_situations_prices_or_guesses(prepared, text, reading, gain):
    with asking(OpinionatedModel()) as (asker, _):
        found = interpret(text, Prompter(asker, read_templates(None)), prepared.library)
    assert (str(found), found.gain) == (reading, gain)
