"""Who makes a choice, what they are told, and what goes on the record."""

import io
import math
from dataclasses import replace
from importlib import import_module

import numpy as np
import polars as pl
import pytest

import wayfolk
from wayfolk.core.errors import InputError
from wayfolk.core.vocabulary import MINDS
from wayfolk.minds.chooser import Chooser
from wayfolk.minds.minds import Minds
from wayfolk.planning.choices import TOPICS
from wayfolk.planning.habits import reinforce

from support.choices import LINE, Biased, modes_to_choose


def decisions(situation, mind, people=range(3), **shares):
    chooser = Chooser(situation, Minds(situation.study, situation.town, own=mind))
    chooser.decide(modes_to_choose(situation, people, **shares or {"walk": 0.5, "transit": 0.5}))
    record = chooser.finish()
    return pl.read_parquet(io.BytesIO(record.decisions[0].parquet)), record


def having(situation, experience):
    return replace(situation, state=replace(situation.state, experience=experience))


def in_the_rain(situation, prepared):
    wet = prepared.changed(change=[{"kind": "weather", "rain_mm": 3}]).assess(situation.state, situation.date)
    responses = {wet.key_of(it): -0.7 * (np.array(TOPICS) == "walk") for it in wet.effects}
    return replace(wet, state=replace(wet.state, responses=responses))


def chance_of_walking(situation, mind=None):
    return decisions(situation, mind, [0])[0]["probabilities"][0][0]


def test_shift_multiplies_the_odds_and_the_mind_is_named(situation):
    made, _ = decisions(situation, Biased(walk=math.log(3)))
    assert made["probabilities"][0].to_list() == pytest.approx([0.75, 0.25])
    assert set(made["decided_by"]) == {"biased"}


def test_minus_infinity_rules_an_option_out(situation):
    assert set(decisions(situation, Biased(walk=-math.inf), range(200))[0]["chosen"]) == {"transit"}


def test_choice_without_an_answer_falls_back_to_the_prior_and_says_so(situation):
    made, _ = decisions(situation, Biased(walk=math.nan, transit=9), range(50))
    assert set(made["decided_by"]) == {"fallback"}
    assert made["chosen"].equals(decisions(situation, None, range(50))[0]["chosen"])


def test_mind_is_not_asked_where_there_is_one_option(situation):
    made, _ = decisions(situation, mind := Biased(), walk=1.0)
    assert (set(made["decided_by"]), mind.asked) == ({"only_option"}, [])


def test_whoever_was_content_keeps_the_habit_until_the_weather_changes(situation, prepared):
    first, record = decisions(situation, None)
    reinforce(experience := situation.experience.copy(), record.lessons, np.array([True, False, True]))
    second, _ = decisions(having(situation, experience), mind := Biased())
    assert (second["decided_by"].to_list(), mind.asked) == (["habit", "biased", "habit"], [1])
    assert second["chosen"].equals(first["chosen"])
    wet = in_the_rain(situation, prepared)
    assert set(decisions(having(wet, experience), None)[0]["decided_by"]) == {"rules"}


@pytest.mark.parametrize(("prior", "shift"), [({}, -0.7), ({"rain_on_foot": -0.3}, -0.3)])
def test_rain_is_in_the_prior_once_unless_the_mind_reads_facts(situation, prepared, prior, shift):
    wet = in_the_rain(situation, prepared.changed(prior=prior))
    (reader := Biased()).reads_facts = True
    assert chance_of_walking(wet) == pytest.approx(1 / (1 + math.exp(-shift)))
    assert chance_of_walking(wet, reader) == chance_of_walking(situation) == 0.5


def test_known_delays_are_in_the_prior_unless_the_mind_reads_memories(situation):
    experience = situation.experience.copy()
    experience.meet(np.array([0]), np.array([LINE], dtype=np.uint64), np.array([20.0]), np.zeros(1))
    (reader := Biased()).reads_memories = True
    minutes = 3 * 0.35 * 20  # The weight of a delay, and the rate of learning.
    assert chance_of_walking(having(situation, experience)) == pytest.approx(
        1 / (1 + math.exp(-0.0175 * minutes))
    )
    assert chance_of_walking(having(situation, experience), reader) == chance_of_walking(situation) == 0.5


def test_mind_that_answers_in_another_form_or_takes_a_used_name_is_told(situation):
    (mind := Biased()).weigh = lambda choices, situation: wayfolk.Shifts(np.zeros(len(choices)))
    with pytest.raises(InputError, match="must return Shifts, with one for each offer"):
        decisions(situation, mind)
    mind.name = "habit"
    with pytest.raises(InputError, match="Give your mind another name"):
        decisions(situation, mind)


def test_users_mind_decides_a_run_that_then_carries_on_only_with_it(prepared, tmp_path):
    lived = wayfolk.run(prepared.changed(mind="shared"), tmp_path, mind=Biased(car=-math.inf))
    assert "car" not in lived.table("trips").filter(decided_by="biased")["mode"]
    assert (set(lived.table("people")["mind"]), lived.manifest.model_usage["calls"]) == ({"biased"}, 0)
    with pytest.raises(InputError, match="the mind was biased and is now built in"):
        wayfolk.run(prepared, tmp_path)


@pytest.mark.parametrize(("name", "use"), MINDS.items())
def test_each_listed_mind_has_its_file_and_reads_as_much_as_the_list_says(name, use):
    kind = next(
        it for it in vars(import_module(f"wayfolk.minds.{name}")).values() if getattr(it, "name", "") == name
    )
    assert sum([kind.reads_facts, kind.reads_memories, kind.writes_plans]) == use


def test_punctual_line_is_worth_no_more_than_one_that_was_never_ridden(situation):
    experience = situation.experience.copy()
    experience.meet(np.array([0]), np.array([LINE], dtype=np.uint64), np.array([-2.0]), np.zeros(1))
    assert chance_of_walking(having(situation, experience)) == 0.5
