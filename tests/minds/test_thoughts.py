"""Reasoning before a choice, step by step, on a stand-in model."""

from dataclasses import replace

import numpy as np
import pytest

from wayfolk import NoAnswerError, Reply, Study
from wayfolk.core.progress import quiet
from wayfolk.core.settings.sections import Prior
from wayfolk.evaluation.reading import Case, can_read, cases, try_cases
from wayfolk.memory.bank import Memory
from wayfolk.minds.mind import Experiences
from wayfolk.minds.panel.accounts import grounds
from wayfolk.minds.panel.aspects import aspects_of
from wayfolk.minds.panel.options import Option
from wayfolk.minds.panel.reflection import reflect_on
from wayfolk.minds.panel.subjects import Subject, mentions, named_in
from wayfolk.minds.panel.thoughts import MEMORY_WEIGHT, Thinker, shifts_from
from wayfolk.minds.panel.verdicts import verdicts_on
from wayfolk.minds.prompting import Prompter, read_templates
from wayfolk.minds.ratings import Rater
from wayfolk.people.facts import Sphere, Statement
from wayfolk.planning.choices import Decision
from wayfolk.planning.utility import of_delay

from support.asking import asking
from support.choices import LINE, modes_to_choose
from support.models import OpinionatedModel

TODAY = 10
BUS, TRAM = Subject(1, "bus 16", "bus"), Subject(2, "tram 2", "tram")
OPTIONS = [aspects_of(["transit"], [BUS]), aspects_of(["transit"], [TRAM]), aspects_of(["walk"], [])]
RUDE = Memory("planted", "The driver of bus 16 was rude.", 0, subject=BUS.identity)
LATE = Memory("concept", "Bus 16 was 20 minutes late.", TODAY - 1, subject=BUS.identity, emotion=1)
PUNCTUAL = Memory("concept", "Bus 16 was on time.", TODAY - 1, subject=BUS.identity, emotion=0.3)


def weigh(*memories, facts=(), model=None, options=OPTIONS, forgetting=0.0, setback=MEMORY_WEIGHT):
    """Return the options' shifts, and the thoughts."""
    with asking(model or OpinionatedModel()) as (asker, _):
        prompter = Prompter(asker, read_templates(None))
        thinker = Thinker(prompter, [Rater(prompter, it) for it in Sphere], forgetting=forgetting)
        held = [Statement(text, Sphere.TRAVEL, 0) for text in facts]
        thoughts = thinker.think_over(options, "Sam is 30.", held, memories, TODAY, setback)
    return shifts_from(thoughts, options).round().tolist(), [thought.text for thought in thoughts]


@pytest.mark.parametrize(
    ("memory", "shifts"),
    [
        (RUDE, [-2, 0, 0]),
        (LATE, [-2, 0, 0]),
        (replace(LATE, weight=0.5), [-1, 0, 0]),
        (Memory("planted", "I meet a friend on the tram.", 0), [0, 2, 0]),
        (Memory("note", "There is a fine view when I am walking.", TODAY - 1), [0, 0, 2]),
    ],
)
def test_memory_shifts_the_options_that_it_is_about(memory, shifts):
    assert weigh(memory)[0] == shifts


@pytest.mark.parametrize(
    "memory",
    [
        Memory("planted", "Bus 16 is green.", 0, subject=BUS.identity),
        Memory("planted", "My nephew has a toy bus.", 0),
        Memory("planted", "My neighbour was rude.", 0),
        Memory("planted", "The driver of bus 9 was rude.", 0, subject=9),
        PUNCTUAL,
    ],
)
def test_memory_that_is_trivial_or_about_something_else_gives_no_thought(memory):
    assert weigh(memory) == ([0, 0, 0], [])


def test_delay_weighs_on_a_route_as_it_does_for_the_crowd_and_is_never_a_gain():
    crowds = -of_delay(15, Decision.ROUTE, Prior())
    assert crowds == pytest.approx(0.0175 * 3 * 15 / 0.15)
    assert weigh(LATE, setback=crowds)[0] == [-5, 0, 0]
    assert weigh(RUDE, setback=crowds)[0] == [-2, 0, 0]
    shifts, [thought] = weigh(replace(LATE, text="Bus 16 was slow, but there was a fine view."))
    assert (shifts, "keen" in thought) == ([0, 0, 0], True)


def test_without_cause_the_model_is_not_asked():
    weigh(PUNCTUAL, model=(model := OpinionatedModel()))
    weigh(RUDE, model=model, options=[OPTIONS[0], aspects_of(["transit"], [BUS, TRAM])])
    assert model.calls == 0


def test_shift_follows_the_thought_and_not_the_memory():
    class Edited(OpinionatedModel):
        def write(self, prompt, **options):
            return Reply(text=" am keen all the same")

    assert weigh(RUDE, model=Edited()) == ([2, 0, 0], ["As for taking bus 16, I am keen all the same."])


def test_indifferent_thought_shifts_nothing():
    both = Memory("planted", "Bus 16 is loud, but pleasant.", 0, subject=BUS.identity)
    assert weigh(both) == ([0, 0, 0], ["As for taking bus 16, I do not mind."])


def test_fact_is_thought_over_only_for_what_it_bears_on():
    shifts, thoughts = weigh(facts=["Sam loves walking.", "Sam's sofa is brown."])
    assert (shifts, thoughts) == ([0, 0, 1], ["As for walking, I am keen."])


def test_experience_fades_and_a_planted_memory_does_not():
    old = Memory("concept", LATE.text, TODAY - 2, subject=BUS.identity, emotion=1)
    assert [weigh(it, forgetting=0.5)[0][0] for it in (old, RUDE)] == [-MEMORY_WEIGHT / 2, -MEMORY_WEIGHT]


def test_unanswered_thought_is_no_shift_of_zero():
    class Mute(OpinionatedModel):
        def write(self, prompt, **options):
            raise NoAnswerError("no", is_final=True)

    with pytest.raises(NoAnswerError):
        weigh(RUDE, model=Mute())


@pytest.mark.parametrize(
    ("today", "long_term", "subjects"),
    [(LATE, True, [BUS.identity]), (PUNCTUAL, True, []), (LATE, False, [])],
)
def test_reflection_needs_a_cause_and_is_on_its_subject(prepared, situation, today, long_term, subjects):
    situation = prepared.changed(learning={"long_term": long_term}).assess(situation.state, situation.date)
    with asking(OpinionatedModel()) as (asker, _):
        found = reflect_on(
            Experiences(0, 1, [today.text], [today]), situation, Prompter(asker, read_templates(None))
        )
    assert [it.subject for it in found.memories if it.kind == "reflection"] == subjects


def test_text_is_about_every_line_that_it_names(town):
    names, identities = town.timetable.line_names, town.timetable.route_identity
    assert named_in(f"{names[0].upper()} beats {names[1]}.", town) == identities[:2].tolist()
    assert (mentions("Bus 16 was late.", "bus 1"), mentions("The next day.", "Next")) == (False, False)


def test_newer_verdict_on_a_line_wins(situation):
    offers = modes_to_choose(situation, [0], walk=0.5, transit=0.5).offers
    told = [Memory("concept", "", day, subject=LINE, verdict=it) for day, it in ((4, "good"), (3, "bad"))]
    assert verdicts_on(offers, 0, situation.experience, told) == ["", "good"]


def test_grounds_are_only_what_speaks_for_the_option_taken():
    options = [
        Option(Decision.MODE, "driving", "drive", 10, 2.0),
        Option(Decision.MODE, "walking", "walk", 35, 0.0),
    ]
    assert grounds(options, 0, np.array([0.7, 0.3]), []) == ["It is 25 minutes quicker than walking."]
    assert grounds(options, 1, np.array([0.7, 0.3]), []) == ["It is cheaper than driving."]


def test_probe_counts_a_case_only_if_the_memory_moves_it_and_the_trivia_do_not():
    lines = ["bus 7", "bus 16"]
    chosen = [
        Case("", "route", lines, "Bus 16 is loud.", "Bus 16 is green."),
        Case("", "route", lines, "Bus 7 is loud.", "Bus 16 is crowded."),
    ]
    with asking(OpinionatedModel()) as (asker, _):
        prompter = Prompter(asker, read_templates(None))
        readings = try_cases(prompter, Thinker(prompter), chosen, quiet)
    assert [(it.is_right, it.is_unmoved) for it in readings] == [(True, True), (False, False)]
    assert (can_read(readings[:1]), can_read(readings)) == (True, False)
    assert [case.part for case in cases()] == ["development"] * 20 + ["held_out"] * 20


def test_default_model_suits_the_minds_and_only_small_ones_get_verdicts():
    crowd = Study(osm="map.pbf", gtfs="feed.zip", panel=0)
    assert (crowd.model, crowd.changed(panel=1).model) == ("smollm2-1.7b", "smollm3-3b")
    named = crowd.changed(model="smollm2-1.7b").changed(panel=1)
    assert (named.has_verdicts, crowd.changed(panel=1).has_verdicts) == (True, False)
    assert not named.changed(asking={"verdicts": False}).has_verdicts
